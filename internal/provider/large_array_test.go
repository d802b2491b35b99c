//go:build pipelines

package provider_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const largeArray = account + `
resource "batchhub_job" "main" {
  name       = "work"
  account_id = batchhub_account.main.id
  pool_id    = "${batchhub_account.main.id}/pools/absent"
}
resource "batchhub_task_array" "large" {
  name            = "large"
  job_id          = batchhub_job.main.id
  items           = { for pair in setproduct(range(%d), range(100)) : join("-", pair) => pair[1] }
  command_line    = "true"
  list_task_names = %s
}
output "names" { value = try(length(batchhub_task_array.large.task_names), "none") }
output "results" { value = batchhub_task_array.large.results }
output "revision" { value = batchhub_task_array.large.revision }
`

func TestALargeArrayStopsListingItsTasksWithoutRunningThemAgain(t *testing.T) {
	t.Parallel()
	const advice = "set list_task_names = false"
	w := testbed.NewWorkspace(t)
	w.Configure(largeArray, 20, "null")
	lacks(t, w.Apply().Succeeds(), advice)
	equal(t, "names", outputs(w, "names"), "2000")
	w.Configure(largeArray, 21, "null")
	testbed.Contains(t, w.Apply().Succeeds(), advice, "will run 100 tasks")
	equal(t, "names", outputs(w, "names"), "2100")

	ended := wire.TaskID{Job: mainJob, Name: "large-0-0"}
	testbed.Must(t, w.TerminateTask(t.Context(), ended))
	before := outputs(w, "results", "revision")
	w.Configure(largeArray, 21, "false")
	lacks(t, w.Apply().Succeeds(), advice, "will run")
	equal(t, "outputs", outputs(w, "names", "results", "revision"), "none "+before)
	equal(t, "the task that had ended", must(w.Task(t.Context(), ended)).State, wire.TaskComplete)
	w.PlanIsEmpty()

	adopter := adopting(t, w.Site)
	testbed.Contains(t, exportTo(t, adopter, w.Site).Stdout, "list_task_names = false")
	testbed.Contains(t, adopter.Apply().Succeeds(), "Plan: 3 to import, 0 to add, 0 to change, 0 to destroy.")

	w.Configure(largeArray, 21, "true")
	lacks(t, w.Apply().Succeeds(), "will run")
	equal(t, "outputs", outputs(w, "names", "results", "revision"), "2100 "+before)
	w.Destroy().Succeeds()
}
