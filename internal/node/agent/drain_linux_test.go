package agent_test

import (
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/agent"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/process"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func withDrainTimeouts(grace, limit time.Duration) func(*agent.Config) {
	return func(config *agent.Config) { config.DrainTimeouts = process.DrainTimeouts{Grace: grace, Limit: limit} }
}

// slowCat outlasts a short grace once its input has ended.
const slowCat = `{ text=$(cat); sleep 0.3; echo "$text"; }`

func TestWhatAScriptHandsToAHelperGetsToFinish(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"tee":                       `exec > >(tee run.log) 2>&1; echo last`,
		"a slow one":                `exec > >(` + slowCat + `); echo last`,
		"a chain":                   `exec > >(gzip | ` + `{ cat > out.gz; sleep 0.3; cat out.gz; }` + ` | gunzip); echo last`,
		"one behind a named pipe":   `mkfifo p; sort p | ` + slowCat + ` & exec > p; echo last`,
		"one that a sleeper holds":  `exec > >(gzip | gunzip) 2>&1; sleep 600 & echo last`,
		"one in another group":      `timeout 600 bash -c 'exec > >(` + slowCat + `); echo last'; true`,
		"one with no pipe, at work": `{ for ((i = 0; i < 100000; i++)); do :; done; echo last; } &`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, withDrainTimeouts(50*time.Millisecond, time.Hour))
			for _, run := range []int64{r.start("j/plain", script), r.start("j/masked", script, withSecret("hush"))} {
				if output := r.result(run).Output; string(output.Stdout.Data) != "last\n" || output.Stderr.Size > 0 {
					t.Errorf("in run %d, stdout is %q, and stderr %q", run, output.Stdout.Data, output.Stderr.Data)
				}
			}
		})
	}
}

func TestAHelperThatNeverEndsIsKilledAndTheTaskSaysSo(t *testing.T) {
	t.Parallel()
	r := newRig(t, withDrainTimeouts(time.Hour, 200*time.Millisecond))
	result := r.complete("j/t", `exec > >(echo $BASHPID > helper; exec sleep 600); until [ -s helper ]; do sleep 0.01; done; exit 3`)
	stderr, _ := os.ReadFile(r.path(taskDir("j/t") + "/stderr.txt"))
	testbed.Contains(t, string(stderr), "batchhub: a background process had not finished", "Have the script wait for it")
	if result.ExitCode != 3 || string(result.Output.Stderr.Data) != string(stderr) || alive(r.pidIn("j/t", "helper")) {
		t.Errorf("got %+v", result)
	}
}

func TestAHelperThatADaemonKeepsWaitingIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	r := newRig(t, withDrainTimeouts(50*time.Millisecond, time.Hour))
	output := r.complete("j/t", `exec > >(tee run.log) 2>&1; `+leaveStray+`echo last`).Output
	testbed.Contains(t, string(output.Stderr.Data), "its output may be incomplete")
	if string(output.Stdout.Data) != "last\n" || !alive(r.pidIn("j/t", "stray")) {
		t.Errorf("stdout is %q, or the daemon is dead", output.Stdout.Data)
	}
}

func TestAStopDuringTheWaitForHelpersLeavesTheExitCode(t *testing.T) {
	t.Parallel()
	r := newRig(t, withDrainTimeouts(time.Hour, time.Hour))
	run := r.start("j/t", `exec > >(sort); sleep 600 & echo $! > sleeper; echo $$ > leader; echo last; exit 3`)
	r.awaitDeath(r.pidIn("j/t", "leader"))
	r.send(agentwire.Command{Stop: run})
	result := r.result(run)
	if result.ExitCode != 3 || result.Stopped || string(result.Output.Stdout.Data) != "last\n" || alive(r.pidIn("j/t", "sleeper")) {
		t.Errorf("got %+v", result)
	}
}

func TestATimeLimitDuringTheWaitForHelpersCostsNeitherSuccessNorUploads(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t).LinkStorage().WithJob(1, 1)
	a.Store("results", "other", "")
	spec := testbed.TaskSpec("t", shellquote.Join("bash", "-c", `echo done > result; exec 3> >(sleep 600); printf $$`))
	spec.OutputFiles = []wire.OutputFile{testbed.Output("result", "results", "")}
	a.Queue(spec)
	a.AwaitTask(a.Work, "t", wire.TaskRunning)
	testbed.Eventually(t, "its program has ended", func() bool {
		pid, err := strconv.Atoi(a.REST.Get("/jobs/work/tasks/t/files/stdout.txt").Body)
		return err == nil && !alive(pid)
	})
	spec.Constraints.MaxWallClockTime = wire.Duration(time.Millisecond)
	testbed.Must(t, a.UpdateTask(t.Context(), wire.TaskID{Job: a.Work, Name: "t"}, spec.Constraints))
	testbed.Contains(t, a.AwaitTask(a.Work, "t", wire.TaskComplete).Summary(), "Task t succeeded.")
	if stored := a.Stored("results"); stored["result"] != "done\n" {
		t.Errorf("the container holds %v", stored)
	}
}

func TestAPreparationWaitsForItsHelpersButNotForItsDaemons(t *testing.T) {
	t.Parallel()
	r := newRig(t, withDrainTimeouts(time.Hour, time.Hour))
	const script = `sleep 600 > >(cat | cat) & echo $! > daemon; exec > >(` + slowCat + `); echo last`
	result := r.complete("j/prepare", script, asPreparation)
	if string(result.Output.Stdout.Data) != "last\n" || !alive(r.pidIn("j/prepare", "daemon")) {
		t.Errorf("got %+v", result)
	}
}
