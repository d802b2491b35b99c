package batch_test

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// wantLinear fails if ten times the work costs more than fifteen times as much.
func wantLinear(t *testing.T, size int, cost func(size int) int) {
	t.Helper()
	if small, large := cost(size), cost(10*size); large > 15*small {
		t.Errorf("the cost is %d at %d, and %d at %d", small, size, large, 10*size)
	}
}

// allocated counts bytes, which unlike time do not depend on the machine's load. Its callers must not run in parallel.
func allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc) //nolint:gosec // It is far less than an int holds.
}

// queue adds tasks named 0, 1 and so on, in one commit.
func (w *world) queue(count int, options func(i int) []func(*wire.TaskSpec)) (names []string) {
	w.t.Helper()
	for i := range count {
		names = append(names, strconv.Itoa(i))
		if err := w.tryTask(names[i], options(i)...); err != nil {
			w.t.Fatalf("refused: %v", err)
		}
	}
	w.sync()
	return names
}

func plain(int) []func(*wire.TaskSpec) { return nil }

func TestReadingAJobCostsTheSameHoweverManyTasksOneDependsOn(t *testing.T) {
	cost := func(size int) int {
		w := busyWorld(t, 1, "")
		w.addTask("last", after(w.queue(size, plain)...))
		get(w.Job(theJob))
		w.finish("0", 0)
		return allocated(func() { get(w.Job(theJob)) })
	}
	if small, large := cost(300), cost(3000); large > 2*small {
		t.Errorf("a read takes %d bytes beside 300 tasks, and %d beside 3,000", small, large)
	}
}

func TestAChainOfRangesIsAddedRestoredAndRunInLinearWork(t *testing.T) {
	for name, first := range map[string]func(i int) int{
		"on the one before": func(i int) int { return i - 1 }, "on all before": func(int) int { return 0 },
	} {
		t.Run(name, func(t *testing.T) {
			wantLinear(t, 100, func(size int) int {
				w := busyWorld(t, 0, "")
				return allocated(func() {
					w.queue(size, func(i int) []func(*wire.TaskSpec) {
						if i == 0 {
							return nil
						}
						return []func(*wire.TaskSpec){afterRange(first(i), i-1)}
					})
					w.restartEngine()
					w.must(w.resize(thePool, 1, wire.DeallocateRequeue))
					for i := range size {
						w.finish(strconv.Itoa(i), 0)
					}
				})
			})
		})
	}
}

func TestAnArrayWithManyDependenciesCostsTheirSum(t *testing.T) {
	wantLinear(t, 50, func(size int) int {
		w := busyWorld(t, 0, "")
		names := w.queue(size, plain)
		return allocated(func() {
			w.put(arrayOf(size, after(names...)))
			w.restartEngine()
		})
	})
}

func TestTasksWithUploadedFilesWriteTheSameEach(t *testing.T) {
	wantLinear(t, 30, func(size int) int {
		w := busyWorld(t, 0, "")
		w.store.written = 0
		for i := range size {
			w.addTask(strconv.Itoa(i), func(spec *wire.TaskSpec) {
				spec.ResourceFiles = []wire.ResourceFile{{FilePath: "file", Extra: wire.ResourceFileExtra{SHA256: fmt.Sprintf("%064d", i)}}}
			})
		}
		return w.store.written
	})
}

func TestDeletionsThatAFailoverHasYetToCopyWriteTheSameEach(t *testing.T) {
	wantLinear(t, 30, func(size int) int {
		w := newPairedWorlds(jobWorld(t, 0), jobWorld(t, 0)).primary
		names := w.queue(size, plain)
		w.store.written = 0
		for _, name := range names {
			w.must(w.DeleteTask(w.taskID(name)))
		}
		return w.store.written
	})
}

// runJobs adds jobs a second apart, each with one task that succeeds.
func (w *world) runJobs(count int) {
	for i := range count {
		name := fmt.Sprint("job-", i)
		w.addJob(name, thePool.Name)
		w.addTaskTo(name, name, command("true"), retention(time.Hour))
		w.pass(time.Second)
	}
}

func TestJobsOnOneNodeWriteTheSameEach(t *testing.T) {
	wantLinear(t, 50, func(size int) int {
		w := busyWorld(t, 1, "")
		w.store.written = 0
		w.runJobs(size)
		return w.store.written
	})
}

func TestAPlanOfAnArrayReadsNoTaskAndAChangeReadsThemAtOnce(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.put(arrayOf(20, command("true"), retries(2)))
	changed := arrayOf(20, command("true"))
	w.store.reads = 0
	changed.DryRun = true
	w.equal("the plan", get(w.PutArray(theJob, changed)), wire.ArrayChange{Kept: 20})
	w.equal("queries of a plan", w.store.reads, 0)
	changed.DryRun = false
	w.put(changed)
	w.equal("queries of a change", w.store.reads, 1)
	w.equal("the retries of a task", *w.task("part-7").Constraints.MaxTaskRetryCount, 0)
}
