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
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// as gives the same working directory and state, with Terraform run by someone else.
func as(w *testbed.Workspace, holder *testbed.Holder) *testbed.Workspace {
	return &testbed.Workspace{Site: w.Site, Environment: slices.Concat(w.Environment, holder.Environment)}
}

func stateOf(t *testing.T, w *testbed.Workspace) string {
	t.Helper()
	return string(must(os.ReadFile(filepath.Join(w.Dir, "terraform.tfstate"))))
}

// secretsEverywhere has each kind of resource that an owner manages, with a secret wherever the engine hides one.
const secretsEverywhere = storage + `
variable "size" { default = "Standard_D2s_v3" }
variable "greeting" { default = "hello" }
locals {
  environment = { PASSWORD = "hush" }
  script      = [{ file_path = "script", content = "echo hush\r\n" }]
  url         = "http://ann:hush@127.0.0.1:1/in?sv=1&sig=hush"
}
resource "batchhub_account" "main" {
  name               = "main"
  location           = "West Europe"
  storage_account_id = batchhub_storage_account.data.id
}
resource "batchhub_account" "standby" {
  name     = "main"
  location = "East US"
}
resource "batchhub_application_package" "tool" {
  account_id = batchhub_account.main.id
  name       = "tool"
  version    = "1"
  source     = "tool"
}
resource "batchhub_pool" "main" {
  name_prefix        = "p"
  account_id         = batchhub_account.main.id
  vm_size            = var.size
  max_tasks_per_node = 4
  fixed_scale        = { target_dedicated_nodes = 1 }
  start_task         = { command_line = "true", common_environment_properties = local.environment, resource_files = local.script }
  lifecycle { create_before_destroy = true }
}
resource "batchhub_job" "main" {
  name                                     = "work"
  account_id                               = batchhub_account.main.id
  pool_id                                  = batchhub_pool.main.id
  common_environment_properties            = local.environment
  common_environment_properties_wo         = { KEY = "hush" }
  common_environment_properties_wo_version = 1
}
resource "batchhub_task" "main" {
  name                = "single"
  job_id              = batchhub_job.main.id
  command_line        = "echo ${var.greeting} ${local.url}"
  environment         = local.environment
  resource_files      = concat(local.script, [{ file_path = "run", source = "tool/run" }])
  triggers            = local.environment
  wait_for_completion = true
}
resource "batchhub_task_array" "main" {
  name                = "item"
  job_id              = batchhub_job.main.id
  items               = { a = "1", b = local.url }
  command_line        = "sh -c 'echo $BATCHHUB_KEY >key'"
  environment         = local.environment
  output_files        = [{ file_pattern = "key", container = "out" }]
  wait_for_completion = true
}
resource "batchhub_download" "main" {
  inputs_from = [batchhub_task_array.main.results]
  directory   = "results"
}
resource "batchhub_storage_blob" "main" {
  storage_account_id = batchhub_storage_account.data.id
  container          = "inputs"
  name               = "text"
  content            = "words"
}
resource "batchhub_job_schedule" "main" {
  name       = "nightly"
  account_id = batchhub_account.main.id
  schedule   = { do_not_run_until = "2200-01-01T00:00:00Z" }
  job = {
    pool_id = batchhub_pool.main.id
    job_manager_task = {
      command_line   = "true"
      environment    = local.environment
      resource_files = [{ file_path = "in", http_url = local.url }]
      output_files   = [{ file_pattern = "out", container_url = "http://127.0.0.1:1/account/out?sig=hush" }]
    }
  }
}
resource "batchhub_task_hub" "main" {
  name       = "main"
  account_id = batchhub_account.main.id
  host_json  = jsonencode({ durableTask = { partitionCount = 2 } })
  workers    = { pool_id = batchhub_pool.main.id, command_line = "sleep 600", environment = local.environment }
}
resource "batchhub_orchestration" "main" {
  task_hub_id = batchhub_task_hub.main.id
  name        = "await"
}
resource "batchhub_pool" "idle" {
  for_each    = { primary = batchhub_account.main.id, standby = batchhub_account.standby.id }
  name        = "idle"
  account_id  = each.value
  vm_size     = "Standard_D2s_v3"
  fixed_scale = { target_dedicated_nodes = 0 }
}
resource "batchhub_job" "paired" {
  for_each   = batchhub_pool.idle
  name       = "paired"
  account_id = each.value.account_id
  pool_id    = each.value.id
}
resource "batchhub_failover" "main" {
  name           = "pair"
  primary_job_id = batchhub_job.paired["primary"].id
  standby_job_id = batchhub_job.paired["standby"].id
}
`

func TestAnOwnerManagesAModuleInWhichLesserRolesSeeNoDrift(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.ServeTLS(testbed.NewAuthority(t))
	testbed.Must(t, w.AddRegion(t.Context(), catalog.Declaration{Name: "westeurope", Zones: []string{"a"}}))
	accounts := []wire.AccountID{mainAccount, {Location: "eastus", Name: "main"}}
	owner, viewer := as(w, w.NewHolder("olga", wire.Owner, accounts...)), as(w, w.NewHolder("vic", wire.Viewer, accounts...))
	submitter := as(w, w.NewHolder("sam", wire.Submitter, accounts...))
	writeFiles(t, w, map[string]string{"tool/run": "true"})
	w.Configure("%s", secretsEverywhere)

	submitter.Plan().Fails("Cannot plan the storage account", "needs the role owner")
	as(w, w.NewHolder("near", wire.Owner, mainAccount)).Plan().Fails("needs the role owner in account eastus/main")
	owner.Apply().Succeeds()
	owner.Terraform("apply", "-refresh-only", "-auto-approve").Succeeds()
	before := stateOf(t, w)
	for _, lesser := range []*testbed.Workspace{viewer, submitter} {
		lesser.PlanIsEmpty()
		lesser.Terraform("apply", "-refresh-only", "-auto-approve").Succeeds()
		equal(t, "the state after a refresh", stateOf(t, w), before)
	}

	export := w.NewHolder("eve", wire.Viewer, accounts...).Batchhub("export").Succeeds()
	testbed.Contains(t, export, "var.task_array_item_items_b", "var.task_hub_main_host_json", "var.job_work_common_environment_properties_wo")
	if strings.Contains(export, "***") || strings.Contains(export, "hush") {
		t.Errorf("a viewer's export has a secret, or what stands for one:\n%s", export)
	}
	copied := testbed.NewWorkspace(t)
	copied.Write("main.tf", export)
	copied.Terraform("init").Succeeds()
	copied.Terraform("validate").Succeeds()
	copied.Plan().Fails("No value for required variable")

	// A read that is forbidden is not that of an object which has gone.
	stranger := as(w, w.NewHolder("far", wire.Owner, wire.AccountID{Location: "westeurope", Name: "other"}))
	stranger.Terraform("apply", "-refresh-only", "-auto-approve").Fails("outside its accounts")
	equal(t, "the state after a refusal", stateOf(t, w), before)

	const preview = "Token vic has the role viewer, and cannot apply it"
	testbed.Contains(t, viewer.Plan("-var=greeting=bye", "-var=size=Standard_D4s_v3").Succeeds(), preview, "will be replaced")
	testbed.Contains(t, viewer.Plan("-destroy").Succeeds(), preview)
	viewer.Apply("-var=greeting=bye").Fails("Token vic has the role viewer, and this needs the role submitter")
	owner.PlanIsEmpty()
	submitter.Plan("-var=size=Standard_D4s_v3").Fails("Cannot plan the pool", "needs the role owner")
	submitter.Apply("-var=greeting=bye").Succeeds()
	testbed.Contains(t, owner.Apply("-var=greeting=bye", "-var=size=Standard_D4s_v3").Succeeds(), "1 added, 3 changed, 1 destroyed")

	owner.Terraform("state", "rm", "batchhub_task.main").Succeeds()
	viewer.Terraform("import", "batchhub_task.main", mainJob.String()+"/tasks/single").Fails("needs the role submitter", "environment.PASSWORD")
	owner.Destroy().Succeeds()
	equal(t, "accounts and storage accounts", len(must(w.Accounts(t.Context())))+len(must(w.Storages(t.Context()))), 0)
}

func TestASubmitterManagesWorkAgainstDataSources(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	a := w.TenantOf(t, w.NewAccount("main")).LinkStorage()
	pool := testbed.PoolSpec("p1", 1, 2)
	pool.StartTask = &wire.StartTask{Program: wire.Program{CommandLine: "true", EnvironmentSettings: []wire.NameValue{{Name: "KEY", Value: "hush"}}}}
	testbed.Must(t, w.AddPool(t.Context(), mainAccount, pool))
	testbed.ServeSums(t, a.NewHub(wire.HubSpec{}).HubConn, testbed.Steps)
	engine, holder := must(w.Engine(t.Context())), w.NewHolder("sam", wire.Submitter, mainAccount)
	config := fmt.Sprintf(`
provider "batchhub" {
  endpoint = %q
  token    = %q
}
data "batchhub_account" "main" { id = "westeurope/main" }
data "batchhub_pool" "main" { id = "westeurope/main/pools/p1" }
data "batchhub_task_hub" "main" { id = "westeurope/main/hubs/main" }
data "batchhub_regions" "all" {}
data "batchhub_resilience" "main" { account_id = data.batchhub_account.main.id }
resource "batchhub_job" "main" {
  name       = "work"
  account_id = data.batchhub_account.main.id
  pool_id    = data.batchhub_pool.main.id
}
resource "batchhub_storage_blob" "main" {
  storage_account_id = data.batchhub_account.main.storage_account_id
  container          = "inputs"
  name               = "text"
  content            = "words"
}
resource "batchhub_task_array" "main" {
  name           = "copy"
  job_id         = batchhub_job.main.id
  items          = { a = "1" }
  command_line   = "true"
  resource_files = [{ auto_storage_container_name = batchhub_storage_blob.main.container }]
  output_files   = [{ file_pattern = "text", container = "out", path = "copy-$BATCHHUB_KEY" }]
}
resource "batchhub_task" "main" {
  name                = "print"
  job_id              = batchhub_job.main.id
  inputs_from         = [batchhub_task_array.main.results]
  command_line        = "cat copy-a"
  wait_for_completion = true
}
resource "batchhub_orchestration" "main" {
  task_hub_id         = data.batchhub_task_hub.main.id
  name                = "sum"
  wait_for_completion = true
}
output "results" { value = "${batchhub_task.main.stdout} ${batchhub_orchestration.main.output}" }
output "hidden" {
  value     = jsonencode([data.batchhub_account.main.primary_access_key, data.batchhub_pool.main.start_task.common_environment_properties])
  sensitive = true
}
`, engine.Endpoint, holder.Token)
	w.Configure("%s", config)
	w.Apply().Succeeds()
	equal(t, "outputs", outputs(w, "results", "hidden"), `words 15 [null,{"KEY":null}]`)
	w.PlanIsEmpty()

	w.Write("key.tf", `ephemeral "batchhub_access_key" "main" { account_id = "westeurope/main" }`)
	w.Plan().Fails("needs the role owner")
	w.Write("key.tf", "")
	w.Destroy().Succeeds()
	equal(t, "jobs", len(must(w.Jobs(t.Context(), mainAccount))), 0)
	for _, entry := range must(w.Audit(t.Context(), wire.AuditQuery{Refused: true, Limit: 10})) {
		if entry.Name == "sam" && (entry.Status == "403" || entry.Status == "PermissionDenied") {
			t.Errorf("the provider asked for what its role does not allow: %+v", entry)
		}
	}
}

func TestAnOwnerSeesNoDriftInAFailoverFromAnotherEngineAndCannotChangeIt(t *testing.T) {
	t.Parallel()
	w, far := testbed.NewWorkspace(t), testbed.NewSite(t)
	primary := must(far.Account(t.Context(), far.NewJob(0, 1).Account))
	w.NewJob(0, 1)
	w.Configure(`
variable "after" { default = "1h" }
resource "batchhub_failover" "main" {
  name               = "pair"
  primary_job_id     = %[1]q
  standby_job_id     = %[1]q
  primary_endpoint   = %[2]q
  primary_access_key = %[3]q
  automatic_after    = var.after
}`, mainJob, primary.Endpoint, primary.Keys.Primary)
	w.Apply().Succeeds()
	holder := w.NewHolder("olga", wire.Owner, mainAccount)
	owner := as(w, holder)
	owner.PlanIsEmpty()
	owner.Terraform("apply", "-refresh-only", "-auto-approve").Succeeds()
	testbed.Contains(t, stateOf(t, w), primary.Keys.Primary, must(w.Failover(t.Context(), "pair")).Key)
	owner.Plan("-var=after=2h").Fails("needs the role admin")
	holder.Batchhub("failover", "env").Fails("needs the role admin")
	testbed.Contains(t, holder.Batchhub("export").Succeeds(), "primary_access_key = var.")
}

func TestAnActionThatTheRoleCannotInvokeIsRefusedAtPlan(t *testing.T) {
	t.Parallel()
	actions.require(t)
	w := testbed.NewWorkspace(t)
	w.Configure(`
action "batchhub_reboot_nodes" "main" {
  config { pool_id = %q }
}
action "batchhub_rerun_failed_tasks" "main" {
  config { job_id = %q }
}`, mainPool, w.NewJob(0, 1))
	submitter := as(w, w.NewHolder("sam", wire.Submitter, mainAccount))
	submitter.Plan("-invoke=action.batchhub_reboot_nodes.main").Fails("needs the role owner")
	submitter.Apply("-invoke=action.batchhub_rerun_failed_tasks.main").Succeeds()
}

func TestANamedTokenCountsAtTheBundledEngineAndLeavesAnAdminsChangesToAnAdmin(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	const region = `
resource "batchhub_region" "main" {
  name     = "eastus"
  machines = {}
}
`
	w.Configure("%s", region)
	w.Apply().Succeeds()
	owner := &testbed.Workspace{Site: w.Site, Environment: append(slices.Clip(w.Environment), "BATCHHUB_TOKEN="+w.NewHolder("olga", wire.Owner).Token)}
	owner.PlanIsEmpty()
	owner.Terraform("apply", "-refresh-only", "-auto-approve").Succeeds()
	testbed.Contains(t, stateOf(t, w), must(w.Region(t.Context(), "eastus")).Machines.JoinToken)
	before := stateOf(t, w)

	w.Configure("%s", strings.Replace(region, "{}", "{ join_token_version = 2 }", 1)+
		strings.Replace(storage, "force_destroy = true", fmt.Sprintf("url = %q", "file://"+t.TempDir()), 1))
	owner.Apply().Fails("Cannot plan the region", "Cannot plan the storage account", "needs the role admin")
	testbed.Must(t, w.RevokeToken(t.Context(), "olga"))
	owner.Apply().Fails("Token olga was revoked")
	equal(t, "the state", stateOf(t, w), before)
}
