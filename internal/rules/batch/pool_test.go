package batch_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

func cores(dedicated int) func(*wire.AccountSpec) {
	return func(spec *wire.AccountSpec) { spec.Quotas.DedicatedCores = dedicated }
}

func subscription(spec *wire.AccountSpec) { spec.PoolAllocationMode = wire.UserSubscription }

func TestUserSubscriptionAccountsShareTheirRegionsQuota(t *testing.T) {
	w := newWorld(t, subscription, cores(0))
	w.declare(catalog.Declaration{SubscriptionCores: new(6)})
	poolIn := func(name, location string, mode wire.AllocationMode) wire.PoolID {
		spec := accountSpec()
		spec.Name, spec.Location, spec.PoolAllocationMode = name, location, mode
		w.must(w.AddAccount(spec, wire.Keys{}))
		w.must(w.AddPool(spec.ID(), poolSpec("pool", 2)))
		return wire.PoolID{Account: spec.ID(), Name: "pool"}
	}
	w.wantSize(poolIn("service", location, wire.BatchService), 2)
	w.wantSize(poolIn("abroad", "westus", wire.UserSubscription), 2)
	w.addPool("pool", 1, spot(1))
	w.wantSize(thePool, 2)
	neighbour := poolIn("neighbour", location, wire.UserSubscription)
	w.wantSize(neighbour, 1, wire.AccountCoreQuotaReached)
	w.equal("cores used", get(w.Account(accountID)).SubscriptionCoresUsed, 6)

	w.must(w.DeleteAccount(accountID))
	w.wantSize(neighbour, 2)
}

func TestRestrictedZonesGetNoNodeOfAUserSubscriptionAccount(t *testing.T) {
	for mode, zone := range map[wire.AllocationMode]string{wire.BatchService: "1", wire.UserSubscription: "3"} {
		w := newWorld(t, func(spec *wire.AccountSpec) { spec.PoolAllocationMode = mode })
		w.declare(catalog.Declaration{VMSizes: map[string]catalog.SizeDeclaration{vmSize: {RestrictedZones: []string{"1", "2"}}}})
		w.addPool("pool", 1)
		w.wantZones(zone)
	}
}

func TestEachCoreQuotaCapsItsOwnKindOfNode(t *testing.T) {
	type row struct {
		quotas          wire.Quotas
		dedicated, spot int
		message         string
	}
	each(t, map[string]row{
		"dedicated": {wire.Quotas{DedicatedCores: 5, LowPriorityCores: 6}, 2, 3, "With 4 of 5 cores in use, the account's dedicated core quota"},
		"spot":      {wire.Quotas{DedicatedCores: 6, LowPriorityCores: 2}, 3, 1, "low-priority core quota"},
		"family": {wire.Quotas{DedicatedCores: 6, LowPriorityCores: 6, DedicatedCoresPerFamily: map[string]int{"standarddsv3family": 2, "standardAv2Family": 0}},
			1, 3, "standardDSv3Family quota"},
	}, func(t *testing.T, c row) {
		c.quotas.Pools = 1
		w := newWorld(t, func(spec *wire.AccountSpec) { spec.Quotas = c.quotas })
		w.addPool("pool", 3, spot(3))
		w.wantSize(thePool, c.dedicated+c.spot, wire.AccountCoreQuotaReached)
		w.equal("dedicated nodes", w.pool().CurrentDedicatedNodes, c.dedicated)
		w.equal("allocation", w.pool().AllocationState, wire.Steady)
		w.contains(w.pool().ResizeErrors[0].Message, c.message)
	})
}

func TestQuotasCapPoolsAndActiveJobs(t *testing.T) {
	w := newWorld(t, func(spec *wire.AccountSpec) { spec.Quotas.Pools, spec.Quotas.ActiveJobs = 1, 1 })
	w.addPool("pool", 0)
	w.refused(w.AddPool(accountID, poolSpec("other", 0)), wire.PoolQuotaReached)
	w.addJob("job", "pool")
	w.must(w.DisableJob(theJob, wire.Wait))
	w.refused(w.AddJob(accountID, jobSpec("other", "pool")), wire.ActiveJobAndScheduleQuotaReached)
	w.must(w.TerminateJob(theJob, ""))
	w.addJob("other", "pool")
}

func TestAShortPoolSaysWhyAndGrowsOnceThereIsRoom(t *testing.T) {
	w := newWorld(t, cores(6))
	w.addPool("rival", 2)
	w.addPool("pool", 6)
	w.wantSize(thePool, 1, wire.AccountCoreQuotaReached)
	w.must(w.resize(poolID("rival"), 1, wire.DeallocateRequeue))
	w.wantSize(thePool, 2, wire.AccountCoreQuotaReached)

	w.declare(capacity(4))
	w.must(w.UpdateAccount(accountSpec(cores(100))))
	w.wantSize(thePool, 3, wire.AllocationFailed)
	w.restartEngine()
	w.must(w.DeletePool(poolID("rival"), ""))
	w.wantSize(thePool, 4, wire.AllocationFailed)
	w.declare(capacity(100))
	w.wantSize(thePool, 6)

	w.must(w.UpdateAccount(accountSpec(cores(0))))
	w.wantSize(thePool, 6)
}

func TestAResizeTimesOutWithoutAnAgentAndTheErrorGoesWhenOneComes(t *testing.T) {
	w := newWorld(t)
	w.disconnect()
	w.addPool("pool", 1)
	w.refused(w.resize(thePool, 2, wire.DeallocateRequeue), wire.PoolBeingResized)
	w.pass(time.Duration(wire.DefaultResizeTimeout))
	w.wantSize(thePool, 1, wire.AllocationTimedout)
	w.connect()
	w.sync()
	w.wantSize(thePool, 1)
	w.wantNodes("idle")
}

func TestShrinkingTakesBrokenNodesFirstAndThenIdleOnes(t *testing.T) {
	w := busyWorld(t, 4, "a b c d")
	w.finish("a", 0)
	w.must(w.DisableScheduling(thePool, w.nodeOf("b"), wire.DeallocateTerminate))
	w.must(w.resize(thePool, 3, wire.DeallocateRequeue))
	w.wantNodes("idle running running")
	w.must(w.resize(thePool, 2, wire.DeallocateRequeue))
	w.wantNodes("running running")
	w.equal("starts", len(w.agent.started), 4)
}

func TestStoppingAResizeKeepsTheNodesThatWereDraining(t *testing.T) {
	w := busyWorld(t, 2, "a b c")
	w.refused(w.StopResize(thePool), wire.OperationInvalidForCurrentState)
	w.must(w.resize(thePool, 0, wire.DeallocateTaskCompletion))
	w.finish("a", 0)
	w.must(w.StopResize(thePool))
	w.wantSize(thePool, 1, wire.ResizeStopped)
	w.finish("b", 0)
	w.wantTasks("c:running")
}

func TestAFormulaClearsTheErrorOfAStoppedResize(t *testing.T) {
	w := busyWorld(t, 1, "a")
	w.must(w.resize(thePool, 0, wire.DeallocateTaskCompletion))
	w.must(w.StopResize(thePool))
	w.must(w.EnableAutoScale(thePool, scaling("$TargetDedicatedNodes = 1")))
	w.wantSize(thePool, 1)
}

func TestARemovalHasItsOwnTimeoutAndLeavesThePoolsAlone(t *testing.T) {
	w := busyWorld(t, 2, "")
	w.stage(crash)
	w.agent.slow = true
	w.pass(untilLost + untilReplaced)
	w.wantNodes("idle creating")
	w.must(w.RemoveNodes(thePool, wire.NodeRemoval{
		NodeList: []string{w.nodes()[0].ID}, ResizeTimeout: wire.Duration(time.Minute), NodeDeallocationOption: wire.DeallocateRequeue,
	}))
	w.restartEngine()
	w.pass(time.Minute)
	w.wantSize(thePool, 1, wire.AllocationTimedout)
	w.equal("the pool's timeout", w.pool().ResizeTimeout, wire.DefaultResizeTimeout)
	w.must(w.resize(thePool, 2, wire.DeallocateRequeue))
	w.pass(time.Minute)
	w.wantSize(thePool, 2)
}

func TestANodeTakesTasksOnlyOnceItsStartTaskHasSucceeded(t *testing.T) {
	w := busyWorld(t, 1, "a", func(spec *wire.PoolSpec) {
		spec.StartTask = &wire.StartTask{Program: wire.Program{CommandLine: "work"}, MaxTaskRetryCount: 1}
	})
	w.finish("", 1)
	w.wantNodes("waitingforstarttask")
	w.wantTasks("a:active")
	w.finish("", 0)
	w.wantTasks("a:running")
	w.equal("retries", w.nodes()[0].StartTaskInfo.RetryCount, 1)
}

func TestAStartTaskThatIsNotAwaitedHoldsUpNothing(t *testing.T) {
	w := busyWorld(t, 1, "a", func(spec *wire.PoolSpec) {
		spec.StartTask = &wire.StartTask{Program: wire.Program{CommandLine: "work"}, WaitForSuccess: new(false)}
	})
	w.wantTasks("a:running")
	w.finish("", 1)
	w.wantNodes("running")
}

func TestANodeThatCannotStartShowsWhyAndIsNotReplaced(t *testing.T) {
	type row struct{ program, bootError, state, cause string }
	each(t, map[string]row{
		"start task": {"false", "", "starttaskfailed", "It exited with code 1. The end of its stderr:\nit broke"},
		"boot":       {"true", "no space left", "unusable", "no space left"},
	}, func(t *testing.T, c row) {
		w := newWorld(t)
		w.agent.bootError = c.bootError
		w.addPool("pool", 1, startTask(c.program))
		node := w.nodes()[0].ID
		w.pass(10 * time.Minute)
		w.wantNodes(c.state)
		w.contains(w.pool().Extra.NodeFailure, c.cause)

		w.agent.bootError = ""
		w.must(w.PatchPool(thePool, wire.PoolPatch{StartTask: &wire.StartTask{Program: wire.Program{CommandLine: "true"}}}))
		w.must(w.RebootNode(thePool, node, ""))
		w.wantNodes("idle")
	})
}

func TestADeclaredStartTaskIsTriedWhereTheLastOneFailed(t *testing.T) {
	w := busyWorld(t, 1, "a", startTask("false"))
	w.must(w.PatchPool(thePool, wire.PoolPatch{StartTask: &wire.StartTask{Program: wire.Program{CommandLine: "true"}}, Extra: &wire.PoolUpdate{ResizeTimeout: wire.DefaultResizeTimeout}}))
	w.wantTasks("a:running")
}

func TestNodesAreCountedByStateAndKind(t *testing.T) {
	w := busyWorld(t, 5, "a", spot(2), startTask("work"))
	for _, exitCode := range []int{0, 0, 1, 0, 0, 0, 0} {
		w.finish("", exitCode)
	}
	w.stage(wire.FaultSpec{Kind: wire.PreemptionFault, NodeCount: new(1)})
	w.stage(crash)
	w.must(w.DisableScheduling(thePool, w.nodes()[3].ID, ""))
	w.pass(untilLost)

	counts := get(w.NodeCounts(accountID, everything))[0]
	present := func(all wire.NodeCounts) map[string]int {
		some := map[string]int{}
		for state, count := range all {
			if count > 0 {
				some[state] = count
			}
		}
		return some
	}
	w.equal("dedicated", present(counts.Dedicated), map[string]int{"total": 5, "running": 1, "idle": 1, "offline": 1, "unusable": 1, "startTaskFailed": 1})
	w.equal("spot", present(counts.LowPriority), map[string]int{"total": 2, "preempted": 1, "idle": 1})
	w.equal("usable and lost", []int{w.pool().Extra.UsableNodes, w.pool().Extra.LostNodes}, []int{3, 1})
}

func TestAPreemptedNodeGivesUpItsTasksAtOnceAndComesBackEmpty(t *testing.T) {
	w := busyWorld(t, 0, "done a", spot(1))
	w.finish("done", 0)
	node := w.stage(wire.FaultSpec{Kind: wire.PreemptionFault}).Nodes[0]
	w.wantTasks("a:active")
	w.pass(10 * time.Minute)
	w.wantNodes("preempted")

	w.must(w.DeleteFault("preemption"))
	w.wantTasks("a:running")
	w.wantTries("a", 0, 1)
	w.equal("directories", sortedKeys(w.agent.nodes[node].dirs), []string{"workitems/job/job-1/a"})
	w.refused(errorOf(w.TaskFolder(w.taskID("done"))), wire.TaskFilesUnavailable)
}

func TestANodeThatWasPreemptedBeforeItBootedComesBackThoughItsHelloIsLost(t *testing.T) {
	w := newWorld(t)
	w.disconnect()
	w.addPool("pool", 0, spot(1))
	w.stage(wire.FaultSpec{Kind: wire.PreemptionFault})
	w.restartEngine()
	w.wantNodes("preempted")
	w.equal("error", w.DeleteFault("preemption"), nil)
	w.commit()
	w.deliverCommands(len(w.inbox))
	w.restartEngine()
	w.wantNodes("idle")
}
