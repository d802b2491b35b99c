package batch

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	maxWorkers                 = 1000
	maxHubLimit                = 1_000_000
	shortestHubTimer           = 10 * time.Millisecond
	shortestFunctionTimeout    = time.Second
	longestConsumptionFunction = 10 * time.Minute
)

var (
	hubNamePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,49}$`)
	mostPartitions = map[wire.HubProfile]int{wire.AzureStorage: 16, wire.Netherite: 32, wire.MSSQL: 0}
)

// taskHub is a hub's declaration and its managed workers. Its instances are package hub's.
type taskHub struct {
	entity
	Account  int64        `json:"account"`
	Spec     wire.HubSpec `json:"spec"`
	Key      string       `json:"key"`
	Deleting bool         `json:"deleting,omitempty"`
	fleet

	account *account
}

func (s *State) linkHub(a *account, h *taskHub) {
	h.account = a
	a.hubs[wire.Fold(h.Spec.Name)], s.hubs[h.Serial] = h, h
	s.announce(h)
}

func (s *State) announce(h *taskHub) {
	news := wire.HubNews{Account: h.account.Spec.ID(), Serial: h.Serial, Key: h.Key}
	if !h.Deleting {
		news.Spec = new(h.Spec)
	}
	if location := h.account.Spec.Location; s.regionDown(location) {
		news.Outage = s.outage(location)
	}
	s.hubNews = append(s.hubNews, news)
	s.staleHubs.add(h)
}

// TakeHubNews hands over what has become of hubs since the last call.
func (s *State) TakeHubNews() []wire.HubNews {
	news := s.hubNews
	s.hubNews = nil
	return news
}

func (s *State) hub(id wire.HubID) (*taskHub, error) {
	a, err := s.account(id.Account)
	if err != nil {
		return nil, err
	}
	if h := a.hubs[wire.Fold(id.Name)]; h != nil {
		return h, nil
	}
	return nil, wire.Errorf(wire.HubNotFound, "Task hub %s does not exist in account %s.", id.Name, id.Account)
}

func (h *taskHub) refuseIfDeleting() error {
	if h.Deleting {
		return wire.Errorf(wire.HubBeingDeleted, "Task hub %s is being deleted.", h.Spec.Name)
	}
	return nil
}

// CheckHub checks a task hub by itself, and gives it its effective settings.
func CheckHub(spec *wire.HubSpec) Problems {
	var p Problems
	if p.required("name", spec.Name) && !hubNamePattern.MatchString(spec.Name) {
		p.invalid("name", "%.100q is not a valid hub name. Use up to 50 letters, digits, hyphens and underscores, and a letter first.", spec.Name)
	}
	spec.Profile, spec.HostingPlan = cmp.Or(spec.Profile, wire.AzureStorage), cmp.Or(spec.HostingPlan, wire.Premium)
	oneOf(&p, "profile", &spec.Profile, wire.AzureStorage, wire.Netherite, wire.MSSQL)
	oneOf(&p, "hostingPlan", &spec.HostingPlan, wire.Premium, wire.Consumption)
	spec.HubSettings = spec.Effective(spec.HostingPlan)

	if _, known := mostPartitions[spec.Profile]; known {
		p.hubPartitions(&spec.HubSettings)
		p.hubCache(&spec.HubSettings)
	}
	p.between("maxConcurrentActivityFunctions", *spec.MaxActivities, 1, maxHubLimit)
	p.between("maxConcurrentOrchestratorFunctions", *spec.MaxOrchestrators, 1, maxHubLimit)
	p.between("maxEntityOperationBatchSize", *spec.MaxEntityBatch, 1, maxHubLimit)
	if timeout := time.Duration(*spec.FunctionTimeout); timeout < shortestFunctionTimeout {
		p.invalid("functionTimeout", "%s is too short. Use %s or more.", timeout, shortestFunctionTimeout)
	} else if spec.HostingPlan == wire.Consumption && timeout > longestConsumptionFunction {
		p.invalid("functionTimeout", "The consumption plan allows a function from %s to %s. Use less, or the premium plan.", shortestFunctionTimeout, longestConsumptionFunction)
	}
	if workers := spec.Workers; workers != nil {
		p.id("workers.poolId", workers.PoolID)
		p.program("workers.", &workers.Program)
		p.between("workers.min", workers.Min, 0, maxWorkers)
		p.between("workers.max", workers.Max, max(1, workers.Min), maxWorkers)
		p.between("workers.runtimeConcurrency", *cmp.Or(workers.RuntimeConcurrency, new(1)), 1, maxHubLimit)
		p.span("workers.targetLatency", workers.TargetLatency, shortestHubTimer, longestFailureTimer)
		p.spanOrNever("workers.idleTimeout", workers.IdleTimeout, shortestHubTimer, longestFailureTimer)
	}
	return p
}

func (p *Problems) hubPartitions(settings *wire.HubSettings) {
	if most, count := mostPartitions[settings.Profile], settings.PartitionCount; most == 0 && count != nil {
		p.invalid("partitionCount", "The %s profile has no partitions. Leave the count out.", settings.Profile)
	} else if count != nil && (*count < 1 || *count > most) {
		p.invalid("partitionCount", "%d is out of range. The %s profile takes from 1 to %d partitions.", *count, settings.Profile, most)
	}
}

func (p *Problems) hubCache(settings *wire.HubSettings) {
	if settings.Profile == wire.MSSQL && *settings.CacheEnabled {
		p.invalid("cacheEnabled", "The mssql profile has no instance cache. Leave it out, or choose another profile.")
	}
	if idle := settings.CacheIdleTimeout; idle != nil && settings.Profile != wire.AzureStorage {
		p.invalid("cacheIdleTimeout", "Only the cache of the azure_storage profile has an idle timeout. Leave it out.")
	} else if idle != nil {
		p.span("cacheIdleTimeout", *idle, 0, longestFailureTimer)
	}
	if size := settings.CacheSizeMB; size != nil && settings.Profile != wire.Netherite {
		p.invalid("cacheSizeMB", "Only the cache of the netherite profile has a size. Leave it out.")
	} else if size != nil {
		p.between("cacheSizeMB", *size, 1, maxHubLimit)
	}
}

func (a *account) checkHub(spec *wire.HubSpec) error {
	return cmp.Or(CheckHub(spec).first(), a.refuseUnlinked(ReadsStorage(hubInputs(spec))))
}

func hubInputs(spec *wire.HubSpec) []wire.ResourceFile {
	if spec.Workers == nil {
		return nil
	}
	return spec.Workers.ResourceFiles
}

// AddHub makes a task hub with the given key. Its workers' pool need not exist.
func (s *State) AddHub(id wire.AccountID, spec wire.HubSpec, key string) error {
	a, err := s.openAccount(id)
	if err != nil {
		return err
	}
	if err := a.checkHub(&spec); err != nil {
		return err
	}
	if twin := a.hubs[wire.Fold(spec.Name)]; twin != nil {
		return cmp.Or(twin.refuseIfDeleting(), error(wire.Errorf(wire.HubExists, "Task hub %s exists already.", spec.Name).About("name")))
	}
	h := &taskHub{entity: entity{Serial: s.nextSerial()}, Account: a.Serial, Spec: spec, Key: key}
	s.linkHub(a, h)
	s.save(h)
	return nil
}

// UpdateHub replaces a hub's settings. Workers whose program or pool has changed make way for new ones.
func (s *State) UpdateHub(id wire.AccountID, spec wire.HubSpec) error {
	h, err := s.hub(wire.HubID{Account: id, Name: spec.Name})
	if err != nil {
		return err
	}
	if err := cmp.Or(h.refuseIfDeleting(), h.account.checkHub(&spec)); err != nil {
		return err
	}
	if spec.Profile != h.Spec.Profile || spec.PartitionCount != nil && *spec.PartitionCount != *h.Spec.PartitionCount {
		return wire.Errorf(wire.InvalidPropertyValue, "A hub's profile and partition count cannot change. Make a new hub.").About("partitionCount")
	}
	spec.Name, spec.CreationID = h.Spec.Name, h.Spec.CreationID
	if workerDigest(spec.Workers) != workerDigest(h.Spec.Workers) || spec.Workers != nil && !strings.EqualFold(spec.Workers.PoolID, h.Spec.Workers.PoolID) {
		h.Crashes, h.Failure, h.RetryAt = 0, "", time.Time{}
	}
	h.Spec = spec
	s.save(h)
	s.announce(h)
	return nil
}

// DeleteHub deletes a hub with all its instances, and stops its workers.
func (s *State) DeleteHub(id wire.HubID) error {
	h, err := s.hub(id)
	if err == nil {
		s.deleteHub(h)
	}
	return err
}

func (s *State) deleteHub(h *taskHub) {
	h.Deleting = true
	s.save(h)
	s.announce(h)
}

func (s *State) eraseHub(h *taskHub) {
	delete(h.account.hubs, wire.Fold(h.Spec.Name))
	delete(s.hubs, h.Serial)
	s.erase(h)
	s.staleAccounts.add(h.account)
}

// Hub reads a hub with its key, and gives the serial under which its instances are kept.
func (s *State) Hub(id wire.HubID) (wire.Hub, int64, error) {
	h, err := s.hub(id)
	if err != nil {
		return wire.Hub{}, 0, err
	}
	return wire.Hub{HubSpec: h.Spec, Endpoint: s.hubEndpoint(), TLS: s.speaksTLS(), Key: h.Key, Deleting: h.Deleting, Fleet: h.presentFleet()}, h.Serial, nil
}

// HubIDs lists an account's hubs.
func (s *State) HubIDs(id wire.AccountID) ([]wire.HubID, error) {
	a, err := s.account(id)
	if err != nil {
		return nil, err
	}
	return pageOf(a.hubs, Page{Size: len(a.hubs)}, func(h *taskHub) wire.HubID { return wire.HubID{Account: id, Name: h.Spec.Name} }), nil
}

// hubEndpoint is the engine's own address: it tells gRPC from HTTP by the first bytes.
func (s *State) hubEndpoint() string {
	_, address, _ := strings.Cut(s.config.Endpoint, "://")
	return address
}

func (s *State) speaksTLS() bool { return strings.HasPrefix(s.config.Endpoint, "https://") }

// workerEnvironment holds the key, so it is added at each start and never stored with the task.
// The run's number after the key tells the hub which worker a stream is.
func (s *State) workerEnvironment(h *taskHub, run int64) []wire.NameValue {
	return []wire.NameValue{
		{Name: wire.HubEndpointVariable, Value: s.hubEndpoint()},
		{Name: wire.HubTLSVariable, Value: strconv.FormatBool(s.speaksTLS())},
		{Name: wire.HubNameVariable, Value: h.Spec.Name},
		{Name: wire.HubKeyVariable, Value: fmt.Sprintf("%s.%d", h.Key, run)},
	}
}
