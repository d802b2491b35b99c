//go:build linux

package crashtest

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// scripted runs a script, and then keeps the ledger.
func (r *rig) scripted(script string, outputs ...wire.OutputFile) wire.TaskSpec {
	spec := testbed.TaskSpec("t", `sh -c '`+script+`; exec "$@"' sh `+r.ledger.Command())
	spec.OutputFiles = outputs
	return spec
}

func TestATaskResumesFromItsCheckpointAfterItsNodeIsLost(t *testing.T) {
	t.Parallel()
	r := newRig(t, soon, soon).withPool(1, 1)
	spec := r.scripted(`f=$BATCHHUB_CHECKPOINT_DIR/state; cat "$f" || printf "from-$AZ_BATCH_NODE_ID" > "$f"`)
	spec.Declared.Checkpoint = &wire.Checkpoint{Container: "saved", Interval: wire.Duration(100 * time.Millisecond)}
	r.LinkStorage().Queue(spec)
	first := r.awaitStart("t", 1)
	testbed.Eventually(t, "the checkpoint is saved", func() bool { return strings.Contains(fmt.Sprint(r.Stored("saved")), "from-") })
	r.stage(wire.FaultSpec{Kind: wire.NodeFault, Mode: wire.Crash})

	second := r.awaitStart("t", 2)
	r.ledger.OpenAll()
	r.wantSuccess("t", 2, 1)
	got := r.REST.Get("/jobs/work/tasks/t/files/stdout.txt").Body
	if got != "from-"+first.Node || second.Node == first.Node || len(r.Stored("saved")) > 0 {
		t.Errorf("on %s it found %q, and it left %d checkpoints", second.Node, got, len(r.Stored("saved")))
	}
}

func TestALateUploadOfAPartitionedNodeDoesNotOverwriteItsSuccessors(t *testing.T) {
	t.Parallel()
	var puts atomic.Int64
	azure := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		puts.Add(1)
		w.WriteHeader(http.StatusCreated)
	}))
	t.Cleanup(azure.Close)
	for _, container := range []string{"out", azure.URL + "/account/out?sig=x"} {
		r := newRig(t, soon, never).withPool(2, 1)
		r.LinkStorage().Queue(r.scripted(`printf $AZ_BATCH_NODE_ID > result`, testbed.Output("result", container, "")))
		first := r.awaitStart("t", 1)
		heal := r.partition()
		second := r.awaitStart("t", 2)
		r.ledger.OpenAll()
		r.awaitDeath(first.PID)
		r.wantSuccess("t", 2, 2)

		heal()
		r.awaitNode(first.Node, wire.NodeIdle)
		testbed.Eventually(t, "the first run has given up", func() bool {
			return strings.Contains(r.REST.Get("/pools/p1/nodes/"+first.Node+"/files/workitems/work/job-1/t/fileuploaderr.txt").Body, "was stopped")
		})
		if got := r.Stored("out")["result"]; container == "out" && got != second.Node || container != "out" && puts.Load() != 1 {
			t.Errorf("%s: the result is that of %q, not of %s, after %d uploads by URL", container, got, second.Node, puts.Load())
		}
	}
}

func TestAnUploadWaitsForAnEngineThatWasKilled(t *testing.T) {
	t.Parallel()
	r := newRig(t, never, never).withPool(1, 1)
	r.LinkStorage().Queue(r.scripted("printf kept > result", testbed.Output("result", "out", "")))
	run := r.awaitStart("t", 1)
	r.Kill(datadir.Engine)
	r.ledger.OpenAll()
	testbed.Eventually(t, "the upload has begun", func() bool {
		_, err := os.Stat(r.Data.Nodes() + "/" + run.Node + "/workitems/work/job-1/t/fileuploadout.txt")
		return err == nil
	})
	r.Batchhub("start").Succeeds()
	r.wantSuccess("t", 1, 1)
	testbed.Contains(t, r.Stored("out")["result"], "kept")
}

func (r *rig) peakMiB(role datadir.Role) (peak int) {
	r.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.PID(role)))
	testbed.Must(r.t, err)
	_, after, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(after, &peak)
	testbed.Must(r.t, err)
	return peak >> 10
}

var streamedMiB = flag.Int("streamed-mib", 192, "the size of the files that must not be held in memory")

func TestLargeFilesDoNotGrowTheEngineOrTheAgent(t *testing.T) {
	t.Parallel()
	r := newRig(t, never, never).withPool(1, 1)
	r.LinkStorage().Complete(testbed.TaskSpec("warm-up", "true"))
	size := fmt.Sprint(*streamedMiB << 20)
	output := testbed.TaskSpec("output", "sh -c 'head -c "+size+" /dev/zero > big'")
	input := testbed.TaskSpec("input", "sh -c 'test $(wc -c < big) = "+size+"'")
	output.OutputFiles = []wire.OutputFile{testbed.Output("big", "data", "")}
	input.ResourceFiles = []wire.ResourceFile{{AutoStorageContainerName: "data"}}

	engine, agent := r.peakMiB(datadir.Engine), r.peakMiB(datadir.Agent)
	t.Logf("at first: engine %d MiB, agent %d MiB", engine, agent)
	for _, spec := range []wire.TaskSpec{output, input, testbed.TaskSpec("printing", "sh -c 'yes | head -c "+size+"'")} {
		testbed.Contains(t, r.Complete(spec).Summary(), "succeeded")
		t.Logf("after %s: engine %d MiB, agent %d MiB", spec.ID, r.peakMiB(datadir.Engine), r.peakMiB(datadir.Agent))
	}
	if r.peakMiB(datadir.Engine) > engine+64 || r.peakMiB(datadir.Agent) > agent+64 {
		t.Error("one of them has grown by more than 64 MiB")
	}
}
