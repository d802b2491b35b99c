package batch_test

import (
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const manager = "manager"

func led(options ...func(*wire.JobManagerTask)) func(*wire.JobSpec) {
	return func(spec *wire.JobSpec) {
		spec.JobManagerTask = new(with(wire.JobManagerTask{ID: manager, Program: wire.Program{CommandLine: "work"}}, options))
	}
}

func sharing(task *wire.JobManagerTask) { task.RunExclusive = new(false) }
func sparing(task *wire.JobManagerTask) { task.KillJobOnCompletion = new(false) }

func withToken(spec *wire.TaskSpec) { spec.AuthenticationTokenSettings.Access = []string{"job"} }

func authentication(mode wire.AuthenticationMode) func(*wire.AccountSpec) {
	return func(spec *wire.AccountSpec) { spec.AllowedAuthenticationModes = []wire.AuthenticationMode{mode} }
}

func (w *world) tokenOf(task string) string {
	return w.processes(task)[0].variable("AZ_BATCH_AUTHENTICATION_TOKEN")
}

func TestAManagerStartsFirstEvenOnARetry(t *testing.T) {
	w := jobWorld(t, 0, led(sparing, func(task *wire.JobManagerTask) { task.Constraints.MaxTaskRetryCount = new(1) }))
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
	w.addJob("alone", "pool", led(sparing))
	w.addTaskTo("alone", "b")
	w.addTask("c")
	w.wantTasks("b:active c:active")
	w.finish("a", 0)
	w.restartEngine()
	w.wantTasks("b:active c:active")
	w.finish(manager, 0)
	w.addJob("shared", "pool", led(sharing))
	w.equal("processes", len(w.agent.alive()), 3)
}

func TestAManagerEndsItsJobHoweverItCompletes(t *testing.T) {
	each(t, map[string]int{"success": 0, "failure": 1}, func(t *testing.T, exitCode int) {
		w := jobWorld(t, 2, led())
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
	w.addJob("led", "pool", led())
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
		w.addJob("job", "pool", led(c.option))
		w.addTask("a")
		w.wantWait("a", c.reason, c.outlook, "after the job's manager")
		w.equal("the job's outlook", get(w.Job(theJob)).Extra.Obstacle.Outlook, c.outlook)
		w.addJob("other", "pool", func(spec *wire.JobSpec) { spec.Priority = -1 })
		w.addTaskTo("other", "b")
		w.wantTasks("b:running")
	})
}

func TestATokenOpensOneJobForAsLongAsItsTry(t *testing.T) {
	w := busyWorld(t, 3, "plain")
	w.addTask("a", withToken, retries(1))
	w.addJob("led", "pool", led(func(task *wire.JobManagerTask) { task.AuthenticationTokenSettings.Access = []string{"job"} }))
	first := w.tokenOf("a")
	w.must(w.RenewKey(accountID, wire.PrimaryKey, "renewed"))
	w.restartEngine()
	w.equal("scopes", []wire.JobID{get(w.TokenScope(first)), get(w.TokenScope(w.tokenOf(manager)))}, []wire.JobID{theJob, jobID("led")})
	w.equal("a token that nobody asked for", w.tokenOf("plain"), "")

	w.finish("a", 1)
	second := w.tokenOf("a")
	w.equal("scope", get(w.TokenScope(second)), theJob)
	cut := strings.LastIndex(second, ".")
	for _, bad := range []string{"", "job.", first, second[:cut], second[:cut] + first[cut:]} {
		w.refused(errorOf(w.TokenScope(bad)), wire.AuthenticationFailed)
	}
	w.agent.slow = true
	w.must(w.DeleteTask(w.taskID("a")))
	w.refused(errorOf(w.TokenScope(second)), wire.AuthenticationFailed)
}

func TestAnAccountThatAllowsNoTokensGivesAndTakesNone(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addTask("a", withToken)
	w.must(w.UpdateAccount(accountSpec(authentication(wire.SharedKey))))
	w.refused(errorOf(w.TokenScope(w.tokenOf("a"))), wire.AuthenticationFailed)
	w.invalid(w.tryTask("b", withToken), "authenticationTokenSettings", "does not allow")
}

func TestATaskGoesToTheNodeItPrefersIfThatHasRoom(t *testing.T) {
	w := busyWorld(t, 3, "")
	last := w.nodes()[2]
	prefer := func(id string) func(*wire.TaskSpec) {
		return func(spec *wire.TaskSpec) { spec.AffinityInfo.AffinityID = id }
	}
	w.addTask("a", prefer(last.AffinityID))
	w.addTask("b", prefer(last.AffinityID))
	w.addTask("c", prefer("gone"))
	w.equal("node", w.nodeOf("a"), last.ID)
	w.wantNodes("running running running")
}
