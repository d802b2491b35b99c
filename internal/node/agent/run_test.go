package agent_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// alive is false of a process that has died, even if no one has reaped it.
func alive(pid int) bool {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return !bytes.Contains(stat, []byte(") Z "))
	}
	return syscall.Kill(pid, 0) == nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func nodeRoot(a *testbed.Tenant, task *wire.Task) string {
	return filepath.Join(a.Data.Nodes(), task.NodeInfo.NodeID)
}

func stdout(task *wire.Task) string { return string(task.Extra.Output.Stdout.Data) }

func TestATaskGetsBatchsVariablesAndNoSecretOfTheEnginesStarter(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"start", "serve"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			site := testbed.NewSite(t)
			starter := testbed.Start(t, site.Dir, []string{"CLOUD_PASSWORD=hunter2", "BATCHHUB_TOKEN=hunter3", "TZ=Etc/UTC"}, testbed.Binary(t), command)
			testbed.Eventually(t, "the engine serves", func() bool { return strings.Contains(starter.Output(), "http://127.0.0.1:") })
			a := site.Tenant(t).WithJob(1, 1)
			spec := testbed.TaskSpec("t", "env")
			spec.EnvironmentSettings = wire.NameValues(map[string]string{"OWN": "a b=c", "AZ_BATCH_JOB_ID": "forged"})
			task := a.Complete(spec)

			root, dir := nodeRoot(a, task), nodeRoot(a, task)+"/workitems/work/job-1/t"
			variables := strings.Split(stdout(task), "\n")
			for _, want := range []string{
				"OWN=a b=c", "TZ=Etc/UTC", "HOME=" + dir + "/wd", "BATCHHUB_LOCATION=westeurope",
				"AZ_BATCH_ACCOUNT_NAME=" + a.REST.Account, "AZ_BATCH_ACCOUNT_URL=" + a.REST.Endpoint + "/",
				"AZ_BATCH_POOL_ID=p1", "AZ_BATCH_JOB_ID=work", "AZ_BATCH_TASK_ID=t",
				"AZ_BATCH_NODE_ID=" + task.NodeInfo.NodeID, "AZ_BATCH_NODE_IS_DEDICATED=true",
				"AZ_BATCH_NODE_ROOT_DIR=" + root, "AZ_BATCH_NODE_SHARED_DIR=" + root + "/shared",
				"AZ_BATCH_NODE_STARTUP_DIR=" + root + "/startup", "AZ_BATCH_NODE_MOUNTS_DIR=" + root + "/fsmounts",
				"AZ_BATCH_TASK_DIR=" + dir, "AZ_BATCH_TASK_WORKING_DIR=" + dir + "/wd",
			} {
				if !slices.Contains(variables, want) {
					t.Errorf("want %s in:\n%s", want, stdout(task))
				}
			}
			token, err := site.Data.Token()
			testbed.Must(t, err)
			for _, secret := range []string{"hunter2", "hunter3", token, a.REST.Key} {
				if strings.Contains(stdout(task), secret) {
					t.Errorf("%s reached the task:\n%s", secret, stdout(task))
				}
			}
			site.Batchhub("stop").Succeeds()
		})
	}
}

func TestRunningATask(t *testing.T) {
	t.Parallel()
	const task = "/jobs/work/tasks/t"
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"it starts in an empty directory of Batch's layout, with nothing to read": func(t *testing.T, a *testbed.Tenant) {
			done := a.WithJob(1, 1).Complete(testbed.TaskSpec("t", `sh -c 'cat; ls -A; echo; ls ..; echo; ls "$AZ_BATCH_NODE_ROOT_DIR"'`))
			if want := "\nstderr.txt\nstdout.txt\nwd\n\napplications\nfsmounts\nshared\nstartup\nvolatile\nworkitems\n"; stdout(done) != want {
				t.Errorf("got %q, want %q", stdout(done), want)
			}
		},
		"its exit code decides its result": func(_ *testing.T, a *testbed.Tenant) {
			a.WithJob(1, 1).Complete(testbed.TaskSpec("t", "true"))
			a.Complete(testbed.TaskSpec("fails", "sh -c 'exit 42'"))
			a.Complete(testbed.TaskSpec("killed", "sh -c 'kill -9 $$'"))
			a.REST.Get(task).Has("executionInfo.exitCode=0", "executionInfo.result=success", "executionInfo.failureInfo=<nil>")
			a.REST.Get("/jobs/work/tasks/fails").Has("executionInfo.exitCode=42", "executionInfo.result=failure",
				"executionInfo.failureInfo.code=FailureExitCode", "executionInfo.retryCount=0")
			a.REST.Get("/jobs/work/tasks/killed").Has("executionInfo.exitCode=137", "executionInfo.result=failure")
		},
		"a program that cannot start fails with the cause and uses no retry": func(t *testing.T, a *testbed.Tenant) {
			plain := filepath.Join(t.TempDir(), "plain")
			testbed.Must(t, os.WriteFile(plain, []byte("#!/bin/sh\n"), 0o600))
			a.WithJob(1, 1)
			for name, c := range map[string]struct{ program, code, phrase string }{
				"bare":     {"no-such-program", "CommandProgramNotFound", `"no-such-program" was not found`},
				"relative": {"./absent", "CommandProgramNotFound", "holds only its resource files"},
				"plain":    {`"` + plain + `"`, "CommandLaunchFailed", "It must be executable"},
			} {
				spec := testbed.TaskSpec(name, c.program)
				spec.Constraints.MaxTaskRetryCount = new(3)
				testbed.Contains(t, a.Complete(spec).Summary(), c.phrase)
				a.REST.Get("/jobs/work/tasks/"+name).Has("executionInfo.failureInfo.code="+c.code, "executionInfo.exitCode=<nil>", "executionInfo.retryCount=0")
			}
		},
		"it is retried in an empty directory until it succeeds or has no retry left": func(t *testing.T, a *testbed.Tenant) {
			const succeedsThirdTime = `sh -c 'ls; touch litter; f=$AZ_BATCH_NODE_SHARED_DIR/$AZ_BATCH_TASK_ID; echo try >> "$f"; ` +
				`cat "$f"; [ $(wc -l < "$f") -eq 3 ]'`
			a.WithJob(1, 1)
			for retries, want := range map[int]string{
				0: "failure 0 try\n", 1: "failure 1 try\ntry\n", 5: "success 2 try\ntry\ntry\n", -1: "success 2 try\ntry\ntry\n",
			} {
				spec := testbed.TaskSpec(fmt.Sprint("t", retries), succeedsThirdTime)
				spec.Constraints.MaxTaskRetryCount = &retries
				done := a.Complete(spec)
				if got := fmt.Sprintf("%s %d %s", done.ExecutionInfo.Result, done.ExecutionInfo.RetryCount, stdout(done)); got != want {
					t.Errorf("with %d retries got %q, want %q", retries, got, want)
				}
			}
		},
		"what it leaves in the background ends with it": func(t *testing.T, a *testbed.Tenant) {
			pid, err := strconv.Atoi(stdout(a.WithJob(1, 1).Complete(testbed.TaskSpec("t", "sh -c 'sleep 600 & printf $!'"))))
			testbed.Must(t, err)
			testbed.Eventually(t, "its child is dead", func() bool { return !alive(pid) })
		},
		"what a coordination command leaves lasts as long as its task": func(t *testing.T, a *testbed.Tenant) {
			pool := testbed.PoolSpec("p1", 1, 1)
			pool.EnableInterNodeCommunication = true
			testbed.Must(t, a.AddPool(t.Context(), a.P1.Account, pool))
			testbed.Must(t, a.AddJob(t.Context(), a.P1.Account, testbed.JobSpec("work", "p1")))
			spec := testbed.TaskSpec("t", `sh -c 'pid=$(cat "$AZ_BATCH_TASK_SHARED_DIR/pid") && kill -0 $pid && printf $pid'`)
			spec.MultiInstanceSettings = &wire.MultiInstance{CoordinationCommandLine: `sh -c 'sleep 600 & printf $! > pid'`}
			pid, err := strconv.Atoi(stdout(a.Complete(spec)))
			testbed.Must(t, err)
			testbed.Eventually(t, "it is dead", func() bool { return !alive(pid) })
		},
		"the last 64 KiB of each stream are saved": func(t *testing.T, a *testbed.Tenant) {
			output := a.WithJob(1, 1).Complete(testbed.TaskSpec("t", `sh -c 'yes out | head -n 25000; printf last; yes err | head -n 16384 >&2'`)).Extra.Output
			if want := strings.Repeat("out\n", 16383) + "last"; output.Stdout.Size != 100004 || string(output.Stdout.Data) != want {
				t.Errorf("stdout has the last %d of %d bytes", len(output.Stdout.Data), output.Stdout.Size)
			}
			if want := strings.Repeat("err\n", 16384); output.Stderr.Size != 65536 || string(output.Stderr.Data) != want {
				t.Errorf("stderr has the last %d of %d bytes", len(output.Stderr.Data), output.Stderr.Size)
			}
		},
	})
}
