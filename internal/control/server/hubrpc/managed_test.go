//go:build clients

package hubrpc_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const brief = wire.Duration(100 * time.Millisecond)

// fleet is a hub that runs its own workers, each with two activities at a time, on pool "p1".
type fleet struct {
	*testbed.TaskHub
	t      *testing.T
	tenant *testbed.Tenant
	ledger *testbed.Ledger
}

func newFleet(t *testing.T, nodes int, adjust func(*wire.HubWorkers)) *fleet {
	t.Helper()
	f := &fleet{t: t, ledger: testbed.NewLedger(t), tenant: testbed.NewSite(t).Tenant(t).WithJob(nodes, 1)}
	workers := &wire.HubWorkers{
		PoolID: "p1", Program: f.tenant.WorkerProgram(f.ledger), Max: nodes, TargetLatency: brief, IdleTimeout: wire.Duration(time.Hour),
	}
	adjust(workers)
	f.TaskHub = f.tenant.NewHub(wire.HubSpec{HubSettings: wire.HubSettings{MaxActivities: new(2)}, Workers: workers})
	return f
}

func (f *fleet) update(adjust func(*wire.HubWorkers)) {
	f.t.Helper()
	spec := f.Read().HubSpec
	adjust(spec.Workers)
	testbed.Must(f.t, f.tenant.UpdateHub(f.t.Context(), f.ID.Account, spec))
}

func (f *fleet) awaitZero() *wire.Hub {
	f.t.Helper()
	return f.Await("has no worker", func(h *wire.Hub) bool { return h.Fleet.Target+h.Fleet.Running+len(h.Load.Workers) == 0 })
}

func (f *fleet) awaitGone(entries []testbed.Entry) {
	f.t.Helper()
	for _, entry := range entries {
		testbed.Eventually(f.t, "the worker's process is gone", func() bool { return !slices.Contains(f.tenant.Processes(), entry.PID) })
	}
}

func TestAHubWakesAWorkerFromZeroForAMessageAndAgainForATimer(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1, func(w *wire.HubWorkers) { w.IdleTimeout = brief })
	expect(t, "decisions without work", len(f.awaitZero().Fleet.Decisions), 0)
	f.Begin("late", "first", nil)
	expect(t, "the output", f.Output("first"), "2")
	view := f.awaitZero().Fleet
	var targets []int
	for _, decision := range view.Decisions {
		targets = append(targets, decision.To)
	}
	if len(targets) < 4 || !slices.Equal(targets[:4], []int{1, 0, 1, 0}) {
		t.Fatalf("the decisions are %+v", view.Decisions)
	}
	testbed.Contains(t, view.Decisions[0].Reason+view.Decisions[1].Reason, "there was no worker to take it", "no work for 100ms")
	expect(t, "the last crash", view.Failure, "")
}

func TestAHubScalesOutToItsMostAndBackToZero(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 4, func(w *wire.HubWorkers) { w.Max, w.IdleTimeout = 3, 10*brief })
	f.Begin("gatedActivities", "fan", 20)
	started := f.ledger.AwaitStarts(6)
	expect(t, "activities of each worker", shares(started), "[2 2 2]")
	view := f.Read().Fleet
	expect(t, "the target", view.Target, 3)
	testbed.Contains(t, view.Decisions[len(view.Decisions)-1].Reason, "the oldest had waited")
	f.ledger.OpenAll()
	f.Output("fan")
	expect(t, "the last crash", f.awaitZero().Fleet.Failure, "")
	expect(t, "runs", len(f.ledger.Starts("")), 20)
	f.awaitGone(started)
}

func TestAWorkerThatMustGoFinishesItsActivitiesFirstAndNoneRunsTwice(t *testing.T) {
	t.Parallel()
	secondPool := func(f *fleet) {
		testbed.Must(f.t, f.tenant.AddPool(f.t.Context(), f.ID.Account, testbed.PoolSpec("p2", 2, 1)))
		f.update(func(w *wire.HubWorkers) { w.PoolID = "p2" })
	}
	for name, test := range map[string]struct {
		leaving int
		cause   func(*fleet)
		then    func(*fleet)
	}{
		"scale-in": {leaving: 1, cause: func(f *fleet) { f.update(func(w *wire.HubWorkers) { w.Max = 1 }) }},
		"pool shrinks": {leaving: 1, cause: func(f *fleet) {
			resize := wire.NewPoolResize()
			resize.TargetDedicatedNodes, resize.NodeDeallocationOption = new(1), wire.DeallocateTaskCompletion
			testbed.Must(f.t, f.tenant.ResizePool(f.t.Context(), f.tenant.P1, resize))
		}},
		"pool is deleted": {leaving: 2, then: secondPool, cause: func(f *fleet) {
			testbed.Must(f.t, f.tenant.DeletePool(f.t.Context(), f.tenant.P1, wire.DeallocateTaskCompletion))
		}},
		"hub moves": {leaving: 2, cause: secondPool},
		"program changes": {leaving: 2, cause: func(f *fleet) {
			f.update(func(w *wire.HubWorkers) { w.CommandLine += " --new" })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, 2, func(*wire.HubWorkers) {})
			f.Begin("gatedActivities", "fan", 12)
			f.ledger.AwaitStarts(4)
			test.cause(f)
			var leaving []wire.HubWorker
			f.Await("drains workers", func(h *wire.Hub) bool {
				leaving = slices.DeleteFunc(h.Load.Workers, func(w wire.HubWorker) bool { return !w.Draining })
				return len(leaving) == test.leaving
			})
			f.ledger.OpenAll()
			job := wire.JobID{Account: f.ID.Account, Name: f.Read().Fleet.Job}
			for _, worker := range leaving {
				expect(t, "activities of a draining worker", worker.Activities, 2)
				testbed.Contains(t, string(f.tenant.AwaitTask(job, worker.ID, wire.TaskComplete).Extra.Output.Stdout.Data), "stopped in good order")
			}
			if test.then != nil {
				test.then(f)
			}
			f.Output("fan")
			expect(t, "starts and ends", [2]int{len(f.ledger.Starts("")), len(f.ledger.Ends(""))}, [2]int{12, 12})
			view := f.Read()
			expect(t, "the last crash", view.Fleet.Failure, "")
			if test.leaving == 2 {
				expect(t, "the pool of the last activity", f.ledger.Starts("fan.11")[0].Pool, view.Workers.PoolID)
			}
		})
	}
}

func TestACrashingWorkerIsRestartedAfterGrowingPausesAndItsStderrIsShown(t *testing.T) {
	t.Parallel()
	var sound string
	f := newFleet(t, 1, func(w *wire.HubWorkers) {
		sound, w.CommandLine = w.CommandLine, `node -e 'require("no-such-" + "module")'`
	})
	f.Begin("fanOut", "first", 3)
	view := f.Await("has seen three crashes", func(h *wire.Hub) bool { return h.Fleet.Crashes >= 3 }).Fleet
	testbed.Contains(t, view.Failure, "Cannot find module 'no-such-module'")
	run := func(n int) *wire.Task {
		return f.tenant.AwaitTask(wire.JobID{Account: f.ID.Account, Name: view.Job}, fmt.Sprint("worker-", n), wire.TaskComplete)
	}
	// These are the engine's own times, and only their least: a slow machine makes a pause longer.
	for n, least := range map[int]time.Duration{1: 500 * time.Millisecond, 2: time.Second} {
		if pause := run(n + 1).ExecutionInfo.StartTime.Sub(run(n).ExecutionInfo.EndTime); pause < least {
			t.Errorf("the pause after crash %d was %s", n, pause)
		}
	}
	f.update(func(w *wire.HubWorkers) { w.CommandLine = sound })
	expect(t, "the output", f.Output("first"), "3")
	expect(t, "crashes in a row", f.Read().Fleet.Crashes, 0)
}

func TestAKilledWorkerIsReplacedAndOneOutlivesAKilledEngine(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1, func(*wire.HubWorkers) {})
	f.Begin("gatedActivities", "fan", 1)
	testbed.Must(t, syscall.Kill(f.ledger.AwaitStarts(1)[0].PID, syscall.SIGKILL))
	f.ledger.AwaitStarts(2)
	crashEngine(t, f.tenant.Site)
	expect(t, "runs at each worker", shares(f.ledger.AwaitStarts(3)), "[1 2]")
	f.ledger.OpenAll()
	f.Output("fan")
}

func TestNoWorkerIsLeftOnceItsHubIsDeleted(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2, func(*wire.HubWorkers) {})
	f.Begin("gatedActivities", "fan", 4)
	started := f.ledger.AwaitStarts(4)
	testbed.Contains(t, fmt.Sprint(f.tenant.DeleteHub(t.Context(), f.ID, false)), "1 unfinished instance")
	testbed.Must(t, f.tenant.DeleteHub(t.Context(), f.ID, true))
	testbed.Eventually(t, "the hub is gone", func() bool {
		_, err := f.tenant.Hub(t.Context(), f.ID)
		return wire.IsNotFound(err)
	})
	for _, entry := range started {
		expect(t, "a worker's process is left", slices.Contains(f.tenant.Processes(), entry.PID), false)
	}
}

func TestAHubFinishesItsWorkAfterANodeIsCutOffAndAfterItsRegionIsDown(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1, func(*wire.HubWorkers) {})
	testbed.Must(t, f.tenant.AddRegion(t.Context(), catalog.Declaration{
		Name: "westeurope", HeartbeatTimeout: new(50 * brief), ReplaceNodesAfter: new(10 * brief),
	}))
	f.Begin("gatedActivities", "fan", 1)
	f.ledger.AwaitStarts(1)
	_, err := f.tenant.StageFault(t.Context(), wire.FaultSpec{Kind: wire.NodeFault, PoolID: f.tenant.P1.String(), Mode: wire.Partition})
	testbed.Must(t, err)
	expect(t, "runs at each worker", shares(f.ledger.AwaitStarts(2)), "[1 1]")

	outage, err := f.tenant.StageFault(t.Context(), wire.FaultSpec{Kind: wire.RegionFault, Location: "westeurope"})
	testbed.Must(t, err)
	_, err = f.GetInstance(t.Context(), &dt.GetRequest{InstanceId: "fan"})
	expect(t, "a call during the outage", status.Code(err), codes.Unavailable)
	f.awaitGone(f.ledger.Starts("")[1:])
	f.ledger.OpenAll()
	testbed.Must(t, f.tenant.DeleteFault(t.Context(), outage.ID))
	f.Output("fan")
}
