package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// planHubTasks checks that a hub's job is in its account, and that its workers leave slots for its tasks.
func planHubTasks(ctx context.Context, p *resourcePlan[hubModel]) error {
	m := p.knownModel()
	if m.Tasks == nil {
		return nil
	}
	accounts := p.accountsOf(m.Tasks.JobID)
	if m.AccountID != "" && len(accounts) > 0 && !slices.Contains(accounts, "") && !slices.Contains(accounts, m.account().String()) {
		p.refuse(invalid("tasks.job_id", "The job is in account %s, and the hub in %s. Tasks go to a job of their hub's account.",
			accounts[0], m.AccountID))
	}
	if m.Workers == nil || !p.known("workers.min", "workers.max") {
		return nil
	}
	slots, err := p.sharedSlots(ctx, m.Workers.PoolID, m.Tasks.JobID)
	if wire.IsNotFound(err) {
		return nil // The hub reports a missing job or pool itself.
	}
	const remedy = "Give the pool more slots than workers.max, or give the workers a pool of their own."
	switch workers := m.Workers; {
	case slots == 0:
	case workers.Min >= slots:
		p.warnAt("workers", "The workers of task hub "+m.Name+" hold every slot that its tasks could use", fmt.Sprintf(
			"They share a pool of %s, and workers.min is %d. No task will start. %s", wire.Count(slots, "slot"), workers.Min, remedy))
	case workers.Max >= slots && (p.changes("workers") || p.changes("tasks")):
		p.warnAt("workers", "The workers of task hub "+m.Name+" may hold every slot that its tasks could use", fmt.Sprintf(
			"They share a pool of %s, and workers.max is %d. Tasks then wait until a worker has been idle for workers.idle_timeout. %s",
			wire.Count(slots, "slot"), workers.Max, remedy))
	}
	return err
}

// sharedSlots counts the slots of a pool of fixed size, if a job is sure to run on it. Otherwise it gives 0.
// Two ids that are not known yet are sure to name the same pool only if the plan has one new pool so far.
func (c *connection) sharedSlots(ctx context.Context, pool, job string) (int, error) {
	jobs, err := c.plannedJobs(ctx, job)
	if err != nil || len(jobs) == 0 || slices.ContainsFunc(jobs, func(job *jobModel) bool { return !strings.EqualFold(job.PoolID, pool) }) {
		return 0, err
	}
	pools, err := c.plannedPools(ctx, pool)
	if err != nil || len(pools) != 1 || pools[0].FixedScale == nil {
		return 0, err
	}
	return new(pools[0].spec()).TargetNodes() * pools[0].MaxTasksPerNode, nil
}
