package batch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// ResizePool sets new targets on a steady pool.
func (s *State) ResizePool(id wire.PoolID, resize wire.PoolResize) error {
	p, err := s.writablePool(id)
	if err != nil {
		return err
	}
	if resize.TargetDedicatedNodes == nil && resize.TargetLowPriorityNodes == nil {
		return wire.Errorf(wire.MissingRequiredProperty,
			"A resize needs targetDedicatedNodes, targetLowPriorityNodes or both.").About("targetDedicatedNodes")
	}
	spec := p.Spec
	spec.TargetDedicatedNodes = *cmp.Or(resize.TargetDedicatedNodes, &spec.TargetDedicatedNodes)
	spec.TargetLowPriorityNodes = *cmp.Or(resize.TargetLowPriorityNodes, &spec.TargetLowPriorityNodes)
	spec.ResizeTimeout = resize.ResizeTimeout
	problems := validate.NormalizePool(&spec)
	problems = append(problems, validate.NormalizeDeallocation("nodeDeallocationOption", &resize.NodeDeallocationOption)...)
	if err := problems.First(); err != nil {
		return err
	}
	if p.Spec.EnableAutoScale {
		return wire.Errorf(wire.OperationNotValidOnPool, "A formula sets the size of pool %s. Disable autoscale first.", p.Spec.ID)
	}
	if err := p.checkSteady(); err != nil {
		return err
	}
	p.Spec = spec
	s.setTargets(p, spec.TargetDedicatedNodes, spec.TargetLowPriorityNodes, resize.NodeDeallocationOption)
	return nil
}

func (p *pool) checkSteady() error {
	if p.Allocation.State == wire.Steady {
		return nil
	}
	return wire.Errorf(wire.PoolBeingResized, "Pool %s is being resized. Wait until it is steady, or stop the resize.", p.Spec.ID)
}

func (s *State) setTargets(p *pool, dedicated, lowPriority int, option wire.Deallocation) {
	p.Spec.TargetDedicatedNodes = dedicated
	p.Spec.TargetLowPriorityNodes = lowPriority
	p.Deallocation = option
	p.ResizeErrors = nil
	p.RemovalTimeout = 0
	p.Allocation.Enter(wire.Resizing, s.now)
	s.updateStamp(&p.Stamp)
	s.save(p)
	s.staleSizes.add(p)
}

// cancelDeallocation takes the nodes that are draining back into service, unless their machine is draining too.
func (s *State) cancelDeallocation(p *pool) {
	for _, n := range inOrder(p.nodes) {
		if m := n.agent.machine; n.Leaving != "" && (m == nil || !m.draining()) {
			n.Leaving = ""
			s.clearTimer(&n.entity)
			s.nodeChanged(n)
		}
	}
}

// StopResize leaves a pool at the size that it has reached.
func (s *State) StopResize(id wire.PoolID) error {
	p, err := s.writablePool(id)
	if err != nil {
		return err
	}
	if p.Allocation.State != wire.Resizing {
		return wire.Errorf(wire.OperationInvalidForCurrentState, "Pool %s is not being resized.", p.Spec.ID)
	}
	s.cancelDeallocation(p)
	p.Spec.TargetDedicatedNodes, p.Spec.TargetLowPriorityNodes = p.dedicated, len(p.nodes)-p.dedicated
	p.ResizeErrors = []wire.ResizeError{{Code: wire.ResizeStopped, Message: "The resize was stopped at the size that it had reached."}}
	s.updateStamp(&p.Stamp)
	s.endResize(p)
	delete(s.poolsUnderTarget, p.Serial)
	return nil
}

func (s *State) endResize(p *pool) {
	p.Allocation.Enter(wire.Steady, s.now)
	s.clearTimer(&p.entity)
	s.save(p)
}

// settleSize brings a pool's nodes towards its targets.
func (s *State) settleSize(p *pool) {
	if p.gone {
		return
	}
	before := p.capacity()
	p.size = s.sizeOf(p)
	if p.capacity() != before {
		s.staleQueues.add(p)
	}
	for _, j := range inOrder(s.releasing) {
		s.staleJobs.add(j)
	}
	if p.State == wire.PoolActive {
		s.shrink(p, true, p.Spec.TargetDedicatedNodes)
		s.shrink(p, false, p.Spec.TargetLowPriorityNodes)
	}
	s.removeDrainedNodes(p)
	s.removeOverdueNodes(p)
	if p.State == wire.PoolDeleting {
		if len(p.nodes) == 0 {
			s.erasePool(p)
		}
		return
	}

	s.bootDrainedNodes(p)
	s.upgradeImages(p)
	shortfalls := slices.Concat(s.grow(p, true, p.Spec.TargetDedicatedNodes), s.grow(p, false, p.Spec.TargetLowPriorityNodes))
	hostingErrors, heldUp := p.hostingErrors()
	shortfalls = append(shortfalls, hostingErrors...)
	s.recordShortfalls(p, shortfalls)
	if p.Allocation.State != wire.Resizing {
		return
	}
	creating := p.index.byState[wire.NodeCreating] - heldUp
	switch {
	case creating > 0 && s.now.Before(p.resizeDeadline()):
		s.setTimer(&p.entity, p.resizeDeadline(), func() { s.staleSizes.add(p) })
	case creating > 0:
		p.ResizeErrors = append(slices.Clip(shortfalls), wire.ResizeError{Code: wire.AllocationTimedout, Message: fmt.Sprintf(
			"No agent had started %d of the nodes when the resize timeout ended. See the agent's log.", creating)})
		s.endResize(p)
	case p.index.byState[wire.NodeLeavingPool] == 0:
		s.endResize(p)
	}
}

// recordShortfalls updates a pool's resize errors. An error is dropped once the pool has got its nodes after all.
func (s *State) recordShortfalls(p *pool, shortfalls []wire.ResizeError) {
	delete(s.poolsUnderTarget, p.Serial)
	if len(shortfalls) > 0 {
		s.poolsUnderTarget[p.Serial] = p
	}
	current := slices.Clone(shortfalls)
	for _, old := range p.ResizeErrors {
		if old.Code == wire.ResizeStopped || old.Code == wire.AllocationTimedout && p.index.byState[wire.NodeCreating] > 0 {
			current = append(current, old)
		}
	}
	if !slices.Equal(current, p.ResizeErrors) {
		p.ResizeErrors = current
		s.save(p)
	}
}

// grow adds nodes of one kind up to the target, and says why it could not.
// Nodes that are leaving still count, so a pool is never above its target.
func (s *State) grow(p *pool, dedicated bool, target int) []wire.ResizeError {
	have := p.dedicated
	if !dedicated {
		have = len(p.nodes) - p.dedicated
	}
	if have >= target {
		return nil
	}
	room, shortfall := s.nodesWithinQuota(p, dedicated, target-have)
	zones := s.newZonePicker(p)
	for range room {
		at, ok := zones.allocate()
		if !ok {
			return []wire.ResizeError{{Code: wire.AllocationFailed, Message: s.shortage(p, zones)}}
		}
		s.addNode(p, dedicated, at)
	}
	if shortfall != nil {
		return []wire.ResizeError{*shortfall}
	}
	return nil
}

// shrink deallocates the nodes of one kind that are over the target. Broken nodes go first and a job manager's last.
// Among equals, it takes from the fullest zone, and within that the least busy node.
func (s *State) shrink(p *pool, dedicated bool, target int) {
	surplus := p.index.staying[dedicated] - target
	if surplus <= 0 {
		return
	}
	var candidates []*node
	inZone := map[string]int{}
	for _, n := range p.nodes {
		if n.Leaving == "" {
			inZone[n.Zone]++
			if n.Dedicated == dedicated {
				candidates = append(candidates, n)
			}
		}
	}
	for _, n := range chooseSurplus(candidates, surplus, inZone, (*node).keepPriority) {
		s.deallocateNode(n, p.Deallocation)
	}
}

// keepPriority is highest for a node that runs a job manager, and lowest for a broken one.
func (n *node) keepPriority() int {
	for _, t := range n.running {
		if t.Manager {
			return 2
		}
	}
	if n.usable() || n.visibleState().Starting() {
		return 1
	}
	return 0
}

// chooseSurplus picks count nodes to remove, and subtracts them from inZone.
// It sorts each zone's nodes once, and then compares only the first of each zone.
func chooseSurplus(nodes []*node, count int, inZone map[string]int, keepPriority func(*node) int) (chosen []*node) {
	removalOrder := func(a, b *node) int {
		return cmp.Or(keepPriority(a)-keepPriority(b), inZone[b.Zone]-inZone[a.Zone], a.used.slots()-b.used.slots(), cmp.Compare(b.Serial, a.Serial))
	}
	queues := map[string][]*node{}
	for _, n := range nodes {
		queues[n.Zone] = append(queues[n.Zone], n)
	}
	for _, queue := range queues {
		slices.SortFunc(queue, removalOrder)
	}
	for len(chosen) < count {
		var next *node
		for _, queue := range queues {
			if len(queue) > 0 && (next == nil || removalOrder(queue[0], next) < 0) {
				next = queue[0]
			}
		}
		queues[next.Zone] = queues[next.Zone][1:]
		inZone[next.Zone]--
		chosen = append(chosen, next)
	}
	return chosen
}

func (p *pool) resizeDeadline() time.Time {
	return cmp.Or(p.RemovalTimeout, p.Spec.ResizeTimeout).After(p.Allocation.StateTransitionTime)
}
