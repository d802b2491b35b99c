package batch_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// The world keeps one queued task in memory, so every other test, and the simulation, meets offloaded tasks too.

func TestOffloadedTasksAreReadOnceWhenTheirTurnComes(t *testing.T) {
	w := busyWorld(t, 1, "a b c d")
	w.store.reads = 0
	w.finish("a", 0)
	w.equal("reads for the task that stayed in memory", w.store.reads, 0)
	w.finish("b", 0)
	w.finish("c", 0)
	w.equal("reads for two parked tasks", w.store.reads, 2)
	w.wantTasks("a:success b:success c:success d:running")
}

func TestAnOffloadedTaskCanBeExplainedChangedAndDependedOn(t *testing.T) {
	w := busyWorld(t, 1, "a b Far deleted ended")
	w.addTask("last", after("far"))
	w.restartEngine()
	w.wantWait("Far", wire.WaitFreeSlot, wire.Moving, "queued for a free slot")
	w.wantWait("last", wire.WaitDependency, wire.Moving, "far, which has not finished")
	w.refused(w.tryTask("FAR"), wire.TaskExists)
	w.must(w.DeleteTask(w.taskID("deleted")))
	w.must(w.TerminateTask(w.taskID("ended")))
	for _, name := range []string{"a", "b", "Far"} {
		w.finish(name, 0)
	}
	w.wantTasks("ended:failure last:running")
	w.equal("starts of the deleted task", w.starts("deleted"), 0)
}

func TestADeletedJobLeavesItsRoomInMemoryToOthers(t *testing.T) {
	w := busyWorld(t, 0, "a b c")
	w.must(w.DeleteJob(theJob))
	w.addJob(theJob.Name, thePool.Name)
	w.addTask("d")
	w.store.reads = 0
	w.must(w.resize(thePool, 1, wire.DeallocateRequeue))
	w.wantTasks("d:running")
	w.equal("reads", w.store.reads, 0)
}
