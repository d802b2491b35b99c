package batch_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const preparation, release = "jobpreparation", "jobrelease"

func withPreparation(line string, options ...func(*wire.JobPreparationTask)) func(*wire.JobSpec) {
	return func(spec *wire.JobSpec) {
		spec.JobPreparationTask = new(with(wire.JobPreparationTask{Program: wire.Program{CommandLine: line}}, options))
	}
}

func withRelease(spec *wire.JobSpec) {
	spec.JobReleaseTask = &wire.JobReleaseTask{Program: wire.Program{CommandLine: "work"}}
}

// wantPreparations takes a word for each node, such as "success/running" for its preparation and its release.
func (w *world) wantPreparations(want string) {
	w.t.Helper()
	var got []string
	for _, onNode := range get(w.Preparations(theJob, everything)) {
		word := cmp.Or(string(onNode.Preparation.Result), string(onNode.Preparation.State))
		if onNode.Release != nil {
			word += "/" + cmp.Or(string(onNode.Release.Result), string(onNode.Release.State))
		}
		got = append(got, word)
	}
	w.equal("preparations and releases", strings.Join(got, " "), want)
}

// releasingWorld has ended a job that was prepared on one of two nodes.
func releasingWorld(t *testing.T) *world {
	t.Helper()
	w := jobWorld(t, 2, withPreparation("true"), withRelease)
	w.addTask("a")
	w.must(w.TerminateJob(theJob, ""))
	return w
}

func TestAPreparationRunsOnceOnANodeBeforeTheJobsTasks(t *testing.T) {
	w := newWorld(t)
	w.addPool("pool", 1, slots(2))
	w.addJob("job", "pool", withPreparation("work"))
	w.wantPreparations("")
	for _, name := range []string{"a", "b", "c"} {
		w.addTask(name)
	}
	w.survivesRestart("a", "b", "c")
	w.wantTasks("a:preparing b:preparing c:active")
	w.equal("processes", len(w.agent.alive()), 1)
	w.finish(preparation, 0)
	w.finish("a", 0)
	w.wantTasks("b:running c:running")
	w.equal("preparations", w.starts(preparation), 1)
	w.equal("its directory", wire.ValuesByName(w.processes("c")[0].Dirs)["AZ_BATCH_JOB_PREP_DIR"], w.agent.started[0].Dir)
}

func TestAFailedPreparationBlocksOneNodeForOneJob(t *testing.T) {
	w := jobWorld(t, 2, withPreparation("work", func(task *wire.JobPreparationTask) { task.Constraints.MaxTaskRetryCount = new(1) }))
	w.addTask("a")
	blocked := w.nodeOf("a")
	w.finish(preparation, 1)
	w.wantPreparations("running")
	w.finish(preparation, 1)
	w.finish(preparation, 0)
	w.wantPreparations("failure success")
	w.wantTries("a", 0, 1)
	w.addTask("b")
	w.restartEngine()
	w.wantWait("b", wire.WaitFreeSlot, wire.Moving, "")
	w.addJob("other", "pool", func(spec *wire.JobSpec) { spec.Priority = -1 })
	w.addTaskTo("other", "c")
	w.equal("the other job's node", w.nodeOf("c"), blocked)
}

func TestAPreparationThatFailsEverywhereIsShownUntilARebootTriesAgain(t *testing.T) {
	w := jobWorld(t, 2, withPreparation("false"))
	w.addTask("a")
	w.wantWait("a", wire.WaitPreparation, wire.Blocked, "it broke")
	w.must(w.RebootNode(thePool, w.nodeOf("a"), ""))
	w.equal("preparations", w.starts(preparation), 3)
}

func TestAJobIsNotBlockedWhileALostNodeMayYetBePrepared(t *testing.T) {
	w := jobWorld(t, 2, withPreparation("work"))
	w.addTask("a")
	w.finish(preparation, 1)
	w.stage(partition)
	w.pass(untilLost)
	w.wantWait("a", wire.WaitFreeSlot, wire.Moving, "")
	w.must(w.DeleteFault("node"))
	w.finish(preparation, 0)
	w.wantTasks("a:running")
	w.equal("preparations", w.starts(preparation), 2)
}

func TestAPreparationThatIsNotAwaitedHoldsUpNothing(t *testing.T) {
	w := jobWorld(t, 1, withPreparation("work", func(task *wire.JobPreparationTask) { task.WaitForSuccess = new(false) }))
	w.addTask("a")
	w.finish(preparation, 1)
	w.finish("a", 0)
	w.addTask("b")
	w.wantTasks("a:success b:running")
}

func TestAPreparationRunsAgainAfterAReimageAndWhereAskedAfterAReboot(t *testing.T) {
	type row struct {
		rerun   bool
		restart func(*world, wire.PoolID, string, wire.Deallocation) error
		starts  int
	}
	each(t, map[string]row{
		"reboot":           {true, (*world).RebootNode, 2},
		"reboot, no rerun": {false, (*world).RebootNode, 1},
		"reimage":          {false, (*world).ReimageNode, 2},
	}, func(t *testing.T, c row) {
		w := jobWorld(t, 1, withPreparation("true", func(task *wire.JobPreparationTask) { task.RerunOnNodeRebootAfterSuccess = &c.rerun }))
		w.addTask("a")
		w.must(c.restart(w, thePool, w.nodeOf("a"), ""))
		w.wantTasks("a:running")
		w.equal("preparations", w.starts(preparation), c.starts)
	})
}

func TestAnInterruptedPreparationRunsAgainAndCostsNoRetry(t *testing.T) {
	each(t, map[string]func(*world){
		"reboot":       func(w *world) { w.must(w.RebootNode(thePool, w.nodeOf("a"), "")) },
		"lost node":    func(w *world) { w.stage(crash); w.pass(untilLost + untilReplaced) },
		"killed agent": func(w *world) { w.killAgent(); w.restartEngine() },
	}, func(t *testing.T, interrupt func(*world)) {
		w := jobWorld(t, 1, withPreparation("work"))
		w.addTask("a")
		interrupt(w)
		w.wantTasks("a:preparing")
		w.finish(preparation, 0)
		w.wantPreparations("success")
		w.wantTries("a", 0, 1)
		w.equal("starts", []int{w.starts(preparation), w.starts("a")}, []int{2, 1})
	})
}

func TestAPreparationsTimeLimitCoversItsRetriesAndARestart(t *testing.T) {
	w := jobWorld(t, 1, withPreparation("work", func(task *wire.JobPreparationTask) {
		task.Constraints = wire.Limits{MaxWallClockTime: new(wire.Duration(time.Minute)), MaxTaskRetryCount: new(wire.NoLimit)}
	}))
	w.addTask("a")
	w.pass(40 * time.Second)
	w.finish(preparation, 1)
	w.restartEngine()
	w.pass(20 * time.Second)
	w.wantWait("a", wire.WaitPreparation, wire.Blocked, "time limit of 1m0s")
	w.equal("runs", len(w.agent.runs), 0)
}

func TestATasksTimeLimitBeginsAfterThePreparation(t *testing.T) {
	w := jobWorld(t, 1, withPreparation("work"))
	w.addTask("a", timeLimit(time.Minute))
	w.pass(2 * time.Minute)
	w.finish(preparation, 0)
	w.pass(59 * time.Second)
	w.wantTasks("a:running")
	w.pass(time.Second)
	w.wantTasks("a:failure")
}

func TestAReleaseRunsWhereTheJobWasPreparedAndTakesNoSlot(t *testing.T) {
	w := releasingWorld(t)
	w.survivesRestart("a")
	w.wantJob(wire.JobTerminating)
	w.wantPreparations("success/running")
	w.wantNodes("idle idle")
	w.finish(release, 1)
	w.wantPreparations("success/failure")
	w.wantEnded(theJob, "UserTerminate")
	w.must(w.DeleteJob(theJob))
	w.refused(errorOf(w.Job(theJob)), wire.JobNotFound)
	w.equal("releases", w.starts(release), 1)
}

func TestAReleaseHoldsItsJobOnlyWhileItCanFinish(t *testing.T) {
	type row struct {
		event        func(*world)
		preparations string
	}
	each(t, map[string]row{
		"time limit": {func(w *world) { w.restartEngine(); w.pass(time.Duration(wire.MaxJobReleaseTime)) }, "success/failure"},
		"lost node":  {func(w *world) { w.stage(partition); w.pass(untilLost); w.must(w.DeleteFault("node")) }, "success/failure"},
		"reboot":     {func(w *world) { w.must(w.RebootNode(thePool, w.nodeOf("a"), "")); w.finish(release, 0) }, "success/success"},
		"reimage":    {func(w *world) { w.must(w.ReimageNode(thePool, w.nodeOf("a"), "")) }, ""},
		"no pool":    {func(w *world) { w.must(w.DeletePool(thePool, "")) }, ""},
	}, func(t *testing.T, c row) {
		w := releasingWorld(t)
		c.event(w)
		w.wantJob(wire.JobComplete)
		w.wantPreparations(c.preparations)
		w.equal("runs", len(w.agent.runs), 0)
	})
}

func TestDeletingAJobStopsItsPreparationAndReleasesBeforeItsFilesGo(t *testing.T) {
	w := jobWorld(t, 1, withPreparation("work"), withRelease)
	w.addTask("a")
	dirs := w.agent.nodes[w.nodeOf("a")].dirs
	w.must(w.DeleteJob(theJob))
	w.wantPreparations("failure/running")
	w.equal("directories", len(dirs), 2)
	w.finish(release, 0)
	w.refused(errorOf(w.Job(theJob)), wire.JobNotFound)
	w.equal("directories", len(dirs), 0)
}

func TestAJobsOwnTasksNeedNamesOfTheirOwnAndAReleaseAPreparation(t *testing.T) {
	w := jobWorld(t, 0, withPreparation("true"), withRelease)
	w.refused(w.tryTask("JobPreparation"), wire.TaskIDSameAsJobPreparationTask)
	w.refused(w.tryTask(release), wire.TaskIDSameAsJobReleaseTask)
	w.invalid(w.AddJob(accountID, jobSpec("other", "pool", withRelease)), "jobReleaseTask", "needs a preparation")
	sameName := withPreparation("true", func(task *wire.JobPreparationTask) { task.ID = "Manager" })
	w.invalid(w.AddJob(accountID, jobSpec("other", "pool", sameName, withManager())), "jobPreparationTask.id", "names of their own")
	w.addJob("plain", "pool")
	w.refused(errorOf(w.Preparations(jobID("plain"), everything)), wire.JobPreparationTaskNotSpecified)
}
