package batch

import (
	"cmp"
	"fmt"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// maxInputLosses is how often a task has its inputs made again. If they are lost each time, something keeps overwriting them.
const maxInputLosses = 3

// maker finds the stage and the item of a result. The stage is nil if the task has run again since.
func (a *account) maker(by wire.MadeBy) (*stage, string) {
	j, key := a.jobs[wire.Fold(by.Job)], wire.Fold(by.Task)
	if j == nil {
		return nil, ""
	}
	switch done, completed := j.completed[key]; {
	case !completed || orZero(j.receipts[key]).Serial != by.Result:
		return nil, ""
	case done.array != nil:
		return done.array.stage, done.array.keyOf(by.Task)
	default:
		return j.stages[key], ""
	}
}

// remake has the tasks whose outputs are lost run again. It changes nothing if one of them cannot.
func (s *State) remake(a *account, lost []wire.MadeBy) *wire.Error {
	for _, by := range lost {
		if st, _ := a.maker(by); st != nil && st.job.State.Ended() {
			return wire.Errorf(wire.JobCompleted, "An output of task %s has gone from storage or changed there, and cannot be made again, "+
				"since job %s has ended. Replace that job.", by.Task, st.job.Spec.ID)
		}
	}
	for _, by := range lost {
		if st, item := a.maker(by); st != nil {
			st.lost = withKey(st.lost, item)
			s.reviewItem(st, item)
		}
	}
	return nil
}

// recoverInputs deals with an attempt that found some of its inputs lost, before its program began. It gives the result to record:
// an interruption while they are made again, or else a failure.
func (s *State) recoverInputs(t *task, result *agentwire.RunResult) *agentwire.RunResult {
	fail := func(message string) *agentwire.RunResult {
		return &agentwire.RunResult{Failure: &wire.FailureInfo{Category: wire.UserError, Code: wire.InputsUnusable, Message: message}}
	}
	var lost []wire.MadeBy
	var first *wire.TaskOutput
	for i, input := range result.LostInputs {
		if st, _ := t.job.account.maker(input.MadeBy); st != nil {
			lost, first = append(lost, input.MadeBy), cmp.Or(first, &result.LostInputs[i])
		}
	}
	if first == nil {
		return result
	}
	t.InputLosses++
	if t.InputLosses > maxInputLosses {
		return fail(fmt.Sprintf("Its inputs were made again %d times, and were gone or changed each time, last %q from task %s. "+
			"Something else writes or deletes that blob. Give each task's output a path of its own.", maxInputLosses, first.Name, first.Task))
	}
	if err := s.remake(t.job.account, lost); err != nil {
		return fail(err.Message.Value)
	}
	return result
}
