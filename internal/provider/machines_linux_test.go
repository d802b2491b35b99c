//go:build cluster

package provider_test

import (
	"fmt"
	"io"
	"slices"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// lan is an engine with TLS, and three hosts that reach it over a network.
type lan struct {
	*testbed.Served
	hosts []*testbed.Host
}

func newLAN(t *testing.T, w *testbed.Workspace) *lan {
	network, ca := testbed.NewNetwork(t), testbed.NewAuthority(t)
	cert, key := ca.Issue(t.TempDir(), testbed.NetworkAddress)
	served := w.ServeTLS(ca, "--data-dir", string(w.Data), "--listen", testbed.NetworkAddress+":8443", "--tls-cert", cert, "--tls-key", key)
	w.Environment = append(w.Environment, served.Environment()...)
	return &lan{served, []*testbed.Host{network.AddHost(), network.AddHost(), network.AddHost()}}
}

// join has each host join a region, in a zone of its own.
func (l *lan) join(t *testing.T, w *testbed.Workspace, token string) (machines []*testbed.Machine) {
	for i, host := range l.hosts {
		name := fmt.Sprint(wire.RegionOfJoinToken(token), i+1)
		m := testbed.NewMachine(t, name, l.Endpoint, "--zone", fmt.Sprint(i+1), "--ca-file", l.CAFile)
		m.Wrapper = host.Enter()
		m.Join(token)
		equal(t, "the address of "+name, w.AwaitMachine(name, wire.MachineReady).Address, host.Address)
		machines = append(machines, m)
	}
	return machines
}

func TestTheDemoAndAPoolReplacementRunOnThreeJoinedMachines(t *testing.T) {
	t.Parallel()
	if !testbed.InNamespaces(t, syscall.CLONE_NEWNET) {
		return
	}
	w := demoOn(t, "machines = {}")
	l := newLAN(t, w)
	w.Apply("-target=batchhub_region.site", "-var=source_dir=.").Succeeds()
	for _, location := range []string{"westeurope", "eastus"} {
		region, err := w.Region(t.Context(), location)
		testbed.Must(t, err)
		l.join(t, w, region.Machines.JoinToken)
	}
	applyDemoAndReplacePool(t, w, func() (nodes int) {
		machines, err := w.Machines(t.Context())
		testbed.Must(t, err)
		for _, m := range machines {
			nodes += m.Nodes
		}
		return nodes
	})
}

const labRegion = `
resource "batchhub_region" "lab" {
  name                = "lab"
  zones               = ["1", "2", "3"]
  machines            = {}
  heartbeat_timeout   = "5s"
  replace_nodes_after = "1s"
}

output "join_token" {
  value     = batchhub_region.lab.join_token
  sensitive = true
}
`

// Each run prints and uploads a text that no other has, so a result shows which run it came from.
const labLoad = `
resource "batchhub_storage_account" "results" {
  name     = "results"
  location = batchhub_region.lab.name
}

resource "batchhub_account" "team" {
  name               = "team"
  location           = batchhub_region.lab.name
  storage_account_id = batchhub_storage_account.results.id
}

resource "batchhub_pool" "workers" {
  name               = "workers"
  account_id         = batchhub_account.team.id
  vm_size            = "Standard_D2s_v3"
  max_tasks_per_node = 4
  fixed_scale        = { target_dedicated_nodes = 3 }
  min_usable_nodes   = 3
  node_placement     = { policy = "Zonal" }
}

resource "batchhub_job" "work" {
  name       = "work"
  account_id = batchhub_account.team.id
  pool_id    = batchhub_pool.workers.id
}

resource "batchhub_task_array" "load" {
  name         = "load"
  job_id       = batchhub_job.work.id
  items        = { for i in range(%d) : i => i }
  environment  = { LEDGER = %q }
  command_line = "sh -c 'eval $LEDGER; echo $AZ_BATCH_NODE_ID $$ | tee result'"
  output_files = [{ file_pattern = "result", container = "out", path = "$BATCHHUB_KEY" }]
}
`

func TestNoTaskIsLostOrHasTwoResultsWhenOneMachineIsKilledAndAnotherCutOff(t *testing.T) {
	t.Parallel()
	if !testbed.InNamespaces(t, syscall.CLONE_NEWNET) {
		return
	}
	const tasks, slots = 300, 12
	w, ledger := testbed.NewWorkspace(t), testbed.NewLedger(t)
	l := newLAN(t, w)
	w.Configure(labRegion)
	w.Apply().Succeeds()
	machines := l.join(t, w, w.Output("join_token").(string))
	w.Configure(labRegion+labLoad, tasks, ledger.Command())
	w.Apply().Succeeds()

	// The first tasks in zones 1 and 2 stay running, but for one on each machine. So short tasks stream through all three.
	job, held := wire.JobID{Account: wire.NewAccountID("lab", "team"), Name: "work"}, map[string][]string{}
	for _, start := range ledger.AwaitStarts(slots)[:slots] {
		held[start.Zone] = append(held[start.Zone], start.Task)
	}
	stay := slices.Concat(held["1"][1:], held["2"][1:])
	for i := range tasks {
		if name := fmt.Sprint("load-", i); !slices.Contains(stay, name) {
			ledger.Open(name)
		}
	}
	ledger.AwaitStarts(tasks / 5)
	l.hosts[0].Cut() // A machine that loses its power says no goodbye.
	machines[0].Signal(syscall.SIGKILL)
	l.hosts[1].Cut()
	w.AwaitMachine("lab1", wire.MachineOffline)
	w.AwaitMachine("lab2", wire.MachineOffline)
	testbed.Eventually(t, "their tasks run on the third machine too", func() bool {
		return !slices.ContainsFunc(stay, func(task string) bool { return len(ledger.Starts(task)) < 2 })
	})
	ledger.OpenAll()
	w.AwaitCounts(job, wire.TaskCounts{Succeeded: tasks})
	testbed.Eventually(t, "the machine that is cut off has finished its tasks as well", func() bool { return len(ledger.Ends(held["2"][1])) >= 2 })

	l.hosts[0].Mend()
	l.hosts[1].Mend()
	machines[0].Join("")
	w.AwaitMachine("lab1", wire.MachineReady)
	w.AwaitMachine("lab2", wire.MachineReady)
	for _, m := range machines[:2] { // Once they have drained, they have nothing left to report or to upload.
		m.Signal(syscall.SIGINT)
		m.Succeeds()
	}

	requeued := 0
	for i := range tasks {
		name := fmt.Sprint("load-", i)
		attempts, err := w.Attempts(t.Context(), job, []string{name})
		testbed.Must(t, err)
		last := len(attempts) - 1
		if attempts[last].Outcome != "succeeded" || slices.ContainsFunc(attempts[:last], func(a wire.Attempt) bool { return a.Outcome != "requeued" }) {
			t.Errorf("task %s has the attempts %+v", name, attempts)
		}
		requeued += last
		blob, err := w.OpenBlob(t.Context(), wire.BlobID{Storage: wire.NewStorageID("lab", "results"), Container: "out", Name: fmt.Sprint(i)})
		testbed.Must(t, err)
		uploaded, err := io.ReadAll(blob)
		testbed.Must(t, err)
		testbed.Must(t, blob.Close())
		equal(t, "the upload of "+name, string(uploaded), string(w.AwaitTask(job, name, wire.TaskComplete).Extra.Output.Stdout.Data))
		testbed.Contains(t, string(uploaded), attempts[last].Node)
	}
	equal(t, "the tasks of both machines were queued again", requeued >= len(stay), true)
	t.Logf("%d tasks, %d attempts queued again, %d processes started", tasks, requeued, len(ledger.Starts("")))
	w.PlanIsEmpty()
}
