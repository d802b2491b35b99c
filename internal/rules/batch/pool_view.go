package batch

import (
	"fmt"
	"maps"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// Pool reads a pool.
func (s *State) Pool(id wire.PoolID) (wire.Pool, error) {
	p, err := s.pool(id)
	if err != nil {
		return wire.Pool{}, err
	}
	return s.presentPool(p), nil
}

// Pools lists an account's pools.
func (s *State) Pools(id wire.AccountID, page Page) ([]wire.Pool, error) {
	a, err := s.account(id)
	if err != nil {
		return nil, err
	}
	return pageOf(a.pools, page, s.presentPool), nil
}

func (s *State) presentPool(p *pool) wire.Pool {
	return wire.Pool{
		PoolSpec: p.Spec, Stamp: p.Stamp, URL: s.poolURL(p.Spec.ID),
		State: p.State, StateTransitionTime: p.StateTransitionTime,
		AllocationState: p.Allocation.State, AllocationStateTransitionTime: p.Allocation.StateTransitionTime,
		CurrentDedicatedNodes: p.dedicated, CurrentLowPriorityNodes: len(p.nodes) - p.dedicated,
		ResizeErrors: p.ResizeErrors, AutoScaleRun: p.AutoScaleRun, Extra: p.health(),
	}
}

// PoolStats says how much a pool has been used.
func (s *State) PoolStats(id wire.PoolID) (*wire.PoolStats, error) {
	p, err := s.pool(id)
	if err != nil {
		return nil, err
	}
	seconds := p.PastCoreTime
	for _, n := range p.nodes {
		if n.Dedicated {
			seconds += s.coreSeconds(n)
		}
	}
	usage := wire.UsageStats{StartTime: p.CreationTime, LastUpdateTime: s.now, DedicatedCoreTime: wire.Seconds(seconds)}
	return &wire.PoolStats{URL: s.poolURL(p.Spec.ID) + "/stats", StartTime: p.CreationTime, LastUpdateTime: s.now, UsageStats: usage}, nil
}

// coreSeconds is in whole seconds, so that a sum is the same in any order.
func (s *State) coreSeconds(n *node) float64 {
	return float64(n.pool.Size.Cores) * s.now.Sub(n.Allocated).Round(time.Second).Seconds()
}

// SupportedImages lists the images of an account's region.
func (s *State) SupportedImages(id wire.AccountID, page Page) ([]wire.SupportedImage, error) {
	a, err := s.account(id)
	if err != nil {
		return nil, err
	}
	byName := map[string]catalog.Image{}
	for _, image := range s.regionOf(a).Images {
		byName[wire.Fold(image.Reference().Name())] = image
	}
	return pageOf(byName, page, func(image catalog.Image) wire.SupportedImage {
		end, _ := time.Parse(time.DateOnly, image.EndOfLife) // Most have none.
		return wire.SupportedImage{NodeAgentSKUID: image.NodeAgentSKU, ImageReference: image.Reference(), OSType: "linux", VerificationType: "verified", EndOfLife: end}
	}), nil
}

func (p *pool) health() wire.PoolExtra {
	health := wire.PoolExtra{
		PoolDeclaration: p.Spec.Declared, NodeAgentVersion: p.NodeAgent.Version, NodeCounts: maps.Clone(p.index.byState),
		UsableNodes: p.index.usable, StartingNodes: p.index.starting, LostNodes: p.index.lost,
	}
	if failed, exists := p.index.failed.Min(); exists {
		health.NodeFailure = failed.failure()
	}
	return health
}

func (n *node) failure() string {
	if n.State == wire.NodeUnusable {
		return fmt.Sprintf("Node %s is unusable: %s", n.ID, n.Error.Message)
	}
	return withStderr(fmt.Sprintf("The start task failed on node %s: %s", n.ID, n.StartInfo.FailureInfo.Message), n.StartStderr)
}

// NodeCounts counts each pool's nodes by state.
func (s *State) NodeCounts(id wire.AccountID, page Page) ([]wire.PoolNodeCounts, error) {
	a, err := s.account(id)
	if err != nil {
		return nil, err
	}
	return pageOf(a.pools, page, func(p *pool) wire.PoolNodeCounts {
		return wire.PoolNodeCounts{PoolID: p.Spec.ID, Dedicated: p.countNodes(true), LowPriority: p.countNodes(false)}
	}), nil
}

func (p *pool) countNodes(dedicated bool) wire.NodeCounts {
	counts := wire.NodeCounts{"total": 0}
	for _, name := range wire.NodeCountNames {
		counts[name] = 0
	}
	for _, n := range p.nodes {
		if n.Dedicated == dedicated {
			counts[wire.NodeCountNames[n.visibleState()]]++
			counts["total"]++
		}
	}
	return counts
}

// Node reads a node.
func (s *State) Node(id wire.PoolID, name string) (wire.Node, error) {
	n, err := s.node(id, name)
	if err != nil {
		return wire.Node{}, err
	}
	return s.presentNode(n), nil
}

// Nodes lists a pool's nodes.
func (s *State) Nodes(id wire.PoolID, page Page) ([]wire.Node, error) {
	p, err := s.pool(id)
	if err != nil {
		return nil, err
	}
	return pageOf(p.nodes, page, s.presentNode), nil
}

func (s *State) presentNode(n *node) wire.Node {
	view := wire.Node{
		ID: n.ID, URL: s.nodeURL(n.pool.Spec.ID, n.ID), State: n.visibleState(), StateTransitionTime: n.StateTransitionTime,
		SchedulingState: n.schedulingState(), IsDedicated: n.Dedicated, VMSize: n.pool.Spec.VMSize, IPAddress: n.address(), AffinityID: n.ID,
		AllocationTime: n.Allocated, LastBootTime: n.Booted,
		RunningTasksCount: len(n.running), RunningTaskSlotsCount: n.usedSlots,
		TotalTasksRun: n.TasksRun, TotalTasksSucceeded: n.TasksSucceeded,
		NodeAgentInfo: n.pool.NodeAgent, VirtualMachineInfo: wire.VirtualMachineInfo{
			ImageReference: wire.NodeImage{ImageReference: n.pool.Spec.VirtualMachineConfiguration.ImageReference, ExactVersion: n.ImageVersion},
		},
		StartTask: n.StartTask, Extra: wire.NodeExtra{Zone: n.Zone},
	}
	if n.StartInfo != nil {
		view.StartTaskInfo = new(*n.StartInfo)
	}
	if n.Lost {
		view.Errors = []wire.NodeError{s.lossOf(n)}
	} else if n.Error != nil {
		view.Errors = []wire.NodeError{*n.Error}
	}
	return view
}

func (s *State) poolURL(pool string) string       { return s.config.Endpoint + "/pools/" + pool }
func (s *State) nodeURL(pool, node string) string { return s.poolURL(pool) + "/nodes/" + node }
