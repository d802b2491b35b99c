package failover_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// The copy is in a third region, whose outage holds the lag open for as long as a test needs.
var storage = wire.StorageSpec{Name: "data", Location: "westeurope", Replication: wire.GRS, SecondaryLocation: "eastus"}

func newLinkedRig(t *testing.T) *rig {
	t.Helper()
	ledger, site := testbed.NewLedger(t), testbed.NewSite(t)
	testbed.Must(t, site.AddStorage(t.Context(), storage))
	return pair(t, ledger, newMember(t, site, wire.Primary, storage.ID().String()), newMember(t, site, wire.Standby, storage.ID().String()))
}

func (r *rig) stopCopying() (resume func()) {
	return r.stage(wire.FaultSpec{Kind: wire.RegionFault, Location: storage.SecondaryLocation})
}

func blob(container, name string) wire.BlobID {
	return wire.BlobID{Storage: storage.ID(), Container: container, Name: name}
}

func (r *rig) store(id wire.BlobID, text string) {
	r.t.Helper()
	_, err := r.standby.PutBlob(r.t.Context(), id, strings.NewReader(text))
	testbed.Must(r.t, err)
}

func (r *rig) stored(id wire.BlobID) string {
	r.t.Helper()
	body, err := r.standby.OpenBlob(r.t.Context(), id)
	testbed.Must(r.t, err)
	defer body.Close()
	text, err := io.ReadAll(body)
	testbed.Must(r.t, err)
	return string(text)
}

func (r *rig) awaitCheckpoint(pending int) {
	r.t.Helper()
	testbed.Eventually(r.t, "the checkpoint is saved", func() bool {
		blobs, _ := r.standby.Blobs(r.t.Context(), storage.ID(), "saved", "") // After an error there are none.
		record, err := r.standby.Storage(r.t.Context(), storage.ID())
		return len(blobs) > 0 && err == nil && record.Secondary.Pending == pending
	})
}

// scripted runs a script, and then keeps the ledger.
func (r *rig) scripted(name, script string, dependsOn ...string) wire.TaskSpec {
	return testbed.TaskSpec(name, `sh -c '`+script+`; exec "$@"' sh `+r.ledger.Command(), dependsOn...)
}

// addWithUpload adds a task to the primary that prints an uploaded file, whose text is "uploaded".
func (r *rig) addWithUpload(task string) {
	r.t.Helper()
	sha := fmt.Sprintf("%x", sha256.Sum256([]byte("uploaded")))
	testbed.Must(r.t, r.primary.PutContent(r.t.Context(), r.primary.job.Account, sha, strings.NewReader("uploaded")))
	spec := testbed.TaskSpec(task, "cat file")
	spec.ResourceFiles = []wire.ResourceFile{{FilePath: "file", Extra: wire.ResourceFileExtra{SHA256: sha}}}
	r.add(r.primary, spec)
}

func (r *rig) wantOutput(m member, task, want string) {
	r.t.Helper()
	done := m.AwaitTask(m.job, task, wire.TaskComplete)
	if got := done.Extra.Output; done.ExecutionInfo.Result != wire.Success || got == nil || string(got.Stdout.Data) != want {
		r.t.Errorf("task %s printed %+v, want %q. %s", task, got, want, done.Summary())
	}
}

func TestTheStandbyReadsInputsPackagesAndCheckpointsAndItsOutputsFlowBack(t *testing.T) {
	t.Parallel()
	r := newLinkedRig(t)
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	file, err := writer.Create("name")
	testbed.Must(t, err)
	_, err = io.WriteString(file, "package ")
	testbed.Must(t, err)
	testbed.Must(t, writer.Close())
	for _, m := range []member{r.primary, r.standby} {
		id := wire.PackageID{Account: m.job.Account, Name: "tool", Version: "1"}
		testbed.Must(t, m.PutPackage(t.Context(), id, wire.Package{Name: id.Name, Version: id.Version, Default: true}, bytes.NewReader(archive.Bytes())))
	}
	r.store(blob("in", "input"), "input ")
	spec := r.scripted("t", `f=$BATCHHUB_CHECKPOINT_DIR/state; test -e "$f" || printf $AZ_BATCH_POOL_ID > "$f"; `+
		`cat $AZ_BATCH_APP_PACKAGE_tool/name input "$f" | tee result`)
	spec.Declared.Checkpoint = &wire.Checkpoint{Container: "saved", Interval: moment}
	spec.ApplicationPackageReferences = []wire.PackageReference{{ApplicationID: "tool"}}
	spec.ResourceFiles = []wire.ResourceFile{{AutoStorageContainerName: "in"}}
	spec.OutputFiles = []wire.OutputFile{testbed.Output("result", "out", "")}
	r.add(r.primary, spec)
	r.standby.AwaitTask(r.standby.job, "t", wire.TaskActive)
	r.awaitCheckpoint(0)

	restore := r.takeDown(r.primary)
	r.switchTo(wire.Standby)
	r.ledger.AwaitStarts(2)
	r.ledger.OpenAll()
	r.wantOutput(r.standby, "t", "package input primary")
	restore()
	r.wantOutput(r.primary, "t", "package input primary")
	testbed.Contains(t, r.stored(blob("out", "result")), "package input primary")
}

func TestWhatTheOutageCutOffIsMadeAgainOrFailsItsTaskAtOnce(t *testing.T) {
	t.Parallel()
	r := newLinkedRig(t)
	resume := r.stopCopying()
	r.store(blob("in", "late"), "late")
	resumed := r.scripted("resumed", `f=$BATCHHUB_CHECKPOINT_DIR/state; test -e "$f" || printf $AZ_BATCH_POOL_ID > "$f"; cat "$f"`)
	resumed.Declared.Checkpoint = &wire.Checkpoint{Container: "saved", Interval: moment}
	maker := testbed.TaskSpec("maker", `sh -c 'printf $AZ_BATCH_POOL_ID > made'`)
	reader := testbed.TaskSpec("reader", "cat made", "maker", "resumed")
	starved := testbed.TaskSpec("starved", "cat late", "resumed")
	maker.OutputFiles = []wire.OutputFile{testbed.Output("made", "out", "")}
	reader.ResourceFiles = []wire.ResourceFile{{AutoStorageContainerName: "out"}}
	starved.ResourceFiles = []wire.ResourceFile{{AutoStorageContainerName: "in"}}
	r.add(r.primary, resumed, maker, reader, starved)
	r.primary.AwaitTask(r.primary.job, "maker", wire.TaskComplete)
	r.awaitCheckpoint(3)
	r.add(r.primary, testbed.TaskSpec("later", "true"))
	r.standby.AwaitCounts(r.standby.job, wire.TaskCounts{Succeeded: 1, Active: 4}) // The result of "maker" is held back.

	restore := r.takeDown(r.primary)
	resume()
	r.switchTo(wire.Standby)
	r.ledger.AwaitStarts(2)
	r.ledger.OpenAll()
	r.wantOutput(r.standby, "resumed", "standby")
	r.wantOutput(r.standby, "reader", "standby")
	testbed.Contains(t, r.standby.AwaitTask(r.standby.job, "starved", wire.TaskComplete).Summary(), `"in/late" had not reached the copy`)

	restore()
	r.endpoint.Post("/jobs/work/tasks/starved/reactivate", "").Is(204)
	r.wantOutput(r.primary, "starved", "late")
	testbed.Contains(t, r.stored(blob("out", "made")), "standby")
}

func TestAnUploadedFileGoesWithItsTask(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.switchTo(wire.Standby)
	r.addWithUpload("t")
	r.wantOutput(r.primary, "t", "uploaded")
}
