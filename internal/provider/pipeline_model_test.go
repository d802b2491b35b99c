//go:build pipelines

package provider_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/pipeline"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// stageProgram does what pipeline.Output and pipeline.Signature say. It takes the workspace, and the stage's name, script, salt and constancy.
const stageProgram = `hash() { sha256sum | cut -c1-12; }
inputs=$(for file in $(find . -type f | cut -c3- | LC_ALL=C sort); do echo "$file $(cat "$file")"; done | hash)
task="$2/${BATCHHUB_KEY:-all}"
if grep -qx "$task" "$1/broken"; then
  echo "$task $3:$BATCHHUB_ITEM:$inputs false" >>"$1/runs"
  exit 1
fi
echo "$task $3:$BATCHHUB_ITEM:$inputs true" >>"$1/runs"
[ "$5" = true ] && inputs=
printf %s "$(printf '%s %.1s %s' "$4" "$BATCHHUB_ITEM" "$inputs" | hash)" >../out
`

func TestRandomPipelinesGiveWhatARunFromNothingWouldAndRunNothingNeedlessly(t *testing.T) {
	t.Parallel()
	first := must(strconv.ParseUint(cmp.Or(os.Getenv("SEED"), "1"), 10, 64))
	for seed := first; seed < first+4; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m := &pipelineModel{T: t, w: testbed.NewWorkspace(t), upToDate: true, size: "Standard_D2s_v3"}
			m.Draw, m.Jobs = rand.New(rand.NewPCG(seed, 0)).IntN, []string{"one", "one", "two"}
			writeFiles(t, m.w, map[string]string{"stage.sh": stageProgram, "runs": "", "broken": ""})
			for range 3 + m.Draw(3) {
				m.AddStage()
			}
			for range 12 {
				m.round()
			}
		})
	}
}

type pipelineModel struct {
	*testing.T
	pipeline.Editor
	w     *testbed.Workspace
	audit pipeline.Audit
	size  string
	// upToDate is true if the last apply succeeded. applied is true once one has.
	upToDate, applied bool
}

func addressOf(s *pipeline.Stage) string {
	if s.IsArray() {
		return "batchhub_task_array." + s.Name
	}
	return "batchhub_task." + s.Name
}

func (m *pipelineModel) configure() {
	results := func(names ...string) (all []string) {
		for _, name := range names {
			all = append(all, addressOf(m.Stage(name))+".results")
		}
		return all
	}
	config := linked(account) + fmt.Sprintf(`
resource "batchhub_pool" "main" {
  name_prefix        = "p-"
  account_id         = batchhub_account.main.id
  vm_size            = %q
  max_tasks_per_node = 4
  fixed_scale        = { target_dedicated_nodes = 1 }
  lifecycle { create_before_destroy = true }
}
resource "batchhub_job" "all" {
  for_each       = toset(["one", "two"])
  name           = each.key
  account_id     = batchhub_account.main.id
  pool_id        = batchhub_pool.main.id
  on_pool_change = "overlap"
}`, m.size)
	var names []string
	for _, s := range m.Pipeline {
		names = append(names, s.Name)
		key, items := pipeline.SingleKey, ""
		if s.Items != nil {
			key, items = "$BATCHHUB_KEY", "items = {\n"
			for key, item := range s.Items {
				items += fmt.Sprintf("%s = %q\n", key, item)
			}
			items += "}"
		} else if s.IsArray() {
			key, items = "$BATCHHUB_KEY", "items_from = "+results(s.ItemsFrom)[0]
		}
		config += fmt.Sprintf(`
resource %q %[2]q {
  name                = %[2]q
  job_id              = batchhub_job.all[%q].id
  inputs_from         = [%s]
  command_line        = "sh '%[5]s/stage.sh' '%[5]s' %[2]s %[6]d %d %t"
  output_files        = [{ file_pattern = "../out", container = "work", path = "%[2]s/%[9]s", required = true }]
  wait_for_completion = %t
  keep_last_output    = %t
  %s
}`, strings.Split(addressOf(s), ".")[0], s.Name, s.Job, strings.Join(results(s.InputsFrom...), ", "),
			m.w.Dir, s.Script, s.Salt, s.Constant, key, s.Wait, s.KeepLastOutput, items)
	}
	m.w.Configure(`%s
resource "batchhub_download" "all" {
  inputs_from = [%s]
  directory   = "results"
}`, config, strings.Join(results(names...), ", "))
}

func (m *pipelineModel) round() {
	for range m.Draw(3) {
		m.Log(m.Edit())
	}
	want, broken, args := m.FromNothing(), "", []string{}
	for i := 0; i < 2 && len(want.Outputs) > 0 && m.applied; i++ {
		task := pipeline.Pick(&m.Editor, slices.Sorted(maps.Keys(want.Outputs)))
		blob := wire.BlobID{Storage: mainStorage, Container: "work", Name: task}
		switch m.Draw(9) {
		case 0:
			broken += task + "\n"
		case 1:
			testbed.Must(m, m.w.DeleteBlob(m.Context(), blob))
			m.audit.Lose(task)
		case 2:
			must(m.w.PutBlob(m.Context(), blob, strings.NewReader("tampered with")))
			m.audit.Lose(task)
		case 3:
			s := pipeline.Pick(&m.Editor, m.Pipeline)
			args = append(args, "-replace="+addressOf(s))
			m.audit.Forget(s.Name)
		case 4:
			m.size = pipeline.Pick(&m.Editor, []string{"Standard_D2s_v3", "Standard_D4s_v3"})
		}
	}
	m.w.Write("broken", broken)
	m.configure()
	interrupts := m.applied && m.Draw(5) == 0
	m.Logf("broken: %q, arguments: %v, interrupted: %t", broken, args, interrupts)
	apply := m.w.Apply(args...)
	if interrupts {
		testbed.Eventually(m, "the apply has begun or ended", func() bool { return apply.Ended() || strings.Contains(apply.Output(), "ing...") })
		if !apply.Ended() {
			_ = syscall.Kill(apply.PID(), syscall.SIGINT) // It may have ended just now.
		}
	}
	result := apply.Wait()
	succeeded := result.ExitCode == 0 && strings.Contains(result.Stdout, "Apply complete!") && !strings.Contains(result.Output(), "Interrupt received")
	if !succeeded && broken == "" && !interrupts {
		m.Fatalf("the apply failed, and nothing was broken:\n%s", result.Output())
	}
	m.awaitRest()
	if err := m.audit.Check(m.takeRuns(), want, m.upToDate && succeeded); err != nil {
		m.Fatalf("%v\n%s", err, result.Output())
	}
	m.upToDate, m.applied = succeeded, true
	if succeeded {
		equal(m.T, "the results", filesIn(m.w, "results"), fmt.Sprint(map[string]string(want.Outputs)))
		m.w.PlanIsEmpty()
	}
}

// awaitRest waits until the engine has finished what it can after Terraform has exited.
func (m *pipelineModel) awaitRest() {
	testbed.Eventually(m, "the jobs are at rest", func() bool {
		return !slices.ContainsFunc(must(m.w.Jobs(m.Context(), mainAccount)), func(job wire.Job) bool {
			return job.Extra.TaskCounts.Unfinished() > 0 && job.Extra.Obstacle == nil || job.Extra.Purging || job.Extra.AwaitsInputs
		})
	})
}

func (m *pipelineModel) takeRuns() (runs []pipeline.Run) {
	for line := range strings.Lines(string(must(fs.ReadFile(os.DirFS(m.w.Dir), "runs")))) {
		words := strings.Fields(line)
		runs = append(runs, pipeline.Run{Task: words[0], Signature: words[1], Succeeded: words[2] == "true"})
	}
	testbed.Must(m, os.Truncate(filepath.Join(m.w.Dir, "runs"), 0))
	m.Log("runs: ", runs)
	return runs
}
