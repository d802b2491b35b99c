//go:build pipelines

package provider_test

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestBackoffAndGraceAreImportedAndChangeInPlace(t *testing.T) {
	t.Parallel()
	config := func(required, policy string) string {
		work := fmt.Sprintf(`
  job_id         = batchhub_job.main.id
  command_line   = "true"
  resource_files = [{ auto_storage_container_name = "in", blob_name = "f" }]
  output_files   = [{ file_pattern = "f", container = "out", required = true }, { file_pattern = "log", container = "out", required = %s }]
  %s`, required, policy)
		return linked(account) + fmt.Sprintf(`
resource "batchhub_job" "main" {
  name       = "work"
  account_id = batchhub_account.main.id
  pool_id    = "westeurope/main/pools/p1"
  %[1]s
}
resource "batchhub_task" "main" {
  name = "single"
  %[2]s
}
resource "batchhub_task_array" "main" {
  name  = "t"
  items = { a = "a" }
  %[2]s
}`, policy, work)
	}
	const both = `kill_grace = "PT30S"` + "\n" + `retry_backoff = { initial = "PT1S", max = "PT1M" }`
	var inPlace resource.ConfigPlanChecks
	for _, address := range []string{"batchhub_job.main", "batchhub_task.main", "batchhub_task_array.main"} {
		inPlace.PreApply = append(inPlace.PreApply, plancheck.ExpectResourceAction(address, plancheck.ResourceActionUpdate))
	}
	runSteps(t, testbed.NewSite(t),
		resource.TestStep{Config: config("null", `retry_backoff = { initial = "0s" }`)},
		resource.TestStep{Config: config("null", both), ConfigPlanChecks: inPlace},
		imports("batchhub_job.main"),
		imports("batchhub_task.main"),
		imports("batchhub_task_array.main"),
		resource.TestStep{Config: config("false", ""), ConfigPlanChecks: inPlace},
	)
}
