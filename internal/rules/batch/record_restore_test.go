package batch_test

import (
	"path"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestATaskInEachStateGoesOnAfterARestart(t *testing.T) {
	type row struct {
		arrange func(*world) error
		// then is the tasks' states a minute later, and starts how often task a has started by then.
		then   string
		starts int
	}
	each(t, map[string]row{
		"running":          {func(*world) error { return nil }, "a:failure b:running", 1},
		"succeeded":        {func(w *world) error { w.finish("a", 0); return nil }, "a:success dependent:running", 1},
		"failed":           {func(w *world) error { w.finish("a", 1); w.finish("b", 0); w.finish("a", 1); return nil }, "a:failure dependent:active", 2},
		"awaiting a retry": {func(w *world) error { w.finish("a", 1); return nil }, "a:failure b:running", 1},
		"being requeued":   {func(w *world) error { return w.DisableJob(theJob, wire.Requeue) }, "a:active b:active", 1},
		"being terminated": {func(w *world) error { return w.TerminateTask(w.taskID("a")) }, "a:failure b:running", 1},
		"in an ending job": {func(w *world) error { return w.TerminateJob(theJob, "") }, "a:failure b:active", 1},
	}, func(t *testing.T, c row) {
		w := busyWorld(t, 1, "")
		w.addTask("a", retries(1), timeLimit(time.Minute))
		w.addTask("dependent", after("a"))
		w.addTask("b")
		w.agent.slow = true
		w.must(c.arrange(w))
		w.survivesRestart("a", "dependent", "b")
		w.agent.slow = false
		w.pass(time.Minute)
		w.wantTasks(c.then)
		w.equal("starts", w.starts("a"), c.starts)
	})
}

func TestANodeInEachStateGoesOnAfterARestart(t *testing.T) {
	type row struct {
		arrange func(w *world, node string) error
		then    string
	}
	rebootInto := func(program string) func(*world, string) error {
		return func(w *world, node string) error {
			w.agent.slow = false
			w.must(w.PatchPool(thePool, wire.PoolPatch{StartTask: &wire.StartTask{Program: wire.Program{CommandLine: program}}}))
			return w.RebootNode(thePool, node, "")
		}
	}
	each(t, map[string]row{
		"running": {func(*world, string) error { return nil }, "running"},
		"idle":    {func(w *world, _ string) error { w.finish("a", 0); return nil }, "idle"},
		"creating": {func(w *world, node string) error {
			w.finish("a", 0)
			w.must(w.remove(thePool, wire.DeallocateRequeue, node))
			return w.resize(thePool, 1, wire.DeallocateRequeue)
		}, "idle"},
		"starting":            {func(w *world, _ string) error { w.stage(crash); return w.DeleteFault("node") }, "running"},
		"waitingforstarttask": {rebootInto("work"), "waitingforstarttask"},
		"starttaskfailed":     {rebootInto("false"), "starttaskfailed"},
		"rebooting":           {func(w *world, node string) error { return w.RebootNode(thePool, node, "") }, "running"},
		"reimaging":           {func(w *world, node string) error { w.finish("a", 0); return w.ReimageNode(thePool, node, "") }, "idle"},
		"leavingpool":         {func(w *world, node string) error { return w.remove(thePool, wire.DeallocateRequeue, node) }, ""},
		"offline":             {func(w *world, node string) error { w.finish("a", 0); return w.DisableScheduling(thePool, node, "") }, "offline"},
		"preempted":           {func(w *world, _ string) error { w.stage(wire.FaultSpec{Kind: wire.PreemptionFault}); return nil }, "preempted"},
		"unusable":            {func(w *world, _ string) error { w.stage(crash); w.pass(untilLost); return nil }, "running"},
	}, func(t *testing.T, c row) {
		w := busyWorld(t, 0, "a", spot(1))
		w.agent.slow = true
		w.must(c.arrange(w, w.nodeOf("a")))
		w.wantNodes(path.Base(t.Name()))
		w.survivesRestart("a")
		w.agent.slow = false
		w.pass(time.Minute)
		w.wantNodes(c.then)
	})
}

func TestAResultThatWasNotCommittedIsDeliveredAgain(t *testing.T) {
	w := busyWorld(t, 1, "a b")
	w.agent.end(w.processes("a")[0], agentwire.RunResult{})
	w.deliverReports(1)
	w.beginCommit()
	w.killEngine()
	w.wantTasks("a:running b:active")
	w.connect()
	w.sync()
	w.wantTasks("a:success b:running")
	w.equal("starts", len(w.agent.started), 2)
}

func TestATaskThatWasDeletedWhileItRanIsStoppedAfterARestart(t *testing.T) {
	w := busyWorld(t, 1, "a")
	w.disconnect()
	w.must(w.DeleteTask(w.taskID("a")))
	w.restartEngine()
	w.wantNodes("idle")
	w.equal("processes", len(w.agent.runs), 0)
}

func TestAnEngineThatWindsDownRequeuesItsTasksAndBlamesNoNode(t *testing.T) {
	w := busyWorld(t, 1, "a")
	node := w.nodeOf("a")
	for range 4 {
		w.Suspend()
		w.sync()
		w.StopAgent()
		w.sync()
		w.equal("quiet, and the agent gone", w.NoLocalTasks() && w.agent.exited, true)
		w.killAgent()
		w.restartEngine()
	}
	w.wantTries("a", 0, 4)
	w.equal("node", w.nodeOf("a"), node)
}
