package batch

import (
	"fmt"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

const (
	beatsPerTimeout = 4
	// maxLossesPerNode is how often a node may go down while running the same task before it is replaced, even if it comes back.
	maxLossesPerNode = 3
)

// watchdog notices the nodes whose heartbeats have stopped. It measures silence by counting its own
// rounds, so that time in which the engine did not run counts against no node.
type watchdog struct {
	entity
	lastRound time.Time
}

// heartbeatInterval is the time between two heartbeats, and between two rounds of the watchdog.
func (s *State) heartbeatInterval() time.Duration {
	shortest := wire.Unlimited
	for _, region := range s.catalog.Regions {
		shortest = min(shortest, region.HeartbeatTimeout)
	}
	return time.Duration(shortest) / beatsPerTimeout
}

func (s *State) armWatchdog() {
	s.watchdog.lastRound = s.now
	if len(s.nodes)+len(s.machines) > 0 {
		s.setTimer(&s.watchdog.entity, s.now.Add(s.heartbeatInterval()), s.watchNodes)
	} else {
		s.clearTimer(&s.watchdog.entity)
	}
}

// RestartFailureTimers forgets every node's silence. Call it when the engine itself has been unable to hear them.
func (s *State) RestartFailureTimers() {
	for _, n := range s.nodes {
		n.silence, n.overdue = 0, false
		n.reindex()
	}
	s.agents[LocalHost].silence = 0
	for _, m := range s.machines {
		m.agent.silence = 0
	}
	s.armWatchdog()
}

func (s *State) watchNodes() {
	pace := s.heartbeatInterval()
	if late := s.now.Sub(s.watchdog.lastRound) - pace; late >= beatsPerTimeout*pace || s.suspended {
		s.RestartFailureTimers()
		return
	}
	if local := s.agents[LocalHost]; len(local.nodes) > 0 {
		local.silence += pace
	}
	s.watchMachines(pace)
	for _, n := range inOrder(s.nodes) {
		if !n.heartbeatDue() {
			continue
		}
		n.silence += wire.Duration(pace)
		switch region := s.regionOf(n.pool.account); {
		case !n.Lost && n.silence > region.HeartbeatTimeout:
			s.markLost(n)
		case n.Lost && n.silence >= region.ReplaceNodesAfter:
			n.overdue = true
			n.reindex()
			s.avoidZoneIfAllLost(n)
			s.staleSizes.add(n.pool)
		}
	}
	s.armWatchdog()
}

// heartbeatDue is false of a node that waits for an agent which is sure to come, or whose fleet says if it does not.
func (n *node) heartbeatDue() bool {
	machineGone := n.agent.machine != nil && n.agent.session == ""
	return !n.Preempted && (n.Session != "" || n.Address != "" || machineGone)
}

func (s *State) takeHeartbeat(agent *agentLink, beat *agentwire.Heartbeat) {
	if agent.machine != nil {
		agent.machine.heartbeats++
	}
	for _, id := range beat.Nodes {
		if n := agent.nodes[id]; n != nil && s.reachable(n) {
			s.markHeard(n)
			n.meter.update(beat.Usage[id], s.now)
		}
	}
	for _, id := range beat.Evicted {
		if n := agent.nodes[id]; n != nil && !n.Preempted {
			n.Preempted = true
			s.markHeard(n)
			s.abandonAttempts(n, history.NodePreempted)
			s.nodeChanged(n)
			s.staleSizes.add(n.pool)
		}
	}
}

// markHeard resets a node's silence, and takes it back into service if it was lost.
func (s *State) markHeard(n *node) {
	n.silence, n.overdue = 0, false
	if n.Lost {
		n.Lost = false
		s.nodeChanged(n)
		s.staleSizes.add(n.pool)
	}
}

func (s *State) markLost(n *node) {
	n.Lost = true
	n.silence = 0
	s.countNodeLoss(n)
	s.abandonAttempts(n, history.NodeLost)
	s.nodeChanged(n)
	s.staleSizes.add(n.pool)
}

// countNodeLoss counts a node's failure against each task that it runs.
// A node that keeps failing under the same task is replaced, which is what moves that task elsewhere.
func (s *State) countNodeLoss(n *node) {
	for _, t := range inOrder(n.running) {
		if t.Losses == nil {
			t.Losses = map[string]int{}
		}
		t.Losses[n.ID]++
		if t.Losses[n.ID] >= maxLossesPerNode {
			n.Leaving = wire.DeallocateRequeue
		}
	}
}

// abandonAttempts ends all of a node's attempts, without waiting for its agent to confirm.
func (s *State) abandonAttempts(n *node, cause history.Cause) {
	s.abandonBacklog(n)
	for _, t := range inOrder(n.running) {
		s.abandonAttempt(t, cause)
	}
}

// removeOverdueNodes removes lost nodes to make room for their replacements.
// A node stays if no zone has room for a replacement, since it may yet come back.
func (s *State) removeOverdueNodes(p *pool) {
	if len(p.index.replaceable) == 0 {
		return
	}
	zones := s.newZonePicker(p)
	for _, n := range p.index.replaceable {
		zones.release(n)
	}
	for _, n := range inOrder(p.index.replaceable) {
		if n.hosting.Unplaced && zones.allUnplaceable {
			continue // It keeps its place in the cluster's own queue.
		}
		if _, ok := zones.allocate(); ok || n.Leaving != "" {
			s.removeNode(n)
		}
	}
}

func (n *node) replaceable() bool { return n.overdue || n.hosting.Unplaced }

func (s *State) unreachableError(n *node) wire.NodeError {
	return wire.NodeError{Code: "NodeUnreachable", Message: fmt.Sprintf(
		"Its heartbeats have stopped. Unless it is heard again within %s, it is replaced as soon as a zone has room.",
		time.Duration(s.regionOf(n.pool.account).ReplaceNodesAfter))}
}
