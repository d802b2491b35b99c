package provider_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const storage = `
resource "batchhub_storage_account" "data" {
  name          = "data"
  location      = "West Europe"
  force_destroy = true
}
`

var mainStorage = wire.NewStorageID("westeurope", "data")

// linked gives a configuration's account a storage account.
func linked(config string) string {
	return storage + strings.Replace(config, `"West Europe"`, `"West Europe"`+"\n  storage_account_id = batchhub_storage_account.data.id", 1)
}

func writeFiles(t *testing.T, w *testbed.Workspace, files map[string]string) {
	t.Helper()
	for name, content := range files {
		testbed.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(w.Dir, name)), 0o750))
		w.Write(name, content)
	}
}

// filesIn prints the files of a folder that are not hidden, with their contents.
func filesIn(w *testbed.Workspace, dir string) string {
	files, folder := map[string]string{}, os.DirFS(filepath.Join(w.Dir, dir))
	_ = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(name, ".") {
			files[name] = string(must(fs.ReadFile(folder, name)))
		}
		return err
	})
	return fmt.Sprint(files)
}

func blobsIn(t *testing.T, site *testbed.Site, id wire.StorageID, container string) string {
	blobs := map[string]string{}
	for _, blob := range must(site.Blobs(t.Context(), id, container, "")) {
		content := must(site.OpenBlob(t.Context(), wire.BlobID{Storage: id, Container: container, Name: blob.Name}))
		blobs[blob.Name] = string(must(io.ReadAll(content)))
		testbed.Must(t, content.Close())
	}
	return fmt.Sprint(blobs)
}

func TestATaskGetsFilesFromEachKindOfSourceAndItsOutputsReplaceTheOldOnes(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "web") }))
	t.Cleanup(web.Close)
	const odd = "é + 5% #1"
	writeFiles(t, w, map[string]string{odd: "local\n", "moved/script": "local\n"})
	w.Configure(linked(accountPoolAndJob)+`
variable "script" { default = %[1]q }
resource "batchhub_storage_blob" "in" {
  storage_account_id = batchhub_storage_account.data.id
  container          = "in"
  name               = %[1]q
  content            = "blob\n"
}
resource "batchhub_task" "main" {
  name         = "t"
  job_id       = batchhub_job.main.id
  command_line = "./run"
  resource_files = [
    { file_path = "run", content = "#!/bin/sh\r\ncat in/* >\"$(cat in/3).out\"\r\n" },
    { file_path = "in/1", content = "" },
    { file_path = "in/2", http_url = "%[2]s/file?sig=hush" },
    { file_path = "in/3", source = var.script },
    { file_path = "in", auto_storage_container_name = batchhub_storage_blob.in.container },
  ]
  output_files        = [{ file_pattern = "*.out", container = "out" }]
  wait_for_completion = true
}`, odd, web.URL)
	equal(t, "the plan shows the key", strings.Contains(w.Apply().Succeeds(), "hush"), false)
	equal(t, "outputs", blobsIn(t, w.Site, mainStorage, "out"), "map[t/local.out:web\nlocal\nblob\n]")
	w.PlanIsEmpty("-var=script=moved/script")

	w.Write(odd, odd)
	testbed.Contains(t, w.Apply().Succeeds(), "tasks/t will run again", `The content of "`+odd+`" has changed.`)
	equal(t, "outputs", blobsIn(t, w.Site, mainStorage, "out"), "map[t/"+odd+".out:web\n"+odd+"blob\n]")
}

func TestOnlyMissingContentIsUploadedAndNoneThatChangedSinceThePlan(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	var uploads atomic.Int64
	var editMeanwhile atomic.Bool
	through(t, w, func(reply http.ResponseWriter, r *http.Request, engine http.Handler) {
		switch {
		case r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/contents"):
			uploads.Add(1)
		case strings.HasSuffix(r.URL.Path, "/contents/small"):
			body, bundle := must(io.ReadAll(r.Body)), wire.SmallContents{}
			testbed.Must(t, wire.Decode(body, &bundle))
			uploads.Add(int64(len(bundle.BySHA256)))
			r.Body = io.NopCloser(bytes.NewReader(body))
		case strings.HasSuffix(r.URL.Path, "/contents/missing") && editMeanwhile.Swap(false):
			w.Write("in/c", "edited during the apply")
		}
		engine.ServeHTTP(reply, r)
	})
	writeFiles(t, w, map[string]string{"in/a": "same", "in/b": "same", "in/c": "other"})
	w.Configure(accountPoolAndJob + `
resource "batchhub_task_array" "main" {
  name         = "t"
  job_id       = batchhub_job.main.id
  input_files  = { dir = "in" }
  command_line = "true"
}`)
	w.Apply().Succeeds()
	equal(t, "uploads", uploads.Load(), 2)

	w.Write("in/c", "planned")
	w.Plan("-out=saved").Succeeds()
	w.Write("in/c", "edited before the apply")
	w.Apply("saved").Fails("input_files")
	editMeanwhile.Store(true)
	w.Apply().Fails(`"in/c" has changed since the plan was made`)
	equal(t, "uploads", uploads.Load(), 2)
	w.Apply().Succeeds()
	equal(t, "uploads", uploads.Load(), 3)

	testbed.Must(t, os.Rename(filepath.Join(w.Dir, "in"), filepath.Join(w.Dir, "moved")))
	w.Write("main.tf", strings.Replace(string(must(os.ReadFile(filepath.Join(w.Dir, "main.tf")))), `"in"`, `"moved"`, 1))
	equal(t, "a moved folder runs tasks", strings.Contains(w.Apply().Succeeds(), "will run"), false)
}

func TestASourceThatIsNotKnownAtPlanIsHashedAtApply(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure("%s", linked(accountPoolAndJob)+`
resource "terraform_data" "built" {
  input = "built"
  provisioner "local-exec" { command = "mkdir built && echo made >built/file" }
}
resource "batchhub_application_package" "main" {
  account_id = batchhub_account.main.id
  name       = "tool"
  version    = "1"
  source     = terraform_data.built.output
}
resource "batchhub_task_array" "main" {
  name                 = "t"
  job_id               = batchhub_job.main.id
  input_files          = { dir = terraform_data.built.output }
  resource_files       = [{ file_path = "copy", source = "${terraform_data.built.output}/file" }]
  application_packages = [{ name = batchhub_application_package.main.name, version = "1" }]
  command_line         = "sh -c 'cmp file copy && cmp file $AZ_BATCH_APP_PACKAGE_tool_1/file'"
  wait_for_completion  = true
}`)
	w.Apply().Succeeds()
	w.PlanIsEmpty()
}

func TestAFailureThatExitConditionsTolerateFailsNoApplyAndIsNotRerun(t *testing.T) {
	t.Parallel()
	w, ledger := testbed.NewWorkspace(t), testbed.NewLedger(t)
	ledger.OpenAll()
	ledger.Break("t-b")
	ledger.Break("single")
	w.Configure(accountPoolAndJob+`
variable "retention" { default = "1h" }
resource "batchhub_task_array" "main" {
  name                = "t"
  job_id              = batchhub_job.main.id
  items               = { a = 1, b = 2 }
  command_line        = %[1]q
  retention_time      = var.retention
  exit_conditions     = { exit_code_ranges = [{ start = 2, end = 4, dependency_action = "Satisfy" }] }
  wait_for_completion = true
}
resource "batchhub_task" "main" {
  name                = "single"
  job_id              = batchhub_job.main.id
  command_line        = %[1]q
  depends_on_tasks    = [batchhub_task_array.main.name]
  retention_time      = var.retention
  exit_conditions     = { exit_codes = [{ code = 3, dependency_action = "satisfy", job_action = "none" }] }
  wait_for_completion = true
}
output "results" { value = [batchhub_task.main.exit_code, batchhub_task.main.succeeded, batchhub_task_array.main.succeeded] }`, ledger.Command())
	w.Apply().Succeeds()
	equal(t, "results", outputs(w, "results"), "[3 true true]")
	w.PlanIsEmpty()
	w.Apply("-var=retention=2h").Succeeds()
	equal(t, "runs", runsOf(ledger, "t-a", "t-b", "single"), "[1 1 1]")
}

func TestAnApplyThatDoesNotWaitStillEndsWithTheOutputsOfARemovedItemGone(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure("%s", linked(accountPoolAndJob)+`
variable "items" { default = "a,b" }
resource "batchhub_task_array" "main" {
  name         = "t"
  job_id       = batchhub_job.main.id
  items        = { for item in split(",", var.items) : item => item }
  command_line = "printenv BATCHHUB_ITEM"
  output_files = [{ file_pattern = "../stdout.txt", container = "out" }]
}`)
	w.Apply().Succeeds()
	w.AwaitCounts(mainJob, wire.TaskCounts{Succeeded: 2})
	testbed.Contains(t, w.Apply("-var=items=a").Succeeds(), "The old outputs of the changed and removed ones are deleted.")
	equal(t, "outputs", blobsIn(t, w.Site, mainStorage, "out"), "map[t-a/stdout.txt:a\n]")
}

func TestTheFileArgumentsOfTasksAndPoolsReadBackAsDeclared(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	writeFiles(t, w, map[string]string{"tool/run": "1", "in/a": "a"})
	config := func(path, condition string) string {
		work := fmt.Sprintf(`
  job_id               = batchhub_job.main.id
  command_line         = "true"
  resource_files       = [{ file_path = "run", file_mode = "0700", source = "%s/tool/run" }, { file_path = "empty", content = "" }]
  output_files         = [{ file_pattern = "*.out", container = "out", path = %s, upload_condition = %q }]
  checkpoint           = { container = "saved" }
  exit_conditions      = { default = { dependency_action = "satisfy" }, file_upload_error = {} }
  application_packages = [{ name = batchhub_application_package.tool.name, version = "1" }]
`, w.Dir, path, condition)
		return linked(account) + fmt.Sprintf(`
resource "batchhub_application_package" "tool" {
  account_id = batchhub_account.main.id
  name       = "tool"
  version    = "1"
  source     = "%[1]s/tool"
}
resource "batchhub_pool" "main" {
  name                 = "p1"
  account_id           = batchhub_account.main.id
  vm_size              = "Standard_D2s_v3"
  fixed_scale          = {}
  application_packages = [{ name = batchhub_application_package.tool.name, version = "1" }]
  start_task           = { command_line = "cat run", resource_files = [{ file_path = "run", source = "%[1]s/tool/run" }] }
}
resource "batchhub_job" "main" {
  name       = "work"
  account_id = batchhub_account.main.id
  pool_id    = batchhub_pool.main.id
}
resource "batchhub_task" "main" {
  name = "single"
  %[2]s
}
resource "batchhub_task_array" "main" {
  name        = "t"
  input_files = { dir = "%[1]s/in" }
  %[2]s
}`, w.Dir, work)
	}
	runSteps(t, w.Site,
		resource.TestStep{Config: config("null", "TaskCompletion")},
		imports("batchhub_task.main"),
		imports("batchhub_task_array.main", "input_files.dir", "input_files.pattern"),
		imports("batchhub_pool.main"),
		imports("batchhub_account.main", "location"),
		resource.TestStep{Config: config(`"$AZ_BATCH_TASK_ID/"`, "taskcompletion"), ConfigPlanChecks: plansNothing},
		resource.TestStep{
			PreConfig: func() { w.Write("tool/run", "2") },
			Config:    config("null", "TaskCompletion"),
			ConfigPlanChecks: resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{
				plancheck.ExpectResourceAction("batchhub_application_package.tool", plancheck.ResourceActionUpdate),
				plancheck.ExpectResourceAction("batchhub_pool.main", plancheck.ResourceActionUpdate),
				plancheck.ExpectResourceAction("batchhub_task.main", plancheck.ResourceActionReplace),
				plancheck.ExpectResourceAction("batchhub_task_array.main", plancheck.ResourceActionReplace),
			}},
		},
	)
}
