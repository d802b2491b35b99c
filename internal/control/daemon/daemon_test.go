package daemon_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// busy has one task running, which ends when the ledger lets it.
func busy(t *testing.T) (*testbed.Tenant, *testbed.Ledger) {
	t.Helper()
	a, ledger := testbed.NewSite(t).Tenant(t).WithJob(1, 1), testbed.NewLedger(t)
	a.Queue(testbed.TaskSpec("t", ledger.Command()))
	ledger.AwaitStarts(1)
	return a, ledger
}

func enginePID(t *testing.T, site *testbed.Site) int {
	t.Helper()
	found, err := launcher.Find(t.Context(), site.Data)
	testbed.Must(t, err)
	return found.PID
}

func wantLogged(t *testing.T, site *testbed.Site, phrase string) {
	t.Helper()
	log, err := os.ReadFile(site.Data.EngineLog())
	testbed.Must(t, err)
	testbed.Contains(t, string(log), phrase)
}

// wantSuccess lets the task end, starting an engine if there is none.
func wantSuccess(t *testing.T, a *testbed.Tenant, ledger *testbed.Ledger, requeues int) {
	t.Helper()
	ledger.OpenAll()
	execution := a.AwaitTask(a.Work, "t", wire.TaskComplete).ExecutionInfo
	starts := len(ledger.Starts(""))
	if execution.Result != wire.Success || execution.RequeueCount != requeues || execution.RetryCount != 0 || starts != requeues+1 {
		t.Errorf("want success after %d requeues; got %d starts and %+v", requeues, starts, execution)
	}
}

func TestStopRequeuesRunningTasksAndTheyRunAfterStart(t *testing.T) {
	t.Parallel()
	a, ledger := busy(t)
	a.Batchhub("stop").Succeeds()
	a.AwaitNoProcess()
	a.Batchhub("start").Succeeds()
	ledger.AwaitStarts(2)
	wantSuccess(t, a, ledger, 1)
}

func TestAResultThatComesWhileTheEngineIsDeadIsKept(t *testing.T) {
	t.Parallel()
	a, ledger := busy(t)
	a.Kill(datadir.Engine)
	ledger.OpenAll()
	testbed.Eventually(t, "the task has ended", func() bool { return len(ledger.Ends("t")) == 1 })
	wantSuccess(t, a, ledger, 0)
}

func TestStopEndsTheTasksOfAKilledEngine(t *testing.T) {
	t.Parallel()
	a, ledger := busy(t)
	a.Kill(datadir.Engine)
	testbed.Contains(t, a.Batchhub("stop").Succeeds(), "The engine has stopped.")
	a.AwaitNoProcess()
	wantSuccess(t, a, ledger, 1)
}

func TestDeletingTheDataDirectoryEndsEngineAgentAndTasks(t *testing.T) {
	t.Parallel()
	a, ledger := busy(t)
	agent, _ := a.Data.Holder(datadir.Agent)
	pids := []int{enginePID(t, a.Site), agent, ledger.Starts("t")[0].PID}
	testbed.Must(t, os.RemoveAll(string(a.Data)))
	a.AwaitNoProcess()
	testbed.Eventually(t, "all three have exited", func() bool {
		return !slices.ContainsFunc(pids, func(pid int) bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
		})
	})
	if _, err := os.Stat(string(a.Data)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the directory has grown back: %v", err)
	}
}

func TestABackgroundEngineExitsOnceItIsEmpty(t *testing.T) {
	t.Parallel()
	a, _ := busy(t)
	testbed.Must(t, a.DeleteAccount(t.Context(), a.Work.Account))
	a.AwaitNoProcess()
	wantLogged(t, a.Site, "stopping, because it is empty")
}

func TestAnEngineStopsWithItsTasksWhenItsLifetimeIsOver(t *testing.T) {
	t.Parallel()
	a, ledger := busy(t)
	a.Batchhub("start", "--max-lifetime", "1s").Wait() // On a slow machine it may find the engine gone already.
	a.AwaitNoProcess()
	wantLogged(t, a.Site, "stopping, because its lifetime is over")
	wantSuccess(t, a, ledger, 1)
}

func TestADirectoryInUseGetsAMessageAndItsEngineGoesOn(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t)
	pid := enginePID(t, a.Site)
	testbed.Start(t, a.Dir, []string{"BATCHHUB_TOKEN=other"}, testbed.Binary(t), "serve").
		Fails(fmt.Sprintf("is in use by the engine with process id %d;", pid))
	if now := enginePID(t, a.Site); now != pid {
		t.Errorf("the engine was process %d, and is %d", pid, now)
	}
}
