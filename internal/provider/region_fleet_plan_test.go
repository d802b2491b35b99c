//go:build pipelines

package provider_test

import (
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestNoRemoteOrUnknownFleetIsTakenForTheEnginesMachine(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	onMachine(t, w, wire.Machine{Cores: 1, Memory: 1 << 30, SandboxObstacle: "Its kernel is too old."})
	writeNomadPEMs(t, w, asIs)
	w.Configure(`
resource "terraform_data" "later" { input = true }
locals {
  later = terraform_data.later.id != ""
  pods  = { image = "agent", config_path = abspath("absent") }
  nomad = { address = "https://%s" }
  cert  = file("global-cli-nomad.pem")
  key   = file("global-cli-nomad-key.pem")
  fleets = {
    machines = { machines = {} }
    pods     = { kubernetes = local.pods }
    nomad    = { nomad = local.nomad }

    whole-machines = { machines = local.later ? {} : null }
    whole-pods     = { kubernetes = local.later ? local.pods : null }
    whole-nomad    = { nomad = local.later ? local.nomad : null }

    version = { machines = { join_token_version = local.later ? 1 : 2 } }
    parts = { kubernetes = {
      image = local.later ? "a" : "b", config_path = local.later ? local.pods.config_path : "", context = "c"
      zones = { a = { hall = local.later ? "one" : "" }, b = local.later ? { hall = "two" } : {} }
    } }
    key  = { nomad = { address = local.later ? local.nomad.address : "", client_cert = local.cert, client_key = local.later ? local.key : "" } }
    cert = { nomad = merge(local.nomad, { client_cert = local.later ? local.cert : "", client_key = local.key }) }
  }
}
resource "batchhub_region" "each" {
  for_each   = local.fleets
  name       = each.key
  zones      = ["a", "b"]
  vm_sizes   = { gpu = { cores = 16, memory_gb = 64, gpus = 2 } }
  machines   = lookup(each.value, "machines", null)
  kubernetes = lookup(each.value, "kubernetes", null)
  nomad      = lookup(each.value, "nomad", null)
}
resource "batchhub_region" "zones" {
  name  = "zones"
  zones = local.later ? ["a"] : []
  nomad = merge(local.nomad, { datacenters = { a = "east" } })
}
resource "batchhub_account" "each" {
  for_each = local.fleets
  name     = "main"
  location = batchhub_region.each[each.key].name
}
resource "batchhub_pool" "each" {
  for_each           = local.fleets
  name               = "p1"
  account_id         = batchhub_account.each[each.key].id
  vm_size            = "gpu"
  isolation          = "sandbox"
  max_tasks_per_node = 64
  fixed_scale        = { target_dedicated_nodes = 1 }
}`, testbed.FreeAddress(t))
	plan := w.Plan().Succeeds()
	testbed.Contains(t, plan, "32 to add")
	lacks(t, plan, "Warning")
	w.Apply("-target=batchhub_region.each", "-target=batchhub_region.zones").Succeeds()
	lacks(t, w.Plan().Succeeds(), "Warning", "will be updated")
}

const containersEverywhere = `
variable "on_kubernetes" { default = true }
variable "work" { default = 1 }
locals { container = { image_name = "tool" } }
resource "terraform_data" "later" { input = 2 }
resource "batchhub_region" "lab" {
  name       = "lab"
  vm_sizes   = { own = { cores = terraform_data.later.output } }
  kubernetes = var.on_kubernetes ? { image = "agent", config_path = abspath("absent") } : null
}` + inLab + `
resource "batchhub_pool" "main" {
  name                    = "p1"
  account_id              = batchhub_account.main.id
  vm_size                 = "own"
  fixed_scale             = { target_dedicated_nodes = 0 }
  container_configuration = { container_image_names = ["tool"] }
  start_task              = { container = local.container }
}
resource "batchhub_job" "own_tasks" {
  name                 = "own"
  account_id           = batchhub_account.main.id
  pool_id              = "lab/main/pools/none"
  job_manager_task     = { container = local.container }
  job_preparation_task = { container = local.container }
  job_release_task     = { container = local.container }
}
resource "batchhub_job_schedule" "main" {
  name       = "later"
  account_id = batchhub_account.main.id
  schedule   = { do_not_run_until = "2200-01-01T00:00:00Z" }
  job        = { pool_id = "lab/main/pools/none", job_manager_task = { container = local.container } }
}
resource "batchhub_task_hub" "main" {
  name       = "orders"
  account_id = batchhub_account.main.id
  workers    = { pool_id = "lab/main/pools/none", container = local.container }
}
resource "batchhub_job" "main" {
  name       = "work"
  account_id = batchhub_account.main.id
  pool_id    = "lab/main/pools/none"
}
resource "batchhub_task" "main" {
  name      = "t${var.work}"
  job_id    = batchhub_job.main.id
  container = local.container
}
resource "batchhub_task_array" "main" {
  name      = "a${var.work}"
  job_id    = batchhub_job.main.id
  items     = { a = 1 }
  container = local.container
}`

func TestAContainerIsRefusedAtPlanInARegionThatIsOrWillBeOnKubernetes(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure("%s", containersEverywhere)
	refusesAll := func(args ...string) {
		t.Helper()
		output := w.Plan(args...).Fails("Invalid container_configuration", "Invalid start_task.container", "Invalid job_manager_task.container",
			"Invalid job_preparation_task.container", "Invalid job_release_task.container", "Invalid job.job_manager_task.container",
			"Invalid workers.container", "with batchhub_task.main", "with batchhub_task_array.main",
			"A container cannot run in region lab", "Put what the task needs in the region's kubernetes.image")
		equal(t, "errors in "+output, strings.Count(output, "Error: "), 9)
	}
	refusesAll()
	w.Apply("-var=on_kubernetes=false").Succeeds()
	refusesAll("-var=work=2")
}
