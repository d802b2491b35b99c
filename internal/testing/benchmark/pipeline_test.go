package benchmark

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const threeStages = `
resource "batchhub_task_array" "first" {
  name         = "first"
  job_id       = batchhub_job.work.id
  input_files  = { dir = "files" }
  command_line = "true"
  output_files = [{ file_pattern = "$BATCHHUB_ITEM", container = "work", path = "first/$BATCHHUB_KEY", required = true }]
}
resource "batchhub_task_array" "second" {
  name         = "second"
  job_id       = batchhub_job.work.id
  items_from   = batchhub_task_array.first.results
  command_line = "true"
  output_files = [{ file_pattern = "first/*", container = "work", path = "second", required = true }]
}
resource "batchhub_task" "merge" {
  name         = "merge"
  job_id       = batchhub_job.work.id
  inputs_from  = [batchhub_task_array.second.results]
  command_line = "sh -c 'ls second | wc -l >count'"
  output_files = [{ file_pattern = "count", container = "work", path = "count" }]
}
resource "batchhub_download" "count" {
  inputs_from = [batchhub_task.merge.results]
  directory   = "results"
}`

// pipelineCost is what a pipeline of one size takes.
type pipelineCost struct{ tasksPerSecond, planSeconds, planMiB, engineMiB, editSeconds float64 }

func measurePipeline(b *testing.B, files int) (cost pipelineCost) {
	w := testbed.NewWorkspace(b)
	testbed.Must(b, os.Mkdir(filepath.Join(w.Dir, "files"), 0o750))
	for i := range files {
		w.Write(fmt.Sprint("files/", i), fmt.Sprintln(i))
	}
	configureStages(w, threeStages)
	cost.tasksPerSecond = perSecond(2*files+1, timed(func() { w.Apply().WithoutTimeout().Succeeds() }))
	w.AwaitCounts(workJob, wire.TaskCounts{Succeeded: 2*files + 1})

	w.Batchhub("stop").Succeeds() // The engine's peak is then that of loading the pipeline and serving its plans.
	w.PlanIsEmpty()
	cost.planSeconds = typical(3, func(int) {
		plan := w.Plan("-detailed-exitcode")
		plan.Succeeds()
		cost.planMiB = max(cost.planMiB, plan.PeakMiB())
	}).Seconds()
	cost.engineMiB = peakMiB(b, w.Site)

	w.Write("files/0", "edited")
	cost.editSeconds = timed(func() { w.Apply().WithoutTimeout().Succeeds() }).Seconds()
	if count, _ := os.ReadFile(filepath.Join(w.Dir, "results", "count")); strings.TrimSpace(string(count)) != fmt.Sprint(files) {
		b.Fatalf("the merge saw %s of %d files", count, files)
	}
	return cost
}

// BenchmarkPipelinePlan compares the plan with no changes of three stages over 2,000 files with that over 20,000.
func BenchmarkPipelinePlan(b *testing.B) {
	const mostGrowth = 12
	small, large := measurePipeline(b, 2000), measurePipeline(b, 20000)
	for unit, pair := range map[string][2]float64{
		"plan-s": {small.planSeconds, large.planSeconds}, "plan-MiB": {small.planMiB, large.planMiB}, "engine-MiB": {small.engineMiB, large.engineMiB},
	} {
		report(b, pair[0], "2000-"+unit)
		report(b, pair[1], "20000-"+unit)
		report(b, pair[1]/pair[0], "ratio-"+unit)
		if pair[1] > mostGrowth*pair[0] {
			b.Errorf("%s grows from %.1f to %.1f, which is more than %d times", unit, pair[0], pair[1], mostGrowth)
		}
	}
	report(b, small.tasksPerSecond, "2000-tasks/s")
	report(b, large.tasksPerSecond, "20000-tasks/s")
	report(b, small.editSeconds, "2000-edit-s")
	report(b, large.editSeconds, "20000-edit-s")
}
