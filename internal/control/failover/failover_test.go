package failover_test

import (
	"slices"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestTheStandbyFinishesALostRegionsWorkAndAFailbackRerunsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.ledger.Open("done")
	r.queue(r.primary, "done")
	r.queue(r.primary, "cut", "done")
	r.queue(r.primary, "last", "done", "cut")
	r.ledger.AwaitStarts(2)
	r.standby.AwaitCounts(r.standby.job, wire.TaskCounts{Succeeded: 1, Active: 2})
	r.endpoint.Post("/jobs/work/tasks", `{"id": "before", "commandLine": "true", "dependsOn": {"taskIds": ["last"]}}`).Is(201)

	r.automate()
	restore := r.takeDown(r.primary)
	r.endpoint.Post("/jobs/work/tasks", `{"id": "during", "commandLine": "echo hello"}`).Is(201)
	if change := r.awaitActive(wire.Standby).Switches[0]; !change.Automatic || !change.Forced || change.Resubmitted != 3 || change.RecoveryTime <= 0 {
		t.Errorf("the switch is recorded as %+v", change)
	}
	r.ledger.AwaitStarts(3)
	r.ledger.OpenAll()
	r.standby.AwaitCounts(r.standby.job, wire.TaskCounts{Succeeded: 5})

	restore()
	r.primary.AwaitCounts(r.primary.job, wire.TaskCounts{Succeeded: 5})
	r.primary.Caller(t, r.primary.job.Account).Get("/jobs/work").Has("batchhub.held=true")
	testbed.Contains(t, string(r.primary.AwaitTask(r.primary.job, "during", wire.TaskComplete).Extra.Output.Stdout.Data), "hello")
	if record := r.switchTo(wire.Primary); !slices.Equal(record.Duplicates.Names, []string{"cut"}) || record.Switches[1].Forced {
		t.Errorf("after the failback the failover is %+v", record.FailoverStatus)
	}
	r.queue(r.standby, "after", "during")
	r.standby.AwaitCounts(r.standby.job, wire.TaskCounts{Succeeded: 6})
	for task, want := range map[string]string{"done": "primary", "cut": "primary standby", "last": "standby", "after": "primary"} {
		r.wantStarts(task, want)
	}
}

func TestAPlannedSwitchRunsNothingTwiceThoughTheOldSideIsThrottled(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.queue(r.primary, "running")
	r.queue(r.primary, "next", "running")
	r.ledger.AwaitStarts(1)
	r.stage(wire.FaultSpec{Kind: wire.ThrottleFault, AccountID: r.primary.job.Account.String(), CallsPerSecond: new(1)})
	if change := r.switchTo(wire.Standby).Switches[0]; change.Forced {
		t.Errorf("the switch is recorded as %+v", change)
	}
	r.endpoint.Post("/jobs/work/tasks", `{"id": "new", "commandLine": "true"}`).Is(201)
	r.standby.AwaitTask(r.standby.job, "new", wire.TaskComplete)
	r.ledger.OpenAll()
	r.standby.AwaitCounts(r.standby.job, wire.TaskCounts{Succeeded: 3})
	r.wantStarts("running", "primary")
	r.wantStarts("next", "standby")
}

func TestACallToAFrozenPrimaryIsAnsweredByTheStandby(t *testing.T) {
	t.Parallel()
	r := newRigOfTwoEngines(t)
	r.automate()
	r.primary.Freeze(datadir.Engine)
	r.endpoint.Post("/jobs/work/tasks", `{"id": "t", "commandLine": "true"}`).Is(201)
	r.standby.AwaitCounts(r.standby.job, wire.TaskCounts{Succeeded: 1})
}

func TestATakenNameIsRefusedEvenIfTheCallHadToWaitForAFailover(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.endpoint.Post("/jobs/work/tasks", `{"id": "t", "commandLine": "true"}`).Is(201)
	r.automate()
	r.takeDown(r.primary)
	r.endpoint.Post("/jobs/work/tasks", `{"id": "t", "commandLine": "false"}`).Refuses(409, "TaskExists")
}

func TestAFailoversKeyOpensOnlyTheActiveSidesBatchRoutes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.endpoint.Get("/pools").Has("value.0.id=primary", "value.1=<nil>")
	r.endpoint.Get("/pools", wire.AccountHeader+": "+r.standby.job.Account.String()).Has("value.0.id=primary")
	r.endpoint.Get(wire.AdminPrefix + "/failovers/" + name).Has("code=AuthenticationFailed")
	r.endpoint.Post(wire.PeerPrefix+"/jobs/work/changes", "{}").Has("code=AuthenticationFailed")
	asAccount, withAccountKey := r.endpoint, r.primary.Caller(t, r.primary.job.Account)
	asAccount.Account, withAccountKey.Account = withAccountKey.Account, name
	asAccount.Get("/pools").Has("code=AuthenticationFailed")
	withAccountKey.Get("/pools").Has("code=AuthenticationFailed")

	testbed.Must(t, r.standby.DeleteFailover(t.Context(), name))
	r.endpoint.Get("/pools").Has("code=AuthenticationFailed")
}

func TestASecondFailoverOfAPairedJobIsRefusedAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	other := member{r.standby.Site, wire.JobID{Account: r.standby.job.Account, Name: "other"}}
	testbed.Must(t, other.AddJob(t.Context(), other.job.Account, testbed.JobSpec("other", "standby")))
	for _, jobs := range [][2]member{{r.primary, other}, {other, r.primary}} {
		err := other.AddFailover(t.Context(), wire.FailoverSpec{Name: "second", PrimaryJobID: jobs[0].job.String(), StandbyJobID: jobs[1].job.String()})
		if _, lookup := other.Failover(t.Context(), "second"); err == nil || !wire.IsNotFound(lookup) {
			t.Fatalf("adding it gave %v, and reading it %v", err, lookup)
		}
		testbed.Contains(t, err.Error(), "paired by another failover")
	}
	for _, m := range []member{other, r.primary} {
		r.add(m, testbed.TaskSpec("t", "true"))
	}
	other.AwaitCounts(other.job, wire.TaskCounts{Succeeded: 1})
	r.standby.AwaitCounts(r.standby.job, wire.TaskCounts{Succeeded: 1})
}
