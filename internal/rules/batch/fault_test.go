package batch_test

import (
	"errors"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestABadFaultIsRefusedWithItsProperty(t *testing.T) {
	w := busyWorld(t, 1, "")
	account, pool := accountID.String(), thePool.String()
	for _, c := range []struct {
		fault             wire.FaultSpec
		property, message string
	}{
		{wire.FaultSpec{Kind: "flood"}, "kind", "is not one of"},
		{wire.FaultSpec{Kind: wire.NodeFault}, "kind", "needs a pool, an account or a location"},
		{wire.FaultSpec{Kind: wire.ZoneFault, Location: location}, "kind", "needs a location and a zone"},
		{wire.FaultSpec{Kind: wire.ThrottleFault, Location: location}, "kind", "needs an account"},
		{wire.FaultSpec{Kind: wire.ZoneFault, Location: "atlantis", Zone: "1"}, "location", "no region"},
		{wire.FaultSpec{Kind: wire.ZoneFault, Location: "westus", Zone: "1"}, "zone", `no zone "1"`},
		{wire.FaultSpec{Kind: wire.ZoneFault, Location: location, Zone: "1", PoolID: pool}, "poolId", "no use"},
		{wire.FaultSpec{Kind: wire.PreemptionFault, PoolID: pool, Mode: wire.Crash}, "mode", "no use"},
		{wire.FaultSpec{Kind: wire.MaintenanceFault, PoolID: pool, Duration: new(wire.Unlimited)}, "duration", "no use"},
		{wire.FaultSpec{Kind: wire.NodeFault, PoolID: pool, Mode: wire.Eviction}, "mode", "is not one of"},
		{wire.FaultSpec{Kind: wire.NodeFault, PoolID: pool, NodeCount: new(0)}, "nodeCount", "out of range"},
		{wire.FaultSpec{Kind: wire.NodeFault, PoolID: pool, Duration: new(wire.Duration(0))}, "duration", "longer than zero"},
		{wire.FaultSpec{Kind: wire.NodeFault, PoolID: "pool"}, "poolId", `"pool"`},
		{wire.FaultSpec{Kind: wire.NodeFault, AccountID: "account"}, "accountId", `"account"`},
		{wire.FaultSpec{Kind: wire.NodeFault, PoolID: pool, AccountID: "eastus/other"}, "poolId", "not in account"},
		{wire.FaultSpec{Kind: wire.NodeFault, PoolID: pool, Location: "westus"}, "location", "is in eastus"},
		{wire.FaultSpec{Kind: wire.ThrottleFault, AccountID: account, CallsPerSecond: new(0)}, "callsPerSecond", "1 or more"},
	} {
		c.fault.ID = "fault"
		w.invalid(errorOf(w.StageFault(c.fault)), c.property, c.message)
	}
	for code, fault := range map[wire.Code]wire.FaultSpec{
		wire.MissingRequiredProperty:         {Kind: wire.NodeFault, PoolID: pool},
		wire.PoolNotFound:                    {ID: "fault", Kind: wire.NodeFault, PoolID: poolID("other").String()},
		wire.AccountNotFound:                 {ID: "fault", Kind: wire.ThrottleFault, AccountID: "eastus/other"},
		wire.OperationInvalidForCurrentState: {ID: "fault", Kind: wire.PreemptionFault, PoolID: pool},
	} {
		w.refused(errorOf(w.StageFault(fault)), code)
	}
}

func TestAFaultStrikesTheBusiestNodeInItsScopeThatNoOtherHolds(t *testing.T) {
	w := newWorld(t)
	w.addPool("bystander", 1)
	w.addPool("pool", 2)
	w.addJob("job", "pool")
	w.addTask("a")
	w.addTask("b")
	w.finish("a", 0)
	first, second := wire.FaultSpec{ID: "first", Kind: wire.NodeFault}, wire.FaultSpec{ID: "second", Kind: wire.NodeFault, PoolID: thePool.String()}
	w.equal("victims", w.stage(first).Nodes, []string{w.nodeOf("b")})
	w.equal("victims of the same call again", w.stage(first).Nodes, []string{w.nodeOf("b")})
	w.equal("victims", w.stage(second).Nodes, []string{w.nodeOf("a")})
	w.wantNodes("idle running")
	w.equal("processes", len(w.agent.runs), 0)
}

func TestAFaultExpiresOnTimeAcrossARestartAndIsKeptOnlyIfAsked(t *testing.T) {
	w := busyWorld(t, 2, "")
	w.stage(wire.FaultSpec{ID: "kept", Kind: wire.NodeFault, Duration: new(wire.Duration(time.Minute)), Keep: true})
	w.stage(wire.FaultSpec{ID: "brief", Kind: wire.NodeFault, Duration: new(wire.Duration(time.Minute))})
	w.pass(59 * time.Second)
	w.restartEngine()
	w.equal("impaired nodes", len(w.agent.impaired), 2)
	w.pass(time.Second)
	w.restartEngine()
	w.equal("impaired nodes and faults", []int{len(w.agent.impaired), len(w.Faults())}, []int{0, 1})
	w.equal("in force", get(w.Fault("KEPT")).InForce, false)
	w.must(w.DeleteFault("kept"))
	w.refused(w.DeleteFault("kept"), wire.FaultNotFound)
}

func TestARetriedCallStrikesNothingAfterItsFaultIsOver(t *testing.T) {
	each(t, map[string]wire.FaultSpec{
		"maintenance": {Kind: wire.MaintenanceFault},
		"brief crash": {Kind: wire.NodeFault, Duration: new(wire.Duration(time.Second))},
	}, func(t *testing.T, fault wire.FaultSpec) {
		w := busyWorld(t, 1, "a")
		w.stage(fault)
		w.pass(time.Minute)
		w.restartEngine()
		w.equal("in force", w.stage(fault).InForce, false)
		w.pass(time.Minute)
		w.wantTries("a", 0, 1)
		w.equal("faults", w.Faults(), []wire.Fault{})
		w.refused(errorOf(w.Fault(string(fault.Kind))), wire.FaultNotFound)
		w.pause(time.Hour)
		w.stage(fault)
		w.pass(time.Minute)
		w.wantTries("a", 0, 2)
	})
}

func TestANodeUnderTwoFaultsSuffersTheWorseAndWaitsForBothToEnd(t *testing.T) {
	w := busyWorld(t, 1, "a")
	w.stage(partition)
	w.stage(zoneFault("1", wire.Crash))
	w.must(w.DeleteFault("zone1"))
	w.equal("processes", len(w.agent.runs), 0)
	w.must(w.DeleteFault("node"))
	w.equal("processes", len(w.processes("a")), 1)
}

func TestDeletingAPoolReachesItsNodesThatAreCutOff(t *testing.T) {
	w := busyWorld(t, 1, "a")
	w.stage(partition)
	w.must(w.DeletePool(thePool, ""))
	w.pass(untilLost)
	w.refused(errorOf(w.Pool(thePool)), wire.PoolNotFound)
	w.equal("the agent's nodes and runs", len(w.agent.nodes)+len(w.agent.runs), 0)
}

func TestAThrottleAdmitsSoManyCallsASecondAndRefusesInBothWays(t *testing.T) {
	w := newWorld(t)
	w.stage(wire.FaultSpec{
		Kind: wire.ThrottleFault, AccountID: "East US/account", CallsPerSecond: new(2), Duration: new(wire.Duration(2 * time.Second)),
	})
	for range 2 {
		w.must(w.Admit(accountID))
		w.must(w.Admit(accountID))
		w.refused(w.Admit(accountID), wire.TooManyRequests)
		err := w.Admit(accountID)
		w.refused(err, wire.ServerBusy)
		refusal, _ := errors.AsType[*wire.Error](err)
		w.equal("seconds to wait", refusal.Value(wire.RetryAfterSeconds), "1")
		w.must(w.Admit(wire.NewAccountID(location, "other")))
		w.pass(time.Second)
	}
	for range 3 {
		w.must(w.Admit(accountID))
	}
}
