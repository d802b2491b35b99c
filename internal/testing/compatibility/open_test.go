package compatibility_test

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func openFixture(t *testing.T, file string) (files fs.FS, m manifest) {
	t.Helper()
	archive := must(zip.OpenReader(file))
	t.Cleanup(func() { _ = archive.Close() })
	testbed.Must(t, json.Unmarshal(must(fs.ReadFile(archive, manifestFile)), &m))
	return archive, m
}

func TestWhatEachVersionStoredOpensWholePlansNoChangeAndFinishesItsWork(t *testing.T) {
	t.Parallel()
	for _, file := range fixtures(sqliteFixtures) {
		for source, prepare := range map[string]func(*testing.T, *testbed.Workspace){
			"data directory": func(*testing.T, *testbed.Workspace) {},
			"backup":         restore,
		} {
			t.Run(filepath.Base(file)+"/"+source, func(t *testing.T) {
				t.Parallel()
				w := testbed.NewWorkspace(t)
				files, m := openFixture(t, file)
				testbed.Must(t, os.CopyFS(w.Dir, files))
				prepare(t, w)
				moveToAFreePort(t, w.Data)
				checkWhole(t, w, m)
			})
		}
	}
}

// checkWhole ends by destroying everything.
func checkWhole(t *testing.T, w *testbed.Workspace, m manifest) {
	w.Terraform("init").Succeeds()
	w.PlanIsEmpty()
	now := facts(t, w)
	for subject, was := range m.Facts {
		if now[subject] != was {
			t.Errorf("%s: got %q, want %q", subject, now[subject], was)
		}
	}
	checkCredentials(t, w, m.Credentials)
	finishTasks(t, w, m)
	finishInstances(t, w, m)
	w.Destroy().Succeeds()
}

func restore(t *testing.T, w *testbed.Workspace) {
	testbed.Must(t, os.RemoveAll(string(w.Data)))
	w.Batchhub("restore", backupFile).Succeeds()
}

// moveToAFreePort is needed since the engine insists on its last port, which another test may have by now.
func moveToAFreePort(t *testing.T, dir datadir.Dir) {
	address, _ := dir.Address() // A restore that found its port taken has left none.
	address.Endpoint, address.Local = "http://"+testbed.FreeAddress(t), ""
	testbed.Must(t, dir.Announce(address))
}

func finishTasks(t *testing.T, w *testbed.Workspace, m manifest) {
	if run := w.AwaitTask(job, "running", wire.TaskRunning).ExecutionInfo; run.RetryCount != 0 || run.RequeueCount != 1 {
		t.Errorf("the running task has %d retries and %d requeues, want 0 and 1", run.RetryCount, run.RequeueCount)
	}
	w.Caller(t, account).Post("/jobs/work/tasks/running/terminate", "").Is(http.StatusNoContent)
	const want = "blob upload package content job"
	if got := string(w.AwaitTask(job, "waiting", wire.TaskComplete).Extra.Output.Stdout.Data); got != want {
		t.Errorf("the waiting task printed %q, want %q", got, want)
	}
	if m.DataFormat == 1 { // Version 0.1.0 had a record for every task.
		return
	}
	if got := string(w.AwaitTask(job, "queued-B", wire.TaskComplete).Extra.Output.Stdout.Data); got != "upper\n" {
		t.Errorf("the queued array's task printed %q, want its item", got)
	}
}

func finishInstances(t *testing.T, w *testbed.Workspace, m manifest) {
	hub := dialHub(t, w)
	defer testbed.ServeSums(t, hub, testbed.Steps)()
	for _, id := range []string{"waiting", "pending"} {
		if sum := awaitOutput(t, hub, id); sum != "15" {
			t.Errorf("instance %s gave %q, want 15", id, sum)
		}
	}
	// Its first step is a Batch task, which adds nothing to the sum.
	if m.Facts["instance calling"] != "" && awaitOutput(t, hub, "calling") != "14" {
		t.Error("the instance that waited for a task has not ended with 14")
	}
	awaitCount(t, hub, "2")
}
