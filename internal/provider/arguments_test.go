package provider_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// The resources named "changed" have a new value in every argument that depends on var.n. None refers to another of them.
const everythingChanges = accountPoolAndJob + `
variable "n" { default = 1 }
locals {
  location = ["eastus", "westus2"][var.n - 1]
  files    = [{ file_path = "f", content = "${var.n}" }]
}
resource "batchhub_storage_account" "main" {
  name     = "main"
  location = "westeurope"
}
resource "batchhub_account" "linked" {
  name               = "linked"
  location           = "westeurope"
  storage_account_id = batchhub_storage_account.main.id
}
resource "batchhub_job" "linked" {
  name       = "work"
  account_id = batchhub_account.linked.id
  pool_id    = "${batchhub_account.linked.id}/pools/none"
}
resource "batchhub_task_hub" "main" {
  name          = "main"
  account_id    = batchhub_account.main.id
  force_destroy = true
}

resource "batchhub_region" "changed" {
  name               = "site${var.n}"
  subscription_cores = var.n
}
resource "batchhub_account" "changed" {
  name     = "name${var.n}"
  location = local.location
  tags     = { n = var.n }
}
resource "batchhub_pool" "changed" {
  name_prefix  = "p${var.n}-"
  account_id   = [batchhub_account.main.id, batchhub_account.linked.id][var.n - 1]
  vm_size      = "Standard_D2s_v3"
  fixed_scale  = { target_dedicated_nodes = var.n - 1 }
  start_task   = { command_line = "echo ${var.n}" }
  display_name = "${var.n}"
}
resource "batchhub_job" "changed" {
  name                 = "j${var.n}"
  account_id           = batchhub_account.main.id
  pool_id              = "${batchhub_account.main.id}/pools/none${var.n}"
  job_preparation_task = { command_line = "echo ${var.n}" }
  job_release_task     = { command_line = "echo ${var.n}" }
  job_manager_task     = { command_line = "echo ${var.n}" }
  display_name         = "${var.n}"

  common_environment_properties = { N = var.n }
}
resource "batchhub_task" "changed" {
  name                = "t"
  job_id              = batchhub_job.linked.id
  command_line        = "true"
  resource_files      = local.files
  output_files        = [{ file_pattern = "${var.n}", container = "out" }]
  checkpoint          = { container = "saved${var.n}" }
  exit_conditions     = { exit_codes = [{ code = var.n, dependency_action = "satisfy" }] }
  task_retry_maximum  = var.n
  max_wall_clock_time = "${var.n}h"
  retention_time      = "${var.n}h"
}
resource "batchhub_task_array" "changed" {
  name         = "a${var.n}"
  job_id       = [batchhub_job.linked.id, batchhub_job.main.id][var.n - 1]
  command_line = "true"
  items        = { a = var.n }
}
resource "batchhub_job_schedule" "changed" {
  name       = "s${var.n}"
  account_id = batchhub_account.main.id
  schedule   = { recurrence_interval = "${var.n}h", do_not_run_until = "2200-01-01T00:00:00Z" }
  job        = { pool_id = batchhub_pool.main.id, job_manager_task = { command_line = "echo ${var.n}" } }
}
resource "batchhub_storage_account" "changed" {
  name                     = "name${var.n}"
  location                 = local.location
  account_replication_type = ["LRS", "ZRS"][var.n - 1]
}
resource "batchhub_storage_blob" "changed" {
  storage_account_id = batchhub_storage_account.main.id
  container          = "box${var.n}"
  name               = "b${var.n}"
  content            = "${var.n}"
}
resource "batchhub_application_package" "changed" {
  account_id = batchhub_account.linked.id
  name       = "tool${var.n}"
  version    = "${var.n}"
  source     = "tool"
  default    = var.n == 2
}
resource "batchhub_task_hub" "changed" {
  name             = "hub${var.n}"
  account_id       = batchhub_account.main.id
  profile          = ["azure_storage", "netherite"][var.n - 1]
  partition_count  = var.n
  function_timeout = "${var.n}m"
}
resource "batchhub_orchestration" "changed" {
  task_hub_id = batchhub_task_hub.main.id
  name        = "o${var.n}"
  instance_id = "i${var.n}"
  input       = "${var.n}"
}
`

func TestOfEachResourceOnlyTheFixedArgumentsForceAReplacement(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	writeFiles(t, w, map[string]string{"tool/run": "1"})
	w.Configure("%s", everythingChanges)
	w.Apply().Succeeds()
	testbed.Contains(t, w.Plan("-var=n=2", "-out=plan").Succeeds(),
		"Job westeurope/main/jobs/j1 will be replaced with 1 unfinished task",
		"Task array westeurope/linked/jobs/work/arrays/a1 will be replaced with 1 unfinished task")
	var plan struct {
		Changes []struct {
			Type, Name string
			Change     struct {
				Paths [][]any `json:"replace_paths"`
			}
		} `json:"resource_changes"`
	}
	testbed.Must(t, json.Unmarshal([]byte(w.Terraform("show", "-json", "plan").Succeeds()), &plan))
	causes := map[string][]string{}
	for _, resource := range plan.Changes {
		for _, path := range resource.Change.Paths {
			causes[resource.Type+"."+resource.Name] = append(causes[resource.Type+"."+resource.Name], fmt.Sprint(path[0]))
		}
	}
	fixed := map[string]string{
		"region": "name", "account": "location name", "pool": "account_id name_prefix",
		"job":  "job_manager_task job_preparation_task job_release_task name",
		"task": "checkpoint exit_conditions output_files resource_files", "task_array": "job_id name", "job_schedule": "name",
		"storage_account": "location name", "storage_blob": "container name", "application_package": "name version",
		"task_hub": "name partition_count profile", "orchestration": "input instance_id name",
	}
	for kind, want := range fixed {
		equal(t, kind, strings.Join(slices.Sorted(slices.Values(causes["batchhub_"+kind+".changed"])), " "), want)
	}
	equal(t, "resources replaced", len(causes), len(fixed))
}

func TestTheAllocationModeChangesOnlyWhileThereAreNoPools(t *testing.T) {
	t.Parallel()
	const refusal = "The allocation mode changes only while an account has no pools, and this one has 1"
	w := testbed.NewWorkspace(t)
	w.Configure(account)
	w.Apply().Succeeds()
	testbed.Must(t, w.AddPool(t.Context(), mainAccount, testbed.PoolSpec("p1", 0, 1)))
	w.Configure("%s", strings.Replace(account, "}", "  pool_allocation_mode = \"UserSubscription\"\n}", 1))
	w.Plan().Fails(refusal)

	spec := must(w.Account(t.Context(), mainAccount)).AccountSpec
	spec.PoolAllocationMode = wire.UserSubscription
	testbed.Contains(t, fmt.Sprint(w.UpdateAccount(t.Context(), spec)), refusal)
}

func TestQuotasAndTheOptionsOfAJobsOwnTasksReachTheEngineAndReadBack(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	// The job has no pool, so nothing is fetched from the URLs.
	w.Configure(`
resource "batchhub_account" "main" {
  name     = "main"
  location = "westeurope"
  quotas   = { low_priority_cores = 6, active_jobs = 7 }
}
resource "batchhub_job" "main" {
  name                 = "work"
  account_id           = batchhub_account.main.id
  pool_id              = "${batchhub_account.main.id}/pools/none"
  job_preparation_task = { command_line = "true", wait_for_success = false, rerun_on_node_reboot_after_success = false }
  job_manager_task = {
    command_line            = "true"
    run_exclusive           = false
    allow_low_priority_node = false
    resource_files          = [{ storage_container_url = "https://blobs.invalid/in?sig=a" }]
    output_files            = [{ file_pattern = "*", container_url = "https://blobs.invalid/out?sig=b" }]
  }
}
resource "batchhub_task" "main" {
  name            = "t"
  job_id          = batchhub_job.main.id
  command_line    = "true"
  exit_conditions = { pre_processing_error = { dependency_action = "satisfy" } }
}
output "secondary_key" { value = nonsensitive(batchhub_account.main.secondary_access_key) }`)
	w.Apply().Succeeds()
	quotas := must(w.Account(t.Context(), mainAccount)).Quotas
	equal(t, "spot cores and active jobs", [2]int{quotas.LowPriorityCores, quotas.ActiveJobs}, [2]int{6, 7})
	rest := w.Caller(t, mainAccount)
	rest.Key = outputs(w, "secondary_key")
	rest.Get("/jobs/work").Is(http.StatusOK).Has(
		"jobPreparationTask.waitForSuccess=false", "jobPreparationTask.rerunOnNodeRebootAfterSuccess=false",
		"jobManagerTask.runExclusive=false", "jobManagerTask.allowLowPriorityNode=false",
		"jobManagerTask.resourceFiles.0.storageContainerUrl=https://blobs.invalid/in?sig=a",
		"jobManagerTask.outputFiles.0.destination.container.containerUrl=https://blobs.invalid/out?sig=b")
	rest.Get("/jobs/work/tasks/t").Has("exitConditions.preProcessingError.dependencyAction=satisfy")
	w.PlanIsEmpty()
}

func TestARegionCallsNomadWithItsNamespaceTokenAndAuthority(t *testing.T) {
	t.Parallel()
	var call atomic.Value
	nomad := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call.Store(r.URL.Query().Get("namespace") + " " + r.Header.Get("X-Nomad-Token"))
		fmt.Fprint(w, "[]")
	}))
	t.Cleanup(nomad.Close)
	w := testbed.NewWorkspace(t)
	w.Configure(`
resource "batchhub_region" "lab" {
  name  = "lab"
  nomad = { address = %q, namespace = "batch", token = "made-up", ca_pem = %q }
}`, nomad.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: nomad.Certificate().Raw}))
	w.Apply().Succeeds()
	testbed.Eventually(t, "Nomad is called", func() bool { return call.Load() != nil })
	equal(t, "namespace and token", fmt.Sprint(call.Load()), "batch made-up")
	w.PlanIsEmpty()
}

func TestAFailoverTrustsItsPrimarysEngineThroughPrimaryCA(t *testing.T) {
	t.Parallel()
	w, primary, ca := testbed.NewWorkspace(t), testbed.NewSite(t), testbed.NewAuthority(t)
	primary.ServeTLS(ca)
	job := primary.NewJob(0, 1)
	remote := must(primary.Account(t.Context(), job.Account))
	testbed.Must(t, w.AddJob(t.Context(), w.NewAccount("standby"), testbed.JobSpec("work", "p1")))
	w.Configure(`
resource "batchhub_failover" "main" {
  name               = "pair"
  primary_job_id     = %q
  standby_job_id     = "westeurope/standby/jobs/work"
  primary_endpoint   = %q
  primary_access_key = %q
  primary_ca         = %q
}`, job, remote.Endpoint, remote.Keys.Primary, ca.PEM)
	w.Apply().Succeeds()
	pair := must(w.Failover(t.Context(), "pair"))
	equal(t, "paired, with the primary active", pair.Established && pair.PrimaryReachable && pair.Active == wire.Primary, true)
	w.PlanIsEmpty()
}
