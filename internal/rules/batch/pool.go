package batch

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

type pool struct {
	entity
	wire.Stamp
	wire.Lifecycle[wire.PoolState]
	Account    int64                                `json:"account"`
	Spec       wire.PoolSpec                        `json:"spec"`
	Allocation wire.Lifecycle[wire.AllocationState] `json:"allocation"`
	// Deallocation is what the current resize or deletion does to running tasks.
	Deallocation wire.Deallocation  `json:"deallocation"`
	ResizeErrors []wire.ResizeError `json:"resizeErrors,omitempty"`
	// RemovalTimeout replaces the pool's resize timeout during RemoveNodes, so that the declared settings do not drift.
	RemovalTimeout wire.Duration `json:"removalTimeout,omitempty"`
	// Size is the catalog's entry when the pool was made. It is used if the size is withdrawn from the catalog.
	Size      catalog.VMSize     `json:"size"`
	NodeAgent wire.NodeAgentInfo `json:"nodeAgent,omitzero"`
	// Owner is the serial of the job or the schedule that an auto pool ends with.
	Owner int64 `json:"owner,omitempty"`
	// PastCoreTime is the core seconds used by the dedicated nodes that have left.
	PastCoreTime float64 `json:"pastCoreTime,omitempty"`
	// EarlierPrices has the prices that its size has had since its oldest node came.
	EarlierPrices []wire.EarlierPrice `json:"earlierPrices,omitempty"`
	// Upgrading is the node that an automatic OS upgrade reimaged last.
	Upgrading      string             `json:"upgrading,omitempty"`
	AutoScaleRun   *wire.AutoScaleRun `json:"autoScaleRun,omitempty"`
	NextEvaluation time.Time          `json:"nextEvaluation,omitzero"`

	autoscaler *autoscaler
	// startTasks holds the start tasks that the pool's nodes started with.
	startTasks map[int64]*sharedStartTask
	// outdated is set while an automatic OS upgrade has nodes left to reimage.
	outdated  bool
	account   *account
	nodes     map[string]*node
	index     nodeIndex
	dedicated int
	// vacancies holds the nodes that can take a task now.
	vacancies *btree.BTreeG[vacancy]
	// byLoad may be nil: see loads.
	byLoad *amountTree[*node]
	// passedOver is the job whose task with resources was the first that the last dispatch kept room for, if any was.
	passedOver *job
	// assigning is the one job that has backlogs on its nodes, or nil. staleBacklogs are those that the next dispatch may fill.
	assigning     *job
	staleBacklogs worklist[jobOnNode]
	// size is sizeOf as of the last Settle.
	size *catalog.VMSize
}

func (p *pool) key() string { return wire.Fold(p.Spec.ID) }

func (s *State) linkPool(a *account, p *pool) {
	p.account, p.size = a, new(p.Size)
	p.nodes = map[string]*node{}
	p.vacancies = btree.NewG(btreeDegree, vacancy.before)
	p.index = newNodeIndex()
	p.startTasks = map[int64]*sharedStartTask{}
	a.pools[p.key()] = p
	a.indexAutoPool(p)
	s.staleSizes.add(p)
	if p.Spec.EnableAutoScale && p.State == wire.PoolActive {
		s.startAutoscaler(p)
	}
}

func (s *State) sizeOf(p *pool) *catalog.VMSize {
	if size, err := s.regionOf(p.account).VMSize(p.Spec.VMSize); err == nil {
		return size
	}
	withdrawn := p.Size
	withdrawn.CapacityPerZone = new(0)
	return &withdrawn
}

func (s *State) pool(id wire.PoolID) (*pool, error) {
	a, err := s.account(id.Account)
	if err != nil {
		return nil, err
	}
	if p := a.pools[wire.Fold(id.Name)]; p != nil {
		return p, nil
	}
	return nil, wire.Errorf(wire.PoolNotFound, "Pool %s does not exist in account %s.", id.Name, id.Account)
}

func (s *State) writablePool(id wire.PoolID) (*pool, error) {
	p, err := s.pool(id)
	if err == nil && p.State == wire.PoolDeleting {
		return nil, wire.Errorf(wire.PoolBeingDeleted, "Pool %s is being deleted.", p.Spec.ID)
	}
	return p, err
}

// AddPool makes a pool and starts to fill it.
func (s *State) AddPool(id wire.AccountID, spec wire.PoolSpec) error {
	a, err := s.writableAccount(id)
	if err != nil {
		return err
	}
	if err := validate.NormalizePool(&spec).First(); err != nil {
		return err
	}
	if spec.EnableAutoScale && spec.TargetNodes() > 0 {
		return wire.Errorf(wire.InvalidAutoScalingSettings, "A pool has either targets or a formula. Leave one out.").About("enableAutoScale")
	}
	if err := validate.Problems(s.regionOf(a).CheckPool(&spec, a.Spec.PoolAllocationMode, s.now)).First(); err != nil {
		return err
	}
	if a.pools[wire.Fold(spec.ID)] != nil {
		if _, err := s.writablePool(wire.PoolID{Account: id, Name: spec.ID}); err != nil {
			return err
		}
		return wire.Errorf(wire.PoolExists, "Pool %s exists already.", spec.ID).About("id")
	}
	if err := cmp.Or(a.checkPool(&spec, nil), s.checkSandbox(a, &spec)); err != nil {
		return err
	}
	if len(a.pools) >= a.Spec.Quotas.Pools {
		return wire.Errorf(wire.PoolQuotaReached, "Account %s is at its quota of %s. Delete one or raise the quota.",
			id, wire.Count(a.Spec.Quotas.Pools, "pool"))
	}

	image := &spec.VirtualMachineConfiguration.ImageReference
	image.Version = cmp.Or(image.Version, "latest")
	p := &pool{entity: entity{Serial: s.nextSerial()}, Stamp: s.newStamp(), Account: a.Serial, Spec: spec, Deallocation: wire.DeallocateRequeue}
	p.Enter(wire.PoolActive, s.now)
	p.Allocation.Enter(wire.Resizing, s.now)
	s.linkPool(a, p)
	p.Size = *s.sizeOf(p)
	p.Spec.VMSize, p.size = p.Size.Name, new(p.Size)
	s.reorderQueue(p)
	s.save(p)
	return nil
}

// checkPool checks that the account has the packages and the storage that a pool needs.
// The packages that the pool has named before are not checked, since they may have been deleted.
func (a *account) checkPool(spec *wire.PoolSpec, named []wire.PackageReference) error {
	added := slices.DeleteFunc(slices.Clone(spec.ApplicationPackageReferences), func(r wire.PackageReference) bool { return slices.Contains(named, r) })
	if _, missing := a.resolvePackages(added, nil); missing != nil {
		return missing
	}
	return a.checkStorageLinked(wire.ReadsStorage(wire.PoolInputs(spec)))
}

// DeletePool drains a pool and removes it. Its jobs stay, with their tasks
// queued. With no option, running tasks are requeued, as in Batch.
func (s *State) DeletePool(id wire.PoolID, option wire.Deallocation) error {
	if option == "" {
		p, err := s.writablePool(id)
		if err == nil {
			s.cancelOverlap(p)
			s.deletePool(p, wire.DeallocateRequeue)
		}
		return err
	}
	// With an option the call may be repeated, to hurry a drain that takes too long.
	problems := validate.NormalizeDeallocation("nodeDeallocationOption", &option)
	p, err := s.pool(id)
	if err = cmp.Or(err, problems.First()); err == nil {
		s.deletePool(p, option)
	}
	return err
}

// cancelOverlap makes the tasks that MoveJob left to finish on the pool subject to its deallocation option again.
func (s *State) cancelOverlap(p *pool) {
	for _, n := range inOrder(p.nodes) {
		for _, t := range n.placedTasks() {
			placed, _ := t.placedAttempt()
			placed.Overlaps = false
		}
	}
}

func (s *State) deletePool(p *pool, option wire.Deallocation) {
	p.Enter(wire.PoolDeleting, s.now)
	p.Deallocation = option
	s.stopAutoscaler(p)
	s.releaseFromFaults(p)
	s.save(p)
	for _, n := range inOrder(p.nodes) {
		s.deallocateNode(n, option)
	}
	s.staleSizes.add(p)
}

func (s *State) erasePool(p *pool) {
	delete(p.account.pools, p.key())
	p.account.unindexAutoPool(p)
	delete(s.poolsUnderTarget, p.Serial)
	s.recordEvent(p.event(), s.now)
	s.erase(p)
	s.releaseFromFaults(p)
	s.staleAccounts.add(p.account)
}

func (p *pool) id() wire.PoolID { return wire.PoolID{Account: p.account.Spec.ID(), Name: p.Spec.ID} }

func (p *pool) zonal() bool {
	return p.Spec.VirtualMachineConfiguration.NodePlacement.Policy == wire.Zonal
}
