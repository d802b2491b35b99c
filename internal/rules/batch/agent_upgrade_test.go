package batch_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// upgradeEngine restarts the engine, and makes the agent one of protocol 0.
func (w *world) upgradeEngine() {
	w.agent.protocol, w.agent.capabilities = 0, nil
	w.restartEngine()
}

func (w *world) startNextAgent() {
	w.t.Helper()
	w.equal("the old agent has been told to exit", w.agent.exited, true)
	w.killAgent()
	w.connect()
	w.sync()
}

func TestAnOlderAgentWorksOnAndIsReplacedOnceIdle(t *testing.T) {
	w := busyWorld(t, 2, "a b c d")
	w.upgradeEngine()
	w.equal("it can clean", w.AgentCan(w.nodeOf("a"), agentwire.CleanCapability), false)
	w.finish("a", 0)
	w.wantTasks("b:running c:running")
	w.equal("exited while busy", w.agent.exited, false)

	w.must(w.DisableJob(theJob, wire.Wait))
	w.finish("b", 0)
	w.finish("c", 0)
	w.must(w.EnableJob(theJob))
	w.wantTasks("d:active")
	w.startNextAgent()

	w.wantTasks("a:success b:success c:success d:running")
	w.wantTries("d", 0, 0)
	w.equal("the new one can clean", w.AgentCan(w.nodeOf("d"), agentwire.CleanCapability), true)
}

func TestAnAgentGetsNoTaskThatItDoesNotUnderstand(t *testing.T) {
	w := busyWorld(t, 2, "")
	w.agent.capabilities = []agentwire.Capability{agentwire.GraceCapability}
	w.restartEngine()
	w.addTask("reads-a-file", func(spec *wire.TaskSpec) { spec.ResourceFiles = uploaded("1") })
	w.addJob("other", thePool.Name)
	w.addTaskTo("other", "plain")
	w.wantTasks("reads-a-file:active plain:running")
}

func TestAnOlderAgentsHubWorkersMakeWayForItsSuccessor(t *testing.T) {
	w := hubWorld(t, 1)
	w.upgradeEngine()
	worker := w.managedWorkers()[0]
	w.equal("the worker is retiring", worker.Retiring, true)
	w.StopWorker(worker.Run, "")
	w.sync()
	w.startNextAgent()
	w.equal("workers", len(w.managedWorkers()), 1)
	w.equal("crashes", w.workerScale().Crashes, 0)
}

func TestASuccessorThatIsNoNewerStays(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.upgradeEngine()
	w.killAgent()
	w.agent.protocol = 0
	w.connect()
	w.addTask("a")
	w.wantTasks("a:running")
	w.equal("exited", w.agent.exited, false)
}

func TestTheLocalAgentIsGivenUpOnOnlyOnceItsNodesAreDueForReplacement(t *testing.T) {
	w := busyWorld(t, 1, "a")
	w.stage(wire.FaultSpec{Kind: wire.NodeFault, Mode: wire.Partition})
	w.pass(time.Hour)
	w.equal("given up on for a staged fault", w.TakeAgentHang(), false)

	w.hangUp()
	w.pass(untilReplaced)
	w.equal("given up on while its nodes may return", w.TakeAgentHang(), false)
	w.pause(time.Hour)
	w.equal("given up on for the engine's own pause", w.TakeAgentHang(), false)
	w.pass(untilLost + untilReplaced)
	w.equal("given up on", w.TakeAgentHang(), true)
	w.equal("given up on twice", w.TakeAgentHang(), false)
	w.Detach(batch.LocalHost)
	w.equal("a new agent is wanted", w.WantsAgent(), true)
}
