package benchmark

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const account = `
resource "batchhub_account" "main" {
  name     = "main"
  location = "westeurope"
}
`

const poolAndJob = account + `
resource "batchhub_pool" "workers" {
  name_prefix        = "workers-"
  account_id         = batchhub_account.main.id
  vm_size            = %q
  max_tasks_per_node = 8
  fixed_scale        = { target_dedicated_nodes = %d }
  lifecycle { create_before_destroy = true }
}
resource "batchhub_job" "work" {
  name           = "work"
  account_id     = batchhub_account.main.id
  pool_id        = batchhub_pool.workers.id
  on_pool_change = "overlap"
}
`

var workJob = wire.JobID{Account: wire.NewAccountID("westeurope", "main"), Name: "work"}

// configureEmptyArray declares an array of empty tasks on one node, whose apply waits for them. The count is a multiple of 100.
func configureEmptyArray(w *testbed.Workspace, count int) {
	w.Configure(poolAndJob+`
resource "batchhub_task_array" "empty" {
  name                = "empty"
  job_id              = batchhub_job.work.id
  items               = { for pair in setproduct(range(%d), range(100)) : join("-", pair) => "" }
  command_line        = %q
  wait_for_completion = true
}`, "Standard_D2s_v3", 1, count/100, emptyTask)
}

// configureStages declares stages on one node, in an account that has storage.
func configureStages(w *testbed.Workspace, stages string) {
	linked := strings.Replace(poolAndJob, `"westeurope"`, "\"westeurope\"\nstorage_account_id = batchhub_storage_account.data.id", 1)
	w.Configure(linked+`
resource "batchhub_storage_account" "data" {
  name     = "data"
  location = "westeurope"
}`+stages, "Standard_D2s_v3", 1)
}

// BenchmarkTaskArray times a first apply, which also starts the engine and makes the account, the pool and the job.
func BenchmarkTaskArray(b *testing.B) {
	const count = 3000
	w := testbed.NewWorkspace(b)
	configureEmptyArray(w, count)
	xargs := xargsRate(b, count)
	rate := perSecond(count, timed(func() { w.Apply().Succeeds() }))
	w.AwaitCounts(workJob, wire.TaskCounts{Succeeded: count})
	report(b, rate, "tasks/s")
	report(b, rate/xargs, "of-xargs")
}

func BenchmarkManyJobs(b *testing.B) {
	applyAndPlan := func(configuration string) time.Duration {
		w := testbed.NewWorkspace(b)
		w.Configure("%s", configuration)
		return timed(func() {
			w.Apply().Succeeds()
			w.PlanIsEmpty()
		})
	}
	builtIn := applyAndPlan(`
resource "terraform_data" "many" {
  count = 300
  input = "job-${count.index}"
}`)
	jobs := applyAndPlan(account + `
resource "batchhub_job" "many" {
  count      = 300
  name       = "job-${count.index}"
  account_id = batchhub_account.main.id
  pool_id    = "${batchhub_account.main.id}/pools/workers"
}`)
	report(b, jobs.Seconds(), "s")
	report(b, float64(jobs)/float64(builtIn), "of-terraform_data")
}

// BenchmarkLargeArrayPlan applies the largest array, whose tasks stay queued, and then makes a plan with no changes.
// Memory is the most that Terraform or the provider had.
func BenchmarkLargeArrayPlan(b *testing.B) {
	const count, mostMiB = 100000, 1024
	w := testbed.NewWorkspace(b)
	w.Configure(poolAndJob+`
resource "batchhub_task_array" "large" {
  name            = "large"
  job_id          = batchhub_job.work.id
  items           = { for pair in setproduct(range(%d), range(100)) : join("-", pair) => "item ${pair[0]} ${pair[1]}" }
  command_line    = %q
  list_task_names = false
}`, "Standard_D2s_v3", 0, count/100, emptyTask)
	var apply, plan *testbed.Process
	report(b, timed(func() { apply = w.Apply().WithoutTimeout() }).Seconds(), "apply-s")
	apply.Succeeds()
	w.AwaitCounts(workJob, wire.TaskCounts{Active: count})
	report(b, timed(func() { plan = w.Plan("-detailed-exitcode").WithoutTimeout() }).Seconds(), "plan-s")
	plan.Succeeds()
	report(b, apply.PeakMiB(), "apply-MiB")
	report(b, plan.PeakMiB(), "plan-MiB")
	if plan.PeakMiB() > mostMiB {
		b.Errorf("the plan took %.0f MiB, which is more than %d", plan.PeakMiB(), mostMiB)
	}
}

// BenchmarkOverlap replaces a pool with Terraform, and counts the tasks that end in each second around that.
func BenchmarkOverlap(b *testing.B) {
	const count, nodes, warmUp, steadyFor = 6000, 2, time.Second, 3 * time.Second
	w := testbed.NewWorkspace(b)
	w.Configure(poolAndJob, "Standard_D2s_v3", nodes)
	w.Apply().Succeeds()
	// The lengths differ, or the tasks would end in waves.
	submit(b, &testbed.Tenant{Site: w.Site, Work: workJob}, 0, count, func(i int) wire.TaskSpec {
		return testbed.TaskSpec(taskName(i), fmt.Sprintf("sleep 0.%03d", 70+i%7*10))
	})
	time.Sleep(warmUp + steadyFor)
	began := time.Now()
	w.Configure(poolAndJob, "Standard_D4s_v3", nodes)
	w.Apply().Succeeds()
	time.Sleep(2 * time.Second)
	ended := time.Now()

	tasks, err := w.Tasks(b.Context(), workJob)
	testbed.Must(b, err)
	if !slices.ContainsFunc(tasks, func(task wire.Task) bool { return task.State == wire.TaskActive }) {
		b.Fatal("the queue ran out")
	}
	rate := func(from time.Time, length time.Duration) float64 {
		finished := 0
		for i := range tasks {
			if at := tasks[i].ExecutionInfo.EndTime; at.After(from) && !at.After(from.Add(length)) {
				finished++
			}
		}
		return perSecond(finished, length)
	}
	steady := rate(began.Add(-steadyFor), steadyFor)
	lowest := steady
	for from := began; from.Add(time.Second).Before(ended); from = from.Add(100 * time.Millisecond) {
		lowest = min(lowest, rate(from, time.Second))
	}
	report(b, steady, "steady-tasks/s")
	report(b, lowest/steady, "lowest-of-steady")
}
