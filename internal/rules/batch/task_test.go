package batch_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// each runs a table's cases side by side.
func each[C any](t *testing.T, cases map[string]C, test func(*testing.T, C)) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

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
	w.must(w.PatchJob(theJob, wire.JobPatch{Constraints: &wire.JobConstraints{MaxWallClockTime: new(wire.Duration(time.Minute)), MaxTaskRetryCount: wire.NoLimit}}))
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

func TestATaskWaitsUntilAllItsDependenciesHaveSucceeded(t *testing.T) {
	w := busyWorld(t, 3, "a")
	w.addTask("c", after("A", "b"))
	w.wantWait("c", wire.WaitDependency, wire.Stalled, "b, which does not exist")
	w.addTask("b")
	w.addTask("d", after("c"))
	w.finish("a", 0)
	w.wantWait("c", wire.WaitDependency, wire.Moving, "b, which has not finished")
	w.finish("b", 1)
	w.wantWait("d", wire.WaitDependency, wire.Blocked, "c and so on b, which failed")
	w.must(w.ReactivateTask(w.taskID("b")))
	w.finish("b", 0)
	w.wantTasks("c:running d:active")
}

func TestADependencyOnAnArrayIsOnAllItsTasks(t *testing.T) {
	w := busyWorld(t, 3, "")
	w.must(errorOf(w.PutArray(theJob, wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: taskSpec("map"), Items: map[string]string{"x": "", "y": ""}}})))
	w.addTask("reduce", after("map"))
	w.finish("map-x", 0)
	w.restartEngine()
	w.wantTasks("map-y:running reduce:active")
	w.finish("map-y", 0)
	w.wantTasks("reduce:running")
}

func TestEachTaskOfAnArrayFetchesTheBlobsOfItsOwnItem(t *testing.T) {
	w, template := busyWorld(t, 0, ""), taskSpec("map")
	for _, prefix := range []string{"in/$BATCHHUB_ITEM", "${BATCHHUB_ITEM}.meta", "$shared/"} {
		template.ResourceFiles = append(template.ResourceFiles, wire.ResourceFile{StorageContainerURL: "http://127.0.0.1/in", BlobPrefix: prefix})
	}
	w.must(errorOf(w.PutArray(theJob, wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: template, Items: map[string]string{"x": "a b", "y": "c"}}})))
	for task, want := range map[string]string{"map-x": "in/a b,a b.meta,$shared/", "map-y": "in/c,c.meta,$shared/"} {
		files := w.task(task).ResourceFiles
		w.equal(task, files[0].BlobPrefix+","+files[1].BlobPrefix+","+files[2].BlobPrefix, want)
	}
}

func TestAJobThatIsAddedDisabledStartsNoManager(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addJob("held", thePool.Name, func(spec *wire.JobSpec) {
		spec.Declared.Disabled, spec.JobManagerTask = true, &wire.JobManagerTask{ID: "manager", Program: wire.Program{CommandLine: "work"}}
	})
	w.equal("tasks", get(w.Job(jobID("held"))).Extra.TaskCounts, wire.TaskCounts{Active: 1})
	w.must(w.EnableJob(jobID("held")))
	w.equal("tasks", get(w.Job(jobID("held"))).Extra.TaskCounts, wire.TaskCounts{Running: 1})
}

func TestADependencyThatSucceededStaysMetWhenItIsDeleted(t *testing.T) {
	w := busyWorld(t, 2, "a b")
	w.addTask("c", after("a", "b"))
	w.finish("a", 0)
	w.must(w.DeleteTask(w.taskID("a")))
	w.restartEngine()
	w.finish("b", 0)
	w.wantTasks("c:running")
}

func TestHigherPrioritiesStartFirstInAnyZoneAndDisplaceNothing(t *testing.T) {
	w := busyWorld(t, 2, "a b c", zonal)
	w.addJob("urgent", "pool", func(spec *wire.JobSpec) { spec.Priority = 1 })
	w.addTaskTo("urgent", "x")
	w.addTaskTo("urgent", "y")
	w.wantTasks("a:running b:running x:active")
	w.finish("a", 0)
	w.finish("b", 0)
	w.wantTasks("c:active x:running y:running")
	w.equal("zones", w.task("x").Extra.Zone+w.task("y").Extra.Zone, "12")
}

func TestNarrowTasksDoNotStarveAWideOne(t *testing.T) {
	w := busyWorld(t, 1, "a b", slots(2))
	w.addTask("wide", wide(2))
	w.addTask("c")
	w.finish("a", 0)
	w.wantTasks("wide:active c:active")
	w.finish("b", 0)
	w.wantTasks("wide:running c:active")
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

func TestAJobWaitsForAPoolThatDoesNotExistYet(t *testing.T) {
	w := newWorld(t)
	w.addJob("job", "POOL")
	w.addTask("a")
	w.wantWait("a", wire.WaitMissingPool, wire.Stalled, "POOL, does not exist")
	w.addPool("pool", 1)
	w.wantTasks("a:running")
	w.must(w.DeletePool(thePool, ""))
	w.wantTasks("a:active")
	w.addPool("pool", 1)
	w.wantTasks("a:running")
	w.wantTries("a", 0, 1)
}

func TestAWaitingTaskSaysWhy(t *testing.T) {
	type row struct {
		arrange func(*world) error
		reason  wire.WaitReason
		outlook wire.Outlook
		message string
	}
	again := func(w *world, nodes int, options ...func(*wire.PoolSpec)) error {
		w.must(w.DeletePool(thePool, ""))
		return w.AddPool(accountID, poolSpec("pool", nodes, options...))
	}
	each(t, map[string]row{
		"full pool": {func(*world) error { return nil }, wire.WaitFreeSlot, wire.Moving, "queued for a free slot"},
		"parallel limit": {func(w *world) error { return w.PatchJob(theJob, wire.JobPatch{MaxParallelTasks: new(1)}) },
			wire.WaitFreeSlot, wire.Moving, "limit of 1 parallel"},
		"disabled job": {func(w *world) error { return w.DisableJob(theJob, wire.Wait) },
			wire.WaitJobDisabled, wire.Stalled, "is disabling"},
		"pool being deleted": {func(w *world) error { return w.DeletePool(thePool, wire.DeallocateTaskCompletion) },
			wire.WaitMissingPool, wire.Stalled, "being deleted"},
		"narrow nodes": {func(w *world) error { return again(w, 1) }, wire.WaitTooWide, wire.Blocked, "needs 2 slots"},
		"empty pool":   {func(w *world) error { return again(w, 0, slots(2)) }, wire.WaitNoUsableNode, wire.Stalled, "Raise its target"},
		"starting nodes": {func(w *world) error { return again(w, 1, slots(2), startTask("work")) },
			wire.WaitNoUsableNode, wire.Moving, "are starting"},
		"failed start task": {func(w *world) error { return again(w, 1, slots(2), startTask("false")) },
			wire.WaitNoUsableNode, wire.Blocked, "it broke"},
		"no capacity": {func(w *world) error { w.declare(capacity(0)); return again(w, 1, slots(2)) },
			wire.WaitNoUsableNode, wire.Stalled, "no capacity"},
		"scheduling disabled": {func(w *world) error { return w.DisableScheduling(thePool, w.nodeOf("a"), "") },
			wire.WaitNoUsableNode, wire.Stalled, "Scheduling is disabled"},
	}, func(t *testing.T, c row) {
		w := busyWorld(t, 1, "a", slots(2))
		w.addTask("b", wide(2))
		w.must(c.arrange(w))
		w.wantWait("b", c.reason, c.outlook, c.message)
		w.equal("the job has an obstacle", get(w.Job(theJob)).Extra.Obstacle != nil, c.outlook != wire.Moving)
	})
}

func TestACycleOfDependenciesIsNamed(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addTask("a", after("b"))
	w.addTask("b", after("a"))
	w.wantWait("a", wire.WaitDependency, wire.Blocked, "cycle")
}
