package batch_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func backoff(initial, longest time.Duration) wire.AttemptPolicy {
	return wire.AttemptPolicy{RetryBackoff: &wire.RetryBackoff{Initial: wire.Duration(initial), Max: new(wire.Duration(longest))}}
}

func taskPolicy(policy wire.AttemptPolicy) func(*wire.TaskSpec) {
	return func(spec *wire.TaskSpec) { spec.Constraints.Policy = &policy }
}

func jobPolicy(policy wire.AttemptPolicy) func(*wire.JobSpec) {
	return func(spec *wire.JobSpec) { spec.Declared.AttemptPolicy = policy }
}

// failAndPause fails a task's try, and checks that its pause is the full one, less up to half.
func (w *world) failAndPause(task string, full time.Duration) time.Duration {
	w.t.Helper()
	w.finish(task, 1)
	until := w.task(task).Extra.Waiting.Until
	w.wantWait(task, wire.WaitRetryBackoff, wire.Moving, "pauses until "+until.UTC().Format(time.RFC3339))
	pause := until.Sub(w.now)
	if pause < full/2 || pause > full {
		w.t.Fatalf("the pause is %s, want from half to all of %s", pause, full)
	}
	return pause
}

func TestThePauseBeforeARetryDoublesUpToItsMaximum(t *testing.T) {
	w := jobWorld(t, 1, jobPolicy(backoff(4*time.Second, 20*time.Second)))
	w.addTask("a", retries(wire.NoLimit))
	for retry := range 70 { // Enough to overflow, if it went on doubling.
		w.pass(w.failAndPause("a", min(4*time.Second<<min(retry, 3), 20*time.Second)) - time.Nanosecond)
		w.wantTasks("a:active")
		w.pass(time.Nanosecond)
		w.wantTasks("a:running")
	}
}

func TestAPauseHoldsNoSlotAndSurvivesARestartInALongQueue(t *testing.T) {
	w := jobWorld(t, 1)
	w.addTask("a", retries(1), taskPolicy(backoff(time.Minute, time.Minute)))
	for _, name := range []string{"b", "c", "d"} {
		w.addTask(name)
	}
	w.failAndPause("a", time.Minute)
	w.survivesRestart("a")
	for _, name := range []string{"b", "c", "d"} {
		w.finish(name, 0)
	}
	w.wantTasks("a:active")
	w.pass(time.Minute)
	w.wantTasks("a:running")
}

func TestTasksThatFailTogetherComeBackApart(t *testing.T) {
	w := jobWorld(t, 1)
	w.put(arrayOf(10, retries(1), taskPolicy(backoff(time.Minute, time.Minute))))
	pauses := map[time.Duration]bool{}
	for i := range 10 {
		pauses[w.failAndPause("part-"+strconv.Itoa(i), time.Minute)] = true
	}
	w.equal("different pauses", len(pauses), 10)
}

func TestATasksBackoffWinsOverItsJobsAndARequeueHasNone(t *testing.T) {
	w := jobWorld(t, 3, jobPolicy(backoff(time.Hour, time.Hour)))
	w.addTask("own", retries(1), taskPolicy(backoff(time.Second, time.Second)))
	w.addTask("none", retries(1), taskPolicy(backoff(0, 0)))
	w.addTask("requeued", retries(1))
	w.failAndPause("own", time.Second)
	w.finish("none", 1)
	w.must(w.DisableJob(theJob, wire.Requeue))
	w.must(w.EnableJob(theJob))
	w.wantTasks("own:active none:running requeued:running")
}

func TestATimeLimitHoldsDuringAndAfterAPause(t *testing.T) {
	w := jobWorld(t, 2)
	w.addTask("during", retries(1), timeLimit(time.Minute), taskPolicy(backoff(time.Hour, time.Hour)))
	w.addTask("after", retries(1), timeLimit(time.Minute), taskPolicy(backoff(time.Second, time.Second)))
	w.finish("during", 1)
	w.finish("after", 1)
	w.pass(time.Second)
	w.wantTasks("during:active after:running")
	w.pass(time.Minute)
	w.wantTasks("during:failure after:failure")
	w.must(w.ReactivateTask(w.taskID("during")))
	w.wantTasks("during:running")
}

func TestAPolicyChangesInPlaceAndOutlivesAnUpdateThatIsSilentOnIt(t *testing.T) {
	w := jobWorld(t, 1)
	w.put(arrayOf(1, retries(wire.NoLimit)))
	w.put(arrayOf(1, retries(wire.NoLimit), taskPolicy(backoff(time.Minute, time.Minute))))
	w.equal("starts", w.starts("part-0"), 1)

	constraints := taskSpec("", retries(5)).Constraints
	w.must(w.UpdateTask(w.taskID("part-0"), constraints))
	w.pass(w.failAndPause("part-0", time.Minute))

	constraints.Policy = &wire.AttemptPolicy{}
	w.must(w.UpdateTask(w.taskID("part-0"), constraints))
	w.finish("part-0", 1)
	w.wantTasks("part-0:running")
}

func TestAPolicyOutOfRangeIsRefused(t *testing.T) {
	w := jobWorld(t, 1)
	w.invalid(w.tryTask("a", taskPolicy(backoff(time.Minute, time.Second))), "constraints.batchhub.retryBackoff.max", "Raise max")
	w.invalid(w.tryTask("a", taskPolicy(backoff(0, 200*time.Hour))), "constraints.batchhub.retryBackoff.max", "out of range")
	w.invalid(w.AddJob(accountID, jobSpec("other", thePool.Name, jobPolicy(grace(2*time.Hour)))), "batchhub.killGrace", "out of range")
}

func TestAPauseAndItsDoublingSurviveAFailover(t *testing.T) {
	c := pairedJobWorlds(t)
	c.primary.addTask("a", retries(2), taskPolicy(backoff(10*time.Minute, time.Hour)))
	c.rounds(1)
	c.primary.failAndPause("a", 10*time.Minute)
	c.rounds(1)
	c.losePrimary()
	c.standby.wantWait("a", wire.WaitRetryBackoff, wire.Moving, c.primary.task("a").Extra.Waiting.Message)
	c.standby.pass(10 * time.Minute)
	c.standby.failAndPause("a", 20*time.Minute)
	c.standby.wantTries("a", 2, 0)
}
