package batch_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestALargeJobShowsAFailureSoonAndItsRepairAtOnce(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.queue(1000, func(i int) []func(*wire.TaskSpec) {
		if i == 0 {
			return nil
		}
		return []func(*wire.TaskSpec){after(strconv.Itoa(i - 1))}
	})
	obstacle := func() *wire.Waiting { return get(w.Job(theJob)).Extra.Obstacle }
	w.equal("the obstacle at first", obstacle(), (*wire.Waiting)(nil))
	w.finish("0", 1)
	w.wantWait("1", wire.WaitDependency, wire.Blocked, "0, which failed")
	w.pass(100 * time.Millisecond)
	w.contains(obstacle().Message, "0, which failed")
	w.wantWait("999", wire.WaitDependency, wire.Blocked, "998 and so on 0, which failed")

	w.must(w.ReactivateTask(w.taskID("0")))
	w.equal("the obstacle after a rerun", obstacle(), (*wire.Waiting)(nil))
	w.wantWait("999", wire.WaitDependency, wire.Moving, "998, which has not finished")
}

func TestAnArraysDeletedDependencyStaysMetThroughARestartButNotForNewItems(t *testing.T) {
	w := busyWorld(t, 2, "a b")
	w.put(arrayOf(2, after("a", "b")))
	w.finish("a", 0)
	w.must(w.DeleteTask(w.taskID("a")))
	w.put(arrayOf(3, after("a", "b")))
	w.restartEngine()
	w.finish("b", 0)
	w.wantTasks("part-0:running part-1:running")
	w.wantWait("part-2", wire.WaitDependency, wire.Stalled, "a, which does not exist")
	w.addTask("a", command("true"))
	w.finish("part-0", 0)
	w.wantTasks("part-2:running")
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

func TestADependencyThatSucceededStaysMetWhenItIsDeleted(t *testing.T) {
	w := busyWorld(t, 2, "a b")
	w.addTask("c", after("a", "b"))
	w.finish("a", 0)
	w.must(w.DeleteTask(w.taskID("a")))
	w.restartEngine()
	w.finish("b", 0)
	w.wantTasks("c:running")
}

func TestACycleOfDependenciesIsNamed(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addTask("a", after("b"))
	w.addTask("b", after("a"))
	w.wantWait("a", wire.WaitDependency, wire.Blocked, "cycle")
}
