package batch_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func (w *world) changePool(job wire.JobID, pool string) error {
	return w.PatchJob(job, wire.JobPatch{PoolInfo: &wire.PoolInfo{PoolID: pool}})
}

func (w *world) wantJob(state wire.JobState) {
	w.t.Helper()
	w.equal("the job's state", get(w.Job(theJob)).State, state)
}

func TestAJobsPoolChangesOnlyWhileItIsDisabled(t *testing.T) {
	w := busyWorld(t, 1, "a")
	w.must(w.changePool(theJob, "POOL"))
	w.refused(w.changePool(theJob, "new"), wire.OperationInvalidForCurrentState)
	w.refused(w.ReplaceJobSettings(theJob, jobSpec("job", "new").JobSettings), wire.OperationInvalidForCurrentState)
	w.must(w.DisableJob(theJob, wire.Wait))
	w.refused(w.changePool(theJob, "new"), wire.OperationInvalidForCurrentState)
	w.finish("a", 0)
	w.must(w.changePool(theJob, "new"))
	w.equal("pool", get(w.Job(theJob)).PoolInfo.PoolID, "new")
}

func TestDisablingAJobDealsWithRunningTasksAsAskedAndLeavesQueuedOnes(t *testing.T) {
	for handling, status := range map[wire.TaskHandling]string{wire.Wait: "a:success", wire.Requeue: "a:active", wire.Terminate: "a:failure"} {
		w := busyWorld(t, 1, "")
		w.addTask("a", retries(3))
		w.addTask("b")
		w.agent.slow = true
		w.must(w.DisableJob(theJob, handling))
		w.wantJob(wire.JobDisabling)
		w.agent.slow = false
		w.sync()
		if handling == wire.Wait {
			w.wantJob(wire.JobDisabling)
			w.finish("a", 0)
		}
		w.wantJob(wire.JobDisabled)
		w.wantTasks(status + " b:active")
		w.equal("retries", w.task("a").ExecutionInfo.RetryCount, 0)
	}
}

func TestAnEnabledJobRunsWhatIsLeftOnItsNewPool(t *testing.T) {
	w := busyWorld(t, 1, "done interrupted queued")
	w.finish("done", 0)
	w.addPool("new", 3)
	w.must(w.DisableJob(theJob, wire.Requeue))
	w.must(w.changePool(theJob, "new"))
	w.must(w.EnableJob(theJob))
	w.wantJob(wire.JobActive)
	w.equal("the state before", get(w.Job(theJob)).PreviousState, wire.JobEnabling)
	w.wantTasks("done:success interrupted:running queued:running")
	w.wantNodes("idle")
	w.equal("starts", w.starts("done"), 1)
}

func TestWithOverlapRunningTasksFinishOnTheOldPoolWhileQueuedOnesStart(t *testing.T) {
	w := busyWorld(t, 1, "a b")
	w.addPool("new", 1)
	w.must(w.MoveJob(theJob, wire.PoolInfo{PoolID: "new"}))
	w.restartEngine()
	w.must(w.DeletePool(thePool, wire.DeallocateTerminate))
	w.wantTasks("a:running b:running")
	w.equal("pools", w.task("a").NodeInfo.PoolID+" "+w.task("b").NodeInfo.PoolID, "pool new")
	w.finish("a", 0)
	w.wantTries("a", 0, 0)
	w.refused(errorOf(w.Pool(thePool)), wire.PoolNotFound)
}

func TestDeletingAPoolWithoutAnOptionEndsAnOverlap(t *testing.T) {
	w := busyWorld(t, 1, "a")
	w.addPool("new", 1)
	w.must(w.MoveJob(theJob, wire.PoolInfo{PoolID: "new"}))
	w.must(w.DeletePool(thePool, ""))
	w.equal("pool", w.task("a").NodeInfo.PoolID, "new")
	w.wantTries("a", 0, 1)
}
