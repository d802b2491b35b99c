package batch_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestAWaitingTaskSaysWhy(t *testing.T) {
	type row struct {
		arrange func(*world) error
		reason  wire.WaitReason
		outlook wire.Outlook
		message string
	}
	again := func(w *world, nodes int, options ...func(*wire.PoolSpec)) error {
		w.must(w.DeletePool(thePool, ""))
		return w.AddPool(accountID, poolSpec("pool", nodes, options...))
	}
	each(t, map[string]row{
		"full pool": {func(*world) error { return nil }, wire.WaitFreeSlot, wire.Moving, "queued for a free slot"},
		"parallel limit": {func(w *world) error { return w.PatchJob(theJob, wire.JobPatch{MaxParallelTasks: new(1)}) },
			wire.WaitFreeSlot, wire.Moving, "limit of 1 parallel"},
		"disabled job": {func(w *world) error { return w.DisableJob(theJob, wire.Wait) },
			wire.WaitJobDisabled, wire.Stalled, "is disabling"},
		"pool being deleted": {func(w *world) error { return w.DeletePool(thePool, wire.DeallocateTaskCompletion) },
			wire.WaitMissingPool, wire.Stalled, "being deleted"},
		"narrow nodes": {func(w *world) error { return again(w, 1) }, wire.WaitTooWide, wire.Blocked, "needs 2 slots"},
		"empty pool":   {func(w *world) error { return again(w, 0, slots(2)) }, wire.WaitNoUsableNode, wire.Stalled, "Raise its target"},
		"starting nodes": {func(w *world) error { return again(w, 1, slots(2), startTask("work")) },
			wire.WaitNoUsableNode, wire.Moving, "are starting"},
		"failed start task": {func(w *world) error { return again(w, 1, slots(2), startTask("false")) },
			wire.WaitNoUsableNode, wire.Blocked, "it broke"},
		"no capacity": {func(w *world) error { w.declare(capacity(0)); return again(w, 1, slots(2)) },
			wire.WaitNoUsableNode, wire.Stalled, "no capacity"},
		"scheduling disabled": {func(w *world) error { return w.DisableScheduling(thePool, w.nodeOf("a"), "") },
			wire.WaitNoUsableNode, wire.Stalled, "Scheduling is disabled"},
	}, func(t *testing.T, c row) {
		w := busyWorld(t, 1, "a", slots(2))
		w.addTask("b", wide(2))
		w.must(c.arrange(w))
		w.wantWait("b", c.reason, c.outlook, c.message)
		w.equal("the job has an obstacle", get(w.Job(theJob)).Extra.Obstacle != nil, c.outlook != wire.Moving)
	})
}

func TestAJobWaitsForAPoolThatDoesNotExistYet(t *testing.T) {
	w := newWorld(t)
	w.addJob("job", "POOL")
	w.addTask("a")
	w.wantWait("a", wire.WaitMissingPool, wire.Stalled, "POOL, does not exist")
	w.addPool("pool", 1)
	w.wantTasks("a:running")
	w.must(w.DeletePool(thePool, ""))
	w.wantTasks("a:active")
	w.addPool("pool", 1)
	w.wantTasks("a:running")
	w.wantTries("a", 0, 1)
}
