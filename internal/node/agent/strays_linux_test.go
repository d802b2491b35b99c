package agent_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// leaveStray begins a script. It goes on once the stray has a session of its own and has written its id to the file "stray".
const leaveStray = `(setsid sh -c 'echo $$ > stray; exec sleep 600' &); until [ -s stray ]; do sleep 0.01; done; `

func TestAStrayLastsAsLongAsItsTaskDoes(t *testing.T) {
	t.Parallel()
	for event, happen := range map[string]func(r *rig, run int64){
		"its task is deleted": func(r *rig, run int64) {
			r.send(agentwire.Command{Forget: run})
			r.retain(taskDir("j/t"), time.Time{})
		},
		"its job is deleted":          func(r *rig, _ int64) { r.retain("workitems/j", time.Time{}) },
		"its directory expires":       func(r *rig, _ int64) { r.retain(taskDir("j/t"), time.Now().Add(50*time.Millisecond)) },
		"its result is superseded":    func(r *rig, run int64) { r.send(agentwire.Command{Stop: run}) },
		"its task runs again":         func(r *rig, _ int64) { r.complete("j/t", "true") },
		"its directory is cleaned up": func(r *rig, _ int64) { r.clean(taskDir("j/t"), false) },
	} {
		t.Run(event, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			run, other := r.complete("j/t", leaveStray).Run, r.complete("j2/t", leaveStray).Run
			stray, bystander := r.pidIn("j/t", "stray"), r.pidIn("j2/t", "stray")
			r.send(agentwire.Command{Forget: other})
			if !alive(stray) {
				t.Fatal("the daemon of a task that succeeded was killed")
			}
			happen(r, run)
			r.awaitDeath(stray)
			if !alive(bystander) {
				t.Error("the stray of another job's task went too")
			}
		})
	}
}

func TestAStrayIsDeadBeforeTheEngineCanRetryItsTask(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	if result := r.complete("j/t", leaveStray+"exit 1"); result.ExitCode != 1 || alive(r.pidIn("j/t", "stray")) {
		t.Errorf("the stray outlived %+v", result)
	}
}

func TestAPreparationsDaemonOutlivesItsFailureAndItsDirectory(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.complete("j/prepare", leaveStray+"exit 1", asPreparation)
	r.complete("j/t", leaveStray)
	daemon, stray := r.pidIn("j/prepare", "stray"), r.pidIn("j/t", "stray")
	r.retain("workitems/j", time.Time{})
	r.awaitDeath(stray)
	if !alive(daemon) {
		t.Error("the daemon was killed")
	}
}

func TestAnAgentKillsWhatTheLastOneLeftOnlyUnderItsOwnRoot(t *testing.T) {
	t.Parallel()
	original, copied := t.TempDir(), t.TempDir()
	session := "S" + strconv.FormatInt(time.Now().UnixNano(), 36)
	for _, root := range []string{original, copied} {
		testbed.Must(t, os.WriteFile(filepath.Join(root, ".session"), []byte(session), 0o600))
	}
	variables := []string{"BATCHHUB_RUN=" + session + "/n1/7/", "AZ_BATCH_NODE_ROOT_DIR=" + original + "/n1"}
	task := testbed.Start(t, original, variables, "sh", "-c", "echo up; while :; do sleep 1; done")
	testbed.Eventually(t, "the task runs", func() bool { return task.Output() != "" })

	startAgent(t, copied)
	if !alive(task.PID()) {
		t.Fatal("the agent of a copy killed the original's task")
	}
	link := filepath.Join(t.TempDir(), "link")
	testbed.Must(t, os.Symlink(original, link))
	startAgent(t, link)
	if alive(task.PID()) {
		t.Error("the original's next agent let the task run on")
	}
}
