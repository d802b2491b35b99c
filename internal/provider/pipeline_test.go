//go:build pipelines

package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// noteRun begins a script with a note in the workspace's file "runs".
func noteRun(w *testbed.Workspace, what string) string {
	return fmt.Sprintf(`echo %s >>'%s/runs'; `, what, w.Dir)
}

// takeRuns gives, sorted, the notes since its last call.
func takeRuns(w *testbed.Workspace) []string {
	runs := strings.Fields(read(w, "runs"))
	w.Write("runs", "")
	slices.Sort(runs)
	return runs
}

func read(w *testbed.Workspace, name string) string {
	return string(must(os.ReadFile(filepath.Join(w.Dir, name))))
}

// threeStages lowers the case of each file in texts, counts its bytes, and adds those up.
func threeStages(t *testing.T, w *testbed.Workspace) string {
	writeFiles(t, w, map[string]string{
		"runs": "",
		"lower.sh": noteRun(w, `"lower:$BATCHHUB_ITEM"`) + `grep -q bad "$BATCHHUB_ITEM" && { echo it is bad >&2; exit 1; }; ` +
			`tr A-Z a-z <"$BATCHHUB_ITEM" >out`,
		"size.sh":  noteRun(w, `"size:$BATCHHUB_ITEM"`) + `wc -c <"lower/$BATCHHUB_KEY" >out`,
		"total.sh": noteRun(w, "total") + `find sizes -type f -exec cat {} + | awk '{ sum += $1 } END { print NR, sum }' | tee out`,
	})
	return linked(accountPoolAndJob) + `
resource "batchhub_task_array" "lower" {
  name           = "lower"
  job_id         = batchhub_job.main.id
  input_files    = { dir = "texts" }
  resource_files = [{ file_path = "run", source = "lower.sh" }]
  command_line   = "sh run"
  output_files   = [{ file_pattern = "out", container = "work", path = "lower/$BATCHHUB_KEY", required = true }]
}
resource "batchhub_task_array" "size" {
  name           = "size-of-each-text"
  job_id         = batchhub_job.main.id
  items_from     = batchhub_task_array.lower.results
  resource_files = [{ file_path = "run", source = "size.sh" }]
  command_line   = "sh run"
  output_files   = [{ file_pattern = "out", container = "work", path = "sizes/$BATCHHUB_KEY" }]
}
resource "batchhub_task" "total" {
  name                = "total"
  job_id              = batchhub_job.main.id
  inputs_from         = [batchhub_task_array.size.results]
  resource_files      = [{ file_path = "run", source = "total.sh" }]
  command_line        = "sh run"
  output_files        = [{ file_pattern = "out", container = "work", path = "total" }]
  wait_for_completion = true
}
output "total" { value = batchhub_task.total.stdout }`
}

func TestOfThreeStagesOver2000FilesAnEditRerunsOnlyWhatItChanges(t *testing.T) {
	t.Parallel()
	w, texts := testbed.NewWorkspace(t), map[string]string{}
	for i := range 2000 {
		texts[fmt.Sprint("texts/", i)] = "text"
	}
	writeFiles(t, w, texts)
	w.Configure("%s", threeStages(t, w))
	testbed.Contains(t, w.Apply().WithoutTimeout().Succeeds(), "Task array size-of-each-text will run 2000 tasks", "Task total will run")
	equal(t, "the total", outputs(w, "total"), "2000 8000\n")
	equal(t, "runs", len(takeRuns(w)), 4001)
	w.Batchhub("stop").Succeeds()
	w.PlanIsEmpty()

	w.Write("texts/7", "longer")
	testbed.Contains(t, w.Apply().Succeeds(), "arrays/lower will run 1 task", "arrays/size-of-each-text may run 1 task",
		"This plan may change the outputs of lower.", "It leaves 1999 tasks alone.", "tasks/total may run again")
	equal(t, "runs", fmt.Sprint(takeRuns(w)), "[lower:7 size:7 total]")
	equal(t, "the total", outputs(w, "total"), "2000 8002\n")

	w.Write("texts/7", "LONGER")
	w.Apply().Succeeds()
	equal(t, "runs", fmt.Sprint(takeRuns(w)), "[lower:7]")
	equal(t, "the total", outputs(w, "total"), "2000 8002\n")
	w.PlanIsEmpty()
}

func TestAPipelineGoesOnPastAFailedItemAndThroughARestoreANewStorageAccountAndAnExport(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	long := strings.Repeat("long-", 12)
	writeFiles(t, w, map[string]string{"texts/a": "one", "texts/b": "bad", "texts/" + long: "three"})
	w.Configure("%s", threeStages(t, w))
	w.Apply().Fails("Task total cannot finish, since 1 task that it needs failed", "it is bad")
	equal(t, "runs", fmt.Sprint(takeRuns(w)), "[lower:a lower:b lower:"+long+" size:a size:"+long+"]")
	testbed.Contains(t, w.Batchhub("why", "work/total").Succeeds(), "It needs the results of lower, which has 1 failed of its 3 tasks.")
	w.Batchhub("wait", "work").Fails("It needs the results of lower")

	testbed.Contains(t, w.Apply().Fails("it is bad"), "First, up to 1 failed task that it needs will run again.")
	equal(t, "runs", fmt.Sprint(takeRuns(w)), "[lower:b]")

	// The engine goes on by itself, from a backup.
	w.Write("texts/b", "good")
	w.Apply("-target=batchhub_task_array.size").Succeeds()
	w.AwaitCounts(mainJob, wire.TaskCounts{Succeeded: 6, Active: 1})
	w.Batchhub("backup", "saved").Succeeds()
	w.Batchhub("stop").Succeeds()
	testbed.Must(t, os.RemoveAll(string(w.Data)))
	w.Batchhub("restore", "saved").Succeeds()
	w.Apply().Succeeds()
	equal(t, "runs", fmt.Sprint(takeRuns(w)), "[lower:b size:b total]")
	equal(t, "the total", outputs(w, "total"), "3 12\n")

	w.Write("texts/c", "four")
	w.Apply("-replace=batchhub_storage_account.data").Succeeds()
	equal(t, "runs with a new storage account", len(takeRuns(w)), 9)
	equal(t, "the total", outputs(w, "total"), "4 16\n")

	imported := testbed.NewWorkspace(t)
	testbed.Contains(t, exportTo(t, imported, w.Site, "--files", "--skip", "storage_blob").Stdout,
		"items_from = batchhub_task_array.lower.results", "inputs_from = [batchhub_task_array.size_of_each_text.results]")
	testbed.Contains(t, imported.Plan().Succeeds(), "7 to import, 0 to add, 0 to change, 0 to destroy")
}

func TestAnApplyDeclaresItsStagesAgainIfAFailoverLosesThem(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	writeFiles(t, w, map[string]string{"texts/a": "one", "texts/b": "two"})
	stages := strings.TrimPrefix(threeStages(t, w), linked(accountPoolAndJob))
	w.Write("lower.sh", fmt.Sprintf("[ $BATCHHUB_LOCATION = westeurope ] && [ -f '%s/hold' ] && exec sleep 600\n", w.Dir)+read(w, "lower.sh"))
	stages = strings.NewReplacer("batchhub_job.main.id", "batchhub_failover.main.primary_job_id", "wait_for_completion = true", "").Replace(stages)
	w.Configure(strings.Replace(pairedJobs, "location = each.key", "location = each.key\nstorage_account_id = batchhub_storage_account.data.id", 1),
		"", `automatic_after = "2s"`+"\n"+`sync_interval = "1h"`, stages+`
resource "batchhub_storage_account" "data" {
  name                     = "data"
  location                 = "westeurope"
  account_replication_type = "GRS"
  secondary_location       = "eastus"
}
resource "batchhub_download" "total" {
  inputs_from = [batchhub_task.total.results]
  directory   = "results"
}`)
	w.Apply().Succeeds()
	w.Batchhub("failover", "switch", "pair").Succeeds() // The way there and back copies the first apply.
	w.Batchhub("failover", "failback", "pair").Succeeds()

	writeFiles(t, w, map[string]string{"texts/a": "longer", "hold": ""})
	apply := w.Apply()
	testbed.Eventually(t, "the download waits", func() bool { return strings.Contains(apply.Output(), "batchhub_download.total: Modifying") })
	loseRegion(t, w.Site, "westeurope")
	apply.Succeeds()
	equal(t, "the results", filesIn(w, "results"), "map[total:2 9\n]")
}

func TestADownloadKeepsItsFilesThroughAFailedChangeAndARenameAndSaysWhatToDoNext(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	configure := func(name, text, more string) {
		w.Configure(linked(accountPoolAndJob)+`
resource "batchhub_task" "setup" {
  name         = "setup"
  job_id       = batchhub_job.main.id
  command_line = "cat %[4]s/ready"
}
resource "batchhub_task" "main" {
  name             = %[1]q
  job_id           = batchhub_job.main.id
  depends_on_tasks = [batchhub_task.setup.name]
  command_line     = "echo %[2]s"
  output_files     = [{ file_pattern = "../stdout.txt", container = "work", path = "out" }]
}
resource "batchhub_task" "bad" {
  name         = "bad"
  job_id       = batchhub_job.main.id
  command_line = "false"
}
resource "batchhub_download" %[1]q {
  inputs_from = [batchhub_task.main.results, %[3]s]
  directory   = "results"
}`, name, text, more, w.Dir)
	}
	configure("first", "one", "")
	w.Apply().Fails("Task first cannot finish, since 1 task that it needs failed", "Task setup failed")
	w.Write("ready", "")
	w.Apply().Succeeds()

	configure("first", "one", "batchhub_task.bad.results")
	w.Apply().Fails("Task bad failed. The next apply runs only what failed again")
	configure("first", "two", "")
	w.Apply().Succeeds()
	equal(t, "after a failed change", filesIn(w, "results"), "map[out:two\n]")
	configure("second", "three", "")
	w.Apply().Succeeds()
	equal(t, "after a rename", filesIn(w, "results"), "map[out:three\n]")

	w.Batchhub("cancel", "work").Succeeds()
	configure("second", "three", "batchhub_task.bad.results")
	w.Apply().Fails("Task bad failed. Job work has ended, so it runs no more tasks")
}

func TestAMatrixRunsEachCombinationOnceAndKeepsItsLastOutputThroughAFailure(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Write("runs", "")
	w.Configure(linked(accountPoolAndJob)+`
variable "seeds" {
  type    = list(number)
  default = [1, 2]
}
variable "end" { default = "true" }
resource "terraform_data" "rate" { input = "0.1/$x" }
resource "batchhub_task_array" "train" {
  name             = "train"
  job_id           = batchhub_job.main.id
  matrix           = { rate = ["fast", terraform_data.rate.output], seed = var.seeds }
  command_line     = "sh -c 'printenv BATCHHUB_ITEM_RATE BATCHHUB_ITEM_SEED | xargs >out; ${var.end}'"
  output_files     = [{ file_pattern = "out", container = "work", path = "models/$BATCHHUB_KEY" }]
  keep_last_output = true
}
resource "batchhub_task_array" "score" {
  name                = "score"
  job_id              = batchhub_job.main.id
  items_from          = batchhub_task_array.train.results
  command_line        = "sh run"
  resource_files      = [{ file_path = "run", content = %q }]
  wait_for_completion = true
}`, noteRun(w, `"$BATCHHUB_ITEM_SEED:$BATCHHUB_ITEM"`)+`test "$(cat models/*)" = "$BATCHHUB_ITEM_RATE $BATCHHUB_ITEM_SEED"`)
	w.Apply().Succeeds()
	equal(t, "runs", len(takeRuns(w)), 4)
	testbed.Contains(t, blobsIn(t, w.Site, mainStorage, "work"), "models/fast-1:fast 1\n", "models/0-1-x-2-", ":0.1/$x 2\n")
	w.PlanIsEmpty()

	testbed.Contains(t, w.Apply("-var=seeds=[1,2,3]").Succeeds(), "arrays/train will run 2 tasks", "arrays/score will run 2 tasks")
	equal(t, "runs", fmt.Sprint(takeRuns(w)), `[3:{"rate":"0.1/$x","seed":"3"} 3:{"rate":"fast","seed":"3"}]`)

	w.Apply("-var=end=false").Fails("4 tasks that it needs failed")
	equal(t, "outputs kept", len(must(w.Blobs(t.Context(), mainStorage, "work", ""))), 4)
	w.Apply().Succeeds()
	equal(t, "runs for the same bytes", len(takeRuns(w)), 0)

	testbed.Must(t, w.DeleteTask(t.Context(), wire.TaskID{Job: mainJob, Name: "score-fast-1"}))
	testbed.Contains(t, w.Apply().Succeeds(), "arrays/score will run 1 task")
	equal(t, "runs after a task was deleted", len(takeRuns(w)), 1)

	w.Plan("-var=seeds=[1,1]").Fails(`"seed" lists "1" twice`)
	w.Plan("-var=seeds=[]").Fails(`"seed" has no value`)
}

func TestStagesThatAreTiedByHandGetTheRightResultOrAWarning(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Write("runs", "")
	w.Configure(linked(accountPoolAndJob)+`
variable "name" { default = "parts" }
variable "items" {
  type    = list(string)
  default = ["a", "b"]
}
resource "batchhub_task_array" "parts" {
  name                = var.name
  job_id              = batchhub_job.main.id
  items               = { for item in var.items : item => item }
  command_line        = "printenv BATCHHUB_ITEM"
  output_files        = [{ file_pattern = "../stdout.txt", container = "work", path = "parts/$BATCHHUB_ITEM" }]
  wait_for_completion = true
}
resource "batchhub_task" "merge" {
  name                = "merge"
  job_id              = batchhub_job.main.id
  triggers            = { parts = batchhub_task_array.parts.revision }
  resource_files      = [{ auto_storage_container_name = "work", blob_prefix = "parts/" }, { file_path = "run", content = %q }]
  command_line        = "sh run"
  wait_for_completion = true
}
resource "batchhub_task_array" "readers" {
  count          = length(var.items) > 10 ? 1 : 0
  name           = "readers"
  job_id         = batchhub_job.main.id
  items          = { for item in var.items : item => item }
  resource_files = [{ auto_storage_container_name = "work", blob_prefix = "$BATCHHUB_ITEM" }]
  command_line   = "true"
}
output "revision" { value = batchhub_task_array.parts.revision }`, noteRun(w, "merge")+"cat parts/*")
	lacks(t, w.Apply().Succeeds(), "Warning:")
	revisions := []string{outputs(w, "revision")}
	for range 2 {
		w.Apply("-replace=batchhub_task_array.parts").Succeeds()
		equal(t, "an earlier revision is back", slices.Contains(revisions, outputs(w, "revision")), false)
		revisions = append(revisions, outputs(w, "revision"))
	}
	equal(t, "merges", len(takeRuns(w)), 3)
	w.PlanIsEmpty()

	testbed.Contains(t, w.Plan("-var=items=[1,2,3,4,5,6,7,8,9,10,11,12]").Succeeds(), `the task that fetches "1" also gets "10"`, "blob_name")

	const three, renamed = `-var=items=["a","b","c"]`, "-var=name=pieces"
	testbed.Contains(t, w.Apply(three, "-replace=batchhub_storage_account.data").Succeeds(), "has 2 outputs that have gone", `Gone: "work/parts/a"`)
	testbed.Contains(t, w.Plan(three).Succeeds(), "has 2 outputs that have gone")

	testbed.Contains(t, w.Apply(renamed).Succeeds(), "will leave the outputs of 1 dropped item", "merge reads 1 blob left by deleted work")
	testbed.Contains(t, w.Plan(renamed).Succeeds(), `Left by parts: "work/parts/c"`)
}

func TestOutputsThatCannotBeToldApartFailTheirConsumer(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure("%s", linked(accountPoolAndJob)+`
variable "items" {
  type    = map(number)
  default = { a = 1, b = 2 }
}
resource "batchhub_task_array" "parts" {
  name         = "parts"
  job_id       = batchhub_job.main.id
  items        = var.items
  command_line = "sh -c 'printenv BATCHHUB_ITEM >same.out'"
  output_files = [{ file_pattern = "*.out", container = "work", path = "parts/" }]
}
resource "batchhub_task" "merge" {
  name                = "merge"
  job_id              = batchhub_job.main.id
  inputs_from         = [batchhub_task_array.parts.results]
  resource_files      = [{ file_path = "parts/same.out", content = "its own" }]
  command_line        = "true"
  wait_for_completion = true
}`)
	w.Apply("-var=items={a=1}").Fails(`"parts/same.out" is both one of its own files and an output of task parts-a`)
	w.Configure("%s", strings.Replace(strings.TrimPrefix(read(w, "main.tf"), testbed.Header), `file_path = "parts/same.out"`, `file_path = "own"`, 1))
	w.Apply().Fails(`Tasks parts-a and parts-b both made a file named "parts/same.out"`)
}

func TestAFirstPlanRefusesLinksThatCannotWork(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	task := func(kind, name, job, more string) string {
		return fmt.Sprintf("\nresource %q %[2]q {\nname = %[2]q\njob_id = batchhub_job.%s.id\ncommand_line = \"true\"\n%s\n}", kind, name, job, more)
	}
	const fromA = "inputs_from = [batchhub_task.a.results]"
	base := accountPoolAndJob + `
resource "batchhub_account" "far" {
  name     = "far"
  location = "East US"
}
resource "batchhub_job" "far" {
  name       = "work"
  account_id = batchhub_account.far.id
  pool_id    = "${batchhub_account.far.id}/pools/none"
}
variable "after" { default = "a" }` + task("batchhub_task", "a", "main", `depends_on_tasks = ["B"]`)
	w.Configure("%s", base+task("batchhub_task", "b", "main", fromA)+task("batchhub_task", "c", "far", fromA)+
		task("batchhub_task_array", "d", "main", "items_from = batchhub_task.a.results"))
	w.Plan().Fails("Cycle of tasks", "is in another account than", "is a single task, so it has no items")

	// The text does not show these, but the values do.
	w.Configure("%s", base)
	w.Apply().Succeeds()
	w.Configure("%s", base+task("batchhub_task", "b", "main", `inputs_from = [lookup({ a = batchhub_task.a.results }, var.after)]`)+
		task("batchhub_task", "c", "far", `inputs_from = [lookup({ a = batchhub_task.a.results }, var.after)]`))
	w.Plan().Fails("b would wait for itself", "is in another account than job eastus/far/jobs/work")
}

func TestThePipelineExampleResumesFromACheckpointAndItsOutputsOutliveThePool(t *testing.T) {
	t.Parallel()
	w := inScenario(t, "pipeline")
	w.Apply().Succeeds()
	equal(t, "verified", outputs(w, "verified"), "north 820\nsouth 4820\nwest 8820\n")
	testbed.Contains(t, outputs(w, "interrupted"), "resumed after")
	w.PlanIsEmpty()

	w.Destroy("-target=batchhub_pool.workers").Succeeds()
	equal(t, "pools", len(must(w.Pools(t.Context(), wire.NewAccountID("lab", "pipeline")))), 0)
	equal(t, "outputs", blobsIn(t, w.Site, wire.NewStorageID("lab", "data"), "outputs"),
		"map[checks/north:north 820\n checks/south:south 4820\n checks/west:west 8820\n "+
			"sums/north:820\n sums/south:4820\n sums/west:8820\n verified.txt:north 820\nsouth 4820\nwest 8820\n]")
	w.Destroy().Succeeds()
}
