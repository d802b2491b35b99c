package provider_test

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const withSecrets = account + `
variable "secret" { ephemeral = true }
variable "revision" {}

provider "batchhub" {
  alias    = "far"
  data_dir = %q
}
ephemeral "batchhub_access_key" "far" {
  provider   = batchhub.far
  account_id = "westeurope/main"
}
ephemeral "batchhub_access_key" "own" {
  account_id = batchhub_account.main.id
}
resource "batchhub_region" "cluster" {
  name  = "cluster"
  nomad = { address = "http://127.0.0.1:1", token_wo = var.secret, token_wo_version = var.revision }
}
resource "batchhub_pool" "main" {
  name        = "p1"
  account_id  = batchhub_account.main.id
  vm_size     = "Standard_D2s_v3"
  fixed_scale = {}
  start_task = {
    command_line                             = "true"
    common_environment_properties_wo         = { SECRET = var.secret }
    common_environment_properties_wo_version = var.revision
  }
}
resource "batchhub_job" "main" {
  name                                     = "work"
  account_id                               = batchhub_account.main.id
  pool_id                                  = batchhub_pool.main.id
  common_environment_properties            = { PLAIN = "open" }
  common_environment_properties_wo         = { SECRET = var.secret, KEY = ephemeral.batchhub_access_key.own.access_key }
  common_environment_properties_wo_version = var.revision
}
resource "batchhub_task" "early" {
  name                = "early"
  job_id              = batchhub_job.main.id
  command_line        = "/bin/sh -xc 'echo planted-command $NOTE $SECRET $KEY'"
  environment         = { NOTE = "planted-variable" }
  wait_for_completion = true
}
resource "batchhub_job_schedule" "main" {
  name       = "later"
  account_id = batchhub_account.main.id
  schedule   = { do_not_run_until = "2099-01-01T00:00:00Z" }
  job = {
    pool_id                                  = batchhub_pool.main.id
    job_manager_task                         = { command_line = "true" }
    common_environment_properties_wo         = { SECRET = var.secret }
    common_environment_properties_wo_version = var.revision
  }
}
resource "batchhub_task_hub" "main" {
  name       = "main"
  account_id = batchhub_account.main.id
  workers    = {
    pool_id = batchhub_pool.main.id, command_line = "true", environment_wo = { SECRET = var.secret }, environment_wo_version = var.revision
  }
}
data "batchhub_pool" "main" { id = batchhub_pool.main.id }
data "batchhub_job" "main" { id = batchhub_job.main.id }
data "batchhub_task_hub" "main" { id = batchhub_task_hub.main.id }
resource "batchhub_job" "standby" {
  name       = "standby"
  account_id = batchhub_account.main.id
  pool_id    = batchhub_pool.main.id
}
resource "batchhub_failover" "main" {
  name                          = "pair"
  primary_job_id                = "westeurope/main/jobs/work"
  standby_job_id                = batchhub_job.standby.id
  primary_endpoint              = %q
  primary_access_key_wo         = ephemeral.batchhub_access_key.far.access_key
  primary_access_key_wo_version = var.revision
}
`

func TestWriteOnlySecretsReachTheEngineAndNoPlanStateExportOrLog(t *testing.T) {
	t.Parallel()
	writeOnlyArguments.require(t)
	far, w, ctx := testbed.NewSite(t), testbed.NewWorkspace(t), t.Context()
	primary := must(far.Account(ctx, far.NewJob(0, 1).Account))
	w.Configure(withSecrets, far.Data, primary.Endpoint)
	held := func() string {
		return fmt.Sprint(must(w.Region(ctx, "cluster")).Nomad.Token, must(w.Pool(ctx, mainPool)).StartTask.EnvironmentSettings,
			must(w.Schedule(ctx, wire.ScheduleID{Account: mainAccount, Name: "later"})).JobSpecification.CommonEnvironmentSettings,
			must(w.Hub(ctx, mainHub)).Workers.EnvironmentSettings)
	}
	everywhere := func(secret string) string {
		return secret + strings.TrimSpace(strings.Repeat("[{SECRET "+secret+"}] ", 3))
	}

	w.Write("first.tfvars", `secret = "hush-1"`) // Terraform logs its own command line.
	log := debugLog(w, func() { w.Apply("-var-file=first.tfvars", "-var=revision=1").Succeeds() })
	logged(t, log, "Starting the bundled engine", "data_dir=")
	logged(t, log, "The bundled engine has started", "pid=", "duration_ms=")
	logged(t, log, "Operation started", "operation=plan", "type=batchhub_pool", "name=p1")
	logged(t, log, "Operation ended", "operation=create", "type=batchhub_pool", "id=westeurope/main/pools/p1", "outcome=succeeded")
	logged(t, log, "Request ended", "type=batchhub_pool", "method=POST", "path=/pools ", "status=201", "retries=0", "duration_ms=")
	logged(t, log, "Request ended", "method=GET", "path=/admin/v1/accounts/westeurope/main", "status=404", "code=AccountNotFound")
	logged(t, log, "Wait started", `waiting_for="pool p1 to have 1 usable node"`)
	logged(t, log, "Wait progressed", `waiting_for="task early"`, `progress="1 succeeded"`)
	logged(t, log, "Wait ended", `waiting_for="task early"`, "outcome=done")
	equal(t, "how often the same progress was logged", strings.Count(log, `progress="1 succeeded"`), 1)
	own := must(w.Account(ctx, mainAccount)).Keys
	lacks(t, log, "hush", "planted", "api-version", own.Primary, own.Secondary, primary.Keys.Primary,
		must(w.Hub(ctx, mainHub)).Key, must(w.Failover(ctx, "pair")).Key, must(w.Data.Token()), must(far.Data.Token()))
	equal(t, "secrets", held(), everywhere("hush-1"))
	equal(t, "the state has the masked trace", stateHas(w, "+ echo planted-command planted-variable *** ***"), true)
	w.PlanIsEmpty("-var=secret=hush-2", "-var=revision=1")

	testbed.Must(t, far.RenewKey(ctx, primary.ID(), wire.PrimaryKey))
	key := must(far.Account(ctx, primary.ID())).Keys.Primary
	shown := w.Plan("-var=secret=hush-2", "-var=revision=2", "-out=saved").Succeeds()
	testbed.Contains(t, shown, "0 to add, 6 to change, 0 to destroy")
	w.Apply("-var=secret=hush-2", "saved").Succeeds()
	equal(t, "new secrets", held(), everywhere("hush-2"))
	equal(t, "the primary's key", must(w.Failover(ctx, "pair")).PrimaryAccessKey, key)
	testbed.Must(t, w.AddTask(ctx, mainJob, testbed.TaskSpec("show", `sh -c 'printenv PLAIN SECRET KEY | tee seen'`)))
	equal(t, "a task's output", string(w.AwaitTask(mainJob, "show", wire.TaskComplete).Extra.Output.Stdout.Data), "open\n***\n***\n")
	equal(t, "a task's environment", string(must(w.ReadTaskFile(ctx, wire.TaskID{Job: mainJob, Name: "show"}, "wd/seen", 0))),
		"open\nhush-2\n"+must(w.Account(ctx, mainAccount)).Keys.Primary+"\n")

	other := adopting(t, w.Site)
	export := exportTo(t, other, w.Site, "--secrets", "secrets.auto.tfvars")
	testbed.Contains(t, export.Stdout, "token_wo = var.region_cluster_nomad_token_wo",
		"ephemeral = true", `primary_job_id = "westeurope/main/jobs/work"`)
	testbed.Contains(t, other.Apply().Succeeds(), "10 to import, 0 to add, 0 to change, 0 to destroy.")

	lacks(t, shown+export.Output(), "hush", key)
	for _, dir := range []string{w.Dir, other.Dir} {
		lacks(t, string(must(os.ReadFile(filepath.Join(dir, "terraform.tfstate")))), "hush", key)
	}
	saved := must(zip.OpenReader(filepath.Join(w.Dir, "saved")))
	defer saved.Close()
	for _, file := range saved.File {
		lacks(t, string(must(io.ReadAll(must(file.Open())))), "hush", key)
	}
}

func TestAWriteOnlyArgumentIsCheckedAgainstItsVersionAndItsTwin(t *testing.T) {
	t.Parallel()
	writeOnlyArguments.require(t)
	w := testbed.NewWorkspace(t)
	var config strings.Builder
	for i, arguments := range []string{`token_wo = "a"`, `token_wo_version = 1`, `token_wo = "a", token_wo_version = 0`,
		`token = "a", token_wo = "b", token_wo_version = 1`} {
		fmt.Fprintf(&config, "resource \"batchhub_region\" \"r%d\" {\n  name = \"r\"\n  nomad = { address = \"http://127.0.0.1:1\", %s }\n}\n",
			i, arguments)
	}
	w.Configure("%s", config.String()+`
resource "batchhub_job" "main" {
  name                                     = "work"
  account_id                               = "westeurope/main"
  pool_id                                  = "westeurope/main/pools/p1"
  common_environment_properties_wo         = { A = "1", "B=" = "2" }
  common_environment_properties_wo_version = 1
}
`+strings.Replace(hubWith(`workers = { pool_id = "westeurope/main/pools/p1", command_line = "true", `+
		`environment = { A = "1" }, environment_wo = { A = "2" }, environment_wo_version = 1 }`),
		"batchhub_account.main.id", `"westeurope/main"`, 1)+`
ephemeral "batchhub_access_key" "none" {}
`)
	w.Terraform("validate").Fails("Set token_wo_version = 1", "Give both or neither", "must be 1 or more", "Give either token or token_wo, not both",
		"Invalid common_environment_properties_wo", `Variable "A" is in both environment and environment_wo`,
		"Missing account_id or task_hub_id or failover_id")
}
