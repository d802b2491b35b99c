//go:build browser

package dashboard_test

import (
	"slices"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestEachEngineOfAFailoverShowsItsOwnAttemptsAndTheStandbyTheSwitch(t *testing.T) {
	t.Parallel()
	ctx, ledger, began := t.Context(), testbed.NewLedger(t), time.Now()
	primary, standby := newSide(t, wire.Primary, "westeurope"), newSide(t, wire.Standby, "northeurope")
	const soon = wire.Duration(100 * time.Millisecond)
	spec := wire.FailoverSpec{
		Name: "pair", PrimaryJobID: primary.Work.String(), StandbyJobID: standby.Work.String(), SyncInterval: soon,
		PrimaryEndpoint: primary.REST.Endpoint, PrimaryAccessKey: primary.REST.Key,
	}
	testbed.Must(t, standby.AddFailover(ctx, spec))
	standby.awaitInStep(wire.Primary)
	ledger.Open("done")
	primary.Queue(testbed.TaskSpec("done", ledger.Command()))
	primary.Queue(testbed.TaskSpec("cut", ledger.Command(), "done"))
	primary.Queue(testbed.TaskSpec("last", ledger.Command(), "cut"))
	ledger.AwaitStarts(2)
	standby.AwaitCounts(standby.Work, wire.TaskCounts{Succeeded: 1, Active: 2})

	spec.AutomaticAfter = new(soon) // Not sooner, or a slow machine could cause the switch.
	testbed.Must(t, standby.UpdateFailover(ctx, spec))
	_, err := primary.StageFault(ctx, wire.FaultSpec{ID: "outage", Kind: wire.RegionFault, Location: "westeurope"})
	testbed.Must(t, err)
	ledger.AwaitStarts(3)
	ledger.OpenAll()
	standby.AwaitCounts(standby.Work, wire.TaskCounts{Succeeded: 3})
	testbed.Must(t, primary.DeleteFault(ctx, "outage"))
	primary.AwaitCounts(primary.Work, wire.TaskCounts{Succeeded: 3})
	testbed.Eventually(t, "the primary's node is back", func() bool {
		nodes, err := primary.Nodes(ctx, wire.PoolID{Account: primary.Work.Account, Name: "primary"})
		return err == nil && len(nodes) == 1 && nodes[0].State == wire.NodeIdle
	})
	standby.awaitInStep(wire.Standby)

	p, b := primary.periodSince(began), primary.open()
	startsOn := func(pool string) []testbed.Entry {
		return slices.DeleteFunc(ledger.Starts(""), func(start testbed.Entry) bool { return start.Pool != pool })
	}
	wantPrimarysSide := func() {
		t.Helper()
		b.showAnew(p.timeline())
		b.shows("Region westeurope down")
		b.has(".lane:has(.struck) .span", 2)
		b.wantBars(startsOn("primary"), map[string]string{"cut": "requeued"})
		b.showAnew("faults")
		b.shows("Region westeurope down outage over 1", "No failovers.")
		testbed.Contains(t, primary.reportText("work"),
			"Tasks 1 succeeded, 0 failed", "1 attempt was interrupted", "Fault outage (region) struck 1 node for")
	}
	wantStandbysSide := func() {
		t.Helper()
		b.showAnew(p.timeline())
		b.shows("pair switched to its standby")
		b.has(".lane:not(:has(.struck)) .span", 2)
		b.wantBars(startsOn("standby"), nil)
		b.showAnew("faults")
		b.shows("Failover pair", "standby active", primary.Work.String()+" at "+primary.REST.Endpoint, "standby automatic, forced")
		b.has("tbody tr", 1)
		testbed.Contains(t, standby.reportText("work"), "Tasks 2 succeeded, 0 failed")
	}
	wantPrimarysSide()
	ofPrimary := primary.readPast(b, p)
	standby.signIn(b)
	wantStandbysSide()
	ofStandby := standby.readPast(b, p)

	standby.stopKeepingTasks()
	primary.Kill(datadir.Engine)
	primary.Batchhub("start").Succeeds()
	standby.Batchhub("start").Succeeds()
	standby.awaitInStep(wire.Standby)
	primary.wantSamePast(b, p, ofPrimary)
	wantPrimarysSide()
	standby.wantSamePast(b, p, ofStandby)
	wantStandbysSide()
	// The switch comes just before the first attempt of the run that it caused.
	testbed.Contains(t, standby.reportText("work"), "Failover pair switched to its standby, "+standby.Work.String())
}

// newSide is an engine with job "work" on a pool of one node. The account and the pool are named after the side.
func newSide(t *testing.T, side wire.Side, location string) *rig {
	t.Helper()
	site, account := testbed.NewSite(t), wire.NewAccountSpec()
	account.Name, account.Location = string(side), location
	testbed.Must(t, site.AddRegion(t.Context(), catalog.Declaration{Name: location, ReplaceNodesAfter: new(wire.Duration(time.Hour))}))
	testbed.Must(t, site.AddAccount(t.Context(), account))
	testbed.Must(t, site.AddPool(t.Context(), account.ID(), testbed.PoolSpec(string(side), 1, 1)))
	testbed.Must(t, site.AddJob(t.Context(), account.ID(), testbed.JobSpec("work", string(side))))
	return rigAt(t, site, account.ID())
}

// awaitInStep waits until a side of failover "pair" is active, and this engine has heard from the primary.
func (r *rig) awaitInStep(active wire.Side) {
	r.t.Helper()
	testbed.Eventually(r.t, "the sides are in step, with the "+string(active)+" active", func() bool {
		reply := r.view("faults")
		at := func(field string) string { return reply.At("view.failovers.0." + field) }
		return at("active") == string(active) && at("reachable") == "true" && at("problem") == "" && at("lag") != "<nil>"
	})
}
