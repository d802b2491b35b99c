package batch

import (
	"fmt"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	beatsPerTimeout = 4
	// mostLossesPerNode is how often one node may go down under one task before it is replaced, though it answers again.
	mostLossesPerNode = 3
)

// watchdog notices the nodes whose heartbeats have stopped. It counts silence
// in its own rounds, so that time in which the engine did not run is held against no node.
type watchdog struct {
	entity
	lastRound time.Time
}

// pace is the time between two heartbeats, and between two rounds.
func (s *State) pace() time.Duration {
	shortest := wire.Unlimited
	for _, region := range s.catalog.Regions {
		shortest = min(shortest, region.HeartbeatTimeout)
	}
	return time.Duration(shortest) / beatsPerTimeout
}

func (s *State) armWatchdog() {
	s.watchdog.lastRound = s.now
	if len(s.nodes) > 0 {
		s.setTimer(&s.watchdog.entity, s.now.Add(s.pace()), s.watchNodes)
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
	pace := s.pace()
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
			s.loseNode(n)
		case n.Lost && n.silence >= region.ReplaceNodesAfter:
			n.overdue = true
			n.reindex()
			s.suspectZone(n)
			s.staleSizes.add(n.pool)
		}
	}
	s.armWatchdog()
}

func (s *State) takeHeartbeat(agent *agentLink, beat *agentwire.Heartbeat) {
	for _, id := range beat.Nodes {
		if n := agent.nodes[id]; n != nil && s.reachable(n) {
			s.hear(n)
			n.meter.take(beat.Usage[id], s.now)
		}
	}
	for _, id := range beat.Evicted {
		if n := agent.nodes[id]; n != nil && !n.Preempted {
			n.Preempted = true
			s.hear(n)
			s.abandonAttempts(n)
			s.nodeChanged(n)
			s.staleSizes.add(n.pool)
		}
	}
}

// hear takes a lost node back into service. One that has been replaced is no longer known.
func (s *State) hear(n *node) {
	n.silence, n.overdue = 0, false
	if n.Lost {
		n.Lost = false
		s.nodeChanged(n)
		s.staleSizes.add(n.pool)
	}
}

func (s *State) loseNode(n *node) {
	n.Lost, n.silence = true, 0
	s.blame(n)
	s.abandonAttempts(n)
	s.nodeChanged(n)
	s.staleSizes.add(n.pool)
}

// blame notes that a node has gone down under its tasks. Replacing a node that
// keeps doing so to one task is what makes that task go elsewhere.
func (s *State) blame(n *node) {
	for _, t := range inOrder(n.running) {
		if t.Losses == nil {
			t.Losses = map[string]int{}
		}
		if t.Losses[n.ID]++; t.Losses[n.ID] >= mostLossesPerNode {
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
	zones := s.surveyZones(p)
	for _, n := range p.index.replaceable {
		zones.count(n.Zone, -1)
	}
	for _, n := range inOrder(p.index.replaceable) {
		if n.hosting.Unplaced && zones.refused {
			continue // It keeps its place in the cluster's own queue.
		}
		if _, ok := zones.take(); ok || n.Leaving != "" {
			s.removeNode(n)
		}
	}
}

func (n *node) replaceable() bool { return n.overdue || n.hosting.Unplaced }

func (s *State) lossOf(n *node) wire.NodeError {
	return wire.NodeError{Code: "NodeUnreachable", Message: fmt.Sprintf(
		"Its heartbeats have stopped. Unless it is heard again within %s, it is replaced as soon as a zone has room.",
		time.Duration(s.regionOf(n.pool.account).ReplaceNodesAfter))}
}
