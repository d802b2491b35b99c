package provider_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestTheRerunActionRunsOnlyWhatFailedAndFailsIfThatFailsAgain(t *testing.T) {
	t.Parallel()
	actions.require(t)
	w, ledger := testbed.NewWorkspace(t), testbed.NewLedger(t)
	job := w.NewJob(1, 2)
	ledger.OpenAll()
	ledger.Break("bad")
	for _, name := range []string{"good", "bad"} {
		testbed.Must(t, w.AddTask(t.Context(), job, testbed.TaskSpec(name, ledger.Command())))
	}
	w.AwaitCounts(job, wire.TaskCounts{Succeeded: 1, Failed: 1})
	w.Configure(`
action "batchhub_rerun_failed_tasks" "work" {
  config {
    job_id              = %q
    wait_for_completion = true
  }
}`, job)
	w.Apply("-invoke=action.batchhub_rerun_failed_tasks.work").Fails("1 task failed", "batchhub why")
	ledger.Mend("bad")
	testbed.Contains(t, w.Apply("-invoke=action.batchhub_rerun_failed_tasks.work").Succeeds(), "Queued 1 failed task")
	equal(t, "starts", [2]int{len(ledger.Starts("good")), len(ledger.Starts("bad"))}, [2]int{1, 3})
}

func TestTheRebootActionTakesOneNodeAtATimeAndStopsAtOneThatStaysDown(t *testing.T) {
	t.Parallel()
	actions.require(t)
	w := testbed.NewWorkspace(t)
	pool := testbed.PoolSpec("p1", 2, 1)
	pool.StartTask = &wire.StartTask{Program: wire.Program{
		CommandLine:         `sh -c 'echo >>"$DIR/boots"; test ! -e "$DIR/broken"'`,
		EnvironmentSettings: []wire.NameValue{{Name: "DIR", Value: w.Dir}},
	}}
	testbed.Must(t, w.AddPool(t.Context(), w.NewAccount("main"), pool))
	awaitPool(t, w.Site, mainPool, "is up", func(pool *wire.Pool) bool { return pool.Extra.UsableNodes == 2 })
	w.Configure(`
variable "nodes" { default = null }
action "batchhub_reboot_nodes" "p1" {
  config {
    pool_id  = %q
    node_ids = var.nodes == null ? null : split(",", var.nodes)
  }
}`, mainPool)
	reboot := func(args ...string) *testbed.Process {
		return w.Apply(append(args, "-invoke=action.batchhub_reboot_nodes.p1")...)
	}
	boots := func() int { return len(must(os.ReadFile(filepath.Join(w.Dir, "boots")))) }
	node := must(w.Nodes(t.Context(), mainPool))[0].ID

	reboot("-var=nodes=" + node + ",node-unheard-of").Fails("node-unheard-of")
	equal(t, "boots after a wrong name", boots(), 2)
	testbed.Contains(t, reboot("-var=nodes="+node).Succeeds(), "Rebooted 1 node")
	equal(t, "boots", boots(), 3)
	w.Write("broken", "")
	reboot().Fails("is starttaskfailed after its reboot")
	equal(t, "usable nodes", must(w.Pool(t.Context(), mainPool)).Extra.UsableNodes, 1)
}
