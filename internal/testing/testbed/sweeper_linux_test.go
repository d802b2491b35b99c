package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestAKilledTestLeavesNoProcessAndNoFolder(t *testing.T) {
	const asVictim, ready = "TESTBED_AS_VICTIM", "all is running"
	if os.Getenv(asVictim) != "" {
		tenant := NewSite(t).Tenant(t).WithJob(1, 1)
		tenant.Queue(TaskSpec("long", "sleep 600"))
		tenant.AwaitTask(tenant.Work, "long", wire.TaskRunning)
		server := Start(t, "/", nil, "sleep", "600")
		fmt.Println(ready)
		server.Wait()
		return
	}
	Binary(t)
	program, err := os.Executable()
	Must(t, err)
	dir := TempDir(t)
	victim := Start(t, "/", []string{asVictim + "=true", "TMPDIR=" + dir + "/"}, program, "-test.run=^"+t.Name()+"$")
	Eventually(t, ready, func() bool { return victim.Ended() || strings.Contains(victim.Output(), ready) })
	running := func() []processInfo { // All of them inherit TMPDIR.
		return slices.DeleteFunc(listProcesses(), func(p processInfo) bool {
			return !slices.Contains(p.environment, "TMPDIR="+dir+"/") && !p.belongsTo(dir)
		})
	}
	if found := running(); len(found) < 4 {
		t.Fatalf("want the test, its server, an engine and an agent, and found %d processes:\n%s", len(found), victim.Output())
	}

	folders, _ := filepath.Glob(dir + "/*")
	onlooker := Start(t, folders[0], nil, "sleep", "600")
	victim.Signal(syscall.SIGKILL)
	output := victim.Wait().Output()
	if onlooker.Ended() {
		t.Error("a process that was only in the test's folder was killed")
	}
	for _, p := range running() {
		t.Errorf("%q still runs", p.args)
	}
	if left, _ := filepath.Glob(dir + "/*"); len(left) > 0 {
		t.Errorf("%v is left:\n%s", left, output)
	}
}
