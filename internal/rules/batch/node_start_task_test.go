package batch_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestANodeTakesTasksOnlyOnceItsStartTaskHasSucceeded(t *testing.T) {
	w := busyWorld(t, 1, "a", func(spec *wire.PoolSpec) {
		spec.StartTask = &wire.StartTask{Program: wire.Program{CommandLine: "work"}, MaxTaskRetryCount: 1}
	})
	w.finish("", 1)
	w.wantNodes("waitingforstarttask")
	w.wantTasks("a:active")
	w.finish("", 0)
	w.wantTasks("a:running")
	w.equal("retries", w.nodes()[0].StartTaskInfo.RetryCount, 1)
}

func TestAStartTaskThatIsNotAwaitedHoldsUpNothing(t *testing.T) {
	w := busyWorld(t, 1, "a", func(spec *wire.PoolSpec) {
		spec.StartTask = &wire.StartTask{Program: wire.Program{CommandLine: "work"}, WaitForSuccess: new(false)}
	})
	w.wantTasks("a:running")
	w.finish("", 1)
	w.wantNodes("running")
}

func TestANodeThatCannotStartShowsWhyAndIsNotReplaced(t *testing.T) {
	type row struct{ program, bootError, state, cause string }
	each(t, map[string]row{
		"start task": {"false", "", "starttaskfailed", "It exited with code 1. The end of its stderr:\nit broke"},
		"boot":       {"true", "no space left", "unusable", "no space left"},
	}, func(t *testing.T, c row) {
		w := newWorld(t)
		w.agent.bootError = c.bootError
		w.addPool("pool", 1, startTask(c.program))
		node := w.nodes()[0].ID
		w.pass(10 * time.Minute)
		w.wantNodes(c.state)
		w.contains(w.pool().Extra.NodeFailure, c.cause)

		w.agent.bootError = ""
		w.must(w.PatchPool(thePool, wire.PoolPatch{StartTask: &wire.StartTask{Program: wire.Program{CommandLine: "true"}}}))
		w.must(w.RebootNode(thePool, node, ""))
		w.wantNodes("idle")
	})
}

func TestADeclaredStartTaskIsTriedWhereTheLastOneFailed(t *testing.T) {
	w := busyWorld(t, 1, "a", startTask("false"))
	w.must(w.PatchPool(thePool, wire.PoolPatch{
		StartTask: &wire.StartTask{Program: wire.Program{CommandLine: "true"}}, Extra: &wire.PoolUpdate{ResizeTimeout: wire.DefaultResizeTimeout},
	}))
	w.wantTasks("a:running")
}

func TestAPoolsNodesShareOneStoredStartTask(t *testing.T) {
	starting := func(letter string) *wire.StartTask {
		return &wire.StartTask{Program: wire.Program{CommandLine: "true", ResourceFiles: largeFile(letter)}}
	}
	w := busyWorld(t, 5, "", func(spec *wire.PoolSpec) { spec.StartTask = starting("a") })
	w.equal("copies, with the pool's own", w.storedCopies(), 2)
	w.must(w.PatchPool(thePool, wire.PoolPatch{StartTask: starting("b")}))
	w.restartEngine()
	w.equal("the start task that a node ran", w.nodes()[0].StartTask, starting("a"))

	w.store.written = 0
	w.addTask("a", command("true"))
	w.equal("copies written for a task", w.store.written/largeContent, 0)
	for _, n := range w.nodes() {
		w.must(w.RebootNode(thePool, n.ID, ""))
	}
	w.equal("the start task after a reboot", w.nodes()[0].StartTask, starting("b"))
	w.equal("copies after that", w.storedCopies(), 2)
}
