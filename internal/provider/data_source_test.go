package provider_test

import (
	"fmt"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestDataSourcesShowWhatKeepsChanging(t *testing.T) {
	t.Parallel()
	w, ledger, ctx := testbed.NewWorkspace(t), testbed.NewLedger(t), t.Context()
	pool := testbed.PoolSpec("p1", 3, 1)
	pool.VirtualMachineConfiguration.NodePlacement.Policy = wire.Zonal
	testbed.Must(t, w.AddPool(ctx, w.NewAccount("main"), pool))
	testbed.Must(t, w.AddJob(ctx, mainAccount, testbed.JobSpec("work", "p1")))
	must(w.AddTasks(ctx, mainJob, []wire.TaskSpec{
		testbed.TaskSpec("a", "sh -c 'echo oops; exit 2'"), testbed.TaskSpec("b", ledger.Command()), testbed.TaskSpec("c", "true", "b"),
	}))
	w.AwaitCounts(mainJob, wire.TaskCounts{Failed: 1, Running: 1, Active: 1})
	w.Configure(`
data "batchhub_account" "main" {
  name     = "main"
  location = "West Europe"
}
data "batchhub_pool" "main" { id = "West Europe/main/pools/p1" }
data "batchhub_job" "main" { id = "westeurope/main/jobs/work" }
data "batchhub_task" "main" { id = "westeurope/main/jobs/work/tasks/a" }
data "batchhub_vm_sizes" "all" {}
locals {
  account = data.batchhub_account.main
  pool    = data.batchhub_pool.main
  job     = data.batchhub_job.main
}
output "account" { value = [local.account.id, local.account.reachable, local.account.quota_use.dedicated_cores, local.account.quota_use.pools] }
output "pool" { value = [
  local.pool.usable_nodes, local.pool.node_counts.running, local.pool.node_counts.unusable,
  sort(local.pool.nodes[*].zone), local.pool.resize_errors,
] }
output "job" { value = [local.job.state, local.job.pool_id, local.job.task_counts] }
output "tasks" { value = [for task in local.job.tasks : [task.name, task.state, task.exit_code, task.pool, task.waiting_for]] }
output "task" { value = [data.batchhub_task.main.stdout, data.batchhub_task.main.failure] }
output "size" { value = [for size in data.batchhub_vm_sizes.all.vm_sizes : [size.cores, size.zones] if size.name == "Standard_D4s_v3"] }
`)
	w.Apply().Succeeds()
	for name, want := range map[string]string{
		"account": "[westeurope/main true 6 1]",
		"pool":    "[3 1 0 [1 2 3] []]",
		"job":     "[active westeurope/main/pools/p1 map[active:1 completed:1 failed:1 running:1 succeeded:0]]",
		"tasks":   "[[a completed 2 p1 <nil>] [b running <nil> p1 <nil>] [c active <nil> <nil> It depends on b, which has not finished.]]",
		"task":    "[oops\n It exited with code 2.]",
		"size":    "[[4 [1 2 3]]]",
	} {
		equal(t, name, fmt.Sprint(w.Output(name)), want)
	}

	w.Configure(`data "batchhub_pool" "main" { id = "westeurope/main/pools/p2" }`)
	w.Plan().Fails("Pool p2 does not exist in account westeurope/main.")
}
