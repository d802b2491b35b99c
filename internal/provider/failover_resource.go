package provider

import (
	"context"
	"fmt"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

var failoverResource = &resourceType[failoverModel]{
	name: "failover",
	description: "A failover pairs two jobs in different regions or on different engines. " +
		"Both hold the same tasks, and only the active one starts them. " +
		"See [Failover](../guides/failover.md).",
	attributes: failoverAttributes,
	// An update may wait for a side that is down, which should not hold up an apply for long.
	role:        wire.Owner,
	secretsRole: wire.Admin,
	permitMore:  permitRemotePrimary,
	timeouts:    timeouts{"create": callTimeout, "read": callTimeout, "update": "2m", "delete": callTimeout},
	listing:     failoverListing,
	check:       checkFailover,
	plan:        planFailover,
	create:      createFailover,
	read:        readFailover,
	update:      updateFailover,
	delete:      deleteFailover,
}

// checkFailover leaves the arguments that locate the primary to the plan, which can tell an argument that is absent from one not known yet.
func checkFailover(m *failoverModel) validate.Problems {
	problems := slices.DeleteFunc(validate.NormalizeFailover(new(m.spec())), concernsPrimary)
	if interval := durationOf(m.SyncInterval); interval != nil && *interval == 0 {
		problems = append(problems, invalid("sync_interval", "It cannot be zero. Use a duration such as 1s."))
	}
	return problems
}

// primarySettings are the arguments that lead to a primary on another engine.
var primarySettings = []string{"primary_endpoint", "primary_access_key", "primary_access_key_wo_version", "primary_ca"}

func concernsPrimary(problem *wire.Error) bool {
	return slices.Contains([]string{"standbyJobId", "primaryEndpoint", "primaryAccessKey", "primaryCa"}, problem.Property())
}

func planFailover(ctx context.Context, p *resourcePlan[failoverModel]) error {
	if !p.destroys() && p.known("primary_endpoint", "primary_access_key", "primary_ca") &&
		tfschema.ValueAt(p.config, "primary_access_key_wo").IsKnown() {
		p.addProblems(p.config, slices.DeleteFunc(validate.NormalizeFailover(new(p.next.spec())), func(problem *wire.Error) bool {
			return !concernsPrimary(problem)
		}))
	}
	if p.creates() {
		return nil
	}
	now, err := p.Failover(ctx, p.prior.ID)
	if err != nil {
		return err
	}
	if p.deletion() != "" {
		if now.Active == wire.Standby {
			p.warn(fmt.Sprintf("Failover %s will be %s while its standby is active", now.Name, p.deletion()),
				fmt.Sprintf("Job %s goes on. If tasks are unfinished, job %s is disabled, since it has them too; "+
					"enabling it, as the next apply does, runs them there as well. "+
					"If the jobs are to stay, fail back first.", now.StandbyJobID, now.PrimaryJobID))
		}
		return nil
	}
	if p.known("active", "failback_trigger") {
		warnOfSides(p, now)
	}
	return nil
}

func warnOfSides(p *resourcePlan[failoverModel], now *wire.Failover) {
	switch asked := p.next.asksFor(p.prior.Active, p.prior.FailbackTrigger); {
	case asked == wire.Primary && p.next.Active == wire.Standby:
		p.refuse(invalid("failback_trigger",
			"A new trigger fails back to the primary, and active says standby. Set active = \"primary\", or leave the trigger as it was."))
	case asked != "" && asked != now.Active:
		p.warn(fmt.Sprintf("Failover %s will switch to its %s", now.Name, asked),
			fmt.Sprintf("Job %s starts the queued tasks from then on. Those that run in job %s finish there, if it can be reached, and else start again.",
				now.Job(asked), now.Job(now.Active)),
			problemOf(now))
	case asked == "" && p.next.Active != now.Active:
		remedy := "To fail back, give failback_trigger a new value. To stay, set active = \"standby\"."
		if now.Active == wire.Primary {
			remedy = "To stay, set active = \"primary\". To switch again, run \"batchhub failover switch " + now.Name + "\"."
		}
		p.warnAt("active", fmt.Sprintf("Failover %s is on its %s", now.Name, now.Active),
			fmt.Sprintf("The configuration says %s, and this apply leaves the sides as they are. %s %s", p.next.Active, remedy, problemOf(now)))
	case asked == "" && now.Problem != "" && !slices.ContainsFunc(primarySettings, p.changes):
		p.warn(fmt.Sprintf("Failover %s has a problem", now.Name), tfschema.Sentence(now.Problem))
	}
}

func problemOf(f *wire.Failover) string {
	if f.Problem == "" {
		return ""
	}
	return "At present " + f.Problem
}

func createFailover(ctx context.Context, c *change, m *failoverModel) error {
	spec := m.spec()
	// The engine tries only once, and this apply may be about to end an outage.
	for _, side := range []wire.Side{wire.Primary, wire.Standby} {
		if side == wire.Standby || m.PrimaryEndpoint == "" {
			if _, err := c.Job(ctx, spec.Job(side)); err != nil {
				return err
			}
		}
	}
	m.ID = m.Name
	if err := c.AddFailover(ctx, spec); err != nil {
		return err
	}
	c.passiveJobs.Delete(wire.Fold(m.PrimaryJobID))
	c.passiveJobs.Delete(wire.Fold(m.StandbyJobID))
	return nil
}

func permitRemotePrimary(holder wire.Principal, p *resourcePlan[failoverModel]) error {
	if p.destroys() || p.next.PrimaryEndpoint == "" {
		return nil
	}
	return holder.RequireFor("A primary_endpoint has the engine connect to that address.", wire.Admin)
}

func readFailover(ctx context.Context, c *connection, m *failoverModel) error {
	f, err := c.Failover(ctx, m.ID)
	if err == nil {
		m.fill(f)
	}
	return err
}

// updateFailover records active and failback_trigger only once the switch is made, so that the next apply retries one that failed.
// The other settings go first, since the switch may need them.
func updateFailover(ctx context.Context, c *change, m *failoverModel) error {
	prior, spec := tfschema.Decode[failoverModel](c.Reporter, c.prior), m.spec()
	if to := m.asksFor(prior.Active, prior.FailbackTrigger); to != "" {
		interim := spec
		interim.DeclaredActive, interim.FailbackTrigger = prior.Active, prior.FailbackTrigger
		if err := c.UpdateFailover(ctx, interim); err != nil {
			return err
		}
		err := logWait(ctx, fmt.Sprintf("failover %s to switch to its %s", m.ID, to), func(ctx context.Context) error {
			_, err := c.ChangeSides(ctx, m.ID, to)
			return err
		})
		if err != nil {
			return err
		}
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	return c.UpdateFailover(ctx, spec)
}

func deleteFailover(ctx context.Context, c *change, m *failoverModel) error {
	f, err := c.Failover(ctx, m.ID)
	if err != nil {
		return err
	}
	if passive := f.Active.Other(); passive == wire.Standby || f.PrimaryEndpoint == "" {
		c.passiveJobs.Store(wire.Fold(f.Job(passive).String()), true)
	}
	return c.DeleteFailover(ctx, m.ID)
}

// wasPassive is true of a job whose unfinished tasks are only copies, which it will never run, so that no destroy should wait for them.
func (c *connection) wasPassive(job wire.JobID) bool {
	_, retired := c.passiveJobs.Load(wire.Fold(job.String()))
	return retired
}
