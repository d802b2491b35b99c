package batch

import (
	"fmt"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	beatsPerTimeout = 4
	// maxLossesPerNode is how often one node may go down under one task before it is replaced, though it answers again.
	maxLossesPerNode = 3
)

// watchdog notices the nodes whose heartbeats have stopped. It counts silence
// in its own rounds, so that time in which the engine did not run is held against no node.
type watchdog struct {
	entity
	lastRound time.Time
}

// heartbeatInterval is the time between two heartbeats, and between two rounds.
func (s *State) heartbeatInterval() time.Duration {
	shortest := wire.Unlimited
	for _, region := range s.catalog.Regions {
		shortest = min(shortest, region.HeartbeatTimeout)
	}
	return time.Duration(shortest) / beatsPerTimeout
}

func (s *State) armWatchdog() {
	s.watchdog.lastRound = s.now
	if len(s.nodes) > 0 {
		s.setTimer(&s.watchdog.entity, s.now.Add(s.heartbeatInterval()), s.watchNodes)
	} else {
		s.clearTimer(&s.watchdog.entity)
	}
}

// RestartFailureTimers is for when the engine itself has been out of action.
func (s *State) RestartFailureTimers() {
	for _, n := range s.nodes {
		n.silence, n.overdue = 0, false
		n.reindex()
	}
	s.agents[LocalHost].silence = 0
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
	for _, n := range inOrder(s.nodes) {
		if n.Session == "" && n.Address == "" || n.Preempted {
			continue // No heartbeat is due.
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

func (s *State) takeHeartbeat(agent *agentLink, beat *agentwire.Heartbeat) {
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
			s.abandonAttempts(n)
			s.nodeChanged(n)
			s.staleSizes.add(n.pool)
		}
	}
}

// markHeard takes a lost node back into service. One that has been replaced is no longer known.
func (s *State) markHeard(n *node) {
	n.silence, n.overdue = 0, false
	if n.Lost {
		n.Lost = false
		s.nodeChanged(n)
		s.staleSizes.add(n.pool)
	}
}

func (s *State) markLost(n *node) {
	n.Lost, n.silence = true, 0
	s.countNodeLoss(n)
	s.abandonAttempts(n)
	s.nodeChanged(n)
	s.staleSizes.add(n.pool)
}

// countNodeLoss notes that a node has gone down under its tasks. Replacing a node that
// keeps doing so to one task is what makes that task go elsewhere.
func (s *State) countNodeLoss(n *node) {
	for _, t := range inOrder(n.running) {
		if t.Losses == nil {
			t.Losses = map[string]int{}
		}
		if t.Losses[n.ID]++; t.Losses[n.ID] >= maxLossesPerNode {
			n.Leaving = wire.DeallocateRequeue
		}
	}
}

// abandonAttempts supersedes all that a node runs, without waiting for word from it.
func (s *State) abandonAttempts(n *node) {
	for _, t := range inOrder(n.running) {
		s.abandonAttempt(t)
	}
}

// removeOverdueNodes makes room for the replacements of lost nodes. A node for
// which no zone has a replacement stays, since it may yet be heard again.
func (s *State) removeOverdueNodes(p *pool) {
	if len(p.index.replaceable) == 0 {
		return
	}
	zones := s.newZonePicker(p)
	for _, n := range p.index.replaceable {
		zones.addNodes(n.Zone, -1)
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
