package batch_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

const (
	interval     = 30 * time.Second
	followDemand = "$TargetDedicatedNodes = min(3, max($PendingTasks.GetSample(1))); $NodeDeallocationOption = taskcompletion;"
)

func scaling(text string) wire.AutoScale {
	return wire.AutoScale{AutoScaleFormula: text, AutoScaleEvaluationInterval: new(wire.Duration(interval))}
}

func formula(text string) func(*wire.PoolSpec) {
	return func(spec *wire.PoolSpec) { spec.EnableAutoScale, spec.AutoScale = true, scaling(text) }
}

// wantSample checks the latest sample of a metric.
func (w *world) wantSample(metric, want string) {
	w.t.Helper()
	w.contains(get(w.EvaluateAutoScale(thePool, "x = max($"+metric+".GetSample(1))")).Results+";", "x="+want+";")
}

func TestAFormulaGrowsAPoolFromZeroAndBackAtItsInterval(t *testing.T) {
	w := busyWorld(t, 0, "a b", formula(followDemand))
	w.wantWait("a", wire.WaitNoUsableNode, wire.Moving, "formula runs next")
	w.pass(interval - time.Second)
	w.restartEngine()
	w.wantNodes("")
	w.pass(time.Second)
	w.wantNodes("running running")
	w.finish("a", 0)
	w.pass(interval)
	w.wantNodes("running")
	w.finish("b", 0)
	w.pass(interval)
	w.wantNodes("")
}

func TestSamplesCountTasksAndUsableNodes(t *testing.T) {
	w := busyWorld(t, 0, "a b c d e", formula("$TargetDedicatedNodes = 2; $TargetLowPriorityNodes = 1;"))
	w.addTask("held", after("e"))
	w.finish("a", 0)
	w.finish("b", 1)
	w.stage(wire.FaultSpec{Kind: wire.PreemptionFault})
	w.agent.usage.MemoryBytes = 64 << 20
	w.pass(interval)
	for metric, want := range map[string]string{
		"ActiveTasks": "1", "RunningTasks": "2", "PendingTasks": "3", "SucceededTasks": "1", "FailedTasks": "1",
		"SampleNodeCount": "3", "UsableNodeCount": "2", "PreemptedNodeCount": "1", "MemoryBytes": "64", "CPUPercent": "0",
	} {
		w.wantSample(metric, want)
	}
}

func TestProcessorUseIsAShareOfTheNodesCores(t *testing.T) {
	w := busyWorld(t, 0, "a", formula("$TargetDedicatedNodes = 1"))
	for range interval / (heartbeatTimeout / 4) {
		w.agent.usage.CPUSeconds += (heartbeatTimeout / 4).Seconds()
		w.pass(heartbeatTimeout / 4)
	}
	w.wantSample("CPUPercent", "0.5")
}

func TestAFormulaThatFailsLeavesTheTargetsAloneAndSaysWhy(t *testing.T) {
	w := busyWorld(t, 2, "")
	w.must(w.EnableAutoScale(thePool, scaling("$TargetDedicatedNodes = 5;\nx = $PendingTasks.GetSample(TimeInterval_Hour, 99);")))
	w.pass(interval)
	w.wantSize(thePool, 2)
	w.contains(w.pool().AutoScaleRun.Error.Message, "Line 2")
	w.refused(w.EnableAutoScale(thePool, scaling("$TargetDedicatedNodes = ;")), autoscale.AutoScalingFormulaSyntaxError)
	w.must(w.EnableAutoScale(thePool, scaling("$TargetDedicatedNodes = 1")))
	w.wantSize(thePool, 1)
	w.equal("an error is left", w.pool().AutoScaleRun.Error != nil, false)
}

func TestAFormulaThatRisesAgainTakesBackDrainingNodes(t *testing.T) {
	w := busyWorld(t, 1, "a b")
	w.must(w.EnableAutoScale(thePool, scaling("$TargetDedicatedNodes = 0; $NodeDeallocationOption = taskcompletion;")))
	w.wantNodes("leavingpool")
	w.must(w.EnableAutoScale(thePool, scaling("$TargetDedicatedNodes = 1")))
	w.wantNodes("running")
	w.wantTries("a", 0, 0)
}

func TestAPoolGoesFromAFormulaToAFixedSize(t *testing.T) {
	w := busyWorld(t, 0, "", formula("$TargetDedicatedNodes = 0;"))
	w.refused(w.resize(thePool, 1, wire.DeallocateRequeue), wire.OperationNotValidOnPool)
	w.must(w.DisableAutoScale(thePool))
	w.must(w.resize(thePool, 1, wire.DeallocateRequeue))
	w.pass(2 * interval)
	w.restartEngine()
	w.pass(2 * interval)
	w.wantNodes("idle")
	w.equal("formula", []any{w.pool().EnableAutoScale, w.pool().AutoScale, w.agent.pace.Meter}, []any{false, wire.AutoScale{}, false})
	w.refused(errorOf(w.EvaluateAutoScale(thePool, "x = 1")), wire.OperationNotValidOnPool)
}

func TestATaskTooWideForAnyNodeHoldsUpNoOtherAndKeepsNoNodeAlive(t *testing.T) {
	w := busyWorld(t, 0, "", slots(4), formula(followDemand))
	w.addTask("big", wide(8))
	w.addTask("behind", after("big"))
	w.pass(interval)
	w.wantNodes("")
	w.wantWait("big", wire.WaitTooWide, wire.Blocked, "It needs 8 slots, and the nodes of pool pool have 4")
	w.wantWait("behind", wire.WaitDependency, wire.Blocked, "needs 8 slots where a node has 4")
	w.addTask("small")
	w.pass(interval)
	w.finish("small", 0)
	w.pass(interval)
	w.wantNodes("")
}

func TestAFormulaOnAPoolWithNoHistoryFailsUnlessItIsGuarded(t *testing.T) {
	w := busyWorld(t, 0, "", formula("$TargetDedicatedNodes = max(1, avg($PendingTasks.GetSample(TimeInterval_Minute * 10)));"))
	failure := w.pool().AutoScaleRun.Error
	w.equal("code", failure.Code, autoscale.InsufficientSampleData)
	w.equal("values", wire.ValuesByName(failure.Values),
		map[string]string{"Line": "1", "Column": "36", "Variable": "$PendingTasks", "WantedPercent": "70", "ReceivedPercent": "5"})
	w.wantNodes("")
	w.pass(7 * time.Minute)
	w.wantNodes("idle")

	busyWorld(t, 0, "", formula(`w = TimeInterval_Minute * 10;
		$TargetDedicatedNodes = $PendingTasks.GetSamplePercent(w) < 70 ? 1 : avg($PendingTasks.GetSample(w));`)).wantNodes("idle")
}
