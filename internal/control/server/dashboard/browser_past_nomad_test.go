//go:build browser

package dashboard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestNodesOnNomadShowLiveOutputAndKeepTheirAttemptsAndPeakMemory(t *testing.T) {
	t.Parallel()
	cluster, site := testbed.Nomad(t, "east", "west"), testbed.NewSite(t)
	testbed.Must(t, site.AddRegion(t.Context(), catalog.Declaration{
		Name: "lab", Zones: []string{"1", "2"},
		Fleet: wire.Fleet{Nomad: &wire.Nomad{Address: cluster.Address, Datacenters: map[string]string{"1": "east", "2": "west"}}},
	}))
	account, pool, began := wire.NewAccountSpec(), testbed.PoolSpec("p1", 2, 1), time.Now()
	account.Name, account.Location, pool.VirtualMachineConfiguration.NodePlacement.Policy = "main", "lab", wire.Zonal
	testbed.Must(t, site.AddAccount(t.Context(), account))
	r := rigAt(t, site, account.ID())
	testbed.Must(t, r.AddPool(t.Context(), account.ID(), pool))
	testbed.Must(t, r.AddJob(t.Context(), account.ID(), testbed.JobSpec("work", "p1")))

	// Each task prints a line, waits at one ledger, prints another, and waits at the other. The large one holds a long text meanwhile.
	const held = 32 << 20
	ledger, ending := testbed.NewLedger(t), testbed.NewLedger(t)
	for name, size := range map[string]int{"large": held, "small": 1} {
		script := fmt.Sprintf(`text=$(head -c %d /dev/zero | tr '\0' x); echo "holds ${#text}"; %s; echo goes on; %s; true`,
			size, ledger.Command(), ending.Command())
		r.Queue(testbed.TaskSpec(name, shellquote.Join("sh", "-c", script)))
	}
	starts := ledger.AwaitStarts(2)
	b := r.open()
	b.press("Timeline")
	b.has(".span.busy", 2)
	b.wantBars(starts, map[string]string{"large": "running", "small": "running"})
	b.visit("task", "id", r.taskID("large"))
	const output = `document.querySelector('[aria-label="Standard output"] pre')?.textContent`
	b.is(output, fmt.Sprintf("holds %d\n", held))
	ledger.OpenAll()
	b.is(output, fmt.Sprintf("holds %d\ngoes on\n", held))
	ending.OpenAll()
	r.AwaitCounts(r.Work, wire.TaskCounts{Succeeded: 2})

	p := r.periodSince(began)
	before := r.readPast(b, p)
	r.Kill(datadir.Engine)
	r.Batchhub("start").Succeeds()
	r.wantSamePast(b, p, before)

	b.showAnew(p.timeline())
	b.wantBars(starts, nil)
	b.has(".lane", 2)
	for i, lane := range b.drawnLanes() {
		testbed.Contains(t, lane.Summary, fmt.Sprintf("Zone %d; 1 succeeded; creating at", i+1))
		if jobs := cluster.JobIDs(); !slices.ContainsFunc(jobs, func(id string) bool { return strings.HasSuffix(id, lane.Node) }) {
			t.Errorf("node %s is none of Nomad's jobs, %q", lane.Node, jobs)
		}
	}
	peaks := map[string]int64{}
	for _, a := range r.reportOf("work").Slowest {
		peaks[a.Task] = a.PeakMemory
	}
	if peaks["large"] < held || peaks["small"] <= 0 || peaks["small"] >= held {
		t.Errorf("one task held %d bytes, and the peaks are %v", held, peaks)
	}
	r.view("task", "id", r.taskID("large")).Has(fmt.Sprint("view.attempts.0.peak_memory_bytes=", float64(peaks["large"])))
}
