package provider_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const sizedPool = `
variable "nodes" { default = 3 }
variable "size" { default = "Standard_D2s_v3" }
variable "cores" { default = 100 }

resource "batchhub_account" "main" {
  name     = "main"
  location = "West Europe"
  quotas   = { dedicated_cores = var.cores }
}

resource "batchhub_pool" "main" {
  name        = "p1"
  account_id  = batchhub_account.main.id
  vm_size     = var.size
  fixed_scale = { target_dedicated_nodes = var.nodes, target_low_priority_nodes = 0, resize_timeout = "PT15M" }
  node_deallocation_method = %q
}

resource "batchhub_job" "main" {
  name       = "work"
  account_id = batchhub_account.main.id
  pool_id    = batchhub_pool.main.id
}

resource "batchhub_task_array" "main" {
  name         = "t"
  job_id       = batchhub_job.main.id
  items        = { for n in range(%d) : n => n }
  command_line = %q
}
`

func TestGrowingAPoolIsInPlaceAndTouchesNoTaskEvenDuringAnotherResize(t *testing.T) {
	t.Parallel()
	w, ledger := testbed.NewWorkspace(t), testbed.NewLedger(t)
	w.Configure(sizedPool, "TaskCompletion", 3, ledger.Command())
	w.Apply().Succeeds()
	first := ledger.AwaitStarts(3)

	testbed.Contains(t, w.Apply("-var=nodes=1").Succeeds(), "is still shrinking", "2 nodes will leave once the tasks there are done")
	equal(t, "allocation state", must(w.Pool(t.Context(), mainPool)).AllocationState, wire.Resizing)
	testbed.Contains(t, w.Apply("-var=nodes=6").Succeeds(), "0 added, 1 changed, 0 destroyed")

	pool, nodes := must(w.Pool(t.Context(), mainPool)), must(w.Nodes(t.Context(), mainPool))
	equal(t, "pool", fmt.Sprintln(pool.AllocationState, pool.CurrentDedicatedNodes, pool.Extra.NodeCounts, pool.ResizeErrors),
		"steady 6 map[idle:3 running:3] []\n")
	for _, start := range first {
		equal(t, start.Node+" is still there", slices.ContainsFunc(nodes, func(node wire.Node) bool { return node.ID == start.Node }), true)
	}
	equal(t, "starts", len(ledger.Starts("")), 3)
	w.PlanIsEmpty("-var=nodes=6")
}

func TestRebuildingAPoolUnderAWaitingJobCountsBusyNodesAsReady(t *testing.T) {
	t.Parallel()
	w, ledger := testbed.NewWorkspace(t), testbed.NewLedger(t)
	w.Configure(sizedPool, "Requeue", 8, ledger.Command())
	w.Apply().Succeeds()
	ledger.AwaitStarts(3)
	created := must(w.Job(t.Context(), mainJob)).ETag

	testbed.Contains(t, w.Apply("-var=size=Standard_F2s_v2").Succeeds(),
		"create_before_destroy would fail, as two pools cannot both be named p1. "+
			"To create the new pool first, use name_prefix", "1 added, 0 changed, 1 destroyed")
	w.AwaitCounts(mainJob, wire.TaskCounts{Running: 3, Active: 5})
	equal(t, "the job's version", must(w.Job(t.Context(), mainJob)).ETag, created)
	ledger.OpenAll()
	w.AwaitCounts(mainJob, wire.TaskCounts{Succeeded: 8})
}

func TestPlanSaysWhenTheQuotaCannotHoldBothPools(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure(sizedPool, "Requeue", 0, "true")
	w.Apply("-var=cores=8").Succeeds()
	testbed.Contains(t, w.Plan("-var=cores=8", "-var=size=Standard_F2s_v2").Succeeds(),
		"The quota has no room for both pools at once: the new pool needs 6 cores, and the account's dedicated core quota has 2 of 8 free.")
	testbed.Contains(t, w.Plan("-var=cores=12", "-var=size=Standard_F2s_v2").Succeeds(), "The quota has room for both pools at once")
	testbed.Contains(t, w.Apply("-var=cores=8", "-var=nodes=5").Succeeds(), "has fewer usable nodes than its target", "AccountCoreQuotaReached")
}

func TestAnAccountMovesToAnotherRegionWithAllThatItOwns(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure(`
variable "location" {}
module "region" {
  source   = %q
  location = var.location
}
data "batchhub_pool" "main" {
  id = module.region.pool_id
}
output "job" { value = module.region.job_id }
output "account" { value = data.batchhub_pool.main.account_id }
`, testbed.Root()+"/examples/modules/region")
	w.Apply("-var=location=West Europe").Succeeds()
	moved := w.Apply("-var=location=East US").Succeeds()
	testbed.Contains(t, moved, "A job cannot follow a pool to another account", "3 added, 0 changed, 3 destroyed")
	lacks(t, moved, "job moves", "will move", "wait in the")
	equal(t, "job", w.Output("job"), "eastus/batch/jobs/work")
	equal(t, "the pool's account", w.Output("account"), "eastus/batch")
	equal(t, "accounts", len(must(w.Accounts(t.Context()))), 1)
}
