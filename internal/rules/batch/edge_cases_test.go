package batch_test

import (
	"cmp"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestAScheduleThatBeganCenturiesAgoMakesOnlyItsLatestJob(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.pass(10 * time.Second)
	w.addSchedule(wire.Recurrence{DoNotRunUntil: time.Date(1, 1, 1, 5, 0, 0, 0, time.UTC), RecurrenceInterval: aMinute})
	w.finish(manager, 0)
	w.wantSchedule(wire.ScheduleActive, "0s")
	w.equal("the next run", get(w.Schedule(theSchedule)).ExecutionInfo.NextRunTime, w.now.Add(50*time.Second))
}

func TestAnUnlimitedStartWindowNeverCloses(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addSchedule(wire.Recurrence{DoNotRunUntil: time.Date(1601, 1, 1, 0, 0, 0, 0, time.UTC), StartWindow: new(wire.Unlimited)})
	w.wantSchedule(wire.ScheduleActive, "0s*")
}

func TestTheEffortOfTriesAddsUpToAtMostTheLargestValues(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addTask("t", retries(1))
	most := wire.ResourceUsage{UserCPUTime: wire.Unlimited, ReadIOps: math.MaxInt64, ReadIOGiB: math.MaxFloat64}
	w.finishWith("t", agentwire.RunResult{ExitCode: 1, Usage: most})
	w.finishWith("t", agentwire.RunResult{ExitCode: 1, Usage: most})
	w.restartEngine()
	task := w.task("t")
	w.equal("the effort", task.Stats.ResourceUsage, most)

	var job wire.JobStats
	job.Add(&task)
	job.Add(&task)
	w.equal("that of two such tasks", []any{job.ReadIOps, job.ReadIOGiB}, []any{most.ReadIOps, most.ReadIOGiB})
}

func TestAnAgentsOutputIsKeptWhateverSizeItStates(t *testing.T) {
	for stated, want := range map[int64]int64{-1: 2, 0: 2, math.MaxInt64: math.MaxInt64} {
		w := busyWorld(t, 1, "t")
		tail := wire.Tail{Data: []byte("hi"), Size: stated}
		w.finishWith("t", agentwire.RunResult{Output: wire.Output{Stdout: tail, Stderr: tail}})
		var kept *wire.Output
		for _, record := range w.store.tasks {
			kept = cmp.Or(record.Output, &wire.Output{})
		}
		w.equal("the output", kept.Stdout, wire.Tail{Data: []byte("hi"), Size: want})
	}
}

func TestTheLargestCapacityIsEnough(t *testing.T) {
	c := pairedJobWorlds(t)
	c.standby.declare(capacity(math.MaxInt/2 + 1))
	for _, finding := range get(c.standby.Findings(accountID)) {
		if finding.Rule == "zone_loss_capacity" || finding.Rule == "standby_size" {
			t.Errorf("found: %s", finding.Message)
		}
	}
}

func TestAClockThatIsSetBackLeavesAFailoverReadable(t *testing.T) {
	c := pairedJobWorlds(t)
	c.standby.must(c.standby.ChangeFailoverStatus(theFailover, func(status *wire.FailoverStatus) {
		status.Switches = []wire.Switch{{Forced: true, RecoveryTime: wire.Duration(-time.Minute)}}
	}))
	c.restart(c.standby)
	c.standby.equal("the recovery time", c.status().Switches[0].RecoveryTime, wire.Duration(0))
}

func TestATaskFromTheEndOfTimeCanBeChangedAndReplaced(t *testing.T) {
	w, last := edgeWorld(t), time.Date(9999, 12, 31, 23, 59, 59, 999_999_900, time.UTC)
	w.must(w.Merge(theJob, &wire.Mirror{Tasks: []wire.MirroredTask{{Spec: taskSpec("t"), Origin: last, Modified: last}}}))
	w.must(w.UpdateTask(w.taskID("t"), wire.NewTaskConstraints()))
	w.must(w.DeleteTask(w.taskID("t")))
	w.addTask("t")
	w.equal("its creation", w.task("t").CreationTime, last)
}

func TestAMergeWithAnImpossibleValueIsRefusedByName(t *testing.T) {
	w := edgeWorld(t)
	for property, spoil := range map[string]func(*wire.MirroredTask){
		"tasks.generation":                     func(t *wire.MirroredTask) { t.Generation = math.MaxInt },
		"tasks.array":                          func(t *wire.MirroredTask) { t.Array = "other" },
		"tasks.outcome.execution.retryCount":   func(t *wire.MirroredTask) { t.Outcome.Execution.RetryCount = -1 },
		"tasks.outcome.execution.requeueCount": func(t *wire.MirroredTask) { t.Outcome.Execution.RequeueCount = math.MaxInt },
		"tasks.outcome.effort":                 func(t *wire.MirroredTask) { t.Outcome.Usage.WriteIOps = math.MinInt64 },
		"tasks.outcome.output.stderr":          func(t *wire.MirroredTask) { t.Outcome.Output.Stderr = wire.Tail{Data: []byte("hi"), Size: 1} },
	} {
		task := wire.MirroredTask{Spec: taskSpec("array-a"), Outcome: &wire.Outcome{Output: &wire.Output{}}}
		spoil(&task)
		err := w.Merge(theJob, &wire.Mirror{Tasks: []wire.MirroredTask{task}})
		w.refused(err, wire.InvalidPropertyValue)
		refusal, _ := errors.AsType[*wire.Error](err)
		w.equal("the property", refusal.Property(), property)
	}
}

func TestACheckpointsIntervalAndAWorkersIdleTimeoutMayBeUnlimited(t *testing.T) {
	w := edgeWorld(t)
	w.addTask("t", func(spec *wire.TaskSpec) {
		spec.Declared.Checkpoint = &wire.Checkpoint{Container: "saved", Interval: wire.Unlimited}
	})
	w.equal("the interval that the agent is given", w.processes("t")[0].Staging.CheckpointInterval, wire.Unlimited)
	w.must(w.AddHub(accountID, hubSpec(func(spec *wire.HubSpec) { spec.Workers.IdleTimeout = wire.Unlimited }), "key"))
}
