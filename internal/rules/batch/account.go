package batch

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/btree"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/tally"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

type account struct {
	entity
	Spec wire.AccountSpec `json:"spec"`
	Keys wire.Keys        `json:"keys"`
	// TokenSecret signs tasks' tokens. It is apart from the keys, so that renewing a key leaves the tokens valid.
	TokenSecret string `json:"tokenSecret"`
	Deleting    bool   `json:"deleting,omitempty"`
	// ClaimsFrom is the serial of its first job or task that is not from release 0.1.0, or 0.
	ClaimsFrom int64 `json:"claimsFrom,omitempty"`

	pools     map[string]*pool
	jobs      map[string]*job
	schedules map[string]*schedule
	hubs      map[string]*taskHub
	packages  map[string]*applicationPackage
	// stages holds the tasks and arrays of all its jobs that are parts of pipelines, and the names that consumers wait for.
	stages map[stageKey]*stage
	tally  tally.Tally
	// startsHeld points at State.startsHeld, so that a waiting task can be explained without the State.
	startsHeld *bool
	// jobsByPool groups the jobs by the folded name of their pool, which need not exist.
	jobsByPool map[string]map[*job]bool
	// autoPools groups the auto pools by the serial of the job or schedule that they end with.
	autoPools map[int64][]*pool
	// maybeActive has the folded name of each job and schedule that counts towards the quota. Ended ones stay until they are pruned.
	maybeActive map[string]bool
	// queues holds the jobs that have a task ready, by the folded name of their pool.
	queues map[string]*btree.BTreeG[queueEntry]
}

func (s *State) linkAccount(a *account) {
	a.pools, a.jobs, a.queues = map[string]*pool{}, map[string]*job{}, map[string]*btree.BTreeG[queueEntry]{}
	a.schedules, a.hubs, a.packages = map[string]*schedule{}, map[string]*taskHub{}, map[string]*applicationPackage{}
	a.startsHeld, a.stages = &s.startsHeld, map[stageKey]*stage{}
	a.jobsByPool, a.autoPools, a.maybeActive = map[string]map[*job]bool{}, map[int64][]*pool{}, map[string]bool{}
	s.accounts[a.Spec.ID()] = a
	s.everUsed = true
	s.staleAccounts.add(a)
}

func (s *State) account(id wire.AccountID) (*account, error) {
	if a := s.accounts[id]; a != nil {
		return a, nil
	}
	return nil, wire.Errorf(wire.AccountNotFound, "Account %s does not exist.", id)
}

func (s *State) writableAccount(id wire.AccountID) (*account, error) {
	a, err := s.account(id)
	if err == nil && a.Deleting {
		return nil, wire.Errorf(wire.AccountBeingDeleted, "Account %s is being deleted.", id)
	}
	return a, err
}

func (s *State) regionOf(a *account) *catalog.Region {
	region, _ := s.catalog.Region(a.Spec.Location) // A region outlives its accounts.
	return region
}

func (s *State) normalizeAccount(spec *wire.AccountSpec) error {
	if err := cmp.Or(validate.NormalizeAccount(spec).First(), validate.AccountRegion(spec, s.catalog).First()); err != nil {
		return err
	}
	link := spec.StorageAccountID
	if a := s.accounts[spec.ID()]; link != "" && s.storages[link] == nil && (a == nil || a.Spec.StorageAccountID != link) {
		return wire.Errorf(wire.InvalidPropertyValue, "Storage account %s does not exist. Make it first.", link).About("storageAccountId")
	}
	return nil
}

// AddAccount makes an account with the given keys.
func (s *State) AddAccount(spec wire.AccountSpec, keys wire.Keys) error {
	if err := s.normalizeAccount(&spec); err != nil {
		return err
	}
	if s.accounts[spec.ID()] != nil {
		if _, err := s.writableAccount(spec.ID()); err != nil {
			return err
		}
		return wire.Errorf(wire.AccountExists, "Account %s exists already.", spec.ID()).About("name")
	}
	a := &account{entity: entity{Serial: s.nextSerial()}, Spec: spec, Keys: keys, TokenSecret: sign(keys.Primary, keys.Secondary)}
	s.linkAccount(a)
	s.save(a)
	return nil
}

// UpdateAccount replaces an account's settings. A lower quota removes no node.
func (s *State) UpdateAccount(spec wire.AccountSpec) error {
	if err := s.normalizeAccount(&spec); err != nil {
		return err
	}
	a, err := s.writableAccount(spec.ID())
	if err != nil {
		return err
	}
	if spec.PoolAllocationMode != a.Spec.PoolAllocationMode {
		if err := validate.ModeChange(len(a.pools)).First(); err != nil {
			return err
		}
	}
	spec.CreationID = a.Spec.CreationID
	a.Spec = spec
	s.save(a)
	s.withdrawAllBacklogs(a)
	s.capacityFreed = true
	return nil
}

// RenewKey replaces one of an account's keys.
func (s *State) RenewKey(id wire.AccountID, name wire.KeyName, key string) error {
	p := validate.NormalizeKeyName(&name)
	a, err := s.writableAccount(id)
	if err = cmp.Or(err, p.First()); err != nil {
		return err
	}
	if name == wire.PrimaryKey {
		a.Keys.Primary = key
	} else {
		a.Keys.Secondary = key
	}
	s.save(a)
	return nil
}

// DeleteAccount deletes all that an account owns, and then the account.
func (s *State) DeleteAccount(id wire.AccountID) error {
	a, err := s.account(id)
	if err != nil {
		return err
	}
	a.Deleting = true
	s.save(a)
	for _, h := range inOrder(a.hubs) {
		s.deleteHub(h)
	}
	for _, c := range inOrder(a.schedules) {
		s.deleteSchedule(c)
	}
	for _, j := range inOrder(a.jobs) {
		s.deleteJob(j)
	}
	for _, p := range inOrder(a.pools) {
		s.deletePool(p, wire.DeallocateRequeue)
	}
	s.staleAccounts.add(a)
	return nil
}

func (s *State) settleAccount(a *account) {
	if a.Deleting && !a.gone && len(a.pools)+len(a.jobs)+len(a.schedules)+len(a.hubs) == 0 {
		for _, p := range inOrder(a.packages) {
			s.erase(p)
		}
		delete(s.accounts, a.Spec.ID())
		s.erase(a)
	}
}

// HasAccount reports whether an account exists, even if it is being deleted.
func (s *State) HasAccount(id wire.AccountID) bool {
	return s.accounts[id] != nil
}

// Account reads an account, with its keys.
func (s *State) Account(id wire.AccountID) (wire.Account, error) {
	a, err := s.account(id)
	if err != nil {
		return wire.Account{}, err
	}
	view := s.accountView(a)
	view.Keys = a.Keys
	return view, nil
}

// Accounts lists every account, without keys.
func (s *State) Accounts() []wire.Account {
	views := []wire.Account{}
	for _, a := range s.accountsInOrder() {
		views = append(views, s.accountView(a))
	}
	return views
}

// AccountIDs lists the accounts, in no particular order.
func (s *State) AccountIDs() []wire.AccountID { return slices.Collect(maps.Keys(s.accounts)) }

func (s *State) accountsInOrder() []*account {
	return slices.SortedFunc(maps.Values(s.accounts), func(a, b *account) int { return cmp.Compare(a.Spec.ID().String(), b.Spec.ID().String()) })
}

func (s *State) accountView(a *account) wire.Account {
	view := wire.Account{
		AccountSpec: a.Spec, Endpoint: s.config.Endpoint, Deleting: a.Deleting,
		QuotaUse: s.coreUse(a), SubscriptionCoresUsed: s.subscriptionCoresUsed(a.Spec.Location),
	}
	if outage := s.outage(a.Spec.Location); outage != nil {
		view.Outage = outage.Message.Value
	}
	view.QuotaUse.Pools = len(a.pools)
	view.QuotaUse.ActiveJobs = a.pruneAndCountActiveJobs()
	for _, j := range a.jobs {
		if j.hub == nil {
			view.TaskCounts = view.TaskCounts.Plus(j.counts)
		}
	}
	return view
}

// Credentials is what a Shared Key is checked against.
type Credentials struct {
	Account       wire.AccountID
	Keys          wire.Keys
	AllowsSigning bool
}

// CredentialsByName gives the credentials of every account of that name, in any region.
func (s *State) CredentialsByName(name string) []Credentials {
	var found []Credentials
	for _, region := range s.catalog.Regions {
		if a := s.accounts[wire.NewAccountID(region.Name, name)]; a != nil {
			found = append(found, Credentials{a.Spec.ID(), a.Keys, slices.Contains(a.Spec.AllowedAuthenticationModes, wire.SharedKey)})
		}
	}
	return found
}
