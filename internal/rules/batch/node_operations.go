package batch

import (
	"cmp"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// RebootNode restarts a node, which keeps its files. The option says what becomes of its running tasks.
func (s *State) RebootNode(id wire.PoolID, name string, option wire.Deallocation) error {
	return s.restartOnRequest(id, name, wire.NodeRebooting, "nodeRebootOption", option)
}

// ReimageNode is like RebootNode, but the node loses its files.
func (s *State) ReimageNode(id wire.PoolID, name string, option wire.Deallocation) error {
	return s.restartOnRequest(id, name, wire.NodeReimaging, "nodeReimageOption", option)
}

// DeallocateNode shuts a node down until StartNode. It is a reboot, which kills all processes, that stops short of the start task.
func (s *State) DeallocateNode(id wire.PoolID, name string, option wire.Deallocation) error {
	return s.restartOnRequest(id, name, wire.NodeDeallocating, "nodeDeallocateOption", option)
}

// StartNode boots a node that is deallocated.
func (s *State) StartNode(id wire.PoolID, name string) error {
	n, err := s.node(id, name)
	if err != nil {
		return err
	}
	if current := n.visibleState(); current != wire.NodeDeallocated {
		return wire.Errorf(wire.OperationInvalidForCurrentState, "Node %s is %s, and only one that is deallocated can be started.", n.ID, current)
	}
	n.Deallocated = false
	s.beginBoot(n, wire.NodeStarting)
	return nil
}

func (s *State) restartOnRequest(id wire.PoolID, name string, state wire.NodeState, property string, option wire.Deallocation) error {
	option = cmp.Or(option, wire.DeallocateRequeue)
	p := validate.NormalizeDeallocation(property, &option)
	n, err := s.node(id, name)
	if err = cmp.Or(err, p.First()); err != nil {
		return err
	}
	switch current := n.visibleState(); {
	case current == wire.NodeRebooting:
		return wire.Errorf(wire.NodeBeingRebooted, "Node %s is being rebooted. Wait until it is back.", n.ID)
	case current == wire.NodeReimaging:
		return wire.Errorf(wire.NodeBeingReimaged, "Node %s is being reimaged. Wait until it is back.", n.ID)
	case n.Lost:
		return wire.Errorf(wire.NodeStateUnusable, "Node %s cannot be reached. Remove it, or wait until it is heard again or replaced.", n.ID)
	case current == wire.NodeDeallocated:
		return wire.Errorf(wire.OperationInvalidForCurrentState, "Node %s is deallocated. Start it first.", n.ID)
	case n.Leaving != "" || n.Preempted || n.Deallocated || n.booting():
		return wire.Errorf(wire.OperationInvalidForCurrentState, "Node %s is %s, so it cannot be restarted.", n.ID, current)
	}
	if state == wire.NodeDeallocating {
		n.Deallocated, state = true, wire.NodeRebooting
	}
	s.restartNode(n, state, option)
	return nil
}

// DisableScheduling stops a node from starting tasks. The option says what becomes of the running ones.
func (s *State) DisableScheduling(id wire.PoolID, name string, option wire.Deallocation) error {
	option = cmp.Or(option, wire.DeallocateRequeue)
	p := validate.NormalizeDisableScheduling(&option)
	n, err := s.node(id, name)
	if err = cmp.Or(err, p.First()); err != nil {
		return err
	}
	if err := s.setScheduling(n, false); err != nil {
		return err
	}
	for _, t := range n.placedTasks() {
		s.evict(t, option, history.SchedulingDisabled, "Scheduling on its node was disabled with the option terminate.")
	}
	return nil
}

// EnableScheduling undoes DisableScheduling.
func (s *State) EnableScheduling(id wire.PoolID, name string) error {
	n, err := s.node(id, name)
	if err != nil {
		return err
	}
	return s.setScheduling(n, true)
}

func (s *State) setScheduling(n *node, enabled bool) error {
	if n.Unscheduled != enabled {
		return wire.Errorf(wire.NodeAlreadyInTargetSchedulingState, "Scheduling on node %s is %s already.", n.ID, n.schedulingState())
	}
	n.Unscheduled = !enabled
	s.nodeChanged(n)
	return nil
}

func (n *node) schedulingState() string {
	if n.Unscheduled {
		return "disabled"
	}
	return "enabled"
}

// RemoveNodes deallocates the chosen nodes of a steady pool, and lowers its targets by as many.
func (s *State) RemoveNodes(id wire.PoolID, removal wire.NodeRemoval) error {
	problems := validate.NormalizeNodeRemoval(&removal)
	p, err := s.writablePool(id)
	if err = cmp.Or(err, problems.First()); err != nil {
		return err
	}
	var nodes []*node
	for _, name := range removal.NodeList {
		n, err := s.node(id, name)
		if err != nil {
			return err
		}
		if !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	if err := p.checkSteady(); err != nil {
		return err
	}
	dedicated, lowPriority := p.Spec.TargetDedicatedNodes, p.Spec.TargetLowPriorityNodes
	for _, n := range nodes {
		switch {
		case n.Leaving != "": // It is left over from a resize that timed out, which lowered the target already.
		case n.Dedicated:
			dedicated--
		default:
			lowPriority--
		}
	}
	s.setTargets(p, dedicated, lowPriority, removal.NodeDeallocationOption)
	p.RemovalTimeout = removal.ResizeTimeout
	for _, n := range nodes {
		s.deallocateNode(n, removal.NodeDeallocationOption)
	}
	return nil
}
