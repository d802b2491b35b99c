//go:build cluster && linux

package daemon_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// The standby runs another build, as it does in an upgrade. Bytes at a program's end change its checksum, and nothing else.
func TestAMachineFollowsATakeoverAndTheNewEnginesProgramWithoutDisturbingATask(t *testing.T) {
	t.Parallel()
	c, ledger := newCluster(t), testbed.NewLedger(t)
	original, err := os.ReadFile(testbed.Binary(t))
	testbed.Must(t, err)
	newer := slices.Concat(original, []byte("newer"))
	leader := c.join(testbed.NewSite(t), "serving")
	c.program = filepath.Join(t.TempDir(), "batchhub")
	testbed.Start(t, "/", nil, "sh", "-ec", `cp "$0" "$1"; printf newer >>"$1"`, testbed.Binary(t), c.program).Succeeds()
	standby := c.join(testbed.NewSite(t), "standing by")
	site := c.through(standby, leader)
	token, m := site.NewLab(), testbed.NewMachine(t, "bench", endpoints(standby, leader))
	runsNewer := func() bool {
		running, _ := os.ReadFile(fmt.Sprintf("/proc/%d/exe", m.PID()))
		return bytes.Equal(running, newer)
	}
	m.Join(token)
	work := site.Tenant(t).WithJob(1, 2)
	work.Queue(testbed.TaskSpec("long", ledger.Command()))
	ledger.AwaitStarts(1)

	leader.Signal(syscall.SIGKILL)
	testbed.Eventually(t, "the machine has the new program", func() bool { return strings.Contains(m.Output(), "once no task runs here") })
	if short := work.Complete(testbed.TaskSpec("short", "true")); short.ExecutionInfo.Result != wire.Success || runsNewer() {
		t.Errorf("beside a running task, another gave %+v, and the program changed: %t", short.ExecutionInfo, runsNewer())
	}
	ledger.OpenAll()
	if long := work.AwaitTask(work.Work, "long", wire.TaskComplete); long.ExecutionInfo.RequeueCount != 0 || len(ledger.Starts("long")) != 1 {
		t.Errorf("the task ran as %+v", long.ExecutionInfo)
	}
	testbed.Eventually(t, "the machine runs the new program", runsNewer)
	if after := work.Complete(testbed.TaskSpec("after", "true")); after.ExecutionInfo.Result != wire.Success {
		t.Errorf("after the upgrade a task gave %+v", after.ExecutionInfo)
	}

	m.Signal(syscall.SIGTERM)
	m.Succeeds()
	m.Join("") // As after a reboot, from the program that was installed.
	site.AwaitMachine("bench", wire.MachineReady)
	if !runsNewer() {
		t.Error("after a restart the machine serves with the old program")
	}
}
