package batch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

var workersJob = jobID(theHub.Name + ":workers")

func serving(line string) hubOption {
	return func(spec *wire.HubSpec) { spec.Workers.CommandLine = line }
}

func onPool(name string) hubOption { return func(spec *wire.HubSpec) { spec.Workers.PoolID = name } }
func noWorkers(spec *wire.HubSpec) { spec.Workers = nil }

// hubWorld has theHub with the given number of workers, and thePool with one node of four slots.
func hubWorld(t tester, workers int, options ...hubOption) *world {
	t.Helper()
	w := newWorld(t)
	w.addPool(thePool.Name, 1, slots(4))
	w.must(w.AddHub(accountID, hubSpec(options...), "key"))
	w.scaleWorkers(workers)
	return w
}

// hub gives theHub and its serial, which is 0 while it does not exist.
func (w *world) hub() (wire.Hub, int64) {
	view, serial, _ := w.Hub(theHub)
	return view, serial
}

func (w *world) workerScale() wire.WorkerScale {
	view, _ := w.hub()
	return view.Fleet
}

func (w *world) managedWorkers() []wire.ManagedWorker {
	_, serial := w.hub()
	_, running := w.Workers(serial)
	return running
}

func (w *world) updateHub(options ...hubOption) {
	w.t.Helper()
	w.must(w.UpdateHub(accountID, hubSpec(options...)))
}

func (w *world) scaleWorkers(target int) {
	_, serial := w.hub()
	w.ScaleWorkers(serial, target, "A test asked.")
	w.sync()
}

// dismissRetiring stops the retiring workers, as a hub does once they are idle.
func (w *world) dismissRetiring() {
	for _, worker := range w.managedWorkers() {
		if worker.Retiring {
			w.StopWorker(worker.Run, "")
		}
	}
}

func (w *world) workerProcesses() []*modelRun {
	return slices.DeleteFunc(w.agent.alive(), func(r *modelRun) bool { return r.job() != workersJob.Name })
}

// wantWorkers takes the numbers of those that are alive, with a minus after one that is retiring.
func (w *world) wantWorkers(want string) {
	w.t.Helper()
	w.sync()
	var got []string
	for _, r := range w.workerProcesses() {
		word := strings.TrimPrefix(r.task(), "worker-")
		if slices.Contains(w.managedWorkers(), wire.ManagedWorker{Run: r.ID, Name: r.task(), Retiring: true}) {
			word += "-"
		}
		got = append(got, word)
	}
	w.equal("workers", strings.Join(got, " "), want)
}

func TestAWorkerIsToldOfItsHubButItsTaskHoldsNoKey(t *testing.T) {
	w := hubWorld(t, 1)
	r := w.workerProcesses()[0]
	w.equal("variables", []string{r.variable(wire.HubEndpointVariable), r.variable(wire.HubNameVariable), r.variable(wire.HubKeyVariable)},
		[]string{"engine", "Hub", fmt.Sprint("key.", r.ID)})
	w.equal("the task holds the key", strings.Contains(string(get(w.store.Task(get(w.JobSerial(workersJob)), "worker-1"))), "key."), false)
	account := get(w.Account(accountID))
	w.equal("jobs and tasks that the account counts", []int{account.QuotaUse.ActiveJobs, account.TaskCounts.Total()}, []int{0, 0})
	_, _, err := w.AddTask(workersJob, taskSpec("a"))
	w.refused(err, wire.OperationInvalidForCurrentState)
}

func TestTheTargetStaysWithinTheHubsBoundsAndItsReasonsAreKept(t *testing.T) {
	w := hubWorld(t, 0, func(spec *wire.HubSpec) { spec.Workers.Min = 2 })
	w.wantWorkers("1 2")
	w.updateHub(func(spec *wire.HubSpec) { spec.Workers.Max = 1 })
	w.wantWorkers("1 2-")
	w.equal("the last decision", w.workerScale().Decisions[len(w.workerScale().Decisions)-1],
		wire.ScaleDecision{At: w.now, From: 2, To: 1, Reason: "The hub allows from 0 to 1 workers."})
	for i := range 30 {
		w.scaleWorkers(i % 2)
		w.dismissRetiring()
	}
	w.sync()
	w.equal("decisions and tasks that are kept", []int{len(w.workerScale().Decisions), get(w.TaskCounts(workersJob)).TaskCounts.Completed}, []int{20, 5})
}

func TestScalingInDropsQueuedWorkersFirstAndLetsRunningOnesFinish(t *testing.T) {
	w := hubWorld(t, 6, func(spec *wire.HubSpec) { spec.Workers.Max = 6 })
	w.scaleWorkers(4)
	w.wantWorkers("1 2 3 4")
	w.scaleWorkers(2)
	w.pass(time.Minute)
	w.wantWorkers("1 2 3- 4-")
	w.dismissRetiring()
	w.wantWorkers("1 2")
	w.equal("running, and crashes", []int{w.workerScale().Running, w.workerScale().Crashes}, []int{2, 0})
}

func TestACrashingWorkerIsStartedLaterEachTimeAndItsStderrIsShown(t *testing.T) {
	w := hubWorld(t, 1, serving("false"))
	for i, pause := range []time.Duration{500, 1000, 2000, 4000, 8000, 16000, 32000, 60000, 60000} {
		w.pass((pause - 1) * time.Millisecond)
		w.equal("starts and crashes", []int{len(w.agent.started), w.workerScale().Crashes}, []int{i + 1, i + 1})
		w.restartEngine()
		w.pass(time.Millisecond)
	}
	w.contains(w.workerScale().Failure, "Worker worker-10 of hub Hub ended. It exited with code 1.")
	w.contains(w.workerScale().Failure, "it broke")
	w.updateHub()
	w.wantWorkers("11")
	w.equal("crashes and failure", []any{w.workerScale().Crashes, w.workerScale().Failure}, []any{0, ""})
}

func TestAMoveToAnotherPoolEndsTheBackoff(t *testing.T) {
	w := hubWorld(t, 1)
	w.addPool("new", 1)
	w.finish("worker-1", 1)
	w.updateHub(onPool("new"))
	w.wantWorkers("2")
}

func TestCrashesAreInARowOnlyUntilAWorkerHasServedOrLasted(t *testing.T) {
	w := hubWorld(t, 1)
	crashes := func(want int) {
		t.Helper()
		w.pass(2 * time.Second)
		w.equal("crashes", w.workerScale().Crashes, want)
	}
	w.finish("worker-1", 0)
	crashes(1)
	w.contains(w.workerScale().Failure, "should run until it is stopped")
	w.StopWorker(w.managedWorkers()[0].Run, "It never connected.")
	crashes(2)
	w.contains(w.workerScale().Failure, "It never connected.")
	w.pass(time.Minute)
	w.finish("worker-3", 1)
	crashes(1)
	_, serial := w.hub()
	w.WorkerServed(serial)
	crashes(0)
}

func TestWorkersMakeWayGracefully(t *testing.T) {
	type row struct {
		change        func(*world)
		during, after string
	}
	each(t, map[string]row{
		"a new program":    {func(w *world) { w.updateHub(serving("serve 2")) }, "1- 2- 3 4", "3 4"},
		"a new pool":       {func(w *world) { w.addPool("new", 2); w.updateHub(onPool("new")) }, "1- 2- 3 4", "3 4"},
		"no more workers":  {func(w *world) { w.updateHub(noWorkers) }, "1- 2-", ""},
		"a pool that goes": {func(w *world) { w.must(w.DeletePool(thePool, wire.DeallocateTaskCompletion)) }, "1- 2-", ""},
		"a node that goes": {func(w *world) { w.must(w.remove(thePool, wire.DeallocateTaskCompletion, w.nodes()[0].ID)) }, "1- 2-", ""},
		"a reboot":         {func(w *world) { w.must(w.RebootNode(thePool, w.nodes()[0].ID, wire.DeallocateTaskCompletion)) }, "1- 2-", "3 4"},
		"a disabled job":   {func(w *world) { w.must(w.DisableJob(workersJob, wire.Wait)) }, "1- 2-", ""},
		"other settings":   {func(w *world) { w.updateHub(onPool("POOL"), func(s *wire.HubSpec) { s.MaxActivities = new(1) }) }, "1 2", "1 2"},
	}, func(t *testing.T, c row) {
		w := hubWorld(t, 2)
		c.change(w)
		w.wantWorkers(c.during)
		w.restartEngine()
		w.wantWorkers(c.during)
		w.dismissRetiring()
		w.wantWorkers(c.after)
		w.equal("crashes", w.workerScale().Crashes, 0)
	})
}

func TestWorkersRetainNoDataOnAPoolThatIsReplacedAndWaitForTheNext(t *testing.T) {
	w := hubWorld(t, 1)
	w.must(w.DeletePool(thePool, wire.DeallocateRetainedData))
	w.dismissRetiring()
	w.sync()
	w.wantPools(0)
	w.contains(w.workerScale().Obstacle.Message, "pool")
	w.addPool(thePool.Name, 1)
	w.wantWorkers("2")
}

func TestAWorkerThatIsTakenAwayComesBack(t *testing.T) {
	worker := wire.TaskID{Job: workersJob, Name: "worker-1"}
	each(t, map[string]func(*world){
		"its node is lost":        func(w *world) { w.stage(crash) },
		"its node is rebooted":    func(w *world) { w.must(w.RebootNode(thePool, w.nodes()[0].ID, wire.DeallocateRequeue)) },
		"the agent is killed":     func(w *world) { w.killAgent(); w.connect() },
		"its task is terminated":  func(w *world) { w.must(w.TerminateTask(worker)) },
		"its task is deleted":     func(w *world) { w.must(w.DeleteTask(worker)) },
		"its job is terminated":   func(w *world) { w.must(w.TerminateJob(workersJob, "")) },
		"its job is deleted":      func(w *world) { w.must(w.DeleteJob(workersJob)) },
		"the engine is shut down": func(w *world) { w.Suspend(); w.sync(); w.killAgent(); w.restartEngine() },
	}, func(t *testing.T, takeAway func(*world)) {
		w := hubWorld(t, 1)
		old := w.managedWorkers()[0].Run
		takeAway(w)
		w.pass(untilLost + untilReplaced)
		w.equal("processes, workers, and the old run counts",
			[]any{len(w.workerProcesses()), len(w.managedWorkers()), w.IsCurrentRun(old)}, []any{1, 1, false})
	})
}

func TestDeletingAHubOrItsAccountStopsItsWorkersAndLeavesNothing(t *testing.T) {
	each(t, map[string]func(*world) error{
		"hub": func(w *world) error { return w.DeleteHub(theHub) }, "account": func(w *world) error { return w.DeleteAccount(accountID) },
	}, func(t *testing.T, remove func(*world) error) {
		w := hubWorld(t, 2)
		_, serial := w.hub()
		w.agent.slow = true
		w.TakeHubUpdates()
		w.must(remove(w))
		w.equal("updates", w.TakeHubUpdates(), []wire.HubUpdate{{Account: accountID, Serial: serial, Key: "key"}})
		w.refused(w.UpdateHub(accountID, hubSpec()), wire.HubBeingDeleted)
		w.restartEngine()
		w.wantWorkers("")
		w.agent.slow = false
		w.sync()
		_, stored := w.store.records[serial]
		_, serial = w.hub()
		w.equal("the hub, its record, tasks and runs", []any{serial, stored, len(w.store.tasks), len(w.agent.runs)}, []any{int64(0), false, 0, 0})
	})
}

func TestAWorkerThatIsDeletedDuringItsGraceStaysDeletedWhenItsNodeReboots(t *testing.T) {
	w := hubWorld(t, 1)
	worker := wire.TaskID{Job: workersJob, Name: "worker-1"}
	w.agent.slow = true
	w.must(w.DeleteTask(worker))
	w.must(w.RebootNode(thePool, w.nodes()[0].ID, ""))
	_, _, err := w.Task(worker)
	w.refused(err, wire.TaskNotFound)
}
