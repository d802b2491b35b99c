//go:build linux

package crashtest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// limit lowers a soft limit of a running process, which takes no privilege.
func (r *rig) limit(role datadir.Role, resource int, to uint64) (lift func()) {
	r.t.Helper()
	pid := r.PID(role)
	var before unix.Rlimit
	testbed.Must(r.t, unix.Prlimit(pid, resource, nil, &before))
	testbed.Must(r.t, unix.Prlimit(pid, resource, &unix.Rlimit{Cur: to, Max: before.Max}, nil))
	lift = func() { _ = unix.Prlimit(pid, resource, &before, nil) } // It may have been killed since.
	r.t.Cleanup(lift)
	return lift
}

// fillDisk makes the system refuse every write of the engine's, and has one refused.
func (r *rig) fillDisk() (makeRoom func()) {
	r.t.Helper()
	makeRoom = r.limit(datadir.Engine, unix.RLIMIT_FSIZE, 0)
	r.REST.Post("/jobs", `{"id": "refused", "poolInfo": {"poolId": "p1"}}`).
		Refuses(503, "ServerBusy", "cannot write to its database", "full disk", "batchhub clean")
	return makeRoom
}

func TestWhileCommitsFailReadsAnswerTasksGoOnAndTheEngineRecovers(t *testing.T) {
	t.Parallel()
	r := newRig(t, soon, soon).withPool(1, 3)
	ending, running, wait := r.run("ends-meanwhile"), r.run("runs-through"), r.outlastTimers()
	r.Queue(testbed.TaskSpec("queued", r.ledger.Command()))
	engine, makeRoom := r.PID(datadir.Engine), r.fillDisk()

	testbed.Contains(t, r.Batchhub("status").Succeeds(), "job work", "disk is full")
	r.ledger.Open(ending.Task)
	r.awaitDeath(ending.PID)
	wait()
	r.wantAlive(running)
	if len(r.ledger.Starts("queued")) > 0 {
		t.Error("a task started though that could not be recorded")
	}

	makeRoom()
	r.ledger.OpenAll()
	r.run("afterwards")
	for _, task := range []string{"ends-meanwhile", "runs-through", "queued", "afterwards"} {
		r.wantSuccess(task, 1, 1)
	}
	if r.PID(datadir.Engine) != engine {
		t.Error("the engine did not last")
	}
}

func TestWhileCommitsFailLimitsActAndDeletesRemoveFiles(t *testing.T) {
	t.Parallel()
	r := newRig(t, never, never).withPool(1, 3)
	limited, cancelled, deleted := r.run("limited"), r.run("cancelled"), r.run("deleted")
	files := filepath.Join(r.Data.Nodes(), deleted.Node, "workitems/work/job-1/deleted")
	makeRoom := r.limit(datadir.Engine, unix.RLIMIT_FSIZE, 0)
	r.REST.Do("PUT", "/jobs/work/tasks/limited", `{"constraints": {"maxWallClockTime": "PT1S"}}`).Refuses(503, "ServerBusy")
	r.REST.Post("/jobs/work/tasks/cancelled/terminate", "").Refuses(503, "ServerBusy")
	r.REST.Do("DELETE", "/jobs/work/tasks/deleted", "").Refuses(503, "ServerBusy")
	r.awaitDeath(limited.PID, cancelled.PID, deleted.PID)
	testbed.Eventually(t, "the deleted task's files are gone", func() bool {
		_, err := os.Stat(files)
		return errors.Is(err, fs.ErrNotExist)
	})
	r.REST.Do("DELETE", "/jobs/work/tasks/deleted", "").Refuses(503, "ServerBusy") // A 404 would say that the deletion is durable.

	makeRoom()
	r.run("afterwards")
	r.Kill(datadir.Engine)
	r.AwaitCounts(r.Work, wire.TaskCounts{Running: 1, Failed: 2})
}

func TestAnEngineThatIsKilledOnAFullDiskLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	r := newRig(t, catalog.DefaultHeartbeatTimeout, catalog.DefaultReplaceNodesAfter).withPool(1, 1)
	ending := r.run("ends-meanwhile")
	r.Queue(testbed.TaskSpec("queued", r.ledger.Command()))
	r.fillDisk()
	r.ledger.OpenAll()
	r.awaitDeath(ending.PID)

	r.Kill(datadir.Engine)
	r.wantSuccess("ends-meanwhile", 1, 1)
	r.wantSuccess("queued", 1, 1)
}

// No limit of a process keeps it from making a directory. The agent treats a lack of file descriptors as it does a lack of room.
func TestATaskThatTheMachineHasNoRoomForWaitsRatherThanFails(t *testing.T) {
	t.Parallel()
	r := newRig(t, never, never).withPool(1, 2)
	lift := r.limit(datadir.Agent, unix.RLIMIT_NOFILE, 0)
	r.Queue(testbed.TaskSpec("t", r.ledger.Command()))
	r.Queue(testbed.TaskSpec("unwanted", r.ledger.Command()))
	testbed.Eventually(t, "the agent has met the limit twice", func() bool {
		log, _ := os.ReadFile(r.Data.AgentLog())
		return strings.Count(string(log), "too many open files") >= 2
	})
	r.REST.Post("/jobs/work/tasks/unwanted/terminate", "").Is(204)
	r.AwaitCounts(r.Work, wire.TaskCounts{Running: 1, Failed: 1})

	limited := testbed.TaskSpec("limited", "true")
	limited.Constraints.MaxWallClockTime = soon
	r.Queue(limited)
	testbed.Eventually(t, "its time limit has queued it again", func() bool {
		return r.REST.Get("/jobs/work/tasks/limited").At("executionInfo.requeueCount") != "0"
	})

	lift()
	r.ledger.OpenAll()
	r.wantSuccess("t", 1, 1)
}
