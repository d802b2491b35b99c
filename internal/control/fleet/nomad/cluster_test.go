//go:build cluster

package nomad_test

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

var (
	account = wire.NewAccountID("lab", "main")
	pool    = wire.PoolID{Account: account, Name: "p1"}
	job     = wire.JobID{Account: account, Name: "work"}
)

type lab struct {
	*testbed.Site
	t       *testing.T
	cluster *testbed.NomadCluster
}

// newLab declares a region whose zones 1, 2 and so on are the datacenters.
func newLab(t *testing.T, datacenters ...string) *lab {
	l := &lab{t: t, cluster: testbed.Nomad(t, datacenters...), Site: testbed.NewSite(t)}
	region := catalog.Declaration{
		Name: "lab", HeartbeatTimeout: new(wire.Duration(3 * time.Second)), ReplaceNodesAfter: new(wire.Duration(time.Second)),
		Fleet: wire.Fleet{Nomad: &wire.Nomad{Address: l.cluster.Address, Datacenters: map[string]string{}}},
	}
	for i, datacenter := range datacenters {
		region.Zones = append(region.Zones, fmt.Sprint(i+1))
		region.Nomad.Datacenters[region.Zones[i]] = datacenter
	}
	spec := wire.NewAccountSpec()
	spec.Name, spec.Location = account.Name, account.Location
	testbed.Must(t, l.AddRegion(t.Context(), region))
	testbed.Must(t, l.AddAccount(t.Context(), spec))
	testbed.Must(t, l.AddJob(t.Context(), account, testbed.JobSpec(job.Name, pool.Name)))
	return l
}

func (l *lab) awaitPool(what string, holds func(*wire.Pool) bool) {
	l.t.Helper()
	testbed.Eventually(l.t, "the pool "+what, func() bool {
		found, err := l.Pool(l.t.Context(), pool)
		return err == nil && holds(found)
	})
}

func (l *lab) awaitJobs(count int) {
	l.t.Helper()
	testbed.Eventually(l.t, fmt.Sprint("Nomad has ", count, " jobs"), func() bool { return len(l.cluster.JobIDs()) == count })
}

func TestLosingADatacenterLosesNoTask(t *testing.T) {
	l, ledger := newLab(t, "east", "west", "north"), testbed.NewLedger(t)
	spec := testbed.PoolSpec(pool.Name, 3, 2)
	spec.VirtualMachineConfiguration.NodePlacement.Policy = wire.Zonal
	testbed.Must(t, l.AddPool(t.Context(), account, spec))
	const tasks = 30
	for i := range tasks {
		testbed.Must(t, l.AddTask(t.Context(), job, testbed.TaskSpec(fmt.Sprint("t", i), ledger.Command())))
	}
	first := ledger.AwaitStarts(6)

	l.cluster.KillDatacenter("west")
	l.awaitPool("has replaced its node in another zone", func(p *wire.Pool) bool {
		nodes, _ := l.Nodes(t.Context(), pool)
		return p.Extra.UsableNodes == 3 && len(p.ResizeErrors) == 0 && !slices.ContainsFunc(nodes, func(n wire.Node) bool { return n.Extra.Zone == "2" })
	})
	ledger.OpenAll()
	l.AwaitCounts(job, wire.TaskCounts{Succeeded: tasks})
	for _, start := range first {
		want := map[bool]int{false: 1, true: 2}[start.Zone == "2"]
		if starts, ends := len(ledger.Starts(start.Task)), len(ledger.Ends(start.Task)); starts != want || ends != 1 {
			t.Errorf("%s of zone %s started %d times and ended %d times", start.Task, start.Zone, starts, ends)
		}
	}
	l.awaitJobs(3)
	testbed.Must(t, l.DeleteAccount(t.Context(), account))
	l.awaitJobs(0)
}

func TestOneDatacenter(t *testing.T) {
	l := newLab(t, "only")
	testbed.Must(t, l.AddPool(t.Context(), account, testbed.PoolSpec(pool.Name, 1, 2)))
	l.awaitPool("is usable", func(p *wire.Pool) bool { return p.Extra.UsableNodes == 1 })
	registered, _, err := l.cluster.Jobs().Info(l.cluster.JobIDs()[0], nil)
	testbed.Must(t, err)
	agent := registered.TaskGroups[0].Tasks[0]

	t.Run("a size is the allocation's reservation", func(t *testing.T) {
		if got := fmt.Sprint(*agent.Resources.CPU, *agent.Resources.MemoryMB, registered.Datacenters); got != "2000 8192 [only]" {
			t.Errorf("it reserves %s", got)
		}
	})

	t.Run("files come over the network, and no credential reaches a task", func(t *testing.T) {
		const text = "from the engine\n"
		sha := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
		testbed.Must(t, l.PutContent(t.Context(), account, sha, strings.NewReader(text)))
		spec := testbed.TaskSpec("read", "sh -c 'cat in.txt; env'")
		spec.ResourceFiles = []wire.ResourceFile{{FilePath: "in.txt", Extra: wire.ResourceFileExtra{SHA256: sha}}}
		testbed.Must(t, l.AddTask(t.Context(), job, spec))
		l.AwaitTask(job, "read", wire.TaskComplete)
		output, err := l.ReadTaskFile(t.Context(), wire.TaskID{Job: job, Name: "read"}, wire.StdoutFile, 0)
		testbed.Must(t, err)
		if !strings.HasPrefix(string(output), text) || strings.Contains(string(output), "BATCHHUB_NODE_") ||
			strings.Contains(string(output), string(l.Data)) {
			t.Errorf("the task printed:\n%s", output)
		}
	})

	t.Run("a node's credentials open nothing else", func(t *testing.T) {
		rest := l.Caller(t, account)
		own, download := "Authorization: Bearer "+agent.Env["BATCHHUB_NODE_TOKEN"], "Authorization: "+agent.Artifacts[0].GetterHeaders["Authorization"]
		for _, path := range []string{
			"/accounts", "/accounts/lab/main", "/regions/lab", "/storage/lab/other/blobs", "/contents/lab/other/" + strings.Repeat("0", 64),
		} {
			rest.Get(wire.AdminPrefix+path, own).Is(http.StatusForbidden)
		}
		rest.Get("/jobs", own, wire.AccountHeader+": "+account.String()).Is(http.StatusForbidden)
		rest.Get(agentwire.Path, download).Is(http.StatusForbidden)
	})

	t.Run("what Nomad cannot place is a resize error with its reason", func(t *testing.T) {
		huge, id := testbed.PoolSpec("huge", 1, 1), wire.PoolID{Account: account, Name: "huge"}
		huge.VMSize = "Standard_HB120rs_v3"
		testbed.Must(t, l.AddPool(t.Context(), account, huge))
		var found *wire.Pool
		testbed.Eventually(t, "the pool has given up", func() bool {
			found, _ = l.Pool(t.Context(), id)
			return found.AllocationState == wire.Steady
		})
		testbed.Contains(t, fmt.Sprint(found.Problems()),
			"Nomad cannot place a Standard_HB120rs_v3 node in datacenter only: cpu is exhausted on 1 client", "AllocationFailed")
		testbed.Must(t, l.DeletePool(t.Context(), id, ""))
		l.awaitJobs(1)
	})

	t.Run("a restarted engine adopts its allocation and removes its stray", func(t *testing.T) {
		ledger := testbed.NewLedger(t)
		testbed.Must(t, l.AddTask(t.Context(), job, testbed.TaskSpec("long", ledger.Command())))
		ledger.AwaitStarts(1)
		l.Kill(datadir.Engine)
		prefix, _, _ := strings.Cut(*registered.ID, "node-")
		for _, id := range []string{prefix + "node-1", "batchhub-anotherengine-node-1"} {
			other := &api.Job{ID: &id, Type: registered.Type, Datacenters: []string{"nowhere"}, TaskGroups: registered.TaskGroups}
			_, _, err := l.cluster.Jobs().Register(other, nil)
			testbed.Must(t, err)
		}
		ledger.OpenAll()
		if task := l.AwaitTask(job, "long", wire.TaskComplete); task.ExecutionInfo.RequeueCount != 0 || len(ledger.Starts("long")) != 1 {
			t.Errorf("the task was interrupted: %+v", task.ExecutionInfo)
		}
		l.awaitJobs(2)
		if ids := l.cluster.JobIDs(); !slices.Contains(ids, *registered.ID) || !slices.Contains(ids, "batchhub-anotherengine-node-1") {
			t.Errorf("Nomad has %v", ids)
		}
	})

	t.Run("the engine, and not Nomad, replaces an allocation that is lost", func(t *testing.T) {
		allocations, _, err := l.cluster.Jobs().Allocations(*registered.ID, false, nil)
		testbed.Must(t, err)
		conn := testbed.Hold(t, l.Caller(t, account).Endpoint+wire.AdminPrefix+"/runs/0", testbed.Bearer(agent.Env["BATCHHUB_NODE_TOKEN"]))
		defer testbed.AwaitClosed(t, map[string]net.Conn{"a replaced node's token": conn})
		testbed.Must(t, l.cluster.Allocations().Signal(&api.Allocation{ID: allocations[0].ID}, nil, agent.Name, "SIGKILL"))
		testbed.Eventually(t, "the node has been replaced", func() bool {
			if now, _, _ := l.cluster.Jobs().Allocations(*registered.ID, false, nil); len(now) > 1 {
				t.Fatalf("Nomad made %d allocations", len(now))
			}
			nodes, _ := l.Nodes(t.Context(), pool)
			return len(nodes) == 1 && nodes[0].State == wire.NodeIdle && !strings.HasSuffix(*registered.ID, nodes[0].ID)
		})
	})
}
