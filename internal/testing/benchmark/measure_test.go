package benchmark

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// clockTick is the unit of the times in /proc.
const clockTick = 10 * time.Millisecond

func report(b *testing.B, value float64, unit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func perSecond(count int, elapsed time.Duration) float64 { return float64(count) / elapsed.Seconds() }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// typical is the median time of so many calls.
func typical(count int, call func(i int)) time.Duration {
	times := make([]time.Duration, count)
	for i := range times {
		times[i] = timed(func() { call(i) })
	}
	slices.Sort(times)
	return times[count/2]
}

// status reads a file of /proc for the engine or the agent.
func status(b *testing.B, site *testbed.Site, role datadir.Role, file string) string {
	pid, _ := site.Data.Holder(role)
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	testbed.Must(b, err)
	return string(text)
}

// processorTime is what the engine or the agent has used, without its children.
func processorTime(b *testing.B, site *testbed.Site, role datadir.Role) (total time.Duration) {
	_, afterName, _ := strings.Cut(status(b, site, role, "stat"), ") ")
	for _, field := range strings.Fields(afterName)[11:13] {
		ticks, err := strconv.Atoi(field)
		testbed.Must(b, err)
		total += time.Duration(ticks) * clockTick
	}
	return total
}

// peakMiB is the most memory that the engine has had resident.
func peakMiB(b *testing.B, site *testbed.Site) float64 {
	_, rest, _ := strings.Cut(status(b, site, datadir.Engine, "status"), "VmHWM:")
	kib, err := strconv.Atoi(strings.Fields(rest)[0])
	testbed.Must(b, err)
	return float64(kib) / 1024
}
