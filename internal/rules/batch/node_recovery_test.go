package batch_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

var (
	modes     = map[string]wire.Impairment{"crash": wire.Crash, "partition": wire.Partition}
	crash     = wire.FaultSpec{Kind: wire.NodeFault, Mode: wire.Crash}
	partition = wire.FaultSpec{Kind: wire.NodeFault, Mode: wire.Partition}
)

func TestASilentNodeBecomesUnusableLosesItsTasksAndIsReplaced(t *testing.T) {
	each(t, modes, func(t *testing.T, mode wire.Impairment) {
		w := busyWorld(t, 1, "a", slots(2))
		silent := w.stage(wire.FaultSpec{Kind: wire.NodeFault, Mode: mode}).Nodes[0]
		w.pass(heartbeatTimeout - time.Second)
		w.wantNodes("running")

		w.pass(untilLost - heartbeatTimeout + time.Second)
		w.wantNodes("unusable")
		w.equal("error", w.nodes()[0].Errors[0].Code, "NodeUnreachable")
		w.addTask("b")
		w.wantTasks("a:active b:active")
		w.wantWait("a", wire.WaitNoUsableNode, wire.Moving, "lost or preempted")
		w.refused(errorOf(w.TaskFolder(w.taskID("a"))), wire.TaskFilesUnavailable)

		w.pass(untilReplaced)
		w.wantNodes("running")
		w.wantTasks("a:running b:running")
		w.wantTries("a", 0, 1)
		w.refused(errorOf(w.Node(thePool, silent)), wire.NodeNotFound)
	})
}

func TestATaskReturnsToANodeThatKeepsGoingDownOnlySoOften(t *testing.T) {
	each(t, modes, func(t *testing.T, mode wire.Impairment) {
		w := busyWorld(t, 1, "a")
		first := w.nodeOf("a")
		for losses := 1; losses <= 3; losses++ {
			w.stage(wire.FaultSpec{Kind: wire.NodeFault, Mode: mode})
			w.pass(untilLost)
			w.must(w.DeleteFault("node"))
			w.wantTries("a", 0, losses)
			w.equal("on the same node", w.nodeOf("a") == first, losses < 3)
			w.restartEngine()
		}
		w.finish("a", 0)
		w.wantTasks("a:success")
		w.wantNodes("idle")
	})
}

func TestACompletedTaskIsUntouchedByTheLossOfItsNode(t *testing.T) {
	w := busyWorld(t, 1, "a b c")
	w.finish("a", 0)
	w.finish("b", 1)
	before := []wire.Task{w.task("a"), w.task("b")}
	w.stage(crash)
	w.pass(untilLost + untilReplaced)
	w.equal("records", []wire.Task{w.task("a"), w.task("b")}, before)
	w.equal("starts", []int{w.starts("a"), w.starts("b"), w.starts("c")}, []int{1, 1, 2})
}

func TestANodeThatIsHeardAgainReturnsUnlessItHasBeenReplaced(t *testing.T) {
	type row struct {
		mode    wire.Impairment
		silence time.Duration
		returns bool
		starts  int
	}
	each(t, map[string]row{
		"short partition": {wire.Partition, time.Second, true, 1},
		"short crash":     {wire.Crash, time.Second, true, 2},
		"lost partition":  {wire.Partition, untilLost, true, 2},
		"lost crash":      {wire.Crash, untilLost, true, 2},
		"late partition":  {wire.Partition, untilLost + untilReplaced, false, 2},
		"late crash":      {wire.Crash, untilLost + untilReplaced, false, 2},
	}, func(t *testing.T, c row) {
		w := busyWorld(t, 1, "a")
		struck := w.stage(wire.FaultSpec{Kind: wire.NodeFault, Mode: c.mode, Duration: new(wire.Duration(c.silence + time.Second))}).Nodes[0]
		w.pass(time.Minute)
		w.wantNodes("running")
		w.equal("it is the same node", w.nodeOf("a") == struck, c.returns)
		w.equal("the agent's nodes", sortedKeys(w.agent.nodes), []string{w.nodeOf("a")})
		w.equal("starts and processes", []int{w.starts("a"), len(w.agent.runs)}, []int{c.starts, 1})
	})
}

func TestRecoveryRestoresTheTargetAndNeverPassesIt(t *testing.T) {
	w := busyWorld(t, 3, "a b c")
	w.stage(wire.FaultSpec{Kind: wire.NodeFault, Mode: wire.Partition, NodeCount: new(2)})
	for range 40 {
		w.pass(time.Second)
		w.wantSize(thePool, 3)
	}
	w.must(w.DeleteFault("node"))
	w.wantNodes("running running running")
	w.equal("target", w.pool().TargetDedicatedNodes, 3)
}

func TestInterruptedTasksWaitWhileNoNodeCanBeHad(t *testing.T) {
	w := busyWorld(t, 1, "a")
	node := w.nodeOf("a")
	w.declare(capacity(0))
	w.stage(crash)
	w.pass(10 * time.Minute)
	w.wantNodes("unusable")
	w.wantTasks("a:active")
	w.must(w.DeleteFault("node"))
	w.wantTasks("a:running")
	w.equal("node", w.nodeOf("a"), node)
}

func TestTheResultOfASupersededAttemptIsIgnored(t *testing.T) {
	w := busyWorld(t, 2, "a")
	w.stage(partition)
	w.pass(untilLost)
	w.agent.end(w.processes("a")[0], agentwire.RunResult{ExitCode: 7})
	w.must(w.DeleteFault("node"))
	w.wantTasks("a:running")
	w.finish("a", 0)
	w.wantTasks("a:success")
	w.equal("runs that the agent keeps", len(w.agent.runs), 0)
}

func TestTheProcessOfASupersededAttemptIsStoppedOnceItCanBeReached(t *testing.T) {
	w := busyWorld(t, 2, "a")
	w.stage(partition)
	w.pass(untilLost)
	w.equal("processes", len(w.processes("a")), 2)
	w.finish("a", 0)
	w.must(w.DeleteFault("node"))
	w.equal("processes", len(w.processes("a")), 0)
	w.wantTasks("a:success")
}

func TestAResultFromAShortPartitionArrivesAfterIt(t *testing.T) {
	w := busyWorld(t, 1, "a")
	w.stage(partition)
	w.finish("a", 0)
	w.addTask("b")
	w.wantTasks("a:running")
	w.must(w.DeleteFault("node"))
	w.wantTasks("a:success b:running")
	w.wantTries("a", 0, 0)
}

func TestTheEnginesOwnAbsenceIsHeldAgainstNoNode(t *testing.T) {
	each(t, map[string]func(*world){
		"pause":          func(w *world) { w.pause(time.Hour) },
		"clock set back": func(w *world) { w.pause(-time.Hour) },
		"restart":        func(w *world) { w.now = w.now.Add(time.Hour); w.restartEngine() },
		"full disk":      func(w *world) { w.RestartFailureTimers() },
	}, func(t *testing.T, interrupt func(*world)) {
		w := busyWorld(t, 2, "a b")
		w.stage(partition)
		w.pass(heartbeatTimeout - time.Second)
		interrupt(w)
		w.pass(heartbeatTimeout)
		w.wantNodes("running running")

		w.pass(untilLost - heartbeatTimeout)
		w.wantNodes("unusable running")
		w.pass(untilReplaced - time.Second)
		interrupt(w)
		w.pass(untilReplaced - time.Second)
		w.wantNodes("unusable running")
		w.pass(time.Second)
		w.wantNodes("running running")
		w.wantTries("b", 0, 0)
	})
}

func TestARegionSetsItsOwnFailureTimers(t *testing.T) {
	w := busyWorld(t, 1, "a")
	w.declare(catalog.Declaration{HeartbeatTimeout: new(wire.Duration(time.Second)), ReplaceNodesAfter: new(wire.Duration(0))})
	w.pass(time.Minute)
	w.wantTries("a", 0, 0)
	w.stage(crash)
	w.pass(1500 * time.Millisecond)
	w.wantNodes("running")
	w.wantTries("a", 0, 1)
}

func TestTheNextAgentBootsAKilledOnesNodesWithTheirFiles(t *testing.T) {
	w := busyWorld(t, 1, "done a", startTask("true"))
	w.finish("done", 0)
	node := w.nodeOf("a")
	w.killAgent()
	w.equal("an agent is wanted", w.WantsAgent(), true)
	w.connect()
	w.sync()
	w.wantTasks("a:running")
	w.wantTries("a", 0, 1)
	w.equal("node", w.nodeOf("a"), node)
	w.equal("start tasks", w.starts(""), 2)
	w.equal("files are there", w.agent.nodes[node].dirs[get(w.TaskFolder(w.taskID("done"))).Dir], true)
}

func TestWhatIsLostWithAConnectionIsSentAgain(t *testing.T) {
	w := busyWorld(t, 3, "ended stopped")
	w.agent.end(w.processes("ended")[0], agentwire.RunResult{})
	_, _, err := w.AddTask(theJob, taskSpec("new"))
	w.equal("errors", []error{err, w.TerminateTask(w.taskID("stopped"))}, []error{nil, nil})
	w.commit()
	w.disconnect()
	w.connect()
	w.sync()
	w.wantTasks("ended:success stopped:failure new:running")
	w.equal("starts and processes", []int{len(w.agent.started), len(w.agent.runs)}, []int{3, 1})
}

func TestAStartThatIsCommittedOnlyAfterItsAgentHasReconnectedRunsOnlyIfItIsStillWanted(t *testing.T) {
	for _, writeUnderWay := range []bool{false, true} {
		w := jobWorld(t, 2)
		for _, name := range []string{"stopped", "kept"} {
			w.equal("error", errorOf3(w.AddTask(theJob, taskSpec(name))), nil)
		}
		w.settle()
		if writeUnderWay {
			w.beginCommit()
		}
		w.disconnect()
		w.equal("error", w.TerminateTask(w.taskID("stopped")), nil)
		w.connect()
		w.sync()
		w.wantTasks("stopped:failure kept:running")
		w.equal("starts", []int{w.starts("stopped"), w.starts("kept")}, []int{0, 1})
	}
}

func TestAPreemptedNodeGivesUpItsTasksAtOnceAndComesBackEmpty(t *testing.T) {
	w := busyWorld(t, 0, "done a", spot(1))
	w.finish("done", 0)
	node := w.stage(wire.FaultSpec{Kind: wire.PreemptionFault}).Nodes[0]
	w.wantTasks("a:active")
	w.pass(10 * time.Minute)
	w.wantNodes("preempted")

	w.must(w.DeleteFault("preemption"))
	w.wantTasks("a:running")
	w.wantTries("a", 0, 1)
	w.equal("directories", sortedKeys(w.agent.nodes[node].dirs), []string{"workitems/job/job-1/a"})
	w.refused(errorOf(w.TaskFolder(w.taskID("done"))), wire.TaskFilesUnavailable)
}

func TestANodeThatWasPreemptedBeforeItBootedComesBackThoughItsHelloIsLost(t *testing.T) {
	w := newWorld(t)
	w.disconnect()
	w.addPool("pool", 0, spot(1))
	w.stage(wire.FaultSpec{Kind: wire.PreemptionFault})
	w.restartEngine()
	w.wantNodes("preempted")
	w.equal("error", w.DeleteFault("preemption"), nil)
	w.commit()
	w.deliverCommands(len(w.inbox))
	w.restartEngine()
	w.wantNodes("idle")
}
