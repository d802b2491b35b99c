package benchmark

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/background"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// twoStages and twoRules run the same commands: each is a shell, which starts one program.
const twoStages = `
resource "batchhub_task_array" "upper" {
  name         = "upper"
  job_id       = batchhub_job.work.id
  input_files  = { dir = "files" }
  command_line = "sh -c 'tr a-z A-Z <$BATCHHUB_ITEM >out'"
  output_files = [{ file_pattern = "out", container = "work", path = "upper/$BATCHHUB_ITEM", required = true }]
}
resource "batchhub_task_array" "reversed" {
  name                = "reversed"
  job_id              = batchhub_job.work.id
  items_from          = batchhub_task_array.upper.results
  command_line        = "sh -c 'tac <upper/$BATCHHUB_ITEM >out'"
  output_files        = [{ file_pattern = "out", container = "work", path = "reversed/$BATCHHUB_ITEM", required = true }]
  wait_for_completion = true
}`

const twoRules = `
all: $(patsubst files/%,reversed/%,$(wildcard files/*))
.SECONDARY:
upper/%: files/% ; tr a-z A-Z <$< >$@
reversed/%: upper/% ; tac <$< >$@
`

const stageFiles = 3000

func writeStageFiles(b *testing.B, dir string) {
	testbed.Must(b, os.Mkdir(filepath.Join(dir, "files"), 0o750))
	for i := range stageFiles {
		testbed.Must(b, os.WriteFile(filepath.Join(dir, "files", strconv.Itoa(i)), fmt.Appendf(nil, "file\nnumber %d\n", i), 0o600))
	}
}

func checkStageResults(b *testing.B, dir string) {
	for i := range stageFiles {
		got, err := os.ReadFile(filepath.Join(dir, "reversed", strconv.Itoa(i)))
		testbed.Must(b, err)
		if want := fmt.Sprintf("NUMBER %d\nFILE\n", i); string(got) != want {
			b.Fatalf("got %q, want %q", got, want)
		}
	}
}

func makeRate(b *testing.B) float64 {
	dir := testbed.TempDir(b)
	writeStageFiles(b, dir)
	testbed.Must(b, os.WriteFile(filepath.Join(dir, "Makefile"), []byte(twoRules), 0o600))
	testbed.Start(b, dir, nil, "mkdir", "upper", "reversed").Succeeds()
	// Its commands get the variables that a task inherits, since PATH and LANG change what they cost, and none of the make that runs the benchmarks.
	args := []string{"-i"}
	for name, value := range background.BaseEnvironment() {
		args = append(args, name+"="+value)
	}
	args = append(args, "make", "--silent", "--no-builtin-rules", "-j"+strconv.Itoa(slots))
	elapsed := timed(func() { testbed.Start(b, dir, nil, "env", args...).Succeeds() })
	checkStageResults(b, dir)
	return perSecond(2*stageFiles, elapsed)
}

// BenchmarkTwoStages times a first apply, which also starts the engine and uploads the files. make runs before and after.
func BenchmarkTwoStages(b *testing.B) {
	const tasks = 2 * stageFiles
	w := testbed.NewWorkspace(b)
	writeStageFiles(b, w.Dir)
	configureStages(w, twoStages)

	before := makeRate(b)
	rate := perSecond(tasks, timed(func() { w.Apply().Succeeds() }))
	report(b, milliseconds(processorTime(b, w.Site, datadir.Engine))/tasks, "engine-cpu-ms/task")
	report(b, milliseconds(processorTime(b, w.Site, datadir.Agent))/tasks, "agent-cpu-ms/task")
	byMake := (before + makeRate(b)) / 2

	w.AwaitCounts(workJob, wire.TaskCounts{Succeeded: tasks})
	w.Write("download.tf", `
resource "batchhub_download" "results" {
  inputs_from = [batchhub_task_array.reversed.results]
  directory   = "results"
}`)
	w.Apply().Succeeds()
	checkStageResults(b, filepath.Join(w.Dir, "results"))
	report(b, rate, "tasks/s")
	report(b, byMake, "make-tasks/s")
	report(b, rate/byMake, "of-make")
}
