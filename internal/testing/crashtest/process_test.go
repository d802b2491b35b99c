//go:build linux

package crashtest

import (
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// outlastTimers runs a task whose work, once begun, takes longer than both failure timers together.
// The function that it gives begins that work, and waits for its end without calling the engine.
func (r *rig) outlastTimers() (wait func()) {
	r.t.Helper()
	before, after := testbed.NewLedger(r.t), testbed.NewLedger(r.t)
	r.Queue(testbed.TaskSpec("slow", shellquote.Join("sh", "-c", before.Command()+"; sleep 3; "+after.Command())))
	before.AwaitStarts(1)
	return func() {
		before.OpenAll()
		after.OpenAll()
		after.AwaitStarts(1)
	}
}

func TestAPausedEngineLosesNoNode(t *testing.T) {
	t.Parallel()
	// A laptop that sleeps stops the agent too, so no heartbeats wait to be read when it wakes.
	for name, roles := range map[string][]datadir.Role{"alone": {datadir.Engine}, "with its agent": {datadir.Engine, datadir.Agent}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, soon, soon).withPool(1, 2)
			first, bystander, wait := r.run("t"), r.awaitBystander(), r.outlastTimers()
			var thaws []func()
			for _, role := range roles {
				thaws = append(thaws, r.Freeze(role))
			}
			wait()
			for _, thaw := range thaws {
				thaw()
			}

			// Once a node that is really down has been missed, the others have had their turn.
			r.stage(wire.FaultSpec{Kind: wire.NodeFault, Location: "westeurope", PoolID: bystander.String()})
			testbed.Eventually(t, "the crash is noticed", func() bool { return r.REST.Get("/pools/bystander").At("batchhub.usableNodes") == "0" })
			r.wantAlive(first)
			r.ledger.OpenAll()
			r.wantSuccess("t", 1, 1)
			r.AwaitCounts(r.Work, wire.TaskCounts{Succeeded: 2})
		})
	}
}

func TestAFrozenAgentsNodesAreLostAndServeAgainWhenItThaws(t *testing.T) {
	t.Parallel()
	for name, replaceAfter := range map[string]wire.Duration{"before they are replaced": never, "after that": soon} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, soon, replaceAfter).withPool(1, 1)
			first := r.run("t")
			thaw := r.Freeze(datadir.Agent)
			r.AwaitTask(r.Work, "t", wire.TaskActive)
			if replaceAfter == soon {
				testbed.Eventually(t, "the node is replaced", func() bool { return r.REST.Get("/pools/p1/nodes/"+first.Node).Status == 404 })
			}
			r.wantAlive(first)

			thaw()
			r.awaitDeath(first.PID)
			r.ledger.OpenAll()
			r.wantSuccess("t", 2, 1)
		})
	}
}

func TestAnAgentThatStaysFrozenIsReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t, soon, soon).withPool(1, 1)
	first, frozen := r.run("t"), r.PID(datadir.Agent)
	r.Freeze(datadir.Agent)
	r.awaitDeath(frozen, first.PID)
	r.ledger.OpenAll()
	r.wantSuccess("t", 2, 1)
}

func TestAKilledAgentLeavesNoProcessAndItsTasksAreRequeued(t *testing.T) {
	t.Parallel()
	r := newRig(t, never, never).withPool(1, 2, withDaemons)
	a, b := r.run("a"), r.run("b")
	before := append(r.daemons(a.Node), a.PID, b.PID)

	thaw := r.Freeze(datadir.Engine) // So that no new agent can do the cleaning up.
	r.Kill(datadir.Agent)
	r.awaitDeath(before...)
	thaw()
	r.ledger.OpenAll()
	r.wantSuccess("a", 2, 1)
	r.wantSuccess("b", 2, 1)
}

func TestATaskThatEndsWhileTheEngineIsDeadKeepsItsResult(t *testing.T) {
	t.Parallel()
	r := newRig(t, soon, soon).withPool(1, 2)
	r.run("t")
	wait := r.outlastTimers()
	r.Kill(datadir.Engine)
	r.ledger.OpenAll()
	wait()
	r.wantSuccess("t", 1, 1)
	r.AwaitCounts(r.Work, wire.TaskCounts{Succeeded: 2})
}
