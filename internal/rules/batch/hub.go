package batch

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// taskHub is a task hub's declaration and its managed workers. Package hub keeps its instances.
type taskHub struct {
	entity
	Account  int64        `json:"account"`
	Spec     wire.HubSpec `json:"spec"`
	Key      string       `json:"key"`
	Deleting bool         `json:"deleting,omitempty"`
	workerScale

	account *account
}

func (s *State) linkHub(a *account, h *taskHub) {
	h.account = a
	a.hubs[wire.Fold(h.Spec.Name)] = h
	s.hubs[h.Serial] = h
	s.publishHub(h)
}

func (s *State) publishHub(h *taskHub) {
	update := wire.HubUpdate{Account: h.account.Spec.ID(), Serial: h.Serial, Key: h.Key}
	if !h.Deleting {
		update.Spec = new(wire.WithoutPasswords(h.Spec))
	}
	if location := h.account.Spec.Location; s.regionDown(location) {
		update.Outage = s.outage(location)
	}
	s.hubUpdates = append(s.hubUpdates, update)
	s.staleHubs.add(h)
}

// TakeHubUpdates hands over the changes to hubs since the last call: new settings, outages and deletions.
func (s *State) TakeHubUpdates() []wire.HubUpdate {
	updates := s.hubUpdates
	s.hubUpdates = nil
	return updates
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

func (h *taskHub) checkNotDeleting() error {
	if h.Deleting {
		return wire.Errorf(wire.HubBeingDeleted, "Task hub %s is being deleted.", h.Spec.Name)
	}
	return nil
}

func (s *State) normalizeHub(a *account, spec *wire.HubSpec) error {
	if err := validate.NormalizeHub(spec).First(); err != nil || spec.Workers == nil {
		return err
	}
	return cmp.Or(a.checkTask(new(spec.Workers.Task())), s.checkContainer(a, "workers.", &spec.Workers.Program, spec.Workers.PoolID))
}

func hubInputs(spec *wire.HubSpec) []wire.ResourceFile {
	if spec.Workers == nil {
		return nil
	}
	return spec.Workers.ResourceFiles
}

// AddHub makes a task hub with the given key. Its workers' pool need not exist.
func (s *State) AddHub(id wire.AccountID, spec wire.HubSpec, key string) error {
	a, err := s.writableAccount(id)
	if err != nil {
		return err
	}
	if err := s.normalizeHub(a, &spec); err != nil {
		return err
	}
	if existing := a.hubs[wire.Fold(spec.Name)]; existing != nil {
		return cmp.Or(existing.checkNotDeleting(), error(wire.Errorf(wire.HubExists, "Task hub %s exists already.", spec.Name).About("name")))
	}
	h := &taskHub{entity: entity{Serial: s.nextSerial()}, Account: a.Serial, Spec: spec, Key: key}
	s.linkHub(a, h)
	s.save(h)
	return nil
}

// UpdateHub replaces a hub's settings. Workers whose program, resources or pool have changed are replaced.
func (s *State) UpdateHub(id wire.AccountID, spec wire.HubSpec) error {
	h, err := s.hub(wire.HubID{Account: id, Name: spec.Name})
	if err != nil {
		return err
	}
	spec = wire.KeepPasswords(spec, h.Spec)
	if err := cmp.Or(h.checkNotDeleting(), s.normalizeHub(h.account, &spec)); err != nil {
		return err
	}
	if spec.Profile != h.Spec.Profile || spec.PartitionCount != nil && *spec.PartitionCount != *h.Spec.PartitionCount {
		return wire.Errorf(wire.InvalidPropertyValue, "A hub's profile and partition count cannot change. Make a new hub.").About("partitionCount")
	}
	spec.Name, spec.CreationID = h.Spec.Name, h.Spec.CreationID
	if workerDigest(spec.Workers) != workerDigest(h.Spec.Workers) ||
		spec.Workers != nil && (!strings.EqualFold(spec.Workers.PoolID, h.Spec.Workers.PoolID) ||
			!reflect.DeepEqual(spec.Workers.ContainerSettings, h.Spec.Workers.ContainerSettings)) { // A new password may be what they lacked.
		h.Crashes, h.Failure, h.RetryAt = 0, "", time.Time{}
	}
	h.Spec = spec
	s.save(h)
	s.publishHub(h)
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
	s.publishHub(h)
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
	return wire.Hub{
		HubSpec: wire.WithoutPasswords(h.Spec), Endpoint: s.hubEndpoint(), TLS: s.speaksTLS(), Key: h.Key, Deleting: h.Deleting,
		Fleet: h.workerScaleView(), TaskObstacle: h.taskObstacle(),
	}, h.Serial, nil
}

// HubIDs lists an account's hubs.
func (s *State) HubIDs(id wire.AccountID) ([]wire.HubID, error) {
	a, err := s.account(id)
	if err != nil {
		return nil, err
	}
	return pageOf(a.hubs, Page{Size: len(a.hubs)}, func(h *taskHub) wire.HubID { return wire.HubID{Account: id, Name: h.Spec.Name} }), nil
}

// hubEndpoint is the engine's own address, since the engine serves gRPC and HTTP on one port.
func (s *State) hubEndpoint() string {
	_, address, _ := strings.Cut(s.config.Endpoint, "://")
	return address
}

func (s *State) speaksTLS() bool { return strings.HasPrefix(s.config.Endpoint, "https://") }

// workerEnvironment gives a worker's variables. They hold the hub's key, so they are added at each start and never stored with the task.
// The run's number follows the key, and tells the hub which worker a stream belongs to.
func (s *State) workerEnvironment(h *taskHub, run int64) []wire.NameValue {
	return []wire.NameValue{
		{Name: wire.HubEndpointVariable, Value: s.hubEndpoint()},
		{Name: wire.HubTLSVariable, Value: strconv.FormatBool(s.speaksTLS())},
		{Name: wire.HubNameVariable, Value: h.Spec.Name},
		{Name: wire.HubKeyVariable, Value: fmt.Sprintf("%s.%d", h.Key, run)},
	}
}
