package benchmark

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// BenchmarkLongQueue has a pool with no nodes, so that every task stays queued.
func BenchmarkLongQueue(b *testing.B) {
	const few, some, many = 10_000, 100_000, 1_000_000
	site := testbed.NewSite(b)
	tenant := readyJob(b, site, 0, 1)
	reading := func(path string) time.Duration {
		return typical(51, func(int) { tenant.REST.Get(path).Is(http.StatusOK) })
	}
	reads := func(queued int) (page, counts time.Duration) {
		return reading("/jobs/work/tasks?$skiptoken=" + taskName(queued/2)), reading("/jobs/work/taskcounts")
	}
	peak := 0.0
	restart := func(queued int) time.Duration {
		peak = max(peak, peakMiB(b, site))
		return timedRestart(b, site, tenant, queued)
	}

	submit(b, tenant, 0, few, independent)
	earlyPage, earlyCounts := reads(few)
	submit(b, tenant, few, some, independent)
	earlyRestart := restart(some)
	filling := timed(func() { submit(b, tenant, some, many, independent) })
	page, counts := reads(many)
	lateRestart := restart(many)

	report(b, perSecond(many-some, filling), "submitted/s")
	report(b, max(peak, peakMiB(b, site)), "peak-MiB")
	report(b, milliseconds(page), "ms/page")
	report(b, float64(page)/float64(earlyPage), "page-of-10k")
	report(b, float64(counts)/float64(earlyCounts), "counts-of-10k")
	report(b, lateRestart.Seconds(), "s/restart")
	report(b, float64(lateRestart)/float64(earlyRestart), "restart-of-100k")
}

// timedRestart stops the engine, and times the call that starts the next.
func timedRestart(b *testing.B, site *testbed.Site, tenant *testbed.Tenant, queued int) time.Duration {
	_, err := site.Launcher.Stop(b.Context())
	testbed.Must(b, err)
	return timed(func() {
		job, err := tenant.Job(b.Context(), tenant.Work)
		testbed.Must(b, err)
		if job.Extra.TaskCounts.Active != queued {
			b.Fatalf("after a restart there are %s", job.Extra.TaskCounts)
		}
	})
}

// BenchmarkLongArrays queues ten million tasks, as arrays of the largest size, on a pool with no nodes.
func BenchmarkLongArrays(b *testing.B) {
	const arrays, items = 100, validate.MaxArrayItems
	site := testbed.NewSite(b)
	tenant := readyJob(b, site, 0, 1)
	name := func(array int) string { return fmt.Sprintf("part%03d", array) }
	put := func(array int) time.Duration {
		spec := largestArray(name(array), array)
		return timed(func() { declareArray(b, tenant, spec) })
	}
	page := func(array int) time.Duration {
		path := "/jobs/work/tasks?$skiptoken=" + name(array) + "-" + taskName(items/2)
		return typical(21, func(int) { tenant.REST.Get(path).Is(http.StatusOK) })
	}
	peak := 0.0
	restart := func(queued int) time.Duration {
		times := make([]time.Duration, 5)
		for i := range times {
			peak = max(peak, peakMiB(b, site))
			times[i] = timedRestart(b, site, tenant, queued)
		}
		return slices.Sorted(slices.Values(times))[len(times)/2]
	}

	put(0)
	earlyPage, earlyRestart := page(0), restart(items)
	var filling time.Duration
	waits := make([]time.Duration, 0, arrays)
	for array := 1; array < arrays; array++ {
		waits = append(waits, longestWait(tenant, func() { filling += put(array) }))
	}
	slices.Sort(waits)
	latePage, lateRestart := page(arrays/2), restart(arrays*items)

	report(b, perSecond((arrays-1)*items, filling), "submitted/s")
	report(b, max(peak, peakMiB(b, site)), "peak-MiB")
	report(b, milliseconds(waits[len(waits)/2]), "ms/wait-in-a-put")
	report(b, milliseconds(waits[len(waits)-1]), "ms/longest-wait")
	report(b, milliseconds(latePage), "ms/page")
	report(b, float64(latePage)/float64(earlyPage), "page-of-100k")
	report(b, lateRestart.Seconds(), "s/restart")
	report(b, float64(lateRestart)/float64(earlyRestart), "restart-of-100k")
}

// BenchmarkArrayChanges measures how long other calls wait while a queued array of the largest size is edited, and then followed by another.
func BenchmarkArrayChanges(b *testing.B) {
	tenant := readyJob(b, testbed.NewSite(b), 0, 1)
	waitIn := func(spec wire.ArraySpec) float64 {
		return milliseconds(longestWait(tenant, func() { declareArray(b, tenant, spec) }))
	}
	first := largestArray("first", 0)
	declareArray(b, tenant, first)
	first.Items[taskName(0)] = "edited"
	report(b, waitIn(first), "ms/wait-in-an-edit")

	second := wire.ArraySpec{Template: testbed.TaskSpec("second", emptyTask)}
	second.Template.Declared.Stage.ItemsFrom = &wire.Producer{Name: "first", Array: true}
	report(b, waitIn(second), "ms/wait-for-a-follower")
	tenant.AwaitCounts(tenant.Work, wire.TaskCounts{Active: 2 * validate.MaxArrayItems})
}

func largestArray(name string, folder int) wire.ArraySpec {
	spec := wire.ArraySpec{Template: testbed.TaskSpec(name, emptyTask), Items: make(map[string]string, validate.MaxArrayItems)}
	for i := range validate.MaxArrayItems {
		spec.Items[taskName(i)] = fmt.Sprintf("inputs/%d/frame-%d.exr", folder, i)
	}
	return spec
}

func declareArray(b *testing.B, tenant *testbed.Tenant, spec wire.ArraySpec) {
	_, err := tenant.PutArray(b.Context(), tenant.Work, wire.ArrayPut{ArraySpec: spec})
	testbed.Must(b, err)
}

// longestWait reads a job's counts over and over while some work goes on, and gives the longest that one read took.
func longestWait(tenant *testbed.Tenant, work func()) (longest time.Duration) {
	var done atomic.Bool
	go func() {
		defer done.Store(true)
		work()
	}()
	for !done.Load() {
		longest = max(longest, timed(func() { tenant.REST.Get("/jobs/work/taskcounts").Is(http.StatusOK) }))
		time.Sleep(time.Millisecond) // The reads must not take a processor from the work.
	}
	return longest
}
