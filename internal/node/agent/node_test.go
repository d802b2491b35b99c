package agent_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func addPoolWithStartTask(t *testing.T, a *testbed.Tenant, start wire.StartTask) {
	t.Helper()
	spec := testbed.PoolSpec("p1", 1, 1)
	spec.StartTask = &start
	testbed.Must(t, a.AddPool(t.Context(), a.P1.Account, spec))
	testbed.Must(t, a.AddJob(t.Context(), a.P1.Account, testbed.JobSpec("work", "p1")))
}

func awaitNode(t *testing.T, a *testbed.Tenant, state string) (nodes testbed.Reply) {
	t.Helper()
	testbed.Eventually(t, "the node is "+state, func() bool {
		nodes = a.REST.Get("/pools/p1/nodes").Is(200)
		return nodes.At("value.0.state") == state
	})
	return nodes
}

func TestNodes(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"a node takes tasks only after its start task has succeeded": func(t *testing.T, a *testbed.Tenant) {
			const awaitsGo = `sh -c 'until [ -e "$AZ_BATCH_NODE_SHARED_DIR/go" ]; do sleep 0.05; done; echo ready > note'`
			addPoolWithStartTask(t, a, wire.StartTask{Program: wire.Program{CommandLine: awaitsGo}})
			a.Queue(testbed.TaskSpec("t", `sh -c 'cat "$AZ_BATCH_NODE_STARTUP_WORKING_DIR/note"'`))
			node := awaitNode(t, a, "waitingforstarttask").At("value.0.id")
			a.REST.Get("/jobs/work/tasks/t").Has("state=active", "batchhub.waiting.reason=no_usable_node")
			testbed.Must(t, os.WriteFile(filepath.Join(a.Data.Nodes(), node, "shared", "go"), nil, 0o600))
			if got := stdout(a.AwaitTask(a.Work, "t", wire.TaskComplete)); got != "ready\n" {
				t.Errorf("the task printed %q", got)
			}
		},
		"a start task that fails is retried, and then shown as the cause": func(t *testing.T, a *testbed.Tenant) {
			addPoolWithStartTask(t, a, wire.StartTask{Program: wire.Program{CommandLine: `sh -c 'echo no licence >&2; exit 7'`}, MaxTaskRetryCount: 2})
			a.Queue(testbed.TaskSpec("t", "true"))
			awaitNode(t, a, "starttaskfailed").Has("value.0.startTaskInfo.exitCode=7", "value.0.startTaskInfo.retryCount=2", "value.1=<nil>")
			task := a.REST.Get("/jobs/work/tasks/t").Has("state=active", "batchhub.waiting.outlook=blocked")
			testbed.Contains(t, task.At("batchhub.waiting.message"), "The start task failed", "exited with code 7", "no licence")
		},
		"a start task that is not waited for may fail": func(t *testing.T, a *testbed.Tenant) {
			addPoolWithStartTask(t, a, wire.StartTask{Program: wire.Program{CommandLine: "false"}, WaitForSuccess: new(false)})
			testbed.Contains(t, a.Complete(testbed.TaskSpec("t", "true")).Summary(), "Task t succeeded.")
		},
		"a node's files and background processes go when it leaves": func(t *testing.T, a *testbed.Tenant) {
			addPoolWithStartTask(t, a, wire.StartTask{Program: wire.Program{CommandLine: `sh -c 'sleep 600 & printf $! > "$AZ_BATCH_NODE_SHARED_DIR/pid"'`}})
			task := a.Complete(testbed.TaskSpec("t", `sh -c 'cat "$AZ_BATCH_NODE_SHARED_DIR/pid"'`))
			pid, err := strconv.Atoi(stdout(task))
			if err != nil || !alive(pid) || !exists(nodeRoot(a, task)) {
				t.Fatalf("process %q and the node's files should last as long as the node", stdout(task))
			}
			a.RemovePool()
			testbed.Eventually(t, "both are gone", func() bool { return !alive(pid) && !exists(nodeRoot(a, task)) })
		},
		"a task's directory goes when its retention ends or it is deleted": func(t *testing.T, a *testbed.Tenant) {
			dir := nodeRoot(a, a.WithJob(1, 1).Complete(testbed.TaskSpec("kept", "true"))) + "/workitems/work/job-1/"
			brief := testbed.TaskSpec("brief", "true")
			brief.Constraints.RetentionTime = wire.Duration(100 * time.Millisecond)
			a.Complete(brief)
			testbed.Eventually(t, "the brief one is gone", func() bool { return !exists(dir + "brief") })
			testbed.Eventually(t, "the engine says so", func() bool {
				return strings.Contains(a.REST.Get("/jobs/work/tasks/brief/files/stdout.txt").Body, "TaskFilesCleanedup")
			})
			if !exists(dir + "kept") {
				t.Error("the other task's directory went too")
			}
			testbed.Must(t, a.DeleteTask(t.Context(), wire.TaskID{Job: a.Work, Name: "kept"}))
			testbed.Eventually(t, "the deleted one is gone", func() bool { return !exists(dir + "kept") })
		},
	})
}

func TestAKilledAgentTakesItsTasksAlongAndTheNextRunsThemAgain(t *testing.T) {
	t.Parallel()
	a, ledger := testbed.NewSite(t).Tenant(t).WithJob(1, 1), testbed.NewLedger(t)
	a.Queue(testbed.TaskSpec("t", ledger.Command()))
	first := ledger.AwaitStarts(1)[0]
	a.Kill(datadir.Agent)

	ledger.AwaitStarts(2)
	if alive(first.PID) {
		t.Error("the first run goes on beside the second")
	}
	ledger.OpenAll()
	a.AwaitTask(a.Work, "t", wire.TaskComplete)
	a.REST.Get("/jobs/work/tasks/t").Has("executionInfo.result=success", "executionInfo.requeueCount=1", "executionInfo.retryCount=0")
}
