package batch

import (
	"fmt"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Node reads a node.
func (s *State) Node(id wire.PoolID, name string) (wire.Node, error) {
	n, err := s.node(id, name)
	if err != nil {
		return wire.Node{}, err
	}
	return s.nodeView(n), nil
}

// Nodes lists a pool's nodes.
func (s *State) Nodes(id wire.PoolID, page Page) ([]wire.Node, error) {
	p, err := s.pool(id)
	if err != nil {
		return nil, err
	}
	return pageOf(p.nodes, page, s.nodeView), nil
}

func (s *State) nodeView(n *node) wire.Node {
	view := wire.Node{
		ID: n.ID, URL: s.nodeURL(n.pool.Spec.ID, n.ID), State: n.visibleState(), StateTransitionTime: n.StateTransitionTime,
		SchedulingState: n.schedulingState(), IsDedicated: n.Dedicated, VMSize: n.pool.Spec.VMSize, IPAddress: n.address(), AffinityID: n.ID,
		AllocationTime: n.Allocated, LastBootTime: n.Booted,
		RunningTasksCount: len(n.running), RunningTaskSlotsCount: n.used.slots(),
		TotalTasksRun: n.TasksRun, TotalTasksSucceeded: n.TasksSucceeded,
		NodeAgentInfo: n.pool.NodeAgent, VirtualMachineInfo: wire.VirtualMachineInfo{
			ImageReference: wire.NodeImage{ImageReference: n.pool.Spec.VirtualMachineConfiguration.ImageReference, ExactVersion: n.ImageVersion},
		},
		StartTask: wire.WithoutPasswords(n.StartTask), Extra: wire.NodeExtra{Zone: n.Zone, NodeAbilities: n.Abilities},
	}
	if m := n.agent.machine; m != nil {
		view.Extra.Machine = m.Offer.Name
	}
	if n.StartInfo != nil {
		view.StartTaskInfo = new(*n.StartInfo)
	}
	if n.Lost {
		view.Errors = []wire.NodeError{s.unreachableError(n)}
	} else if n.Error != nil {
		view.Errors = []wire.NodeError{*n.Error}
	}
	return view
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

func (s *State) nodeURL(pool, node string) string { return s.poolURL(pool) + "/nodes/" + node }
