package daemon_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestTerraformTrustsAServedEngineThroughCAFile(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	served := w.ServeTLS(testbed.NewAuthority(t))
	w.Environment = append(w.Environment, "BATCHHUB_TOKEN="+served.Token)
	const config = `
provider "batchhub" {
  endpoint = %q
  ca_file  = %q
}
resource "batchhub_account" "main" {
  name     = "main"
  location = "westeurope"
}
resource "batchhub_pool" "p" {
  name        = "p"
  account_id  = batchhub_account.main.id
  vm_size     = "Standard_D2s_v3"
  fixed_scale = { target_dedicated_nodes = 1 }
}
resource "batchhub_job" "j" {
  name       = "j"
  account_id = batchhub_account.main.id
  pool_id    = batchhub_pool.p.id
}
resource "batchhub_task" "t" {
  name                = "t"
  job_id              = batchhub_job.j.id
  command_line        = "cat in"
  resource_files      = [{ file_path = "in", source = "terraformrc" }]
  wait_for_completion = true
}
output "all" {
  value = "${batchhub_account.main.account_endpoint} ${batchhub_task.t.stdout}"
}`
	w.Configure(config, "http://127.0.0.1:1", served.CAFile)
	w.Plan().Fails("ca_file is for an endpoint that begins with https://")
	w.Configure(config, served.Endpoint, testbed.NewAuthority(t).File)
	w.Apply().Fails("unknown authority", "ca_file")
	w.Configure(config, served.Endpoint, served.CAFile)
	w.Apply().Succeeds()
	all, _ := w.Output("all").(string)
	testbed.Contains(t, all, served.Endpoint+" provider_installation")
	w.PlanIsEmpty()
	w.Destroy().Succeeds()
}
