package benchmark

import (
	"fmt"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const (
	emptyTask      = "/bin/true"
	slots          = 8
	shortTasks     = 10_000
	collectionSize = 100
)

// readyJob is on a pool whose nodes are all usable.
func readyJob(b *testing.B, site *testbed.Site, nodes, slots int) *testbed.Tenant {
	tenant := site.Tenant(b).WithJob(nodes, slots)
	awaitUsable(b, tenant, nodes)
	return tenant
}

func awaitUsable(b *testing.B, tenant *testbed.Tenant, nodes int) {
	testbed.Eventually(b, "the nodes are usable", func() bool {
		pool, err := tenant.Pool(b.Context(), tenant.P1)
		return err == nil && pool.Extra.UsableNodes == nodes
	})
}

func taskName(i int) string { return fmt.Sprintf("t%07d", i) }

func independent(i int) wire.TaskSpec { return testbed.TaskSpec(taskName(i), emptyTask) }

// submit adds the tasks with the numbers from first up to end, as a Batch client would.
func submit(b *testing.B, tenant *testbed.Tenant, first, end int, task func(i int) wire.TaskSpec) {
	var collection []wire.TaskSpec
	for i := first; i < end; i++ {
		if collection = append(collection, task(i)); len(collection) == collectionSize || i == end-1 {
			_, err := tenant.AddTasks(b.Context(), tenant.Work, collection)
			testbed.Must(b, err)
			collection = nil
		}
	}
}

// runAll is the time from the first submission until the last result has been read.
func runAll(b *testing.B, tenant *testbed.Tenant, count int, task func(i int) wire.TaskSpec) time.Duration {
	var counts wire.TaskCounts
	elapsed := timed(func() {
		submit(b, tenant, 0, count, task)
		for polls := time.Tick(25 * time.Millisecond); counts.Completed < count; {
			<-polls
			job, err := tenant.Job(b.Context(), tenant.Work)
			testbed.Must(b, err)
			counts = job.Extra.TaskCounts
		}
	})
	if counts.Succeeded != count {
		b.Fatalf("the tasks ended as %s", counts)
	}
	return elapsed
}

// compareWithXargs runs xargs before and after, since a machine's speed drifts.
func compareWithXargs(b *testing.B, site *testbed.Site) {
	tenant := readyJob(b, site, 1, slots)
	before := xargsRate(b, shortTasks/2)
	rate := perSecond(shortTasks, runAll(b, tenant, shortTasks, independent))
	xargs := (before + xargsRate(b, shortTasks/2)) / 2
	report(b, rate, "tasks/s")
	report(b, xargs, "xargs-tasks/s")
	report(b, rate/xargs, "of-xargs")
	report(b, milliseconds(processorTime(b, site, datadir.Engine))/shortTasks, "engine-cpu-ms/task")
	report(b, milliseconds(processorTime(b, site, datadir.Agent))/shortTasks, "agent-cpu-ms/task")
}

func BenchmarkShortTasks(b *testing.B) {
	compareWithXargs(b, testbed.NewSite(b))
}

func BenchmarkGNUParallel(b *testing.B) {
	const count = 2000
	skipSlowPeer(b)
	rate := parallelRate(b, count)
	report(b, rate, "tasks/s")
	report(b, rate/xargsRate(b, count), "of-xargs")
}

func BenchmarkChain(b *testing.B) {
	const length = 500
	tenant := readyJob(b, testbed.NewSite(b), 1, slots)
	start, commit := processStart(b, length), syncedCommit(b, length)
	step := runAll(b, tenant, length, func(i int) wire.TaskSpec {
		if i == 0 {
			return independent(i)
		}
		return testbed.TaskSpec(taskName(i), emptyTask, taskName(i-1))
	}) / length
	report(b, milliseconds(step), "ms/step")
	report(b, milliseconds(start), "ms/start")
	report(b, milliseconds(commit), "ms/commit")
	report(b, float64(step)/float64(start+commit), "of-start-plus-commit")
}

func BenchmarkManyNodes(b *testing.B) {
	rate := func(nodes int) float64 {
		site := testbed.NewSite(b)
		elapsed := runAll(b, readyJob(b, site, nodes, 1), 100*nodes, independent)
		_, err := site.Launcher.Stop(b.Context())
		testbed.Must(b, err)
		return perSecond(100*nodes, elapsed)
	}
	few, many := rate(100), rate(1000)
	report(b, few, "100-nodes-tasks/s")
	report(b, many, "1000-nodes-tasks/s")
	report(b, many/few, "of-100-nodes")
}

func BenchmarkIdle(b *testing.B) {
	const watched = 15 * time.Second
	site := testbed.NewSite(b)
	readyJob(b, site, 100, 1)
	spent := func() time.Duration {
		return processorTime(b, site, datadir.Engine) + processorTime(b, site, datadir.Agent)
	}
	before := spent()
	time.Sleep(watched)
	report(b, 100*float64(spent()-before)/float64(watched), "%-of-a-core")
}
