package batch

import (
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// finishReportedAttempt ends an attempt with its agent's result, whose output replaces the stored one.
func (s *State) finishReportedAttempt(t *task, result *agentwire.RunResult) {
	if assigned := t.Attempt.Assigned; !assigned.IsZero() && !result.Started.IsZero() {
		t.Execution.StartTime, _ = runTimes(result, assigned, s.now) // The engine heard of the start only later.
	}
	s.finishAttempt(t, result, true)
	t.EarlierOutputStart = time.Time{}
	if t.State != wire.TaskComplete {
		t.EarlierOutputStart = t.Execution.StartTime
	}
}
