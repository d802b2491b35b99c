//go:build linux

package crashtest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// fillForEver takes back at once any room that comes free.
const fillForEver = `sh -c 'while :; do cat /dev/zero >> big; sleep 0.01; done 2>/dev/null'`

// onSmallDisk runs a test with its data directory on a file system of its own.
func onSmallDisk(t *testing.T, test func(*rig)) {
	t.Helper()
	if !testbed.InNamespaces(t, syscall.CLONE_NEWNS) {
		return
	}
	ledger, site := testbed.NewLedger(t), testbed.NewSite(t)
	testbed.Must(t, unix.Mount("small", site.Dir, "tmpfs", 0, "size=200m"))
	t.Cleanup(func() {
		_, err := site.Launcher.Stop(context.Background())
		testbed.Must(t, errors.Join(err, unix.Unmount(site.Dir, unix.MNT_DETACH)))
	})
	test((&rig{site.Tenant(t), t, ledger}).withPool(1, 2))
}

func (r *rig) awaitFullDisk() {
	r.t.Helper()
	testbed.Eventually(r.t, "new work is refused", func() bool { return r.REST.Post("/jobs/work/enable", "").Status == 503 })
}

func TestATaskThatFillsTheDiskCanBeCancelledAndCleanedUpAfter(t *testing.T) {
	t.Parallel()
	onSmallDisk(t, func(r *rig) {
		r.Complete(testbed.TaskSpec("earlier", "echo kept"))
		ending := r.run("ends-meanwhile")
		r.Queue(testbed.TaskSpec("filler", fillForEver))
		r.Queue(testbed.TaskSpec("queued", r.ledger.Command(), "ends-meanwhile"))
		r.awaitFullDisk()
		r.REST.Post("/jobs/work/tasks", `{"id": "new", "commandLine": "true"}`).Refuses(503, "ServerBusy", "disk is full", "batchhub clean")
		r.ledger.OpenAll()
		r.wantSuccess(ending.Task, 1, 1)
		testbed.Contains(t, r.Batchhub("why", "queued").Succeeds(), "disk is full")

		r.REST.Do("DELETE", "/jobs/work/tasks/ends-meanwhile", "").Is(200)
		testbed.Contains(t, r.Batchhub("cancel", "filler").Succeeds(), "is cancelled")
		r.AwaitTask(r.Work, "filler", wire.TaskComplete)
		testbed.Contains(t, r.Batchhub("clean", "--dry-run").Succeeds(), "Would remove", "MiB", r.Work.String())
		r.awaitFullDisk()
		testbed.Contains(t, r.Batchhub("clean").Succeeds(), "Removed", "in 2 task folders")
		r.wantSuccess("queued", 1, 1)
		testbed.Contains(t, r.Batchhub("logs", "earlier").Succeeds(), "kept")
	})
}

func TestATaskThatFillsTheDiskEndsAtItsTimeLimit(t *testing.T) {
	t.Parallel()
	onSmallDisk(t, func(r *rig) {
		filler := testbed.TaskSpec("filler", fillForEver)
		filler.Constraints.MaxWallClockTime = 3 * soon
		testbed.Contains(t, r.Complete(filler).Summary(), "time limit")
		r.REST.Do("DELETE", "/jobs/work/tasks/filler", "").Is(200)
		r.ledger.OpenAll()
		r.run("afterwards")
	})
}

func TestPruneMakesRoomOnAFullDisk(t *testing.T) {
	t.Parallel()
	onSmallDisk(t, func(r *rig) {
		r.Queue(testbed.TaskSpec("filler", fillForEver))
		r.awaitFullDisk()
		r.Batchhub("cancel", "filler").Succeeds()
		r.AwaitTask(r.Work, "filler", wire.TaskComplete)
		testbed.Contains(t, r.Batchhub("prune", "--older-than", "0s").Succeeds(), "Deleted 1 task.")
		r.ledger.OpenAll()
		r.run("afterwards")
	})
}

func TestAnEngineStartsOnAFullDisk(t *testing.T) {
	t.Parallel()
	onSmallDisk(t, func(r *rig) {
		r.Queue(testbed.TaskSpec("filler", fillForEver))
		r.awaitFullDisk()
		r.Batchhub("stop").Succeeds()
		// This takes the room that the engine's log gave up, and that of the program, which an upgrade would need again.
		testbed.Must(t, os.Remove(r.Data.Executable()))
		for err := error(nil); !datadir.IsFull(err); {
			var file *os.File
			if file, err = os.CreateTemp(r.Dir, "other"); err == nil {
				_, err = file.Write(make([]byte, 8<<20))
				testbed.Must(t, file.Close())
			}
		}

		r.Batchhub("start").Succeeds()
		r.Batchhub("cancel", "filler").Succeeds()
		testbed.Eventually(t, "the agent cleans", func() bool { return r.Batchhub("clean", "work").Wait().ExitCode == 0 })
		if left, _ := filepath.Glob(filepath.Join(r.Data.Nodes(), "*/workitems/work/job-1/*")); len(left) > 0 {
			t.Errorf("these are left: %s", left)
		}
		r.ledger.OpenAll()
		r.run("afterwards")
	})
}
