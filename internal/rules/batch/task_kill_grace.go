package batch

import (
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// longestShutdownGrace lets tasks end and report before an engine that is stopping gives up on its agent.
const longestShutdownGrace = wire.Duration(20 * time.Second)

func (t *task) killGrace() wire.Duration {
	if grace := t.policy().KillGrace; grace != nil {
		return *grace
	}
	return 0
}

// sendStop stops a task's attempt with the grace that it has now, which may have changed since it started.
func (s *State) sendStop(t *task) {
	grace := t.killGrace()
	if s.suspended {
		grace = min(grace, longestShutdownGrace)
	}
	s.sendToNode(s.nodes[t.Placed.Node], agentwire.Command{Stop: t.Attempt.Run, KillGrace: &grace})
}

// sendKill stops a task's attempt with no grace, for when its slots are given away without waiting for it.
func (s *State) sendKill(t *task) {
	s.sendToNode(s.nodes[t.Placed.Node], agentwire.Command{Stop: t.Attempt.Run, KillGrace: new(wire.Duration(0))})
}
