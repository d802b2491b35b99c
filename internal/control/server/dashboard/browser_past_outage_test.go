//go:build browser

package dashboard_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func (r *rig) stopKeepingTasks() {
	r.t.Helper()
	r.Batchhub("stop", "--keep-tasks").Succeeds()
}

// outage is a finished run of job "work" that met two faults and a pool's replacement.
type outage struct {
	period
	ledger *testbed.Ledger
}

// runThroughOutage has one task succeed and one fail. Three more then lose zone 2 of p1 for a while, move to p2, and lose its zone 3 for good.
func (r *rig) runThroughOutage() outage {
	r.t.Helper()
	ctx, ledger, began := r.t.Context(), testbed.NewLedger(r.t), time.Now()
	await := func(starts, running int) {
		r.t.Helper()
		ledger.AwaitStarts(starts)
		r.AwaitCounts(r.Work, wire.TaskCounts{Succeeded: 1, Failed: 1, Running: running, Active: 3 - running})
	}
	takeDown := func(id, zone string) {
		r.t.Helper()
		_, err := r.StageFault(ctx, wire.FaultSpec{ID: id, Kind: wire.ZoneFault, Location: "westeurope", Zone: zone})
		testbed.Must(r.t, err)
	}
	r.addZonalPool("p1")
	testbed.Must(r.t, r.AddJob(ctx, r.P1.Account, testbed.JobSpec("work", "p1")))
	ledger.Break("broken")
	for _, name := range []string{"fine", "broken"} {
		ledger.Open(name)
		r.Complete(testbed.TaskSpec(name, ledger.Command()))
	}
	r.queueMany("long", 3, ledger.Command())
	await(5, 3)

	takeDown("brief", "2")
	await(5, 2)
	testbed.Must(r.t, r.DeleteFault(ctx, "brief"))
	await(6, 3)

	r.replacePool()
	await(9, 3)

	takeDown("lasting", "3")
	await(9, 2)
	ledger.OpenAll()
	r.AwaitCounts(r.Work, wire.TaskCounts{Succeeded: 4, Failed: 1})
	return outage{r.periodSince(began), ledger}
}

// wantOutage checks that the pages and the report tell what runThroughOutage did.
func (r *rig) wantOutage(b *tab, o outage) {
	r.t.Helper()
	b.showAnew(o.timeline())
	b.shows("p1 deleted", "Zone 2 of westeurope down, from", "Zone 3 of westeurope down, from", "Still in force")
	b.wantBars(o.ledger.Starts(""), map[string]string{"broken": "failed"})
	var lanes, struck []string
	states := regexp.MustCompile(`^Zone \d|unusable|left|Zone \d of westeurope down`)
	for _, lane := range b.drawnLanes() {
		lanes = append(lanes, lane.Pool+" "+strings.Join(states.FindAllString(lane.Summary, -1), "; "))
		if lane.Struck {
			struck = append(struck, lane.Node)
		}
	}
	if want := []string{
		"p1 Zone 1; left", "p1 Zone 2; unusable; Zone 2 of westeurope down; left", "p1 Zone 3; left",
		"p2 Zone 1", "p2 Zone 2", "p2 Zone 3; unusable; Zone 3 of westeurope down",
	}; !slices.Equal(lanes, want) {
		r.t.Errorf("the lanes are\n%q, want\n%q", lanes, want)
	}
	if want := []string{o.nodeIn("p1", "2"), o.nodeIn("p2", "3")}; !slices.Equal(struck, want) {
		r.t.Errorf("the faults struck %q, want %q", struck, want)
	}

	b.showAnew("faults")
	b.shows("Zone 3 of westeurope down lasting in force 1", "Zone 2 of westeurope down brief over 1")
	b.has("tbody tr", 2)
	r.wantReportOfOutage(o)
}

func (r *rig) wantReportOfOutage(o outage) {
	r.t.Helper()
	testbed.Contains(r.t, r.reportText("work"), "Tasks 4 succeeded, 1 failed", "5 attempts were interrupted",
		"Fault brief (zone 2) struck 1 node for", "Fault lasting (zone 3) struck 1 node, and is still in force",
		fmt.Sprintf("Job %s moved from %s to %s/pools/p2", r.Work, r.P1, r.P1.Account))
	report := r.reportOf("work")
	var attempts, starts []string
	for _, a := range report.Slowest {
		attempts = append(attempts, fmt.Sprint(a.Task, " ", a.Node, " ", a.Zone))
	}
	for _, start := range o.ledger.Starts("") {
		starts = append(starts, fmt.Sprint(start.Task, " ", start.Node, " ", start.Zone))
	}
	slices.Sort(attempts)
	slices.Sort(starts)
	if !slices.Equal(attempts, starts) {
		r.t.Errorf("the report lists the attempts\n%q, want\n%q", attempts, starts)
	}
	causes := map[string]int{}
	for _, lost := range report.Interruptions {
		causes[lost.Cause] = lost.Attempts
	}
	if got, want := fmt.Sprint(causes), "map[node_lost:2 node_removed:3]"; got != want {
		r.t.Errorf("the report has the interruptions %s, want %s", got, want)
	}
	r.view("report", "job", r.Work.String()).Has("view.attempts=10", "view.succeeded=4", "view.failed=1", "view.interrupted=5",
		"view.events.0.fault.nodes=["+o.nodeIn("p1", "2")+"]", "view.events.2.fault.nodes=["+o.nodeIn("p2", "3")+"]")
}

// nodeIn names a node as the tasks on it did.
func (o outage) nodeIn(pool, zone string) string {
	for _, start := range o.ledger.Starts("") {
		if start.Pool == pool && start.Zone == zone {
			return start.Node
		}
	}
	return "none"
}

// rigAt is a rig for an account that exists.
func rigAt(t *testing.T, site *testbed.Site, account wire.AccountID) *rig {
	t.Helper()
	return rigOf(t, site, site.TenantOf(t, account))
}

// newRigAt is newRig for a site whose engine the test has started.
func newRigAt(t *testing.T, site *testbed.Site) *rig {
	t.Helper()
	shortenHeartbeats(t, site)
	return rigAt(t, site, site.NewAccount("main"))
}
