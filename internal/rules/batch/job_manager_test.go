package batch_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const manager = "manager"

func withManager(options ...func(*wire.JobManagerTask)) func(*wire.JobSpec) {
	return func(spec *wire.JobSpec) {
		spec.JobManagerTask = new(with(wire.JobManagerTask{ID: manager, Program: wire.Program{CommandLine: "work"}}, options))
	}
}

func nonExclusive(task *wire.JobManagerTask)  { task.RunExclusive = new(false) }
func keepsJobAlive(task *wire.JobManagerTask) { task.KillJobOnCompletion = new(false) }

func TestAManagerStartsFirstEvenOnARetry(t *testing.T) {
	w := jobWorld(t, 0, withManager(keepsJobAlive, func(task *wire.JobManagerTask) { task.Constraints.MaxTaskRetryCount = new(1) }))
	w.addTask("a")
	w.restartEngine()
	w.must(w.resize(thePool, 1, wire.DeallocateRequeue))
	w.finish(manager, 1)
	w.wantTasks("manager:running a:active")
	w.finish(manager, 1)
	w.wantTasks("manager:failure a:running")
}

func TestAManagerHasItsNodeToItselfUnlessItShares(t *testing.T) {
	w := busyWorld(t, 1, "a", slots(3))
	w.addJob("alone", "pool", withManager(keepsJobAlive))
	w.addTaskTo("alone", "b")
	w.addTask("c")
	w.wantTasks("b:active c:active")
	w.finish("a", 0)
	w.restartEngine()
	w.wantTasks("b:active c:active")
	w.finish(manager, 0)
	w.addJob("shared", "pool", withManager(nonExclusive))
	w.equal("processes", len(w.agent.alive()), 3)
}

func TestAManagerEndsItsJobHoweverItCompletes(t *testing.T) {
	each(t, map[string]int{"success": 0, "failure": 1}, func(t *testing.T, exitCode int) {
		w := jobWorld(t, 2, withManager())
		w.addTask("a")
		w.addTask("b")
		w.must(w.RebootNode(thePool, w.nodeOf(manager), ""))
		w.finish("a", 0)
		w.addTask("c")
		w.wantJob(wire.JobActive)
		w.finish(manager, exitCode)
		w.wantEnded(theJob, "JMComplete")
		w.wantTasks("b:failure c:active")
	})
}

func TestAManagersNodeLeavesLast(t *testing.T) {
	w := busyWorld(t, 3, "a b")
	w.addJob("led", "pool", withManager())
	w.must(w.resize(thePool, 1, wire.DeallocateRequeue))
	w.wantTasks("a:active b:active")
	w.equal("starts", w.starts(manager), 1)
}

func TestTasksSayWhyTheManagerAheadOfThemCannotStart(t *testing.T) {
	type row struct {
		option  func(*wire.JobManagerTask)
		reason  wire.WaitReason
		outlook wire.Outlook
	}
	each(t, map[string]row{
		"only spot nodes": {func(task *wire.JobManagerTask) { task.AllowLowPriorityNode = new(false) }, wire.WaitNoUsableNode, wire.Stalled},
		"too wide":        {func(task *wire.JobManagerTask) { task.RequiredSlots = new(2) }, wire.WaitTooWide, wire.Blocked},
	}, func(t *testing.T, c row) {
		w := newWorld(t)
		w.addPool("pool", 0, spot(1))
		w.addJob("job", "pool", withManager(c.option))
		w.addTask("a")
		w.wantWait("a", c.reason, c.outlook, "after the job's manager")
		w.equal("the job's outlook", get(w.Job(theJob)).Extra.Obstacle.Outlook, c.outlook)
		w.addJob("other", "pool", func(spec *wire.JobSpec) { spec.Priority = -1 })
		w.addTaskTo("other", "b")
		w.wantTasks("b:running")
	})
}

func TestAJobThatIsAddedDisabledStartsNoManager(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addJob("held", thePool.Name, func(spec *wire.JobSpec) {
		spec.Declared.Disabled, spec.JobManagerTask = true, &wire.JobManagerTask{ID: "manager", Program: wire.Program{CommandLine: "work"}}
	})
	w.equal("tasks", get(w.Job(jobID("held"))).Extra.TaskCounts, wire.TaskCounts{Active: 1})
	w.must(w.EnableJob(jobID("held")))
	w.equal("tasks", get(w.Job(jobID("held"))).Extra.TaskCounts, wire.TaskCounts{Running: 1})
}
