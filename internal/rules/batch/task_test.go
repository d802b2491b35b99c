package batch_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestOnlyANonZeroExitUsesUpARetry(t *testing.T) {
	type row struct {
		program      string
		retries      int
		starts       int
		status, code string
	}
	each(t, map[string]row{
		"no retries":      {"false", 0, 1, "a:failure", wire.FailureExitCode},
		"two retries":     {"false", 2, 3, "a:failure", wire.FailureExitCode},
		"success":         {"true", 2, 1, "a:success", ""},
		"missing program": {"missing", 2, 1, "a:failure", wire.CommandProgramNotFound},
	}, func(t *testing.T, c row) {
		w := busyWorld(t, 1, "")
		w.addTask("a", command(c.program), retries(c.retries))
		w.wantTasks(c.status)
		w.wantTries("a", c.starts-1, 0)
		w.equal("starts", w.starts("a"), c.starts)
		if c.code != "" {
			w.equal("failure", w.task("a").ExecutionInfo.FailureInfo.Code, c.code)
		}
	})
}

func TestATaskWithoutARetryLimitTriesUntilItSucceedsAndStarvesNoOther(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addTask("a", retries(wire.NoLimit))
	w.addTask("b", command("true"))
	for range 20 {
		w.finish("a", 1)
		w.wantTasks("a:running b:success")
	}
	w.finish("a", 0)
	w.wantTasks("a:success")
	w.wantTries("a", 20, 0)
}

func TestATaskTakesItsJobsRetryCountUnlessItHasItsOwn(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.must(w.PatchJob(theJob, wire.JobPatch{Constraints: &wire.JobConstraints{MaxTaskRetryCount: 3}}))
	w.addTask("a", command("false"))
	w.addTask("b", command("false"), retries(0))
	w.wantTries("a", 3, 0)
	w.wantTries("b", 0, 0)
}

func TestATasksTimeLimitCoversItsRetries(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addTask("a", timeLimit(time.Minute), retries(wire.NoLimit))
	w.pass(40 * time.Second)
	w.finish("a", 1)
	w.pass(19 * time.Second)
	w.wantTasks("a:running")
	w.pass(time.Second)
	w.wantTasks("a:failure")
	w.contains(w.task("a").ExecutionInfo.FailureInfo.Message, "time limit of 1m0s")
	w.equal("processes", len(w.agent.runs), 0)
}

func TestATasksTimeLimitLeavesOutItsWaitAndBeginsAgainAfterARequeue(t *testing.T) {
	w := busyWorld(t, 1, "first")
	w.addTask("a", timeLimit(time.Minute))
	w.pass(2 * time.Minute)
	w.finish("first", 0)
	w.pass(50 * time.Second)
	w.must(w.RebootNode(thePool, w.nodeOf("a"), ""))
	w.pass(50 * time.Second)
	w.wantTasks("a:running")
	w.pass(10 * time.Second)
	w.wantTasks("a:failure")
}

func TestAJobsTimeLimitEndsItAndItsRunningTasks(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.must(w.PatchJob(theJob, wire.JobPatch{Constraints: &wire.JobConstraints{
		MaxWallClockTime: new(wire.Duration(time.Minute)), MaxTaskRetryCount: wire.NoLimit,
	}}))
	w.addTask("a")
	w.addTask("b")
	w.pass(time.Minute)
	job := get(w.Job(theJob))
	w.equal("job", []any{job.State, job.ExecutionInfo.TerminateReason}, []any{wire.JobComplete, "MaxWallClockTimeExpiry"})
	w.wantTasks("a:failure b:active")
	w.wantWait("b", wire.WaitJobEnded, wire.Blocked, "will never start")
	w.equal("processes", len(w.agent.runs), 0)
}

func TestATaskThatEndsBeforeItsStopArrivesKeepsItsResult(t *testing.T) {
	w := busyWorld(t, 1, "a")
	w.agent.end(w.processes("a")[0], agentwire.RunResult{})
	w.must(w.TerminateTask(w.taskID("a")))
	w.wantTasks("a:success")
}

func TestRecordsOutliveTheirFilesAndPoolUntilTheyAreDeleted(t *testing.T) {
	w := busyWorld(t, 1, "a b")
	w.finish("a", 0)
	w.finish("b", 3)
	w.must(w.TerminateJob(theJob, ""))
	w.must(w.DeletePool(thePool, ""))
	w.pause(365 * 24 * time.Hour)
	w.restartEngine()
	w.wantTasks("a:success b:failure")
	w.equal("exit code", *w.task("b").ExecutionInfo.ExitCode, 3)
	w.refused(errorOf(w.TaskFolder(w.taskID("a"))), wire.TaskFilesCleanedup)

	w.must(w.DeleteTask(w.taskID("a")))
	w.refused(w.DeleteTask(w.taskID("a")), wire.TaskNotFound)
	w.must(w.DeleteJob(theJob))
	w.refused(errorOf(w.Job(theJob)), wire.JobNotFound)
	w.equal("stored tasks", len(w.store.tasks), 0)
}
