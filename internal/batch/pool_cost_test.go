package batch_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/wire"
)

// wantLinearAllocation compares the bytes that the work allocates at two sizes. Its test must not be parallel.
func wantLinearAllocation(t *testing.T, size int, prepare func(size int) (work func())) {
	t.Helper()
	allocated := func(size int) float64 {
		var before, after runtime.MemStats
		work := prepare(size)
		runtime.ReadMemStats(&before)
		work()
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	if ratio := allocated(10*size) / allocated(size); ratio > 15 {
		t.Errorf("ten times the work allocates %.0f times the bytes", ratio)
	}
}

// reportOneByOne settles after each report, as the engine does when nodes are slow.
func (w *world) reportOneByOne() {
	for w.commit(); len(w.inbox) > 0; w.commit() {
		w.deliverCommands(len(w.inbox))
		for w.agent.work(w.now); len(w.agent.outbox) > 0; {
			w.deliverReports(1)
		}
	}
}

func TestANodesBootCostsTheSameInAPoolOfAnySize(t *testing.T) {
	for name, extra := range map[string]int{"within its quota": 0, "over its quota": 1} {
		t.Run(name, func(t *testing.T) {
			wantLinearAllocation(t, 40, func(nodes int) func() {
				w := newWorld(t, func(spec *wire.AccountSpec) { spec.Quotas.DedicatedCores = 2 * nodes })
				return func() {
					w.equal("error", w.AddPool(accountID, poolSpec(thePool.Name, nodes+extra, zonal)), nil)
					w.reportOneByOne()
					w.equal("usable nodes", w.pool().Extra.UsableNodes, nodes)
				}
			})
		})
	}
}

func TestDrainingANodeCostsTheSameInAPoolOfAnySize(t *testing.T) {
	wantLinearAllocation(t, 40, func(nodes int) func() {
		w := jobWorld(t, nodes)
		for i := range nodes {
			w.equal("error", w.tryTask(fmt.Sprint("t", i)), nil)
		}
		w.sync()
		return func() {
			w.equal("error", w.DeletePool(thePool, ""), nil)
			w.reportOneByOne()
			w.refused(errorOf(w.Pool(thePool)), wire.PoolNotFound)
		}
	})
}

func TestEndingAJobLooksAtNoAutoPoolButItsOwn(t *testing.T) {
	wantLinearAllocation(t, 30, func(jobs int) func() {
		w := newWorld(t)
		for i := range jobs {
			w.addJob(fmt.Sprint("job", i), "", func(spec *wire.JobSpec) {
				spec.PoolInfo.AutoPool = &wire.AutoPool{Lifetime: wire.JobLifetime, Pool: poolSpec("", 0)}
			})
		}
		w.restartEngine()
		return func() {
			for i := range jobs {
				w.equal("error", w.DeleteJob(jobID(fmt.Sprint("job", i))), nil)
				w.settle()
			}
			w.equal("pools", len(get(w.Pools(accountID, everything))), 0)
		}
	})
}
