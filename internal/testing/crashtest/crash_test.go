//go:build linux

package crashtest

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestACrashedNodesTaskIsKilledAndFinishesOnItsReplacement(t *testing.T) {
	t.Parallel()
	r := newRig(t, soon, soon).withPool(1, 1)
	first := r.run("t")
	r.stage(wire.FaultSpec{Kind: wire.NodeFault})
	r.awaitDeath(first.PID)

	second := r.awaitStart("t", 2)
	r.ledger.OpenAll()
	r.wantSuccess("t", 2, 1)
	r.REST.Get("/pools/p1/nodes/"+first.Node).Refuses(404, "NodeNotFound")
	r.REST.Get("/pools/p1/nodes").Has("value.0.id="+second.Node, "value.1=<nil>")
}

func TestANodeThatIsBackBeforeItIsMissedRunsItsTaskAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, never, never).withPool(1, 1)
	first := r.run("t")
	end := r.stage(wire.FaultSpec{Kind: wire.NodeFault})
	r.awaitDeath(first.PID)
	r.REST.Get("/jobs/work/tasks/t").Has("state=running") // Only missed heartbeats can tell the engine.

	end()
	r.ledger.OpenAll()
	r.wantSuccess("t", 2, 1)
	r.REST.Get("/jobs/work/tasks/t").Has("nodeInfo.nodeId=" + first.Node)
}

func TestACrashedZonesTasksFinishInTheOtherZones(t *testing.T) {
	t.Parallel()
	r := newRig(t, soon, soon).withPool(3, 1, func(pool *wire.PoolSpec) { pool.VirtualMachineConfiguration.NodePlacement.Policy = wire.Zonal })
	inZone := map[string]testbed.Entry{}
	for _, name := range []string{"a", "b", "c"} {
		run := r.run(name)
		inZone[run.Zone] = run
	}
	r.stage(wire.FaultSpec{Kind: wire.ZoneFault, Location: "westeurope", Zone: "2"})
	r.awaitDeath(inZone["2"].PID)

	if again := r.awaitStart(inZone["2"].Task, 2); again.Zone == "2" {
		t.Error("the task started again in the zone that is down")
	}
	r.ledger.OpenAll()
	r.wantSuccess(inZone["1"].Task, 1, 1)
	r.wantSuccess(inZone["2"].Task, 2, 1)
	r.wantSuccess(inZone["3"].Task, 1, 1)
	r.REST.Get("/pools/p1").Has("targetDedicatedNodes=3", "currentDedicatedNodes=3", "batchhub.usableNodes=3")
}

func TestAPreemptedNodesTaskIsKilledAndRunsWhenTheNodeIsBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, never, never).withPool(0, 1, func(pool *wire.PoolSpec) { pool.TargetLowPriorityNodes = 1 })
	first := r.run("t")
	end := r.stage(wire.FaultSpec{Kind: wire.PreemptionFault})
	r.awaitDeath(first.PID)
	r.awaitNode(first.Node, wire.NodePreempted)
	r.REST.Get("/jobs/work/tasks/t").Has("state=active")
	r.REST.Get("/nodecounts").Has("value.0.lowPriority.preempted=1", "value.0.lowPriority.total=1")

	end()
	r.ledger.OpenAll()
	r.wantSuccess("t", 2, 1)
}

func TestMaintenanceRebootsEveryNodeAndRequeuesItsTask(t *testing.T) {
	t.Parallel()
	r := newRig(t, never, never).withPool(2, 1)
	a, b := r.run("a"), r.run("b")
	r.stage(wire.FaultSpec{Kind: wire.MaintenanceFault})
	r.awaitDeath(a.PID, b.PID)
	r.ledger.OpenAll()
	r.wantSuccess("a", 2, 1)
	r.wantSuccess("b", 2, 1)
	r.awaitNode(a.Node, wire.NodeIdle)
	r.awaitNode(b.Node, wire.NodeIdle)
}
