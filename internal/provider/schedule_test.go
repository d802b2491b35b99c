package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

var mainSchedule = wire.ScheduleID{Account: mainAccount, Name: "often"}

func scheduled(timetable, command, more string) string {
	return accountAndPool + fmt.Sprintf(`
resource "batchhub_job_schedule" "main" {
  name       = "often"
  account_id = batchhub_account.main.id
  schedule   = { %s }
  job        = { pool_id = batchhub_pool.main.id, job_manager_task = { command_line = %q } }
  %s
}`, timetable, command, more)
}

func scheduledJob(n int) wire.JobID {
	return wire.JobID{Account: mainAccount, Name: fmt.Sprint("often:job-", n)}
}

func TestAScheduleMakesOneJobAtATimeThatIsNoDriftAndGoesWithIt(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	const address = "batchhub_job_schedule.main"
	hourly := `recurrence_interval = "1h", do_not_run_after = "2999-01-01T01:00:00+01:00"`
	runSteps(t, site,
		resource.TestStep{Config: scheduled(`recurrence_interval = "PT1S"`, "echo tick", ""), PostApplyFunc: func() {
			equal(t, "output", string(site.AwaitTask(scheduledJob(3), "manager", wire.TaskComplete).Extra.Output.Stdout.Data), "tick\n")
			first, second := must(site.Job(t.Context(), scheduledJob(1))), must(site.Job(t.Context(), scheduledJob(2)))
			equal(t, "two at once", second.CreationTime.Before(first.ExecutionInfo.EndTime), false)
		}},
		resource.TestStep{Config: scheduled(hourly, "echo tock", "enabled = false"), ConfigPlanChecks: plans(address, plancheck.ResourceActionUpdate)},
		imports(address, "schedule.recurrence_interval", "schedule.do_not_run_after"),
		resource.TestStep{
			Config:           scheduled(`recurrence_interval = "PT60M", do_not_run_after = "2999-01-01T00:00:00Z"`, "echo tock", "enabled = false"),
			ConfigPlanChecks: plansNothing,
		},
		resource.TestStep{
			PreConfig: func() { testbed.Must(t, site.SetScheduleEnabled(t.Context(), mainSchedule, true)) },
			Config:    scheduled(hourly, "echo tock", "enabled = false"), ConfigPlanChecks: plans(address, plancheck.ResourceActionUpdate),
		},
		resource.TestStep{Config: accountAndPool, PostApplyFunc: func() { equal(t, "jobs", len(must(site.Jobs(t.Context(), mainAccount))), 0) }},
	)
}

func TestAScheduleThatHasRunOutPlansNothingUntilItIsChanged(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Configure("%s", scheduled("", "true", ""))
	w.Apply().Succeeds()
	testbed.Eventually(t, "the schedule has run out", func() bool { return must(w.Schedule(t.Context(), mainSchedule)).State == wire.ScheduleComplete })
	w.PlanIsEmpty()
	w.Configure("%s", scheduled("", "true", "enabled = false"))
	testbed.Contains(t, w.Apply().Succeeds(), "0 added, 1 changed")
	w.PlanIsEmpty()
	w.Configure("%s", scheduled(`recurrence_interval = "1h", do_not_run_until = "9999-12-31T23:59:59-05:00"`, "true", ""))
	testbed.Contains(t, w.Apply().Succeeds(), "It has run out", "1 added, 0 changed, 1 destroyed")
	equal(t, "the first run, after the year 9999 in UTC", must(w.Schedule(t.Context(), mainSchedule)).ExecutionInfo.NextRunTime, wire.LastTime)
	w.PlanIsEmpty()
}

func TestAScheduledJobFollowsItsScheduleToANewPool(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	config := scheduled(`recurrence_interval = "1h"`, "printenv AZ_BATCH_POOL_ID", "")
	w.Configure("%s", strings.Replace(config, "target_dedicated_nodes = 1", "target_dedicated_nodes = 0", 1))
	w.Apply().Succeeds()
	w.Configure("%s", strings.Replace(config, `"p1"`, `"p2"`, 1))
	w.Apply().Succeeds()
	equal(t, "pool", string(w.AwaitTask(scheduledJob(1), "manager", wire.TaskComplete).Extra.Output.Stdout.Data), "p2\n")
}

func TestAJobsOwnTasksRunInOrderAndItsManagerGetsAToken(t *testing.T) {
	t.Parallel()
	w := testbed.NewWorkspace(t)
	w.Write("note.sh", `echo "$1" >>"$LOG"`)
	job := `
locals { note = [{ file_path = "note.sh", source = "note.sh" }] }
resource "batchhub_job" "main" {
  name                          = "work"
  account_id                    = batchhub_account.main.id
  pool_id                       = batchhub_pool.main.id
  on_all_tasks_complete         = "terminatejob"
  common_environment_properties = { LOG = abspath("log/order") }
  job_preparation_task          = { command_line = "sh note.sh prepared", resource_files = local.note }
  job_release_task              = { command_line = "sh note.sh released", resource_files = local.note }
  job_manager_task = {
    command_line           = "sh -c 'printenv AZ_BATCH_AUTHENTICATION_TOKEN && sh note.sh managed'"
    resource_files         = local.note
    kill_job_on_completion = false
  }
}
data "batchhub_job" "main" { id = batchhub_job.main.id }`
	w.Configure("%s", strings.Replace(accountAndPool, `"West Europe"`, `"West Europe"`+"\nallowed_authentication_modes = []", 1)+job)
	w.Plan().Fails("does not allow TaskAuthenticationToken", "authentication_token = false")

	writeFiles(t, w, map[string]string{"log/order": ""})
	w.Configure("%s", accountAndPool+job)
	w.Apply().Succeeds()
	w.AwaitJob(mainJob, "has completed", func(job *wire.Job) bool { return job.State == wire.JobComplete })
	equal(t, "order", filesIn(w, "log"), "map[order:prepared\nmanaged\nreleased\n]")
	w.Terraform("state", "rm", "batchhub_job.main").Succeeds()
	w.Terraform("import", "batchhub_job.main", mainJob.String()).Succeeds()
	w.PlanIsEmpty()

	w.Write("note.sh", "true")
	testbed.Contains(t, w.Plan().Succeeds(), "must be replaced", "will start afresh, without its only task", `The content of "note.sh" has changed.`)
}
