package batch_test

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func afterRange(start, end int) func(*wire.TaskSpec) {
	return func(spec *wire.TaskSpec) { spec.DependsOn.TaskIDRanges = []wire.Range{{Start: start, End: end}} }
}

func TestARangeWaitsForEachNumberInAnySpelling(t *testing.T) {
	w := busyWorld(t, 4, "1 01 002")
	w.addTask("merge", afterRange(1, 3))
	w.addTask("vast", afterRange(1, math.MaxInt32))
	w.finish("1", 0)
	w.finish("01", 0)
	w.finish("002", 1)
	w.wantWait("merge", wire.WaitDependency, wire.Blocked, "002, which failed")
	w.must(w.ReactivateTask(w.taskID("002")))
	w.finish("002", 0)
	w.survivesRestart("merge", "vast")
	w.wantWait("merge", wire.WaitDependency, wire.Stalled, "3, which does not exist")
	w.addTask("3", command("false"), onExit(onCode(1, satisfy)))
	w.addTask("late", afterRange(2, 3))
	w.wantTasks("merge:running late:running vast:active")
}

func TestAMetRangeOutlastsADeletedTaskAndWaitsForItsNamesake(t *testing.T) {
	each(t, map[string]string{"deleted": "merge:running", "replaced": "1:running merge:active"}, func(t *testing.T, then string) {
		w := busyWorld(t, 2, "1 2")
		w.addTask("merge", afterRange(1, 2))
		w.must(w.DisableJob(theJob, wire.Wait))
		w.finish("1", 0)
		w.finish("2", 0)
		w.must(w.DeleteTask(w.taskID("1")))
		w.restartEngine()
		if then != "merge:running" {
			w.addTask("1")
		}
		w.must(w.EnableJob(theJob))
		w.wantTasks(then)
	})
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
