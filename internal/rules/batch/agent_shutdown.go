package batch

import (
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

// Suspend prepares for a shutdown: nothing more starts, and every local task is stopped and requeued. Tasks on remote nodes keep running.
func (s *State) Suspend() {
	s.suspended = true
	s.sendImpairments(LocalHost)
	for _, t := range s.localAttempts() {
		s.requeueRunning(t, history.EngineStopped)
	}
	for _, t := range inOrder(s.assignments) {
		if s.HostOf(t.Assigned.Node) == LocalHost {
			s.requeueRunning(t, history.EngineStopped)
		}
	}
}

func (s *State) localAttempts() []*task {
	return slices.DeleteFunc(inOrder(s.attempts), func(t *task) bool { return s.HostOf(t.Placed.Node) != LocalHost })
}

// NoLocalTasks reports whether no local task is running.
func (s *State) NoLocalTasks() bool {
	return len(s.localAttempts()) == 0
}

// StopAgent tells the local agent to exit. The next one boots the nodes again.
func (s *State) StopAgent() {
	if agent := s.agents[LocalHost]; agent.session != "" {
		s.sendToAgent(agent, agentwire.Command{Exit: true})
	}
}
