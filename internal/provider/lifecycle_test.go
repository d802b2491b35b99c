package provider_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func has(address, attribute string, want knownvalue.Check) statecheck.StateCheck {
	return statecheck.ExpectKnownValue(address, tfjsonpath.New(attribute), want)
}

func then(check func()) resource.TestCheckFunc {
	return func(*terraform.State) error {
		check()
		return nil
	}
}

func TestAccountIsCreatedImportedUpdatedAndRepaired(t *testing.T) {
	t.Parallel()
	const address = "batchhub_account.main"
	site, ctx := testbed.NewSite(t), t.Context()
	full := `
resource "batchhub_account" "main" {
  name                         = "main"
  location                     = "westeurope"
  pool_allocation_mode         = "UserSubscription"
  allowed_authentication_modes = []
  quotas                       = { pools = 2, dedicated_cores_per_family = { standardDSv3Family = 8 } }
  tags                         = { team = "render" }
}`
	runSteps(t, site,
		resource.TestStep{Config: account, ConfigStateChecks: []statecheck.StateCheck{
			has(address, "id", knownvalue.StringExact("westeurope/main")),
			has(address, "location", knownvalue.StringExact("West Europe")),
			has(address, "account_endpoint", knownvalue.StringRegexp(regexp.MustCompile(`^http://127\.0\.0\.1:\d+$`))),
			has(address, "primary_access_key", knownvalue.StringRegexp(regexp.MustCompile(`^\S{88}$`))),
		}},
		resource.TestStep{Config: full, ConfigPlanChecks: plans(address, plancheck.ResourceActionUpdate), Check: then(func() {
			got := must(site.Account(ctx, mainAccount))
			equal(t, "account", fmt.Sprint(got.PoolAllocationMode, got.AllowedAuthenticationModes, got.Quotas, got.Tags),
				"UserSubscription[] {4000 4000 map[standardDSv3Family:8] 2 10000} map[team:render]")
		})},
		imports(address, "location"),
		resource.TestStep{
			PreConfig: func() {
				changed := must(site.Account(ctx, mainAccount)).AccountSpec
				changed.Tags = nil
				testbed.Must(t, site.UpdateAccount(ctx, changed))
			},
			Config: full, ConfigPlanChecks: plans(address, plancheck.ResourceActionUpdate),
		},
		resource.TestStep{Config: account, ConfigPlanChecks: plans(address, plancheck.ResourceActionUpdate), Check: then(func() {
			equal(t, "pool quota", must(site.Account(ctx, mainAccount)).Quotas.Pools, 1000)
		})},
		resource.TestStep{
			PreConfig: func() { testbed.Must(t, site.DeleteAccount(ctx, mainAccount)) },
			Config:    account, ConfigPlanChecks: plans(address, plancheck.ResourceActionCreate),
		},
	)
}

func TestPoolIsCreatedImportedUpdatedAndRepaired(t *testing.T) {
	t.Parallel()
	const address = "batchhub_pool.main"
	site, ctx := testbed.NewSite(t), t.Context()
	pool := func(arguments string) string {
		return account + `
resource "batchhub_pool" "main" {
  name           = "p1"
  account_id     = batchhub_account.main.id
  vm_size        = "Standard_D2s_v3"
  node_placement = { policy = "Zonal" }
  ` + arguments + `
}`
	}
	plain, full := pool(`fixed_scale = {}`), pool(`
  fixed_scale              = { target_dedicated_nodes = 2, target_low_priority_nodes = 1, resize_timeout = "PT20M" }
  node_deallocation_method = "Requeue"
  min_usable_nodes         = 2
  start_task               = { command_line = "true", task_retry_maximum = 2, common_environment_properties = { A = "b" } }
  display_name             = "Workers"
  metadata                 = { owner = "render" }`)
	runSteps(t, site,
		resource.TestStep{Config: plain, ConfigStateChecks: []statecheck.StateCheck{
			has(address, "id", knownvalue.StringExact("westeurope/main/pools/p1")),
			has(address, "node_agent_sku_id", knownvalue.StringExact("batch.node.ubuntu 22.04")),
		}},
		imports(address),
		resource.TestStep{Config: full, ConfigPlanChecks: plans(address, plancheck.ResourceActionUpdate), Check: then(func() {
			got := must(site.Pool(ctx, mainPool))
			equal(t, "pool",
				fmt.Sprint(got.CurrentDedicatedNodes, got.CurrentLowPriorityNodes, got.DisplayName, got.Metadata, got.StartTask.EnvironmentSettings),
				"2 1Workers[{owner render}] [{A b}]")
		})},
		imports(address),
		resource.TestStep{
			PreConfig: func() {
				resize := wire.NewPoolResize()
				resize.TargetDedicatedNodes = new(5)
				testbed.Must(t, site.ResizePool(ctx, mainPool, resize))
			},
			Config: full, ConfigPlanChecks: plans(address, plancheck.ResourceActionUpdate),
			Check: then(func() { equal(t, "nodes", must(site.Pool(ctx, mainPool)).CurrentDedicatedNodes, 2) }),
		},
		resource.TestStep{Config: plain, ConfigPlanChecks: plans(address, plancheck.ResourceActionUpdate), Check: then(func() {
			got := must(site.Pool(ctx, mainPool))
			equal(t, "start task and metadata are gone", got.StartTask == nil && len(got.Metadata) == 0, true)
		})},
	)
}

func TestPoolDeletedBehindTerraformsBackIsCreatedAgainOrDestroyedCleanly(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	deletePool := func() {
		testbed.Must(t, w.DeletePool(t.Context(), mainPool, ""))
		testbed.Must(t, client.AwaitGone(t.Context(), mainPool, w.Pool))
	}
	w.Configure(accountPoolAndJob)
	w.Apply().Succeeds()
	deletePool()
	testbed.Contains(t, w.Apply().Succeeds(), "batchhub_pool.main will be created", "1 added")
	equal(t, "usable nodes", must(w.Pool(t.Context(), mainPool)).Extra.UsableNodes, 1)
	deletePool()
	w.Destroy().Succeeds()
}

func TestJobIsCreatedImportedUpdatedAndRepaired(t *testing.T) {
	t.Parallel()
	const address = "batchhub_job.main"
	site, ctx := testbed.NewSite(t), t.Context()
	full := accountAndPool + `
resource "batchhub_job" "main" {
  name                          = "work"
  account_id                    = batchhub_account.main.id
  pool_id                       = "${batchhub_account.main.id}/pools/not-yet"
  on_pool_change                = "overlap"
  on_destroy                    = "wait"
  enabled                       = false
  priority                      = -5
  task_retry_maximum            = -1
  max_wall_clock_time           = "PT2H"
  common_environment_properties = { A = "b" }
  on_all_tasks_complete         = "terminatejob"
  expected_task_count           = 3
  display_name                  = "Work"
  metadata                      = { owner = "render" }
}`
	runSteps(t, site,
		resource.TestStep{Config: accountPoolAndJob,
			ConfigStateChecks: []statecheck.StateCheck{has(address, "id", knownvalue.StringExact("westeurope/main/jobs/work"))}},
		imports(address),
		resource.TestStep{Config: full, ConfigPlanChecks: plans(address, plancheck.ResourceActionUpdate), Check: then(func() {
			got := must(site.Job(ctx, mainJob))
			equal(t, "job", fmt.Sprintln(got.State, got.PoolInfo.PoolID, got.Priority, got.Constraints.MaxTaskRetryCount,
				got.Constraints.MaxWallClockTime, got.CommonEnvironmentSettings),
				"disabled not-yet -5 -1 PT2H [{A b}]\n")
		})},
		imports(address),
		resource.TestStep{Config: accountPoolAndJob, ConfigPlanChecks: plans(address, plancheck.ResourceActionUpdate)},
		resource.TestStep{
			PreConfig: func() {
				testbed.Must(t, site.DisableJob(ctx, mainJob, wire.Wait))
				testbed.Must(t, site.PatchJob(ctx, mainJob, wire.JobPatch{PoolInfo: &wire.PoolInfo{PoolID: "elsewhere"}}))
			},
			Config: accountPoolAndJob, ConfigPlanChecks: plans(address, plancheck.ResourceActionUpdate),
			Check: then(func() {
				got := must(site.Job(ctx, mainJob))
				equal(t, "job", fmt.Sprintln(got.State, got.PoolInfo.PoolID), "active p1\n")
			}),
		},
		resource.TestStep{
			PreConfig: func() { testbed.Must(t, site.DeleteJob(ctx, mainJob)) },
			Config:    accountPoolAndJob, ConfigPlanChecks: plans(address, plancheck.ResourceActionCreate),
		},
	)
}

func TestTaskIsCreatedImportedUpdatedAndRepaired(t *testing.T) {
	t.Parallel()
	const address = "batchhub_task.main"
	site, ctx, id := testbed.NewSite(t), t.Context(), wire.TaskID{Job: mainJob, Name: "t"}
	task := func(arguments string) string {
		return accountPoolAndJob + `
resource "batchhub_task" "main" {
  name           = "t"
  job_id         = batchhub_job.main.id
  command_line   = "sh -c 'echo $GREETING; echo aside >&2'"
  environment    = { GREETING = "hello", UNSET = null }
  required_slots = 2
  triggers       = { version = "1" }
  ` + arguments + `
}`
	}
	waited := task(`
  task_retry_maximum  = 0
  max_wall_clock_time = "PT1H"
  retention_time      = "P1D"
  wait_for_completion = true`)
	results := []statecheck.StateCheck{
		has(address, "exit_code", knownvalue.Int64Exact(0)),
		has(address, "stdout", knownvalue.StringExact("hello\n")),
		has(address, "stderr", knownvalue.StringExact("aside\n")),
	}
	runSteps(t, site,
		resource.TestStep{Config: task(""), ConfigStateChecks: []statecheck.StateCheck{has(address, "stdout", knownvalue.Null())}},
		imports(address, "environment.%", "environment.UNSET"),
		resource.TestStep{Config: waited, ConfigPlanChecks: plans(address, plancheck.ResourceActionUpdate), ConfigStateChecks: results, Check: then(func() {
			equal(t, "retention", must(site.Task(ctx, id)).Constraints.RetentionTime.String(), "P1D")
		})},
		resource.TestStep{
			PreConfig: func() { testbed.Must(t, site.DeleteTask(ctx, id)) },
			Config:    waited, ConfigPlanChecks: plans(address, plancheck.ResourceActionCreate), ConfigStateChecks: results,
		},
		resource.TestStep{Config: task(""), ConfigPlanChecks: plans(address, plancheck.ResourceActionUpdate),
			ConfigStateChecks: []statecheck.StateCheck{has(address, "exit_code", knownvalue.Null())}},
	)
}

func TestTaskArrayIsCreatedImportedUpdatedAndRepaired(t *testing.T) {
	t.Parallel()
	const address = "batchhub_task_array.main"
	site, ledger := testbed.NewSite(t), testbed.NewLedger(t)
	ledger.OpenAll()
	array := func(arguments string) string {
		return accountPoolAndJob + fmt.Sprintf(`
resource "batchhub_task_array" "main" {
  name                = "a"
  job_id              = batchhub_job.main.id
  command_line        = %q
  wait_for_completion = true
  %s
}`, ledger.Command(), arguments)
	}
	runs := func(want string) resource.TestCheckFunc {
		return then(func() {
			equal(t, "runs of x, y and z", fmt.Sprint(len(ledger.Starts("a-x")), len(ledger.Starts("a-y")), len(ledger.Starts("a-z"))), want)
		})
	}
	updates := plans(address, plancheck.ResourceActionUpdate)
	runSteps(t, site,
		resource.TestStep{Config: array(`items = { x = "1", y = "2" }`), Check: runs("1 1 0"),
			ConfigPlanChecks: resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{
				plancheck.ExpectKnownValue(address, tfjsonpath.New("task_names"),
					knownvalue.ListExact([]knownvalue.Check{knownvalue.StringExact("a-x"), knownvalue.StringExact("a-y")})),
				plancheck.ExpectKnownValue(address, tfjsonpath.New("revision"), knownvalue.NotNull()),
			}}},
		imports(address, "wait_for_completion", "succeeded"),
		resource.TestStep{Config: array(`items = { x = "1", y = "changed", z = "3" }`), ConfigPlanChecks: updates, Check: runs("1 2 1")},
		resource.TestStep{
			PreConfig: func() { testbed.Must(t, site.DeleteTask(t.Context(), wire.TaskID{Job: mainJob, Name: "a-z"})) },
			Config:    array(`items = { x = "1", y = "changed", z = "3" }`), ConfigPlanChecks: updates, Check: runs("1 2 2"),
		},
		resource.TestStep{Config: array("items = { x = \"1\" }\ntask_retry_maximum = 3"), ConfigPlanChecks: updates, Check: resource.ComposeTestCheckFunc(
			runs("1 2 2"), then(func() { equal(t, "tasks", len(must(site.Tasks(t.Context(), mainJob))), 1) }),
		)},
		resource.TestStep{Config: array("items = { x = \"1\" }\ntriggers = { again = 1 }"),
			ConfigPlanChecks: plans(address, plancheck.ResourceActionReplace), Check: runs("2 2 2")},
	)
}

func TestRespellingValuesPlansNothing(t *testing.T) {
	t.Parallel()
	config := func(spellings ...any) string {
		return fmt.Sprintf(`
resource "batchhub_account" "main" {
  name                         = "main"
  location                     = %q
  pool_allocation_mode         = %q
  allowed_authentication_modes = [%q]
}
resource "batchhub_pool" "main" {
  name           = %q
  account_id     = batchhub_account.main.id
  vm_size        = %q
  node_placement = { policy = %q }
  fixed_scale    = { resize_timeout = %q }
}
resource "batchhub_job" "main" {
  name           = "work"
  account_id     = %q
  pool_id        = batchhub_pool.main.id
  on_pool_change = %q
}
resource "batchhub_task_array" "main" {
  name                = %q
  job_id              = batchhub_job.main.id
  items               = { x = "" }
  command_line        = %q
  max_wall_clock_time = %q
  wait_for_completion = true
}`, spellings...)
	}
	runSteps(t, testbed.NewSite(t),
		resource.TestStep{Config: config("West Europe", "batchservice", "sharedkey", "P1", "standard_d2s_V3", "ZONAL",
			"90s", "West Europe/main", "Requeue", "A", "sh -c '\r\ntrue\r\n'", "1h")},
		resource.TestStep{ConfigPlanChecks: plansNothing,
			Config: config("westeurope", "BatchService", "SharedKey", "p1", "Standard_D2s_v3", "Zonal", "PT1M30S",
				"westeurope/main", "requeue", "a", "sh -c '\ntrue\n'", "PT60M")},
	)
}

func TestFixedSettingsReplaceTheirResourceAndNoOthersDo(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	poolChanges := map[string]string{
		"name": `"other"`, "vm_size": `"Standard_F2s_v2"`, "max_tasks_per_node": "2", "node_placement": `{ policy = "Zonal" }`,
		"inter_node_communication": `"Enabled"`, "task_scheduling_policy": `{ node_fill_type = "Pack" }`,
		"storage_image_reference": `{ publisher = "canonical", offer = "ubuntu-24_04-lts", sku = "server" }`,
	}
	taskChanges := map[string]string{
		"name": `"other"`, "command_line": `"false"`, "environment": `{ A = "b" }`, "depends_on_tasks": `["first"]`,
		"required_slots": "2", "triggers": `{ A = "b" }`,
	}
	// Each argument gets a resource of its own, so that one plan tries them all.
	configure := func(changed bool) {
		config := accountPoolAndJob
		add := func(kind string, changes map[string]string, base func(name string) map[string]string) {
			for argument, value := range changes {
				arguments := base(argument)
				if changed {
					arguments[argument] = value
				}
				config += fmt.Sprintf("resource %q %q {\n", kind, argument)
				for name, value := range arguments {
					config += fmt.Sprintf("  %s = %s\n", name, value)
				}
				config += "}\n"
			}
		}
		add("batchhub_pool", poolChanges, func(name string) map[string]string {
			return map[string]string{"name": `"` + name + `"`, "account_id": "batchhub_account.main.id", "vm_size": `"Standard_D2s_v3"`, "fixed_scale": "{}"}
		})
		add("batchhub_task", taskChanges, func(name string) map[string]string {
			return map[string]string{"name": `"` + name + `"`, "job_id": "batchhub_job.main.id", "command_line": `"true"`}
		})
		w.Configure("%s", config)
	}
	configure(false)
	w.Apply().Succeeds()
	configure(true)
	testbed.Contains(t, w.Apply().Succeeds(), "Plan: 13 to add, 0 to change, 13 to destroy")
	equal(t, "the new image's agent",
		must(w.Pool(t.Context(), wire.PoolID{Account: mainAccount, Name: "storage_image_reference"})).VirtualMachineConfiguration.NodeAgentSKUID,
		"batch.node.ubuntu 24.04")
	w.PlanIsEmpty()
}

func TestImportBlocksAdoptWhatABatchClientMadeWithNoChange(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	testbed.Must(t, w.AddTask(t.Context(), w.NewJob(1, 4), testbed.TaskSpec("t", "true")))
	w.Configure(accountPoolAndJob + `
resource "batchhub_task" "main" {
  name         = "t"
  job_id       = batchhub_job.main.id
  command_line = "true"
}
import {
  to = batchhub_account.main
  id = "West Europe/main"
}
import {
  to = batchhub_pool.main
  id = "westeurope/main/pools/P1"
}
import {
  to = batchhub_job.main
  id = "westeurope/main/jobs/work"
}
import {
  to = batchhub_task.main
  id = "westeurope/main/jobs/work/tasks/t"
}`)
	testbed.Contains(t, w.Apply().Succeeds(), "4 imported, 0 added, 0 changed, 0 destroyed")
}
