package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func stateHas(w *testbed.Workspace, text string) bool {
	state, _ := os.ReadFile(filepath.Join(w.Dir, "terraform.tfstate"))
	return strings.Contains(string(state), text)
}

func TestADeclaredTaskRunsOnceAndNothingIsLeftAfterDestroy(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure(accountPoolAndJob + `
resource "batchhub_task" "hello" {
  name                = "hello"
  job_id              = batchhub_job.main.id
  command_line        = "echo hello world"
  max_wall_clock_time = "P10675199DT2H48M5.4775807S"
  task_retry_maximum  = 0
  retention_time      = "P7D"
}
resource "batchhub_task" "endless" {
  name         = "endless"
  job_id       = batchhub_job.main.id
  command_line = "sh -c 'sleep 1000 & sleep 1000'"
}`)
	w.Apply().Succeeds()
	first := w.AwaitTask(mainJob, "hello", wire.TaskComplete)
	equal(t, "stdout.txt", string(must(w.ReadTaskFile(t.Context(), wire.TaskID{Job: mainJob, Name: "hello"}, wire.StdoutFile, 0))), "hello world\n")
	w.AwaitTask(mainJob, "endless", wire.TaskRunning)
	testbed.Contains(t, w.Apply().Succeeds(), "No changes.")
	equal(t, "start time", w.AwaitTask(mainJob, "hello", wire.TaskComplete).ExecutionInfo.StartTime, first.ExecutionInfo.StartTime)

	w.Destroy().Succeeds()
	w.AwaitNoProcess()
}

func TestACommandLineRunsWithoutAShell(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure(accountPoolAndJob + `
resource "batchhub_task" "echo" {
  for_each = {
    plain  = "echo $AZ_BATCH_POOL_ID"
    shell  = "/bin/sh -c 'echo $AZ_BATCH_POOL_ID'"
    binary = "printf 'caf\\351'"
  }
  name                = each.key
  job_id              = batchhub_job.main.id
  command_line        = each.value
  wait_for_completion = true
}
output "printed" { value = { for name, task in batchhub_task.echo : name => task.stdout } }`)
	w.Apply().Succeeds()
	equal(t, "output", fmt.Sprint(w.Output("printed")), "map[binary:caf\uFFFD plain:$AZ_BATCH_POOL_ID\n shell:p1\n]")
	w.PlanIsEmpty()
}

func TestAWaitEndsPromptlyWithTheCause(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure(accountPoolAndJob + `
resource "batchhub_task" "a" {
  name         = "A"
  job_id       = batchhub_job.main.id
  command_line = "/bin/sh -c 'exit 1'"
}
resource "batchhub_task" "waited" {
  for_each = {
    B       = "true"
    missing = "no-such-program --help"
    noisy   = "sh -c 'echo the disk is full >&2; exit 4'"
  }
  name                = each.key
  job_id              = batchhub_job.main.id
  command_line        = each.value
  depends_on_tasks    = each.key == "B" ? [batchhub_task.a.name] : []
  wait_for_completion = true
}`)
	w.Apply().Fails(
		"Task B is blocked. It depends on A, which failed.",
		`Task missing failed. The program "no-such-program" was not found.`,
		"Task noisy failed. It exited with code 4. The end of its stderr: the disk is full",
	)
	w.Configure(accountPoolAndJob + `
data "batchhub_job" "main" {
  id             = "westeurope/main/jobs/work"
  wait_for_tasks = true
}`)
	w.Plan().Fails("Task B is blocked. It depends on A, which failed.")
}

const waitedArray = accountPoolAndJob + `
variable "items" { default = "a,b,c" }
resource "batchhub_task_array" "main" {
  name                = "t"
  job_id              = batchhub_job.main.id
  items               = { for item in split(",", var.items) : item => item }
  command_line        = %q
  wait_for_completion = true
}
`

func runsOf(ledger *testbed.Ledger, tasks ...string) string {
	var runs []int
	for _, task := range tasks {
		runs = append(runs, len(ledger.Starts(task)))
	}
	return fmt.Sprint(runs)
}

func TestTheNextApplyRerunsOnlyTheFailedItemOfAnArray(t *testing.T) {
	t.Parallel()
	w, ledger := testbed.NewWorkspace(t), testbed.NewLedger(t)
	ledger.OpenAll()
	ledger.Break("t-b")
	w.Configure(waitedArray, ledger.Command())
	w.Apply().Fails("1 of the 3 tasks of array t failed", "t-b was told to fail")
	equal(t, "tainted", stateHas(w, "tainted"), false)
	ledger.Mend("t-b")
	w.Apply().Succeeds()
	equal(t, "runs after a failed create", runsOf(ledger, "t-a", "t-b", "t-c"), "[1 2 1]")

	const more = "-var=items=a,b,c,d,e"
	ledger.Break("t-d")
	w.Apply(more).Fails("will run 2 tasks", "1 of the 5 tasks of array t failed")
	ledger.Mend("t-d")
	testbed.Contains(t, w.Apply(more).Succeeds(), "will run 1 task", "0 are new, 0 changed, 1 failed before and 0 removed. It leaves 4 tasks alone.")
	equal(t, "runs after a failed update", runsOf(ledger, "t-a", "t-b", "t-c", "t-d", "t-e"), "[1 2 1 2 1]")
	w.PlanIsEmpty(more)
}

func TestWorkThatWasBeingWaitedForSurvivesTerraformAndIsTakenOver(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]os.Signal{"interrupted": os.Interrupt, "killed": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, ledger := testbed.NewWorkspace(t), testbed.NewLedger(t)
			w.Configure(accountPoolAndJob)
			w.Apply().Succeeds()
			w.Configure(waitedArray+`
resource "batchhub_task" "main" {
  name                = "single"
  job_id              = batchhub_job.main.id
  command_line        = %[1]q
  wait_for_completion = true
}
output "exit_code" { value = batchhub_task.main.exit_code }`, ledger.Command())
			apply := w.Apply()
			ledger.AwaitStarts(4)
			apply.Signal(signal)
			apply.Fails()

			ledger.OpenAll()
			w.Apply().Succeeds()
			equal(t, "runs", runsOf(ledger, "t-a", "t-b", "t-c", "single"), "[1 1 1 1]")
			equal(t, "exit code", w.Output("exit_code"), any(0.0))
		})
	}
}

func TestAJobThatEndsWithItsTasksGetsThemAllInOneApply(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure(accountAndPool + `
variable "last" { default = "true" }
resource "batchhub_job" "main" {
  name                  = "work"
  account_id            = batchhub_account.main.id
  pool_id               = batchhub_pool.main.id
  on_all_tasks_complete = "terminatejob"
  expected_task_count   = 301
}
resource "batchhub_task_array" "main" {
  name                = "t"
  job_id              = batchhub_job.main.id
  items               = { for n in range(300) : n => n }
  command_line        = "true"
  wait_for_completion = true
}
resource "batchhub_task" "last" {
  name                = "last"
  job_id              = batchhub_job.main.id
  command_line        = var.last
  depends_on_tasks    = [batchhub_task_array.main.name]
  wait_for_completion = true
}`)
	w.Apply().Succeeds()
	job := must(w.Job(t.Context(), mainJob))
	equal(t, "job", fmt.Sprintln(job.State, job.ExecutionInfo.TerminateReason, job.Extra.TaskCounts), "completed AllTasksComplete 301 succeeded\n")
	w.PlanIsEmpty()
	w.Plan("-var=last=false").Fails("Job work has ended, so it runs no more tasks.")
	testbed.Contains(t, w.Apply("-var=last=echo", "-replace=batchhub_job.main").Succeeds(), "3 added, 0 changed, 3 destroyed")
}

func TestDestroyWaitsForTasksWhenTheJobSaysSo(t *testing.T) {
	t.Parallel()
	w, ledger := testbed.NewWorkspace(t), testbed.NewLedger(t)
	w.Configure(accountAndPool+`
resource "batchhub_job" "main" {
  name       = "work"
  account_id = batchhub_account.main.id
  pool_id    = batchhub_pool.main.id
  on_destroy = "wait"
}
resource "batchhub_task_array" "main" {
  name         = "t"
  job_id       = batchhub_job.main.id
  items        = { for n in range(5) : n => n }
  command_line = %[1]q
}
resource "batchhub_task" "main" {
  name         = "single"
  job_id       = batchhub_job.main.id
  command_line = %[1]q
}`, ledger.Command())
	w.Apply().Succeeds()
	testbed.Must(t, w.AddTask(t.Context(), mainJob, testbed.TaskSpec("undeclared", ledger.Command())))

	destroy := w.Destroy()
	awaitOutput := func(text string) {
		testbed.Eventually(t, "Terraform says "+text, func() bool { return strings.Contains(destroy.Output(), text) })
	}
	awaitOutput("batchhub_task_array.main: Destroying")
	for _, task := range []string{"t-0", "t-1", "t-2", "t-3", "t-4", "single"} {
		ledger.Open(task)
	}
	awaitOutput("batchhub_job.main: Destroying")
	ledger.OpenAll()
	testbed.Contains(t, destroy.Succeeds(), "The apply waits for them to finish first")
	equal(t, "tasks that reached their end", len(ledger.Ends("")), 7)
}
