package batch_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func uploading(spec *wire.TaskSpec) {
	to := wire.OutputContainer{}
	to.Extra.Name = "out"
	spec.OutputFiles = []wire.OutputFile{{
		FilePattern: "result", Destination: wire.OutputDestination{Container: to}, UploadOptions: wire.UploadOptions{UploadCondition: wire.OnCompletion},
	}}
}

// losePrimary waits until the standby has taken over. The primary's tasks run on.
func (c *pairedWorlds) losePrimary() {
	c.t.Helper()
	c.primary.cutOff = true
	c.rounds(3)
	c.wantActive(wire.Standby)
}

func (c *pairedWorlds) regainPrimary() {
	c.primary.cutOff = false
	c.rounds(1)
}

func TestAPairedJobIsHeldAfterARestartOrAnOutageUntilItIsReleased(t *testing.T) {
	c := pairedJobWorlds(t)
	c.restart(c.primary)
	c.primary.addTask("a")
	c.primary.wantWait("a", wire.WaitFailover, wire.Moving, "held by its failover")
	c.rounds(1)
	c.primary.wantTasks("a:running")
	c.primary.finish("a", 0)

	c.primary.stage(wire.FaultSpec{Kind: wire.RegionFault})
	c.primary.must(errorOf(c.primary.State.Pair(theJob, wire.Pairing{Failover: theFailover, Action: wire.Release}))) // One that was on its way.
	c.primary.must(c.primary.DeleteFault(string(wire.RegionFault)))
	c.primary.addTask("b")
	c.primary.wantTasks("b:active")
	c.rounds(1)
	c.primary.wantTasks("b:running")
}

func TestAnAttemptWhoseProgramHadNotBegunDoesNotBeginOnAHeldJob(t *testing.T) {
	for _, preparing := range []bool{false, true} {
		primary := jobWorld(t, 1)
		if preparing {
			primary = jobWorld(t, 1, withPreparation("work"))
		}
		c := newPairedWorlds(primary, jobWorld(t, 1))
		if !preparing {
			primary.hangUp() // The order to start it is lost.
		}
		primary.addTask("a")
		c.rounds(1)
		c.losePrimary()
		c.standby.finish("a", 0)
		c.restart(c.primary)
		if preparing {
			primary.finish(preparation, 0)
		}
		c.regainPrimary()
		c.wantTasks("a:success")
		primary.equal("starts on the primary", primary.starts("a"), 0)
	}
}

func TestResultsAndTheJobsEndWaitUntilTheUploadsAreInTheCopy(t *testing.T) {
	c := newPairedWorlds(jobWorld(t, 2).linkStorage(), jobWorld(t, 2).linkStorage())
	c.primary.copied = c.primary.now.Add(-time.Second)
	const severalPages = 450
	for i := range severalPages {
		c.primary.addTask(strconv.Itoa(i), command("true"), uploading)
	}
	c.primary.must(c.primary.TerminateJob(theJob, ""))
	c.rounds(2)
	job := get(c.standby.Job(theJob))
	c.standby.equal("the standby", []any{job.State, job.Extra.TaskCounts}, []any{wire.JobActive, wire.TaskCounts{Active: severalPages}})

	c.primary.copied = c.primary.now
	c.rounds(1)
	job = get(c.standby.Job(theJob))
	c.standby.equal("the standby", []any{job.State, job.Extra.TaskCounts.Succeeded}, []any{wire.JobComplete, severalPages})
}

func TestAJobThatEndedJustBeforeASwitchRunsNothingOnTheOtherSide(t *testing.T) {
	c := pairedJobWorlds(t)
	for _, name := range []string{"a", "b", "queued"} {
		c.primary.addTask(name)
	}
	c.primary.must(c.primary.TerminateJob(theJob, ""))
	c.switchTo(wire.Standby)
	c.standby.equal("its state, and its starts", []any{get(c.standby.Job(theJob)).State, c.standby.starts("queued")}, []any{wire.JobComplete, 0})
}

func TestAThrottledSideIsNeverTakenForLost(t *testing.T) {
	c := pairedJobWorlds(t)
	c.primary.addTask("a")
	c.primary.stage(wire.FaultSpec{Kind: wire.ThrottleFault, AccountID: accountID.String(), CallsPerSecond: new(1)})
	c.rounds(5)
	c.switchTo(wire.Standby)
	c.wantActive(wire.Primary)
	c.standby.contains(c.status().Problem, "the switch waits")
	c.primary.must(c.primary.DeleteFault(string(wire.ThrottleFault)))
	c.rounds(1)
	c.wantActive(wire.Standby)
	c.standby.wantTasks("a:active")
}

func TestAFailbackWaitsUntilThePrimaryCanRunTasks(t *testing.T) {
	c := pairedJobWorlds(t)
	c.losePrimary()
	c.switchTo(wire.Primary)
	c.standby.contains(c.status().Problem, "the primary is out of reach")
	c.primary.must(c.primary.resize(thePool, 0, wire.DeallocateRequeue))
	c.regainPrimary()
	c.standby.contains(c.status().Problem, "has no usable node")
	c.wantActive(wire.Standby)
	c.primary.must(c.primary.resize(thePool, 1, wire.DeallocateRequeue))
	c.rounds(1)
	c.wantActive(wire.Primary)
}

func TestASuccessOutranksTheOtherSidesFailureAndItsReactivation(t *testing.T) {
	c := pairedJobWorlds(t)
	c.primary.addTask("a")
	c.primary.addTask("b")
	c.rounds(1)
	c.losePrimary()
	for _, name := range []string{"a", "b"} {
		c.primary.finish(name, 1)
		c.standby.finish(name, 0)
	}
	c.primary.must(c.primary.ReactivateTask(c.primary.taskID("b")))
	c.regainPrimary()
	c.wantTasks("a:success b:success")
	c.standby.equal("the primary's processes, and the duplicates", []int{len(c.primary.agent.alive()), c.status().Duplicates.Count}, []int{0, 2})
}

func TestADependencyThatSucceededAndWasDeletedBetweenTwoCopiesStaysMet(t *testing.T) {
	c := newPairedWorlds(jobWorld(t, 1), jobWorld(t, 2))
	c.primary.addTask("parent")
	c.primary.addTask("started", after("parent"))
	c.primary.addTask("queued", after("parent"))
	c.rounds(1)
	c.primary.finish("parent", 0)
	c.primary.must(c.primary.DeleteTask(c.primary.taskID("parent")))
	c.rounds(1)
	c.losePrimary()
	c.standby.wantTasks("started:running queued:running")
}

func TestOnlyTheSideThatRunsANamesakeDeletesTheOldOutputs(t *testing.T) {
	c := newPairedWorlds(jobWorld(t, 2).linkStorage(), jobWorld(t, 2).linkStorage())
	c.primary.addTask("a", managed)
	c.primary.upload("a")
	c.rounds(1)
	c.primary.must(c.primary.DeleteTask(c.primary.taskID("a")))
	c.switchTo(wire.Standby)
	c.standby.addTask("a", managed)
	c.standby.purge("a")
	c.standby.upload("a")
	c.rounds(1)
	c.primary.purge()
	c.wantTasks("a:success")
}

func TestAMergedResultCannotHaveBlobsOfAnotherStorageAccountDeleted(t *testing.T) {
	c := newPairedWorlds(jobWorld(t, 2), jobWorld(t, 2).linkStorage())
	c.primary.addTask("a", managed)
	c.primary.finishWith("a", agentwire.RunResult{Uploaded: []wire.BlobID{
		{Storage: storageID, Container: "out", Name: "own"}, {Storage: wire.NewStorageID(location, "other"), Container: "out", Name: "foreign"},
	}})
	c.switchTo(wire.Standby)
	c.standby.must(c.standby.DeleteTask(c.standby.taskID("a")))
	c.standby.addTask("a", managed)
	c.standby.purge("own")
}

func TestDissolvingLeavesTheWorkToTheActiveSideAlone(t *testing.T) {
	for _, active := range []wire.Side{wire.Primary, wire.Standby} {
		c := pairedJobWorlds(t)
		c.switchTo(active)
		for _, name := range []string{"a", "b", "queued"} {
			c.side(active).addTask(name)
		}
		c.standby.must(c.pair.Unpair(context.Background()))
		c.restart(c.primary)
		c.restart(c.standby)
		c.side(active).finish("a", 0)
		c.side(active).wantTasks("a:success b:running queued:running")
		c.standby.equal("starts on the other side", len(c.side(active.Other()).agent.started), 0)
	}
}

func TestARegionFaultTakesDownAllThatIsInItsRegionAndNothingElse(t *testing.T) {
	for struck, down := range map[string]bool{location: true, "westus": false} {
		w := busyWorld(t, 2, "a").linkStorage()
		hub := wire.HubSpec{Name: "hub"}
		w.must(w.AddHub(accountID, hub, "key"))
		w.must(errorOf(w.StageFault(wire.FaultSpec{ID: "f", Kind: wire.RegionFault, Location: struck})))
		w.addSchedule(wire.Recurrence{})
		survey := func() map[string]bool {
			w.restartEngine()
			w.pass(untilLost + untilReplaced)
			updates := w.TakeHubUpdates()
			return map[string]bool{
				"account": w.Admit(accountID) != nil, "pool": w.pool().Extra.UsableNodes == 0, "task": len(w.processes("a")) == 0,
				"schedule": len(get(w.ScheduledJobs(theSchedule, everything))) == 0, "hub": updates[len(updates)-1].Outage != nil,
				"storage": get(w.Storage(storageID)).Outage != "",
			}
		}
		for what, got := range survey() {
			w.equal("the "+what+" is down during an outage of "+struck, got, down)
		}
		w.must(w.DeleteFault("f"))
		for what, got := range survey() {
			w.equal("the "+what+" is down after an outage of "+struck, got, false)
		}
	}
}

func TestAnEditToAnArrayThatTheOtherSideHasReplacedLeavesNoTaskInTheNewOne(t *testing.T) {
	withItem := func(value string) wire.ArrayPut {
		return wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: taskSpec("part"), Items: map[string]string{"a": value}}}
	}
	c := pairedJobWorlds(t)
	c.primary.put(withItem("first"))
	c.rounds(2)
	c.standby.must(c.standby.DeleteArray(theArray))
	c.standby.put(withItem("replacement"))
	c.primary.pass(time.Second)
	c.primary.put(withItem("edit"))
	c.rounds(2)
	for _, p := range c.peers() {
		p.equal("the task's item", p.task("part-a").Extra.Item, "replacement")
	}
}

func TestAFailureOnASideWhoseClockIsAheadRunsAgainInTheNextApply(t *testing.T) {
	c := pairedJobWorlds(t)
	c.primary.pause(time.Hour)
	c.primary.put(arrayOf(1))
	c.primary.finish("part-0", 1)
	c.switchTo(wire.Standby)
	c.rounds(2)
	c.standby.wantTasks("part-0:failure")
	c.standby.must(c.standby.RerunForStage(stageID("part"), wire.StageRerun{FailedFor: new(wire.Duration(time.Millisecond)), Own: true}))
	c.standby.wantTasks("part-0:running")
}

func TestWorkAddedAfterADeletionFromASideWhoseClockIsAheadIsKept(t *testing.T) {
	c := pairedJobWorlds(t)
	c.primary.pause(time.Hour)
	c.primary.put(arrayOf(1))
	c.switchTo(wire.Standby)
	c.primary.must(c.primary.DeleteArray(theArray))
	c.rounds(1)
	c.standby.put(arrayOf(1))
	c.rounds(3)
	c.standby.finish("part-0", 0)
	c.rounds(1)
	c.wantTasks("part-0:success")
}
