package failover_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const (
	name   = "pair"
	moment = wire.Duration(100 * time.Millisecond)
)

// member is one side: an account with job "work" on a pool that is named after the side.
type member struct {
	*testbed.Site
	job wire.JobID
}

func newMember(t *testing.T, site *testbed.Site, side wire.Side, storage string) member {
	t.Helper()
	spec := wire.NewAccountSpec()
	spec.Name = string(side)
	spec.Location = map[wire.Side]string{wire.Primary: "westeurope", wire.Standby: "northeurope"}[side]
	spec.StorageAccountID = storage
	testbed.Must(t, site.AddAccount(t.Context(), spec))
	testbed.Must(t, site.AddPool(t.Context(), spec.ID(), testbed.PoolSpec(string(side), 1, 4)))
	testbed.Must(t, site.AddJob(t.Context(), spec.ID(), testbed.JobSpec("work", string(side))))
	return member{site, wire.JobID{Account: spec.ID(), Name: "work"}}
}

// rig is two jobs and the failover that pairs them.
type rig struct {
	t                *testing.T
	primary, standby member
	ledger           *testbed.Ledger
	// endpoint signs with the failover's key.
	endpoint testbed.Caller
}

func newRig(t *testing.T) *rig {
	t.Helper()
	ledger, site := testbed.NewLedger(t), testbed.NewSite(t)
	return pair(t, ledger, newMember(t, site, wire.Primary, ""), newMember(t, site, wire.Standby, ""))
}

func newRigOfTwoEngines(t *testing.T) *rig {
	t.Helper()
	return pair(t, testbed.NewLedger(t), newMember(t, testbed.NewSite(t), wire.Primary, ""), newMember(t, testbed.NewSite(t), wire.Standby, ""))
}

func pair(t *testing.T, ledger *testbed.Ledger, primary, standby member) *rig {
	t.Helper()
	r := &rig{t: t, primary: primary, standby: standby, ledger: ledger, endpoint: standby.Caller(t, standby.job.Account)}
	spec := wire.FailoverSpec{Name: name, PrimaryJobID: primary.job.String(), StandbyJobID: standby.job.String(), SyncInterval: moment}
	if primary.Site != standby.Site {
		account := primary.Caller(t, primary.job.Account)
		spec.PrimaryEndpoint, spec.PrimaryAccessKey = account.Endpoint, account.Key
	}
	testbed.Must(t, standby.AddFailover(t.Context(), spec))
	record := r.awaitActive(wire.Primary)
	r.endpoint.Endpoint, r.endpoint.Account, r.endpoint.Key = record.Endpoint, record.Name, record.Key
	return r
}

func (r *rig) await(what string, holds func(*wire.Failover) bool) (record *wire.Failover) {
	r.t.Helper()
	testbed.Eventually(r.t, what, func() bool {
		var err error
		record, err = r.standby.Failover(r.t.Context(), name)
		return err == nil && holds(record)
	})
	return record
}

func (r *rig) awaitActive(side wire.Side) *wire.Failover {
	r.t.Helper()
	return r.await("the "+string(side)+" is active", func(f *wire.Failover) bool { return f.Active == side })
}

func (r *rig) switchTo(side wire.Side) *wire.Failover {
	r.t.Helper()
	_, err := r.standby.SwitchFailover(r.t.Context(), name, side)
	testbed.Must(r.t, err)
	return r.awaitActive(side)
}

func (r *rig) add(m member, specs ...wire.TaskSpec) {
	r.t.Helper()
	for _, spec := range specs {
		testbed.Must(r.t, m.AddTask(r.t.Context(), m.job, spec))
	}
}

// queue adds a task that keeps the ledger.
func (r *rig) queue(m member, task string, dependsOn ...string) {
	r.t.Helper()
	r.add(m, testbed.TaskSpec(task, r.ledger.Command(), dependsOn...))
}

// stage gives the function that ends the fault.
func (r *rig) stage(spec wire.FaultSpec) (end func()) {
	r.t.Helper()
	fault, err := r.primary.StageFault(r.t.Context(), spec)
	testbed.Must(r.t, err)
	return func() { testbed.Must(r.t, r.primary.DeleteFault(r.t.Context(), fault.ID)) }
}

func (r *rig) takeDown(m member) (end func()) {
	r.t.Helper()
	return r.stage(wire.FaultSpec{Kind: wire.RegionFault, Location: m.job.Account.Location})
}

// automate comes just before an outage, so that a slow machine cannot cause a failover sooner.
func (r *rig) automate() {
	r.t.Helper()
	spec := r.awaitActive(wire.Primary).FailoverSpec
	spec.AutomaticAfter = new(moment)
	testbed.Must(r.t, r.standby.UpdateFailover(r.t.Context(), spec))
}

// wantStarts takes the sides that have started a task, in order.
func (r *rig) wantStarts(task, want string) {
	r.t.Helper()
	got := ""
	for _, entry := range r.ledger.Starts(task) {
		got += " " + entry.Pool
	}
	if testbed.Unwrap(got) != want {
		r.t.Errorf("task %s started on %q, want %q", task, got, want)
	}
}
