//go:build upgrade

package compatibility_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/backup"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// Each task waits for the ledger, and then prints the agent that started it and the file that it was given.
const runningWork = `
locals {
  command = %q
  given   = [{ file_path = "given", content = "content" }]
}
resource "batchhub_account" "main" {
  name     = "main"
  location = "westeurope"
}
resource "batchhub_pool" "main" {
  name               = "main"
  account_id         = batchhub_account.main.id
  vm_size            = "Standard_D2s_v3"
  max_tasks_per_node = 3
  fixed_scale        = { target_dedicated_nodes = 1 }
}
resource "batchhub_job" "main" {
  name       = "work"
  account_id = batchhub_account.main.id
  pool_id    = batchhub_pool.main.id
}
resource "batchhub_task" "single" {
  name           = "single"
  job_id         = batchhub_job.main.id
  command_line   = local.command
  resource_files = local.given
}
resource "batchhub_task_array" "items" {
  name           = "items"
  job_id         = batchhub_job.main.id
  items          = { for i in range(%d) : i => i }
  command_line   = local.command
  resource_files = local.given
  depends_on     = [batchhub_task.single]
}
`

func TestTheCurrentFormatsHaveAFixture(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{sqliteFixtures, postgresFixtures} {
		if !slices.ContainsFunc(fixtures(folder), func(file string) bool {
			_, m := openFixture(t, file)
			return m.DataFormat == datadir.Format && m.BackupFormat == backup.Format
		}) {
			t.Errorf("none in %s has data format %d and backup format %d; run \"make fixture\"", folder, datadir.Format, backup.Format)
		}
	}
}

func TestEachReleaseIsUpgradedUnderRunningTasks(t *testing.T) {
	t.Parallel()
	for _, r := range releases(t) {
		if r.version == version.Number {
			continue
		}
		binary := r.build(t)
		for by, restart := range map[string]func(*testbed.Workspace){
			"terraform plan": func(w *testbed.Workspace) { w.PlanIsEmpty() },
			"batchhub start": func(w *testbed.Workspace) { w.Batchhub("start").Succeeds() },
		} {
			t.Run(r.version+"/"+by, func(t *testing.T) {
				t.Parallel()
				upgrade(t, r, binary, restart)
			})
		}
	}
}

// build makes the release's program from its commit.
func (r release) build(t *testing.T) string {
	t.Helper()
	run := func(dir, program string, args ...string) error {
		command := exec.CommandContext(t.Context(), program, args...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command, err, output)
		}
		return nil
	}
	dir := filepath.Join(testbed.Root(), ".build", "releases", r.commit)
	binary := filepath.Join(dir, "batchhub")
	if _, err := os.Stat(binary); err == nil {
		return binary
	}
	archive, source := filepath.Join(t.TempDir(), "source.tar"), t.TempDir()
	if err := run(testbed.Root(), "git", "archive", "--output", archive, r.commit); err != nil {
		t.Fatalf("version %s is built from commit %s, which git cannot find here. This needs a clone with its history: "+
			"in a shallow one, run \"git fetch --unshallow\".\n%v", r.version, r.commit, err)
	}
	testbed.Must(t, run(source, "tar", "-xf", archive))
	testbed.Must(t, run(source, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary+".new", "."))
	testbed.Must(t, os.Rename(binary+".new", binary))
	return binary
}

func upgrade(t *testing.T, from release, oldBinary string, restart func(*testbed.Workspace)) {
	const items = 6
	w, ledger, mirror := testbed.NewWorkspace(t), testbed.NewLedger(t), t.TempDir()
	command := fmt.Sprintf(`sh -c '%s && echo $PPID $(cat given)'`, ledger.Command())
	install(t, w, oldBinary, mirror)
	w.Configure(runningWork, command, items)
	w.Apply().Succeeds()
	// Two items end, two run and two wait.
	for _, start := range ledger.AwaitStarts(3) {
		if start.Task != "single" {
			ledger.Open(start.Task)
		}
	}
	running := ledger.AwaitStarts(5)[3:]
	checkEngineIs(t, w, from.version)
	oldAgent, _ := w.Data.Holder(datadir.Agent)

	install(t, w, testbed.Binary(t), mirror)
	w.Terraform("init", "-upgrade").Succeeds()
	restart(w)
	checkEngineIs(t, w, version.Number)
	w.AwaitCounts(job, wire.TaskCounts{Succeeded: 2, Running: 3, Active: 2})
	ledger.Open(running[0].Task)
	ledger.AwaitStarts(6) // The new engine gives the old agent an item that the old engine stored.
	ledger.OpenAll()
	w.AwaitCounts(job, wire.TaskCounts{Succeeded: 1 + items})

	var newAgent int
	testbed.Eventually(t, "another agent runs", func() (held bool) {
		newAgent, held = w.Data.Holder(datadir.Agent)
		return held && newAgent != 0 && newAgent != oldAgent
	})
	if program, err := os.ReadFile(fmt.Sprintf("/proc/%d/exe", newAgent)); err == nil && !bytes.Equal(program, must(os.ReadFile(testbed.Binary(t)))) {
		t.Error("the new agent does not run the new program")
	}
	w.PlanIsEmpty()
	before := ledger.Starts("")
	w.Configure(runningWork, command, items+1)
	w.Apply().Succeeds()
	w.AwaitCounts(job, wire.TaskCounts{Succeeded: 2 + items})

	for _, listed := range must(w.Tasks(t.Context(), job)) {
		agent := newAgent
		if slices.ContainsFunc(before, func(start testbed.Entry) bool { return start.Task == listed.ID }) {
			agent = oldAgent
		}
		task := w.AwaitTask(job, listed.ID, wire.TaskComplete)
		got := fmt.Sprintf("%d start, %d requeues, printed %s",
			len(ledger.Starts(task.ID)), task.ExecutionInfo.RequeueCount, strings.TrimSpace(string(task.Extra.Output.Stdout.Data)))
		if want := fmt.Sprintf("1 start, 0 requeues, printed %d content", agent); got != want {
			t.Errorf("task %s: got %s, want %s", task.ID, got, want)
		}
	}
	w.PlanIsEmpty()
	w.Destroy().Succeeds()
}

// install puts a provider into a mirror, which becomes the workspace's only one.
func install(t *testing.T, w *testbed.Workspace, binary, mirror string) {
	t.Helper()
	testbed.Start(t, w.Dir, nil, binary, "install", "--dir", mirror).Succeeds()
	w.Write("terraformrc", fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", mirror))
}

// checkEngineIs does not use the workspace's client, which would itself upgrade the engine.
func checkEngineIs(t *testing.T, w *testbed.Workspace, want string) {
	t.Helper()
	if got := must(w.Data.Address()).Version; got != want {
		t.Fatalf("the engine is version %s, want %s", got, want)
	}
}
