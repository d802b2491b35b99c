package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// busyNode runs task "t" on a pool's only node.
func busyNode(t *testing.T, a *testbed.Tenant) (node string, ledger *testbed.Ledger) {
	t.Helper()
	ledger = testbed.NewLedger(t)
	a.WithJob(1, 1).Queue(testbed.TaskSpec("t", ledger.Command()))
	return ledger.AwaitStarts(1)[0].Node, ledger
}

func TestNode(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"list shows a pool's nodes": func(t *testing.T, a *testbed.Tenant) {
			node, _ := busyNode(t, a)
			row := node + " " + a.P1.String() + " 1 dedicated running enabled 1"
			wantText(t, testbed.Unwrap(a.Batchhub("node", "list", a.P1.String()).Succeeds()), "NODE POOL ZONE KIND STATE SCHEDULING TASKS "+row)
			testbed.Contains(t, a.Batchhub("node", "list").Succeeds(), row)
			nodes, err := a.Nodes(t.Context(), a.P1)
			testbed.Must(t, err)
			limits := string(nodes[0].Extra.Enforcement)
			testbed.Contains(t, a.Batchhub("node", "list", a.P1.String(), "--wide").Succeeds(), "TASKS LIMITS SANDBOX CONTAINERS MACHINE "+row+" "+limits+" -")
			testbed.Contains(t, a.Batchhub("node", "list", a.P1.String(), "--json").Succeeds(), `[ { "id": "`+node+`", "pool": "`+a.P1.String()+
				`", "zone": "1", "dedicated": true, "state": "running", "scheduling": "enabled", "running_tasks": 1, "problems": [], "enforcement": "`+limits)
		},
		"list finds a pool by its prefix, and says what is wrong with a node": func(t *testing.T, a *testbed.Tenant) {
			spec := testbed.PoolSpec("broken-x1", 1, 1)
			spec.Declared.NamePrefix, spec.StartTask = "broken-", &wire.StartTask{Program: wire.Program{CommandLine: "false"}}
			testbed.Must(t, a.AddPool(t.Context(), a.P1.Account, spec))
			testbed.Eventually(t, "the failure is listed", func() bool {
				return strings.Contains(a.Batchhub("node", "list", "broken-").Succeeds(), ": Its start task failed. It exited with code 1.")
			})
		},
		"reboot queues the running task again": func(t *testing.T, a *testbed.Tenant) {
			node, ledger := busyNode(t, a)
			wantText(t, a.Batchhub("node", "reboot", strings.ToUpper(node)).Succeeds(),
				"Node "+node+" is rebooting. Its 1 running task will be stopped and queued again.\n")
			ledger.AwaitStarts(2)
		},
		"reimage can end the running task for good": func(t *testing.T, a *testbed.Tenant) {
			node, _ := busyNode(t, a)
			wantText(t, a.Batchhub("node", "reimage", node, "--tasks", "Terminate").Succeeds(),
				"Node "+node+" is being reimaged. Its 1 running task will be stopped for good.\n")
			a.AwaitCounts(a.Work, wire.TaskCounts{Failed: 1})
		},
		"scheduling stops after the running task, and resumes": func(t *testing.T, a *testbed.Tenant) {
			node, ledger := busyNode(t, a)
			a.Queue(testbed.TaskSpec("next", "true"))
			wantText(t, a.Batchhub("node", "stop-scheduling", node, "--tasks", "taskcompletion").Succeeds(),
				"Node "+node+" takes no more tasks. Its 1 running task will be left to finish.\n")
			ledger.OpenAll()
			a.AwaitCounts(a.Work, wire.TaskCounts{Succeeded: 1, Active: 1})
			testbed.Contains(t, a.Batchhub("node", "list", a.P1.String()).Succeeds(), "offline disabled 0")
			wantText(t, a.Batchhub("node", "resume-scheduling", node).Succeeds(), "Node "+node+" takes tasks again.\n")
			a.AwaitCounts(a.Work, wire.TaskCounts{Succeeded: 2})
		},
		"remove takes several nodes at once, and lowers the target": func(t *testing.T, a *testbed.Tenant) {
			a.WithJob(3, 1)
			testbed.Eventually(t, "the pool is steady", func() bool { return a.REST.Get("/pools/p1").At("allocationState") == "steady" })
			var nodes []struct{ ID string }
			testbed.Must(t, json.Unmarshal([]byte(a.Batchhub("node", "list", a.P1.String(), "--json").Succeeds()), &nodes))
			wantText(t, a.Batchhub("node", "remove", nodes[2].ID, nodes[0].ID, nodes[0].ID).Succeeds(),
				"Node "+nodes[0].ID+" is leaving its pool.\nNode "+nodes[2].ID+" is leaving its pool.\n")
			a.REST.Get("/pools/p1").Has("targetDedicatedNodes=1")
			a.REST.Get("/pools/p1/nodes").Has("value.0.id="+nodes[1].ID, "value.1=<nil>")
		},
		"a mistake touches no node": func(t *testing.T, a *testbed.Tenant) {
			node, _ := busyNode(t, a)
			a.Batchhub("node", "reboot", node, "nope").Fails(`the engine has no node named "nope"; "batchhub node list" shows what it has`)
			a.Batchhub("node", "stop-scheduling", node, "--tasks", "retaineddata").
				Fails(`--tasks takes requeue, terminate or taskcompletion, not "retaineddata"`)
			a.Batchhub("node", "list", "nope").Fails(`the engine has no pool named "nope"`)
			a.Batchhub("node", "list", a.P1.String()+"x").Fails("Pool p1x does not exist")
			a.REST.Get("/jobs/work/tasks/t").Has("state=running", "executionInfo.requeueCount=0")
		},
		"the engine's refusal is passed on": func(t *testing.T, a *testbed.Tenant) {
			node, _ := busyNode(t, a)
			a.Batchhub("node", "remove", node, "--tasks", "taskcompletion").Succeeds()
			a.Batchhub("node", "reboot", node).Fails("Node " + node + " is leavingpool, so it cannot be restarted.")
		},
	})
}
