package batch

import (
	"fmt"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// maxMemoryLosses is how often a task may be among several on a node that runs out of memory, before it is taken for the cause.
const maxMemoryLosses = 3

// endedUnderTasks reports whether a node's own agent has gone while it ran tasks, which have not been queued again yet.
func (n *node) endedUnderTasks() bool { return n.Remote && n.agent.session == "" && len(n.running) > 0 }

// NodeRanOutOfMemory records that a cluster has killed a node's agent, with all its tasks, at the node's memory limit.
// A task that did that would otherwise be queued again for ever, and end one node after another.
func (s *State) NodeRanOutOfMemory(id string) {
	n := s.nodes[id]
	if n == nil || !n.endedUnderTasks() {
		return
	}
	running := inOrder(n.running)
	alone := len(running) == 1 && n.backlog == nil // Otherwise the cause may be a successor that was never reported.
	for _, t := range running {
		t.MemoryLosses++
		why := "It ran alone on a node that was killed for running out of memory."
		if !alone {
			why = fmt.Sprintf("%d nodes were killed for running out of memory while it ran there with other tasks.", t.MemoryLosses)
		}
		if began := !t.Attempt.Held && t.Attempt.Stop == nil; began && (alone || t.MemoryLosses >= maxMemoryLosses) {
			s.finishAttempt(t, &agentwire.RunResult{ExitCode: agentwire.KilledExitCode, Exceeded: &wire.FailureInfo{
				Category: wire.UserError, Code: wire.OutOfMemory,
				Message: why + " Set resources.memory, so that a node takes only the tasks that fit, or use a larger size.",
			}}, false)
		}
	}
	s.markLost(n)
}
