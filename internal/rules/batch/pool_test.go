package batch_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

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
	nonZero := func(all wire.NodeCounts) map[string]int {
		some := map[string]int{}
		for state, count := range all {
			if count > 0 {
				some[state] = count
			}
		}
		return some
	}
	w.equal("dedicated", nonZero(counts.Dedicated),
		map[string]int{"total": 5, "running": 1, "idle": 1, "offline": 1, "unusable": 1, "startTaskFailed": 1})
	w.equal("spot", nonZero(counts.LowPriority), map[string]int{"total": 2, "preempted": 1, "idle": 1})
	w.equal("usable and lost", []int{w.pool().Extra.UsableNodes, w.pool().Extra.LostNodes}, []int{3, 1})
}
