package batch_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// wantLinearAllocation compares the bytes that the work allocates at two sizes.
func wantLinearAllocation(t *testing.T, size int, prepare func(size int) (work func())) {
	t.Helper()
	wantLinear(t, size, func(size int) int { return allocated(prepare(size)) })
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

func TestAReleaseCostsTheSameOnAPoolOfAnySize(t *testing.T) {
	wantLinearAllocation(t, 40, func(nodes int) func() {
		w := jobWorld(t, nodes, withPreparation("true"), func(spec *wire.JobSpec) {
			spec.JobReleaseTask = &wire.JobReleaseTask{Program: wire.Program{CommandLine: "true"}}
		})
		w.queue(nodes, plain)
		return func() {
			w.equal("error", w.TerminateJob(theJob, ""), nil)
			w.reportOneByOne()
			w.equal("state", get(w.Job(theJob)).State, wire.JobComplete)
		}
	})
}

func TestReadingPreparedJobsDoesNotSortTheirPoolsNodes(t *testing.T) {
	wantLinearAllocation(t, 20, func(size int) func() {
		w := newWorld(t)
		w.addPool(thePool.Name, size)
		for i := range size {
			job := fmt.Sprint("job", i)
			w.addJob(job, thePool.Name, withPreparation("true"), func(spec *wire.JobSpec) { spec.MaxParallelTasks = 1 })
			w.addTaskTo(job, "running")
			w.addTaskTo(job, "queued")
		}
		return func() { w.equal("jobs", len(get(w.Jobs(accountID, everything))), size) }
	})
}

func TestAPoolsSampleLooksAtItsOwnJobsAlone(t *testing.T) {
	wantLinearAllocation(t, 40, func(size int) func() {
		w := newWorld(t)
		for i := range size {
			// Capitals make each comparison of two names allocate.
			w.addPool(fmt.Sprint("Pool", i), 0, formula("$TargetDedicatedNodes = 0"))
			w.addJob(fmt.Sprint("job", i), fmt.Sprint("Pool", i))
		}
		return func() { w.pass(time.Minute) }
	})
}

func TestPagingThroughASchedulesJobsCopiesNoListOfThem(t *testing.T) {
	wantLinearAllocation(t, 60, func(jobs int) func() {
		w, id := newWorld(t), wire.ScheduleID{Account: accountID, Name: "often"}
		w.must(w.AddSchedule(accountID, wire.ScheduleSpec{ID: id.Name, ScheduleSettings: wire.ScheduleSettings{
			Schedule:         &wire.Recurrence{RecurrenceInterval: new(wire.Duration(time.Second))},
			JobSpecification: new(jobSpec("", thePool.Name, func(spec *wire.JobSpec) { spec.OnAllTasksComplete = wire.TerminateJob })),
		}}))
		w.pass(time.Duration(jobs) * time.Second)
		return func() {
			page := batch.Page{Size: 1}
			for range jobs {
				page.After = get(w.ScheduledJobs(id, page))[0].ID
			}
		}
	})
}
