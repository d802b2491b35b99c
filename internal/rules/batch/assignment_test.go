package batch_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/pipeline"
)

// proof is how many short runs a job needs before its tasks are assigned ahead.
const proof = 8

func short(i int) string { return fmt.Sprint("t", i) }

// addShortTasks adds t0 and so on, and finishes the first few at once. On one slot t8 then runs, and the rest are in the backlog.
func (w *world) addShortTasks(count int, options ...func(*wire.TaskSpec)) {
	w.t.Helper()
	for i := range count {
		w.must(w.tryTask(short(i), options...))
	}
	for i := range proof {
		w.finish(short(i), 0)
	}
}

func backlogWorld(t tester, options ...func(*wire.TaskSpec)) *world {
	t.Helper()
	w := busyWorld(t, 1, "")
	w.addShortTasks(12, options...)
	w.wantBacklog("t9", "t10", "t11")
	return w
}

func (w *world) wantBacklog(want ...string) {
	w.t.Helper()
	var got []string
	for _, id := range sortedKeys(w.agent.nodes) {
		for _, run := range w.agent.nodes[id].backlog {
			got = append(got, (&modelRun{Run: run}).task())
		}
	}
	w.equal("the backlogs", got, want)
}

// endUnheard ends a task's process, and leaves the report on its way.
func (w *world) endUnheard(task string) { w.agent.end(w.processes(task)[0], agentwire.RunResult{}) }

func TestAnAssignedTaskStartsWithoutTheEngineAndUntilThenIsQueued(t *testing.T) {
	t.Parallel()
	w := backlogWorld(t)
	w.wantTasks("t8:running t9:active")
	w.wantWait("t9", wire.WaitFreeSlot, wire.Moving, "free slot")
	w.equal("counts", get(w.TaskCounts(theJob)).TaskCounts, wire.TaskCounts{Active: 3, Running: 1, Completed: 8, Succeeded: 8})
	w.equal("the node's tasks", w.nodes()[0].RunningTasksCount, 1)

	w.endUnheard("t8")
	w.equal("processes of the next task", len(w.processes("t9")), 1)
	w.equal("whether it may use storage", w.IsCurrentRun(w.processes("t9")[0].ID), true)
	w.sync()
	w.wantTasks("t8:success t9:running t10:active")
}

func TestTasksAreNotAssignedAheadUnlessShortAndInterchangeable(t *testing.T) {
	t.Parallel()
	disables := onCode(1, wire.ExitOptions{JobAction: wire.JobActionDisable})
	each(t, map[string]func(*world){
		"they are long": func(w *world) {
			for i := range 12 {
				w.addTask(short(i))
			}
			for i := range proof {
				w.pass(time.Second)
				w.finish(short(i), 0)
			}
		},
		"one can disable the job": func(w *world) {
			w.addShortTasks(12, func(spec *wire.TaskSpec) { spec.ExitConditions, spec.Declared.Managed = &disables, true })
		},
		"the agent is older": func(w *world) {
			w.agent.capabilities = slices.DeleteFunc(w.agent.capabilities, func(c agentwire.Capability) bool { return c == agentwire.AheadCapability })
			w.connect()
			w.addShortTasks(12)
		},
	}, func(t *testing.T, arrange func(*world)) {
		w := busyWorld(t, 1, "")
		arrange(w)
		w.wantTasks("t8:running t9:active")
		w.wantBacklog()
	})
}

func TestTheWaitInABacklogUsesNoneOfTheTimeLimit(t *testing.T) {
	t.Parallel()
	w := backlogWorld(t, timeLimit(time.Minute))
	w.pass(50 * time.Second)
	w.finish("t8", 0)
	began := w.now
	w.pass(59 * time.Second)
	w.wantTasks("t9:running")
	w.pass(time.Second)
	w.wantTasks("t9:failure")
	w.equal("its start", w.task("t9").ExecutionInfo.StartTime, began)
}

func TestAStartThatIsHeardOfLateKeepsItsOwnTime(t *testing.T) {
	t.Parallel()
	w := backlogWorld(t)
	w.endUnheard("t8")
	began := w.now
	w.killEngine()
	w.now = w.now.Add(time.Second)
	w.endUnheard("t9")
	w.now = w.now.Add(time.Second)
	w.connect()
	w.sync()
	info := w.task("t9").ExecutionInfo
	w.equal("the times and starts of the successor", []any{info.StartTime, info.EndTime, w.starts("t9")}, []any{began, began.Add(time.Second), 1})
	w.wantTasks("t9:success t10:running t11:active")
}

func TestATimeLimitRunsFromAStartThatIsHeardOfLate(t *testing.T) {
	t.Parallel()
	w := backlogWorld(t, timeLimit(time.Minute))
	w.endUnheard("t8")
	w.now = w.now.Add(time.Hour)
	w.restartEngine()
	w.wantTasks("t8:success t9:failure")
}

func TestDeletingATaskThatHasASuccessorTakesNoJobOverItsParallelLimit(t *testing.T) {
	t.Parallel()
	w := busyWorld(t, 2, "")
	w.must(w.PatchJob(theJob, wire.JobPatch{MaxParallelTasks: new(1)}))
	w.addShortTasks(30)
	w.endUnheard("t8")
	w.equal("the refusal", w.DeleteTask(w.taskID("t8")), nil)
	w.sync()
	w.wantTasks("t9:running")
	w.equal("processes", len(w.agent.alive()), 1)
}

func TestWhatStopsNewStartsTakesABacklogBack(t *testing.T) {
	t.Parallel()
	each(t, map[string]func(*world){
		"a disable": func(w *world) { w.must(w.DisableJob(theJob, wire.Wait)) },
		"a drain":   func(w *world) { w.must(w.resize(thePool, 0, wire.DeallocateTaskCompletion)) },
		"a move":    func(w *world) { w.must(w.MoveJob(theJob, wire.PoolInfo{PoolID: "elsewhere"})) },
		"a full disk": func(w *world) {
			w.HoldStarts(true)
			w.sync()
		},
		"a higher priority": func(w *world) {
			w.addJob("urgent", thePool.Name, func(spec *wire.JobSpec) { spec.Priority = 1 })
			w.addTaskTo("urgent", "first")
		},
		"another job's turn": func(w *world) {
			w.addJob("equal", thePool.Name)
			w.addTaskTo("equal", "first")
		},
	}, func(t *testing.T, change func(*world)) {
		w := backlogWorld(t)
		change(w)
		w.wantBacklog()
		w.finish("t8", 0)
		w.wantTasks("t8:success t9:active")
		w.equal("starts and attempts", []int{w.starts("t9"), w.task("t9").Extra.Attempts}, []int{0, 0})
	})
}

func TestNoTaskStartsWithSettingsThatHaveBeenReplaced(t *testing.T) {
	t.Parallel()
	each(t, map[string]func(*world) error{
		"the job's": func(w *world) error { return w.PatchJob(theJob, wire.JobPatch{Priority: new(1)}) },
		"the pool's": func(w *world) error {
			return w.PatchPool(thePool, wire.PoolPatch{ApplicationPackageReferences: new(app("1"))})
		},
		"the account's": func(w *world) error { return w.UpdateAccount(accountSpec()) },
		"a package":     func(w *world) error { return w.putPackage("2", "b", true) },
		"its own":       func(w *world) error { return w.UpdateTask(w.taskID("t9"), wire.NewTaskConstraints()) },
	}, func(t *testing.T, change func(*world) error) {
		w := busyWorld(t, 1, "").linkStorage()
		w.must(w.putPackage("1", "a", true))
		w.addShortTasks(12)
		w.wantBacklog("t9", "t10", "t11")
		w.must(change(w))
		w.wantBacklog()
	})
}

func TestALostNodeCostsItsBacklogNoRequeue(t *testing.T) {
	t.Parallel()
	w := backlogWorld(t)
	w.killAgent()
	w.connect()
	w.sync()
	w.wantTries("t8", 0, 1)
	w.finish("t8", 0)
	w.wantTasks("t9:running t10:active")
	w.wantTries("t9", 0, 0)
}

func TestAFreeSlotElsewhereGetsAnAssignedTaskBeforeALowerPriority(t *testing.T) {
	t.Parallel()
	w := backlogWorld(t)
	w.addJob("later", thePool.Name, func(spec *wire.JobSpec) { spec.Priority = -1 })
	w.addTaskTo("later", "last")
	w.wantBacklog("t9", "t10", "t11")
	w.must(w.resize(thePool, 2, wire.DeallocateRequeue))
	w.wantTasks("t8:running t9:running t10:active last:active")
}

func TestAStopReachesAnAssignedTaskWhetherOrNotItHasStarted(t *testing.T) {
	t.Parallel()
	type outcomes struct {
		stop               func(*world) error
		unstarted, started string
	}
	each(t, map[string]outcomes{
		"terminating it":       {func(w *world) error { return w.TerminateTask(w.taskID("t9")) }, "t9:failure", "t9:failure"},
		"terminating its job":  {func(w *world) error { return w.TerminateJob(theJob, "") }, "t9:active", "t9:failure"},
		"a disable":            {func(w *world) error { return w.DisableJob(theJob, wire.Requeue) }, "t9:active", "t9:active"},
		"a disable that waits": {func(w *world) error { return w.DisableJob(theJob, wire.Wait) }, "t9:active", "t9:running"},
	}, func(t *testing.T, c outcomes) {
		for starts, want := range []string{c.unstarted, c.started} {
			w := backlogWorld(t)
			if starts > 0 {
				w.endUnheard("t8")
			}
			w.equal("the refusal", c.stop(w), nil)
			w.commit()
			w.restartEngine()
			w.wantTasks(want)
			w.equal("starts and attempts", []int{w.starts("t9"), w.task("t9").Extra.Attempts}, []int{starts, starts})
			w.equal("whether it runs", len(w.processes("t9")) > 0, want == "t9:running")
		}
	})
}

func TestAnAssignedTaskThatIsDeletedAsItStartsIsKilledAndRecorded(t *testing.T) {
	t.Parallel()
	w := backlogWorld(t)
	w.endUnheard("t8")
	w.must(w.DeleteTask(w.taskID("t9")))
	w.wantTasks("t10:running")
	attempts := get(w.jobPast(theJob).TaskAttempts(theJob.String(), []string{"t9"}, 10))
	w.equal("its processes and attempts", []int{len(w.processes("t9")), len(attempts)}, []int{0, 1})
}

func TestAnEarlyWithdrawalHoldsBackTheRunsThatItOvertakes(t *testing.T) {
	t.Parallel()
	w := busyWorld(t, 1, "")
	for i := range 12 {
		w.addTask(short(i))
	}
	for i := range proof - 1 {
		w.finish(short(i), 0)
	}
	w.endUnheard("t7")
	w.deliverReports(1)
	w.HoldStarts(true)
	w.settle()
	for _, command := range w.TakeEarlyCommands() {
		w.agent.handle(command.Command)
	}
	w.deliverReports(len(w.agent.outbox))
	w.commit()
	for len(w.inbox) > 0 {
		w.deliverCommands(1)
		w.wantBacklog()
	}
}

func TestAnEditGivesTheRightResultWhileTheTasksThatItOutdatesAreAssigned(t *testing.T) {
	t.Parallel()
	items := map[string]string{}
	for i := range 12 {
		items[short(i)] = short(i)
	}
	edit := wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: stageSpec(&pipeline.Stage{Name: "first", Salt: 1}, wire.Stage{}), Items: items}}
	fresh := newChain(jobWorld(t, 1).linkStorage(), items)
	fresh.drain(fresh.world)
	unedited := fresh.blobs["merge/all"]
	fresh.put(edit)
	fresh.drain(fresh.world)
	fresh.equal("whether the edit changes the result", fresh.blobs["merge/all"] != unedited, true)
	for _, steps := range []int{9, 11, 14, 20} {
		c := newChain(jobWorld(t, 1).linkStorage(), items)
		for range steps {
			c.step(c.world, func(int) int { return 0 })
		}
		ending := c.agent.alive()[0]
		c.agent.end(ending, c.execute(c.world, ending))
		c.equal("whether a successor has started unheard", ending.result.Successor != 0, true)
		c.put(edit)
		c.drain(c.world)
		c.equal("the outputs", c.blobs, fresh.blobs)
	}
}
