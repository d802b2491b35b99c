package batch_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

var theArray = wire.ArrayID{Job: theJob, Name: "part"}

// pagedWorld stores a hundred items to a page.
func pagedWorld(t tester, nodes int) *world {
	w := busyWorld(t, nodes, "")
	w.config.ItemsPerPage = 100
	w.restartEngine()
	return w
}

func TestOnlyTheStartedTasksOfAnArrayAreStoredAndARestartReadsNoItem(t *testing.T) {
	w := pagedWorld(t, 0)
	w.addTask("first")
	w.put(arrayOf(1000, after("first")))
	w.addTask("last", func(spec *wire.TaskSpec) { spec.Declared.Stage.InputsFrom = []wire.Producer{{Name: "part"}} })
	w.store.pageReads = 0
	w.restartEngine()
	get(w.Job(theJob))
	get(w.Findings(accountID))
	w.equal("stored tasks, and pages read", []int{len(w.store.tasks), w.store.pageReads}, []int{2, 0})

	w.must(w.resize(thePool, 1, wire.DeallocateRequeue))
	for _, name := range []string{"first", "part-0", "part-1", "part-10"} {
		w.finish(name, 0)
	}
	w.equal("stored tasks, and pages read", []int{len(w.store.tasks), w.store.pageReads}, []int{6, 1})
	w.survivesRestart("part-0", "part-100", "part-101", "part-999")
}

func TestStartingATaskWritesTheSameInAnArrayOfAnySize(t *testing.T) {
	written := func(size int) int {
		w := pagedWorld(t, 1)
		w.put(arrayOf(size))
		for i := 200; i < size; i += 2 { // What is left lies in as many ranges as it can.
			if err := w.DeleteTask(w.taskID("part-" + strconv.Itoa(i))); err != nil {
				t.Fatal(err)
			}
		}
		w.sync()
		w.store.written = 0
		w.finish("part-0", 0)
		return w.store.written
	}
	if small, large := written(300), written(3000); large > small+10 {
		t.Errorf("it writes %d bytes among 300 tasks, and %d among 3,000", small, large)
	}
}

func TestAPutTakesNoMemoryForEachItemWhileItHoldsTheState(t *testing.T) {
	cost := func(size int) int {
		w := pagedWorld(t, 0)
		first, again := w.config.PrepareArray(arrayOf(size)), w.config.PrepareArray(arrayOf(size))
		return allocated(func() {
			w.equal("the first put", get(w.State.PutArray(theJob, first)), wire.ArrayChange{Added: size})
			w.equal("the same again", get(w.State.PutArray(theJob, again)), wire.ArrayChange{Kept: size})
		})
	}
	if small, large := cost(300), cost(10_000); large > 2*small {
		t.Errorf("they take %d bytes for 300 items, and %d for 10,000", small, large)
	}
}

func TestATaskThatHasJustStartedIsListedBeforeItsRecordIsCommitted(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.put(arrayOf(3))
	if err := w.TerminateTask(w.taskID("part-2")); err != nil {
		t.Fatal(err)
	}
	w.beginCommit()
	w.equal("tasks", namesOf(w.listTasks(2, wire.NewMatch(""))), []string{"part-0", "part-1", "part-2"})
}

func TestAListingIsToldToBeginAgainIfItsTaskHasGone(t *testing.T) {
	w, page := busyWorld(t, 0, ""), batch.Page{Size: 5}
	w.put(arrayOf(3))
	scope := get(w.SearchScope(theJob))
	found := get(scope.WithUnstored(nil, page, w.store.ItemPage))
	w.must(w.DeleteTask(w.taskID("part-1")))
	w.equal("the error", errorOf(w.TaskViews(theJob, scope, get(batch.DecodeCandidates(theJob, found)))), batch.ErrPageOutdated)
}

func TestAListingIsToldToBeginAgainIfRecordsBecameABlockMeanwhile(t *testing.T) {
	w := busyWorld(t, 3, "")
	w.put(arrayOf(3))
	scope := get(w.SearchScope(theJob))
	w.put(arrayOf(3, after("missing")))
	w.equal("the error", errorOf(w.TaskViews(theJob, scope, nil)), batch.ErrPageOutdated)
}

func TestTheOutputsOfATaskThatWasDeletedAloneGoOnceItsArrayAddsItAgain(t *testing.T) {
	w := busyWorld(t, 1, "").linkStorage()
	w.put(arrayOf(3, managed))
	w.upload("part-0")
	w.must(w.DeleteTask(w.taskID("part-0")))
	w.purge()
	w.put(arrayOf(3, managed))
	w.purge("part-0")
}

func TestADamagedPageOfItemsIsAnErrorThatNamesItsArray(t *testing.T) {
	w := pagedWorld(t, 0)
	w.put(arrayOf(50))
	for serial, record := range w.store.records {
		for size := 0; serial < 0 && size < len(record.Data); size += 7 {
			w.store.records[serial] = batch.Record{Serial: serial, Kind: record.Kind, Data: record.Data[:size]}
			w.restartEngine()
			w.contains(errorOf3(w.Task(w.taskID("part-20"))).Error(), "reading the items of array part")
			w.contains(w.CheckItems().Error(), "reading the items of array part")
		}
	}
	w.contains(errorOf(w.Array(theArray, true)).Error(), "is damaged")
}

func TestLongItemsAreStoredAFewToAPage(t *testing.T) {
	w, put := pagedWorld(t, 0), arrayOf(20)
	for key := range put.Items {
		put.Items[key] = key + strings.Repeat("x", 50<<10)
	}
	w.put(put)
	for _, record := range w.store.records {
		if len(record.Data) > 200<<10 {
			t.Errorf("a record of kind %s has %d bytes", record.Kind, len(record.Data))
		}
	}
	w.restartEngine()
	w.equal("the items", get(w.Array(theArray, true)).Items, put.Items)
}

func TestTheItemsThatFormat1KeptInsideAnArrayAreMovedOutOnce(t *testing.T) {
	w, put := busyWorld(t, 1, ""), arrayOf(5)
	w.config.BlocksPerArray = 0
	w.restartEngine()
	w.put(put)
	w.rewrite("array", "items", func(array map[string]any) {
		delete(array, "items")
		array["spec"].(map[string]any)["items"] = put.Items
	})
	w.rewrite("", "itempage", nil)
	w.config.BlocksPerArray = 2
	var stored string
	for range 2 {
		w.restartEngine()
		w.equal("the items", get(w.Array(theArray, true)).Items, put.Items)
		if records := string(get(json.Marshal(sortedKeys(w.store.records)))); stored == "" {
			stored = records
		} else {
			w.equal("the records after another restart", records, stored)
		}
	}
	w.equal("a put with one more", get(w.PutArray(theJob, arrayOf(6))), wire.ArrayChange{Added: 1, Kept: 5})
}

func TestAnArrayFromBeforeItsJobWasPairedIsCopiedAndFinishedOnTheOtherSide(t *testing.T) {
	primary := jobWorld(t, 1)
	primary.addTask("first")
	primary.put(arrayOf(5, after("first")))
	c := newPairedWorlds(primary, jobWorld(t, 1))
	c.primary.finish("first", 0)
	c.primary.must(c.primary.DeleteTask(c.primary.taskID("first")))
	c.primary.finish("part-0", 0)
	c.rounds(2)
	c.switchTo(wire.Standby)
	c.primary.finish("part-1", 0)
	c.rounds(2)
	for _, name := range []string{"part-2", "part-3", "part-4"} {
		c.standby.finish(name, 0)
	}
	c.rounds(1)
	c.restart(c.primary)
	c.wantTasks("part-0:success part-1:success part-2:success part-3:success part-4:success")
}

func TestATaskOfAnArrayIsReadyFromWhenItsDependencyWasMet(t *testing.T) {
	w := busyWorld(t, 1, "first")
	w.put(arrayOf(3, after("first")))
	w.pass(time.Minute)
	w.finish("first", 0)
	met := w.now
	for _, name := range []string{"part-0", "part-1"} {
		w.pass(time.Minute)
		w.finish(name, 0)
	}
	attempts := w.store.history.attempts
	w.equal("when, and after what", []int64{attempts[2].Ready, attempts[2].After}, []int64{met.UnixMilli(), attempts[0].Serial})
}

func TestAnAutoscaleFormulaAndTheSummaryCountEveryTaskOfAnArray(t *testing.T) {
	w := busyWorld(t, 0, "")
	w.put(arrayOf(25))
	w.pass(time.Minute)
	w.equal("the wait", w.Summary()[0].Jobs[0].Wait, time.Minute)
	w.must(w.EnableAutoScale(thePool, wire.AutoScale{AutoScaleFormula: "$TargetDedicatedNodes = 0;"}))
	w.pass(time.Minute)
	w.contains(get(w.EvaluateAutoScale(thePool, "$TargetDedicatedNodes = 0; queued = max($ActiveTasks.GetSample(1));")).Results, "queued=25")
}

func TestThePagesOfItemsKeepTheirStoredFormat(t *testing.T) {
	w := busyWorld(t, 0, "")
	w.put(wire.ArrayPut{ArraySpec: wire.ArraySpec{
		Template: taskSpec("part"), Items: map[string]string{"B": "in", "a": ""}, Inputs: map[string]string{"B": hash("1")},
	}})
	var pages []string
	for _, serial := range slices.Backward(sortedKeys(w.store.records)) {
		if serial < 0 {
			pages = append(pages, string(w.store.records[serial].Data))
		}
	}
	first, second := "\x00\x00\x02B\x04in\x80\x01"+hash("1"), "\x02\x00\x02a\x00\x00"
	w.equal("the page by key, and that by name", pages, []string{first + second, second + first})
}

func TestAJobsObstacleNamesARealTaskOfItsArray(t *testing.T) {
	type obstacle struct {
		option func(*wire.TaskSpec)
		want   string
	}
	each(t, map[string]obstacle{
		"the last that is ready": {wide(1), "Task part-4 is stalled"},
		"the first that waits":   {after("missing"), "Task part-1 is stalled. It depends on missing"},
	}, func(t *testing.T, c obstacle) {
		w := busyWorld(t, 0, "")
		w.put(arrayOf(6, c.option))
		w.must(w.DeleteTask(w.taskID("part-0")))
		w.must(w.TerminateTask(w.taskID("part-5")))
		w.must(w.UpdateTask(w.taskID("part-3"), taskSpec("", retries(1)).Constraints))
		for range 2 {
			w.contains(get(w.Job(theJob)).Extra.Obstacle.Message, c.want)
			w.restartEngine()
		}
	})
}
