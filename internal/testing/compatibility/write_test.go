//go:build fixture

package compatibility_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/backup"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestWriteThisVersionsFixtures(t *testing.T) {
	if isReleased(t, version.Number) {
		t.Fatalf("version %s is in %s, so its fixtures stay as they are; raise the number in internal/api/version", version.Number, releasesFile)
	}
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		w := testbed.NewWorkspace(t)
		fill(t, w)
		pack(t, w, fixtureOf(sqliteFixtures, version.Number))
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		server, w := testbed.Postgres(t), testbed.NewWorkspace(t)
		servePostgres(t, w, testbed.Binary(t), server.URL)
		fill(t, w)
		w.Write(dumpFile, server.Dump(t, server.URL))
		pack(t, w, fixtureOf(postgresFixtures, version.Number))
	})
}

// fill gives the workspace's engine every kind of resource and some unfinished work, takes a backup, and stops it.
func fill(t *testing.T, w *testbed.Workspace) {
	testbed.Must(t, os.CopyFS(w.Dir, os.DirFS("testdata/configuration")))
	w.Terraform("init").Succeeds()
	w.Apply().Succeeds()
	checkEveryKindIsInState(t, w)
	w.AwaitCounts(job, wire.TaskCounts{Active: 3, Running: 1, Succeeded: 5, Failed: 1})
	fillHub(t, w)

	w.Write(manifestFile, string(must(json.MarshalIndent(manifest{datadir.Format, backup.Format, facts(t, w), addCredentials(t, w)}, "", "  "))))
	w.Batchhub("backup", backupFile).Succeeds()
	w.Batchhub("stop").Succeeds()
	w.AwaitNoProcess()
}

func addCredentials(t *testing.T, w *testbed.Workspace) credentials {
	ctx := t.Context()
	held := credentials{
		Token:   must(w.AddToken(ctx, wire.Principal{Name: "ci", Role: wire.Submitter, Accounts: []wire.AccountID{account}})),
		Machine: wire.MachineTokenPrefix + rand.Text(),
	}
	joining := clientWith(t, w, must(w.Region(ctx, "joined")).Machines.JoinToken)
	testbed.Must(t, joining.Join(ctx, wire.MachineJoin{MachineOffer: offer, Token: held.Machine}))
	testbed.Must(t, w.DrainMachine(ctx, offer.Name))
	return held
}

func pack(t *testing.T, w *testbed.Workspace, file string) {
	// These are of this machine, or are made again.
	for _, pattern := range []string{
		".terraform*", "terraformrc", "*.backup", ".batchhub/bin", ".batchhub/reserve", ".batchhub/*.log", ".batchhub/*.lock",
	} {
		for _, name := range must(filepath.Glob(filepath.Join(w.Dir, pattern))) {
			testbed.Must(t, os.RemoveAll(name))
		}
	}
	// The engine notes where its directory is, so the fixture opens as a project that has been moved.
	const addressFile = ".batchhub/engine.json"
	w.Write(addressFile, strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(w.Dir, addressFile)))), w.Dir, "/moved/project"))
	checkNoPathIsIn(t, w.Dir)
	var fixture bytes.Buffer
	archive := zip.NewWriter(&fixture)
	testbed.Must(t, archive.AddFS(os.DirFS(w.Dir)))
	testbed.Must(t, archive.Close())
	testbed.Must(t, os.WriteFile(file, fixture.Bytes(), 0o600))
}

func checkEveryKindIsInState(t *testing.T, w *testbed.Workspace) {
	var schemas struct {
		Providers map[string]struct {
			Resources map[string]any `json:"resource_schemas"`
		} `json:"provider_schemas"`
	}
	testbed.Must(t, json.Unmarshal([]byte(w.Terraform("providers", "schema", "-json").Succeeds()), &schemas))
	addresses := w.Terraform("state", "list").Succeeds()
	for kind := range schemas.Providers[version.Source].Resources {
		if !strings.Contains(addresses, kind+".") {
			t.Fatalf("testdata/configuration has no %s; add one", kind)
		}
	}
}

// fillHub leaves instances that are finished, part done, not begun and not yet due, and an entity with a state and a signal in its queue.
func fillHub(t *testing.T, w *testbed.Workspace) {
	hub, ctx := dialHub(t, w), t.Context()
	declared := &dt.ReasonedRequest{InstanceId: "waiting"}
	signal := &dt.SignalRequest{InstanceId: entity, Name: "add"}

	must(hub.SuspendInstance(ctx, declared))
	stop := testbed.ServeSums(t, hub, testbed.Steps)
	must(hub.StartInstance(ctx, &dt.StartRequest{Name: "sum", InstanceId: "finished"}))
	must(hub.SignalEntity(ctx, signal))
	awaitOutput(t, hub, "finished")
	awaitCount(t, hub, "1")
	stop()
	awaitNoWorker(t, w)

	stop = testbed.ServeSums(t, hub, testbed.Steps-1)
	must(hub.ResumeInstance(ctx, declared))
	testbed.Eventually(t, "the last activity is scheduled", func() (scheduled bool) {
		testbed.Must(t, w.WithInstances(ctx, hubID, func(instances *client.Instances) error {
			events, err := instances.History(ctx, declared.InstanceId)
			for _, event := range events {
				scheduled = scheduled || event.GetTaskScheduled() != nil && event.Id == testbed.Steps
			}
			return err
		}))
		return scheduled
	})
	stop()
	awaitNoWorker(t, w)

	callTask(t, hub)
	awaitNoWorker(t, w)

	must(hub.StartInstance(ctx, &dt.StartRequest{Name: "sum", InstanceId: "pending"}))
	must(hub.StartInstance(ctx, &dt.StartRequest{
		Name: "sum", InstanceId: "later", ScheduledStart: timestamppb.New(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)),
	}))
	must(hub.SignalEntity(ctx, signal))
}

// callTask starts an instance whose first step is a Batch task, which waits for the task "waiting".
func callTask(t *testing.T, hub *client.HubConn) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	must(hub.StartInstance(ctx, &dt.StartRequest{Name: "call", InstanceId: "calling"}))
	item := must(must(hub.GetWorkItems(ctx, &dt.WorkerHello{Filters: &dt.Filters{Orchestrations: []*dt.Filter{{Name: "call"}}}})).Recv())
	input := testbed.JSON(t, map[string]any{"commandLine": "true", "dependsOn": wire.DependsOn{TaskIDs: []string{"waiting"}}})
	call := &dt.Action{Id: 1, Kind: &dt.Action_ScheduleTask{ScheduleTask: &dt.ScheduleTask{Name: wire.RunTaskActivity, Input: input}}}
	must(hub.CompleteOrchestratorTask(ctx, &dt.EpisodeResult{Token: item.Token, Actions: []*dt.Action{call}}))
}

func awaitNoWorker(t *testing.T, w *testbed.Workspace) {
	testbed.Eventually(t, "the worker has gone", func() bool { return len(must(w.Hub(t.Context(), hubID)).Load.Workers) == 0 })
}

func checkNoPathIsIn(t *testing.T, dir string) {
	files := os.DirFS(dir)
	testbed.Must(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content := must(fs.ReadFile(files, name))
		if name == backupFile {
			content = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(content)))))
		}
		for _, path := range []string{filepath.Dir(dir), testbed.Root()} {
			if bytes.Contains(content, []byte(path)) || bytes.Contains(content, hex.AppendEncode(nil, []byte(path))) { // A dump has bytes in hex.
				t.Fatalf("%s holds the path %s", name, path)
			}
		}
		return nil
	}))
}
