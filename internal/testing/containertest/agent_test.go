//go:build containers && linux

package containertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// startLongTask gives the id of a container whose processes have no mark, so that only the runtime can end them.
func (r *rig) startLongTask(name string) string {
	r.t.Helper()
	before := r.podman.Containers()
	r.Queue(r.task(name, "exec env -i sh -c 'echo ready; sleep 600'"))
	r.awaitReady(name)
	return slices.DeleteFunc(r.podman.Containers(), func(id string) bool { return slices.Contains(before, id) })[0]
}

func (r *rig) killGuard() {
	r.t.Helper()
	for _, pid := range r.Processes() {
		if args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(args), "\x00guard\x00") {
			testbed.Must(r.t, syscall.Kill(pid, syscall.SIGKILL))
			return
		}
	}
	r.t.Fatal("there is no guard")
}

func (r *rig) awaitRemoval(id string) {
	r.t.Helper()
	testbed.Eventually(r.t, "the container is gone", func() bool { return !slices.Contains(r.podman.Containers(), id) })
}

func TestAKilledAgentLeavesNoContainerAndTakesNoOtherAgents(t *testing.T) {
	t.Parallel()
	for _, runtime := range []string{"podman", "docker"} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			podman := testbed.NewPodman(t)
			var variables []string
			if runtime == "docker" {
				variables = []string{"PATH=" + podman.ServeDocker()}
			}
			other := newRig(t, podman, variables...).withPool()
			theirs := other.startLongTask("t")

			// With its engine gone there is no next agent, so this is the guard's doing.
			r := newRig(t, podman, variables...).withPool(withImages(nil, other.login()))
			own := r.startLongTask("t")
			defer podman.Hold("private/slow")()
			r.Queue(inImage(podman.Add("private/slow", testbed.ImageConfig{}), r.task("pulling", "true")))
			r.awaitPull("private/slow")
			r.Kill(datadir.Engine)
			r.Kill(datadir.Agent)
			r.awaitRemoval(own)
			r.AwaitNoProcess()
			equal(t, "files with the login", len(r.tracesOfLogin(r.Data.Nodes())), 0)
			equal(t, "clients that still pull", len(filesWith(podman.Server+"/private/slow", "/proc/[0-9]*/cmdline")), 0)
			equal(t, "the containers", fmt.Sprint(podman.Containers()), fmt.Sprint([]string{theirs}))

			// The agent is frozen first, or it would replace its guard.
			other.Freeze(datadir.Agent)
			other.killGuard()
			other.Kill(datadir.Agent)
			other.awaitRemoval(theirs)
		})
	}
}

func TestContainersThatAreStoppedAtAnyStageLeaveNothing(t *testing.T) {
	t.Parallel()
	const tasks = 16
	r := newRig(t, testbed.NewPodman(t)).withPool(withNodes(tasks / 4))
	for i := range tasks {
		spec := r.task(fmt.Sprint("t", i), "echo ready; exec sleep 600")
		spec.Constraints.Policy = &wire.AttemptPolicy{KillGrace: new(wire.Duration(i%2) * wire.Duration(5*time.Minute))}
		r.Queue(spec)
	}
	// By now some are running, and the others are being created or started.
	r.awaitReady("t0")
	testbed.Must(t, r.TerminateJob(t.Context(), r.Work))
	r.AwaitCounts(r.Work, wire.TaskCounts{Failed: tasks})
	equal(t, "containers", len(r.podman.Containers()), 0)
	equal(t, "their folders", len(must(filepath.Glob(filepath.Join(r.Data.Nodes(), ".containers", "*", "podman", "*")))), 0)
}

func TestACopyOfADataDirectoryLeavesTheOriginalsContainers(t *testing.T) {
	t.Parallel()
	podman := testbed.NewPodman(t)
	original, copied := newRig(t, podman).withPool(), newRig(t, podman)
	theirs := original.startLongTask("t")
	testbed.Must(t, exec.CommandContext(context.Background(), "cp", "-a", original.Data.Nodes(), string(copied.Data)).Run())
	inherited := must(filepath.Glob(filepath.Join(copied.Data.Nodes(), ".containers", "*")))
	copied.withPool().prints(copied.task("t", "true"), "")
	testbed.Eventually(t, "the copy's agent has cleared up", func() bool {
		_, err := os.Stat(inherited[0])
		return err != nil
	})
	equal(t, "the original's container", podman.Run("inspect", "--format={{.State.Status}}", theirs), "running")
}

func TestAContainerRunsOnThroughARestartOfItsEngine(t *testing.T) {
	t.Parallel()
	r := newRig(t, testbed.NewPodman(t)).withPool()
	r.Queue(r.task("t", `echo ready; until [ -e "$AZ_BATCH_NODE_SHARED_DIR/go" ]; do sleep 0.1; done`))
	r.awaitReady("t")
	r.Kill(datadir.Engine)
	r.podman.StartEngine(r.Site)
	r.prints(r.task("go", `touch "$AZ_BATCH_NODE_SHARED_DIR/go"`), "")
	task := r.AwaitTask(r.Work, "t", wire.TaskComplete)
	equal(t, "its result and tries", fmt.Sprint(task.ExecutionInfo.Result, task.Extra.Attempts), fmt.Sprint(wire.Success, 1))
}
