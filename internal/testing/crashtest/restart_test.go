//go:build linux

package crashtest

import (
	"strconv"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// withDaemons gives a pool a start task that leaves two processes: one in its group, and one in a session of its own.
func withDaemons(pool *wire.PoolSpec) {
	pool.StartTask = &wire.StartTask{Program: wire.Program{CommandLine: `sh -c 'sleep 600 & echo $!; setsid sleep 600 & echo $!'`}}
}

func (r *rig) daemons(node string) []int {
	r.t.Helper()
	var pids []int
	for word := range strings.FieldsSeq(r.REST.Get("/pools/p1/nodes/" + node + "/files/startup/stdout.txt").Is(200).Body) {
		if pid, _ := strconv.Atoi(word); alive(pid) {
			pids = append(pids, pid)
		}
	}
	if len(pids) != 2 {
		r.t.Fatalf("the start task has left %v running, want 2 processes", pids)
	}
	return pids
}

func TestARebootKeepsFilesAReimageDoesNotAndBothKillEveryProcess(t *testing.T) {
	t.Parallel()
	for operation, status := range map[string]struct{ nodeFile, taskFile int }{"reboot": {200, 200}, "reimage": {404, 409}} {
		t.Run(operation, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, never, never).withPool(1, 1, withDaemons)
			r.Complete(testbed.TaskSpec("writer", `sh -c 'touch own "$AZ_BATCH_NODE_SHARED_DIR/common"'`))
			first := r.run("t")
			node, before := "/pools/p1/nodes/"+first.Node, append(r.daemons(first.Node), first.PID)

			r.REST.Post(node+"/"+operation, "").Is(202)
			r.awaitStart("t", 2)
			for _, pid := range before {
				if alive(pid) {
					t.Errorf("process %d of %v is still running", pid, before)
				}
			}
			r.daemons(first.Node)
			r.REST.Get(node + "/files/shared/common").Is(status.nodeFile)
			r.REST.Get("/jobs/work/tasks/writer/files/wd/own").Is(status.taskFile)
			r.ledger.OpenAll()
			r.wantSuccess("t", 2, 1)
		})
	}
}
