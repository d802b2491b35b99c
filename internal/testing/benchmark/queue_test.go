package benchmark

import (
	"net/http"
	"testing"
	"time"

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
