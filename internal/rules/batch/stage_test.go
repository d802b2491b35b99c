package batch_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/pipeline"
)

// chain is the array "first", the array "second" that follows it item by item, and the task "merge" that gets all of that.
type chain struct {
	*world
	*workshop
}

func stageID(name string) wire.StageID { return wire.StageID{Job: theJob, Name: name} }

func from(names ...string) (stage wire.Stage) {
	for _, name := range names {
		stage.InputsFrom = append(stage.InputsFrom, wire.Producer{Name: name})
	}
	return stage
}

func program(name string, stage wire.Stage) wire.TaskSpec {
	return stageSpec(&pipeline.Stage{Name: name}, stage)
}

func (w *world) putStage(name string, stage wire.Stage, items map[string]string) {
	w.t.Helper()
	w.put(wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: program(name, stage), Items: items}})
}

func newChain(w *world, items map[string]string) chain {
	w.putStage("first", wire.Stage{}, items)
	w.putStage("second", wire.Stage{ItemsFrom: &wire.Producer{Name: "first"}}, nil)
	w.must(errorOf3(w.AddTask(theJob, program("merge", from("second")))))
	return chain{w, newWorkshop()}
}

// finishedChain has the items a and b.
func finishedChain(t *testing.T) chain {
	c := newChain(jobWorld(t, 2).linkStorage(), map[string]string{"a": "a", "b": "b"})
	c.wantRuns("first/a first/b merge/all second/a second/b")
	return c
}

func (c chain) wantRuns(want string) {
	c.t.Helper()
	c.equal("runs", strings.Join(c.ran(c.world), " "), want)
}

func (c chain) end(task string) {
	c.t.Helper()
	r := c.processes(task)[0]
	c.agent.end(r, c.execute(c.world, r))
	c.sync()
}

func TestAnItemGoesOnToTheNextStageWhileAnotherRunsOrHasFailed(t *testing.T) {
	t.Parallel()
	c := newChain(jobWorld(t, 2).linkStorage(), map[string]string{"a": "a", "b": "b"})
	c.wantWait("second-a", wire.WaitInputs, wire.Moving, "It needs the results of first-a, which has not finished.")
	c.end("first-a")
	c.wantTasks("first-b:running second-a:running second-b:active")

	c.finish("first-b", 1)
	c.wantWait("second-b", wire.WaitInputs, wire.Blocked, "first-b, which failed")
	c.wantWait("merge", wire.WaitInputs, wire.Blocked, "first, which has 1 failed of its 2 tasks")
	c.equal("the obstacle while an item runs", get(c.Stage(stageID("merge"))).Obstacle, (*wire.Waiting)(nil))
	c.end("second-a")
	status := get(c.Stage(stageID("merge")))
	c.equal("the outlook once nothing runs", status.Obstacle.Outlook, wire.Blocked)
	c.equal("the failed task", status.FirstFailed.Task, "first-b")
	c.contains(get(c.Job(theJob)).Extra.Obstacle.Message, "It needs the results of first")
}

func TestOnlyTheFailuresOfAnEarlierApplyRunAgainForAConsumer(t *testing.T) {
	t.Parallel()
	c := newChain(jobWorld(t, 2).linkStorage(), map[string]string{"a": "a", "b": "b"})
	c.finish("first-a", 1)
	c.pass(time.Minute)
	c.finish("first-b", 1)
	c.must(c.RerunForStage(stageID("merge"), wire.StageRerun{FailedFor: new(wire.Duration(time.Second))}))
	c.wantTasks("first-a:running first-b:failure")
}

func TestAConsumerWaitsUntilItNamesItsProducersNewVersion(t *testing.T) {
	t.Parallel()
	c := finishedChain(t)
	named := func(version string) wire.Stage {
		return wire.Stage{ItemsFrom: &wire.Producer{Name: "first", Version: version}}
	}
	c.putStage("second", named("0"), nil)
	c.putStage("first", wire.Stage{Version: "1"}, map[string]string{"a": "x", "b": "b"})
	c.wantRuns("first/a")
	c.contains(get(c.Stage(stageID("merge"))).Obstacle.Message, "first, which has changed since second was applied")
	c.invalid(errorOf(c.PutArray(theJob, wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: program("second", named("0"))}})),
		"batchhub.stage.itemsFrom", "Plan again")
	c.putStage("second", named("1"), nil)
	c.wantRuns("merge/all second/a")
}

func TestARunningTaskWhoseInputsChangeStartsAfreshWithAnotherCheckpoint(t *testing.T) {
	t.Parallel()
	c := finishedChain(t)
	spec := program("slow", from("first"))
	spec.Declared.Checkpoint = &wire.Checkpoint{Container: "saved", Interval: wire.Duration(time.Minute)}
	c.must(errorOf3(c.AddTask(theJob, spec)))
	old := c.processes("slow")[0]
	c.putStage("first", wire.Stage{}, map[string]string{"a": "x", "b": "b"})
	c.step(c.world, nil)
	c.sync()
	c.equal("it goes on while its inputs may stay the same", old.alive(), true)
	c.end("first-a")
	c.equal("it goes on with other inputs", old.alive(), false)
	c.wantRuns("first/a merge/all second/a slow/all")
	last := c.agent.started[slices.IndexFunc(c.agent.started, func(r *modelRun) bool { return r.task() == "slow" && r != old })]
	c.equal("it resumes from the old checkpoint", last.Staging.Checkpoint == old.Staging.Checkpoint, false)
}

func TestLostInputsAreMadeAgainAsFarBackAsTheyAreNeededAndCostNoRetry(t *testing.T) {
	t.Parallel()
	c := finishedChain(t)
	delete(c.blobs, "first/a")
	delete(c.blobs, "first/b")
	c.blobs["second/a"] = "tampered with"
	c.must(errorOf3(c.AddTask(theJob, program("late", from("second")))))
	c.wantRuns("first/a late/all second/a")
	c.wantTries("late", 0, 1)
}

func TestATaskFailsIfItsInputsAreLostEachTimeOrCannotBeMadeAgain(t *testing.T) {
	t.Parallel()
	c := finishedChain(t)
	c.must(errorOf3(c.AddTask(theJob, program("late", from("merge")))))
	for delete(c.blobs, "merge/all"); c.step(c.world, func(int) int { return 0 }); {
		delete(c.blobs, "merge/all")
	}
	c.wantRuns("merge/all merge/all merge/all")
	c.contains(c.task("late").ExecutionInfo.FailureInfo.Message, `made again 3 times, and were gone or changed each time, last "merge/all"`)

	c.must(c.TerminateJob(theJob, ""))
	c.addJob("other", thePool.Name)
	c.addTaskTo("other", "far", func(spec *wire.TaskSpec) {
		*spec = program("far", wire.Stage{InputsFrom: []wire.Producer{{Job: theJob.Name, Name: "merge"}}})
	})
	c.wantRuns("")
	c.contains(c.task("far").ExecutionInfo.FailureInfo.Message, "cannot be made again, since job job has ended")
}

func TestEarlierOutputsGoBeforeARerunUnlessTheyAreKeptUntilItSucceeds(t *testing.T) {
	each(t, map[string]bool{"deleted": false, "kept": true}, func(t *testing.T, keep bool) {
		w := jobWorld(t, 1).linkStorage()
		add := func() {
			w.addTask("t", func(spec *wire.TaskSpec) { *spec = program("t", wire.Stage{KeepLastOutput: keep}) })
		}
		old, rewritten := wire.BlobID{Storage: storageID, Container: "out", Name: "old"}, wire.BlobID{Storage: storageID, Container: "out", Name: "t"}
		due := func() (blobs []wire.BlobID) {
			for serial, some := range w.DuePurges() {
				blobs = append(blobs, some...)
				w.Purged(serial)
			}
			w.sync()
			return blobs
		}
		add()
		w.finishWith("t", agentwire.RunResult{Uploaded: []wire.BlobID{old, rewritten}})
		w.must(w.DeleteTask(w.taskID("t")))
		add()
		if !keep {
			w.equal("deleted before the run", due(), []wire.BlobID{old, rewritten})
			return
		}
		w.finish("t", 1)
		w.must(w.DeleteTask(w.taskID("t")))
		add()
		w.restartEngine()
		w.equal("deleted before a success", len(due()), 0)
		w.upload("t")
		w.equal("deleted after it", due(), []wire.BlobID{old})
	})
}

func TestWorkThatRecordedNoHashesRunsOnceMoreForItsFirstConsumer(t *testing.T) {
	t.Parallel()
	c := chain{jobWorld(t, 1).linkStorage(), newWorkshop()}
	spec := program("old", wire.Stage{})
	spec.Declared.Managed = false
	c.must(errorOf3(c.AddTask(theJob, spec)))
	c.wantRuns("old/all")
	c.equal("unrecorded tasks", get(c.Stage(stageID("old"))).Unrecorded, 1)
	c.must(errorOf3(c.AddTask(theJob, program("new", from("old")))))
	c.wantRuns("new/all old/all")
	c.restartEngine()
	c.must(errorOf3(c.AddTask(theJob, program("newer", from("old")))))
	c.wantRuns("newer/all")
}

func TestAnOlderAgentGetsNoTaskThatHasAProducerOrAConsumer(t *testing.T) {
	t.Parallel()
	w := jobWorld(t, 1).linkStorage()
	w.must(w.DisableJob(theJob, wire.Wait))
	c := newChain(w, map[string]string{"a": "a"})
	w.agent.capabilities = slices.DeleteFunc(w.agent.capabilities, func(c agentwire.Capability) bool { return c == agentwire.StagesCapability })
	w.connect()
	w.must(w.EnableJob(theJob))
	c.wantRuns("")
	w.agent.capabilities = agentwire.Capabilities()
	w.connect()
	c.wantRuns("first/a merge/all second/a")
}

func TestADependencyOnAStageWaitsUntilWhatFeedsThatHasSettled(t *testing.T) {
	t.Parallel()
	c := finishedChain(t)
	c.broken["first/a"] = true
	c.putStage("first", wire.Stage{}, map[string]string{"a": "a2", "b": "b"})
	c.addTask("after", command("true"), after("merge"))
	c.wantWait("after", wire.WaitDependency, wire.Moving, "merge, which has not finished")
	c.wantRuns("first/a")
	c.wantWait("after", wire.WaitDependency, wire.Blocked, "first, which has 1 failed")
	clear(c.broken)
	c.must(c.ReactivateTask(c.taskID("first-a")))
	c.wantRuns("first/a")
	c.wantTasks("after:success")
}

func TestAJobIsNotDoneWhileAnotherMakesItsInputsAgain(t *testing.T) {
	t.Parallel()
	c, other := finishedChain(t), jobID("other")
	c.addJob(other.Name, thePool.Name)
	c.must(errorOf3(c.AddTask(other, program("far", wire.Stage{InputsFrom: []wire.Producer{{Job: theJob.Name, Name: "merge"}}}))))
	c.wantRuns("far/all")
	c.equal("it awaits inputs", get(c.Job(other)).Extra.AwaitsInputs, false)
	c.broken["first/a"] = true
	c.putStage("first", wire.Stage{}, map[string]string{"a": "x", "b": "b"})
	c.equal("it awaits inputs during a rerun", get(c.Job(other)).Extra.AwaitsInputs, true)
	c.wantRuns("first/a")
	c.contains(get(c.Job(other)).Extra.Obstacle.Message, "first, which has 1 failed")
}

func TestLinksThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	c := finishedChain(t)
	add := func(job wire.JobID, spec wire.TaskSpec) error { return errorOf3(c.AddTask(job, spec)) }
	const inputs = "batchhub.stage.inputsFrom"
	c.invalid(add(theJob, program("t", from("absent"))), inputs, "no task or array named absent")
	c.refused(add(theJob, program("t", from("first-a"))), wire.InvalidPropertyValue)
	c.invalid(errorOf(c.PutArray(theJob, wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: program("first", from("merge"))}})),
		inputs, "wait for itself")
	c.addTask("waits", after("t"), func(spec *wire.TaskSpec) { spec.Declared.Stage.Version = "1" })
	c.invalid(add(theJob, program("t", from("waits"))), inputs, "wait for itself")
	c.invalid(errorOf(c.PutArray(theJob, wire.ArrayPut{ArraySpec: wire.ArraySpec{
		Template: program("t", wire.Stage{ItemsFrom: &wire.Producer{Name: "merge"}}),
	}})), "batchhub.stage.itemsFrom", "has no items")
	c.addTask("elsewhere", func(spec *wire.TaskSpec) {
		*spec = program("elsewhere", wire.Stage{})
		spec.OutputFiles[0].Destination.Container.Container = wire.Container{URL: "https://127.0.0.1/c?sig=s"}
	})
	c.invalid(add(theJob, program("t", from("elsewhere"))), inputs, "only to a container_url")

	c.addJob("other", thePool.Name)
	across := wire.Stage{InputsFrom: []wire.Producer{{Job: theJob.Name, Name: "merge"}}}
	c.must(add(jobID("other"), program("t", across)))
	c.refused(errorOf(c.Pair(theJob, wire.Pairing{Failover: "f", Action: wire.Hold})), wire.InvalidPropertyValue)
	c.must(c.DeleteTask(wire.TaskID{Job: jobID("other"), Name: "t"}))
	c.must(errorOf(c.Pair(theJob, wire.Pairing{Failover: "f", Action: wire.Hold})))
	c.invalid(add(jobID("other"), program("t", across)), inputs, "while a failover pairs either job")
}

func TestAStandbyWithItsOwnStorageMakesAgainJustTheInputsThatItNeeds(t *testing.T) {
	t.Parallel()
	pair := newPairedWorlds(jobWorld(t, 2).linkStorage(), jobWorld(t, 2).linkStorage())
	primary := newChain(pair.primary.world, map[string]string{"a": "a", "b": "b"})
	primary.end("first-a")
	primary.end("second-a")
	pair.rounds(1)
	pair.primary.cutOff = true
	pair.rounds(5)
	pair.wantActive(wire.Standby)
	standby := chain{pair.standby.world, newWorkshop()}
	standby.wantRuns("first/a first/b merge/all second/a second/b")

	pair.primary.cutOff = false
	pair.rounds(3)
	pair.wantTasks("merge:success")
	primary.equal("the primary's merge has settled", get(primary.Stage(stageID("merge"))).Settled, true)
}

func numberedItems(count int, value string) map[string]string {
	items := map[string]string{}
	for i := range count {
		items[fmt.Sprint(i)] = value
	}
	return items
}

func TestALargeStageIsReviewedAndListedAPartAtATime(t *testing.T) {
	t.Parallel()
	const count = 1200
	c := chain{jobWorld(t, 4).linkStorage(), newWorkshop()}
	c.putStage("settings", wire.Stage{}, map[string]string{"a": "a"})
	c.putStage("many", from("settings"), numberedItems(count, "v"))
	c.must(errorOf3(c.AddTask(theJob, program("merge", from("settings", "many")))))
	c.equal("runs", len(c.ran(c.world)), count+2)
	whole := pipeline.Pipeline{
		{Name: "settings", Items: map[string]string{"a": "a"}}, {Name: "many", Items: numberedItems(count, "v"), InputsFrom: []string{"settings"}},
		{Name: "merge", InputsFrom: []string{"settings", "many"}},
	}
	c.equal("the merge", c.blobs["merge/all"], whole.FromNothing().Outputs["merge/all"])
	c.restartEngine()
	c.equal("it has settled right after a restart", get(c.Stage(stageID("merge"))).Settled, true)

	c.putStage("settings", wire.Stage{}, map[string]string{"a": "b"})
	c.pass(time.Second)
	c.step(c.world, nil)
	c.sync()
	c.beforeWrite = func(changes *batch.Changes) { c.equal("a commit has every task", len(changes.Tasks) >= count, false) }
	c.end("settings-a")
	c.equal("the job is still in review", get(c.Job(theJob)).Extra.AwaitsInputs, true)
	c.pass(time.Second)
	c.equal("counts", get(c.TaskCounts(theJob)).TaskCounts, wire.TaskCounts{Active: count, Completed: 2, Succeeded: 2})
}

func TestAnItemCostsTheSameInAPipelineOfAnySize(t *testing.T) {
	cost := func(size int) int {
		c := newChain(jobWorld(t, 4).linkStorage(), numberedItems(size, "v"))
		c.pass(time.Second)
		least := math.MaxInt
		// The cheapest of a few counts, since regexp allocates its buffers anew after a garbage collection.
		for _, task := range []string{"first-0", "first-1", "first-10"} {
			least = min(least, allocated(func() {
				c.end(task)
				get(c.Stage(stageID("merge")))
				get(c.Job(theJob))
			}))
		}
		return least
	}
	if small, large := cost(300), cost(3000); large > 2*small {
		t.Errorf("an item takes %d bytes among 300, and %d among 3,000", small, large)
	}
}

func TestAnArraysTaskGetsItsKeyAndItsCombinationInVariablesAndBlobNames(t *testing.T) {
	t.Parallel()
	w := jobWorld(t, 2).linkStorage()
	spec, key := program("sweep", wire.Stage{}), strings.Repeat("k", 58)
	spec.ResourceFiles = []wire.ResourceFile{
		{AutoStorageContainerName: "in", Extra: wire.ResourceFileExtra{BlobName: "$BATCHHUB_ITEM_RATE/${BATCHHUB_KEY}"}},
	}
	item := wire.Combination{"rate": "$BATCHHUB_KEY"}.Item()
	w.put(wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: spec, Items: map[string]string{key: item}, Matrix: wire.Matrix{"rate": {"$BATCHHUB_KEY"}}}})
	w.putStage("a-longer-name", wire.Stage{ItemsFrom: &wire.Producer{Name: "sweep"}}, nil)
	w.equal("the blob", w.agent.alive()[0].Staging.Inputs[0].Extra.BlobName, "$BATCHHUB_KEY/"+key)
	w.finish("sweep-"+key, 0)
	r := w.agent.alive()[0]
	w.equal("the follower's variables", []any{len(r.task()), r.variable("BATCHHUB_KEY"), r.variable("BATCHHUB_ITEM"), r.variable("BATCHHUB_ITEM_RATE")},
		[]any{wire.MaxIDLength, key, `{"rate":"$BATCHHUB_KEY"}`, "$BATCHHUB_KEY"})

	spec.ResourceFiles[0].Extra.BlobName = "$BATCHHUB_ITEM"
	w.invalid(errorOf(w.PutArray(theJob, wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: spec, Items: map[string]string{"a": ""}}})),
		"resourceFiles", "a blob_name is empty")
}
