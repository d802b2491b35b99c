//go:build linux

package crashtest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/background"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/process"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestWhatOutlivesItsStarterHoldsNoneOfItsDescriptors(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"start", "serve"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			ledger, site := testbed.NewLedger(t), testbed.NewSite(t)
			starter := testbed.Start(t, site.Dir, nil, "sh", "-c", `exec "$0" "$1" 9> cron.lock`, testbed.Binary(t), command)
			testbed.Eventually(t, "the engine serves", func() bool { return strings.Contains(starter.Output(), "http://127.0.0.1:") })
			site.Tenant(t).WithJob(1, 1).Queue(testbed.TaskSpec("t", ledger.Command()))
			ledger.AwaitStarts(1)

			for _, pid := range site.Processes() {
				if held, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/9", pid)); filepath.Base(held) == "cron.lock" && pid != starter.PID() {
					args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
					t.Errorf("%q holds the lock", args)
				}
			}
			site.Batchhub("stop").Succeeds()
		})
	}
}

// awaitGuard waits until the agent has a guard other than former, and returns its process id.
func (r *rig) awaitGuard(former int) (guard int) {
	r.t.Helper()
	testbed.Eventually(r.t, "a new guard runs", func() bool {
		for _, guard = range r.Processes() {
			if args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", guard)); guard != former && bytes.Contains(args, []byte("\x00guard\x00")) {
				return true
			}
		}
		return false
	})
	return guard
}

func TestAKilledGuardIsReplacedByOneThatKnowsEveryTask(t *testing.T) {
	t.Parallel()
	r := newRig(t, never, never).withPool(1, 2)
	// Without its mark, only its process group gives this one away.
	r.Queue(testbed.TaskSpec("unmarked", shellquote.Join("env", "-u", process.MarkVariable)+" "+r.ledger.Command()))
	task, first := r.awaitStart("unmarked", 1), r.awaitGuard(0)
	testbed.Must(t, syscall.Kill(first, syscall.SIGKILL))
	r.awaitGuard(first)
	r.run("later")
	r.wantAlive(task)
	log, _ := os.ReadFile(r.Data.AgentLog())
	testbed.Contains(t, string(log), "the guard process has ended", "signal: killed")

	r.Freeze(datadir.Engine) // So that no new agent can do the cleaning up.
	r.Kill(datadir.Agent)
	r.awaitDeath(task.PID)
}

func TestFullLogsAreRotatedAndAFailedStartIsStillQuoted(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	testbed.Must(t, site.Data.Prepare())
	logs := []string{site.Data.EngineLog(), site.Data.AgentLog()}
	for _, log := range logs {
		testbed.Must(t, os.WriteFile(log, nil, 0o600))
		testbed.Must(t, os.Truncate(log, background.LogLimit))
	}
	testbed.Must(t, os.Mkdir(site.Data.Database(), 0o700))
	site.Batchhub("start").Fails("the engine did not start", "database")
	testbed.Must(t, os.Remove(site.Data.Database()))

	site.Tenant(t).WithJob(1, 1).Complete(testbed.TaskSpec("t", "true"))
	for _, log := range logs {
		current, _ := os.ReadFile(log)
		if older, err := os.Stat(log + ".1"); err != nil || older.Size() < background.LogLimit || len(current) == 0 || len(current) >= background.LogLimit {
			t.Errorf("%s has %d bytes, and the older file gives %v", log, len(current), err)
		}
	}
}
