package batch

import (
	"cmp"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/timeline"
)

// No rule depends on the timeline, so it is not stored, and is lost when the engine stops.

func (s *State) openLane(n *node) {
	p := n.pool
	owner := timeline.Pool{ID: wire.PoolID{Account: p.account.Spec.ID(), Name: p.Spec.ID}, Serial: p.Serial, Slots: p.Spec.TaskSlotsPerNode}
	n.lane = s.timeline.Open(owner, n.ID, n.Zone, n.Allocated.UnixMilli())
	if n.shown != "" { // A new node has no state yet.
		n.lane.Enter(n.shown, n.StateTransitionTime.UnixMilli())
	}
}

// recordWait counts the time in the queue of a task that is about to start.
func (s *State) recordWait(t *task) {
	if t.job.hub == nil {
		t.job.account.tally.Waits.Observe(s.now.Sub(t.StateTransitionTime))
	}
}

// recordAttempt adds an ending attempt to the timeline of the node n and of any other node that it holds, and counts its outcome.
func (s *State) recordAttempt(n *node, t *task, result *agentwire.RunResult) {
	outcome := timeline.Failed
	switch {
	case result.Stopped && (t.Attempt.Stop == nil || t.Attempt.Stop.Termination == ""):
		outcome = timeline.Requeued
	case result.Stopped:
		outcome = timeline.Terminated
	case result.Failure == nil && result.UploadFailure == nil && result.ExitCode == 0:
		outcome = timeline.Succeeded
	}
	span, cause := s.spanOf(t, outcome), n.requeueCause()
	s.timeline.Record(n.lane, span)
	for _, sub := range t.Subtasks[min(1, len(t.Subtasks)):] {
		s.timeline.Record(s.nodes[sub.Node].lane, span)
		cause = min(cause, s.nodes[sub.Node].requeueCause())
	}
	if tally := &t.job.account.tally; t.job.hub == nil {
		tally.Ended[outcome]++
		if outcome == timeline.Requeued {
			tally.Requeues[cause]++
		}
	}
}

func (n *node) requeueCause() timeline.Cause {
	switch {
	case n.Preempted:
		return timeline.NodePreempted
	case n.Lost:
		return timeline.NodeLost
	default:
		return timeline.OtherCause
	}
}

func (s *State) spanOf(t *task, outcome timeline.Outcome) timeline.Span {
	return timeline.Attempt(t.job.Spec.ID, t.Spec.ID, t.Execution.StartTime.UnixMilli(), s.now.UnixMilli(), outcome)
}

// Lanes copies each node's timeline since from, in Unix milliseconds. The attempts that are still running come last.
func (s *State) Lanes(from int64) []timeline.Lane {
	lanes := s.timeline.Lanes(from)
	for i := range lanes {
		if n := s.nodes[lanes[i].Node]; n != nil {
			for _, t := range inOrder(n.running) {
				lanes[i].Spans = append(lanes[i].Spans, s.spanOf(t, timeline.Running))
			}
		}
	}
	return lanes
}

// FaultHistory lists the faults in force and the latest that are over, in the order in which they were staged.
func (s *State) FaultHistory() []timeline.Fault {
	faults := s.timeline.Faults()
	for _, f := range s.faults {
		if !f.Expired {
			faults = append(faults, timeline.Fault{Fault: f.view()})
		}
	}
	slices.SortFunc(faults, func(a, b timeline.Fault) int { return cmp.Or(a.Staged.Compare(b.Staged), cmp.Compare(a.ID, b.ID)) })
	return faults
}
