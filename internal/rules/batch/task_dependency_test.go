package batch_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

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

func TestAnArrayKeepsWhatItInheritedThroughARestartAndWaitsForANamesake(t *testing.T) {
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

// The model knows each range as a list of numbers. A waiter's range is met when all have succeeded, and stays met
// when one is deleted then, until a task of the range is added.
func TestRangesAreMetExactlyWhenAllTheirNumbersAre(t *testing.T) {
	const numbers = 7
	rapid.Check(t, func(t *rapid.T) {
		w := busyWorld(t, numbers, "")
		type waiter struct {
			wire.Range
			inherited bool
		}
		var waiters []*waiter
		var states [numbers]string
		whole := func(r wire.Range) bool {
			return !slices.ContainsFunc(states[r.Start:r.End+1], func(state string) bool { return state != "succeeded" })
		}
		for range 25 {
			number := rapid.IntRange(0, numbers-1).Draw(t, "number")
			name := strconv.Itoa(number)
			switch action := rapid.SampledFrom([]string{"advance", "advance", "wait", "delete", "restart"}).Draw(t, "do"); {
			case action == "restart":
				w.restartEngine()
			case action == "wait":
				span := wire.Range{Start: number, End: rapid.IntRange(number, numbers-1).Draw(t, "end")}
				w.addTask("w"+strconv.Itoa(len(waiters)), afterRange(span.Start, span.End), after("never"))
				waiters = append(waiters, &waiter{Range: span})
			case states[number] == "":
				w.addTask(name)
				states[number] = "running"
				for _, other := range waiters {
					other.inherited = other.inherited && !other.Holds(number)
				}
			case action == "delete":
				for _, other := range waiters {
					other.inherited = other.inherited || other.Holds(number) && whole(other.Range)
				}
				w.must(w.DeleteTask(w.taskID(name)))
				states[number] = ""
			case states[number] == "running":
				w.finish(name, 0)
				states[number] = "succeeded"
			}
		}
		w.addTask("never", command("true"))
		for i, other := range waiters {
			task := w.task("w" + strconv.Itoa(i))
			waits := task.State == wire.TaskActive && task.Extra.Waiting.Reason == wire.WaitDependency
			w.equal("task "+task.ID+" waits", waits, !other.inherited && !whole(other.Range))
		}
	})
}
