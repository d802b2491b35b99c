package provider

import (
	"context"
	"fmt"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// poolOffer is what the nodes of a pool will give a task, as far as the plan knows.
type poolOffer struct {
	spec wire.PoolSpec
	regionSize
}

// regionSize is a VM size as a region offers it. It is zero while that is not known.
type regionSize struct {
	size *catalog.VMSize
	// local is true if the nodes run on the engine's machine.
	local bool
}

// sizeOf fetches the catalog once for each size, since every task asks. A size that the region lacks is not known, and left to the pool's plan.
func (c *connection) sizeOf(ctx context.Context, location, name string) regionSize {
	key := wire.Fold(location + "/" + name)
	if known, ok := c.planned.sizes.Load(key); ok {
		return known.(regionSize)
	}
	region, err := c.region(ctx, location)
	if err != nil {
		return regionSize{}
	}
	size, unknown := region.VMSize(name)
	if unknown != nil {
		return regionSize{}
	}
	found := regionSize{size, !region.Remote()}
	c.planned.sizes.Store(key, found)
	return found
}

func (c *connection) offerOf(ctx context.Context, pool *poolModel) poolOffer {
	offer := poolOffer{spec: pool.spec()}
	if pool.AccountID != "" && pool.VMSize != "" {
		offer.regionSize = c.sizeOf(ctx, pool.account().Location, pool.VMSize)
	}
	return offer
}

// poolOffers lists the pools that an id may stand for. One that is not known yet is among the account's new pools.
func (c *connection) poolOffers(ctx context.Context, account, id string) ([]poolOffer, error) {
	pools := c.planned.newPools(account, id)
	if len(pools) == 0 && id != "" {
		var err error
		if pools, err = c.plannedPools(ctx, id); err != nil {
			return nil, unlessNotFound(err)
		}
	}
	return mapSlice(pools, func(pool *poolModel) poolOffer { return c.offerOf(ctx, pool) }), nil
}

// poolOffersOfJob is empty if the job may be on a pool of which nothing is known.
func (c *connection) poolOffersOfJob(ctx context.Context, id string) (all []poolOffer, _ error) {
	jobs, err := c.plannedJobs(ctx, id)
	if err != nil {
		return nil, unlessNotFound(err)
	}
	for _, job := range jobs {
		offers, err := c.poolOffers(ctx, job.AccountID, job.PoolID)
		if len(offers) == 0 {
			return nil, err
		}
		all = append(all, offers...)
	}
	return all, nil
}

// dependsOnPool reports whether a pool could be unfit for the task.
func (n requirements) dependsOnPool() bool {
	asked := n.task.Resources()
	return asked.Cores > 0 || asked.Memory > 0 || asked.GPUs > 0 || orZero(n.task.ContainerSettings).RunOptions != ""
}

// misfit says why the pool could never run a task, or is nil.
func (o poolOffer) misfit(n requirements) *wire.Error {
	if o.size != nil {
		if resource, asked, has := validate.Excess(n.task.Resources(), o.size); resource != "" {
			remedy := "Ask for less, or give the pool a larger vm_size. A batchhub_region declares sizes of your own."
			if resource == "memory" && o.size.MemoryGB == 0 {
				remedy = "Give that size a memory_gb in its batchhub_region."
			}
			return invalid(n.at+"resources."+resource, "It asks for %s, and a node of its pool, of size %s, has %s. %s", asked, o.size.Name, has, remedy)
		}
	}
	if problems := validate.ContainerInPool("", n.task.ContainerSettings, &o.spec); len(problems) > 0 {
		return invalid(n.at+"container.run_options", "%s", problems[0].Message.Value)
	}
	return nil
}

// misfitInAll is nil if any of the pools could run the task, or if there are none.
func misfitInAll(offers []poolOffer, n requirements) (problem *wire.Error) {
	for _, offer := range offers {
		if problem = offer.misfit(n); problem == nil {
			break
		}
	}
	return problem
}

// checkFit refuses the tasks that their pool could never run. It calls find only if a task asks something of its pool.
func (p *resourcePlan[M]) checkFit(ctx context.Context, find func() ([]poolOffer, error), all ...requirements) error {
	if !slices.ContainsFunc(all, requirements.dependsOnPool) {
		return nil
	}
	offers, err := find()
	for _, n := range all {
		if problem := misfitInAll(offers, n); problem != nil {
			p.refuse(problem)
		} else {
			p.warnOfSmallMachine(ctx, n, offers)
		}
	}
	return err
}

// checkFitInPool is checkFit for a pool that is named by its id.
func (p *resourcePlan[M]) checkFitInPool(ctx context.Context, account, pool string, all ...requirements) error {
	return p.checkFit(ctx, func() ([]poolOffer, error) { return p.poolOffers(ctx, account, pool) }, all...)
}

// planTaskFit is checkFit for a task or an array that may run in this apply, or asks for something new.
func planTaskFit[M any](ctx context.Context, p *resourcePlan[M], m *commonTaskModel) error {
	if p.known("results") && !p.changes("resources") && !p.changes("container") {
		return nil
	}
	task := requirements{task: m.spec()}
	p.checkContainers(ctx, p.accountsOf(m.JobID), containerArguments(task))
	return p.checkFit(ctx, func() ([]poolOffer, error) { return p.poolOffersOfJob(ctx, m.JobID) }, task)
}

// warnOfStrandedTasks names the unfinished work of a job that its next pool could never run.
// It cannot refuse, since the same plan may go on to change that work. A pool's replacement and the move that follows it warn only once.
func (p *resourcePlan[M]) warnOfStrandedTasks(ctx context.Context, id wire.JobID, job *wire.Job, offers []poolOffer) error {
	if len(offers) == 0 || job.Extra.Hub != "" || job.Extra.TaskCounts.Unfinished() == 0 || p.applying.Load() {
		return nil
	}
	var names []string
	var reason string
	count := 0
	err := p.eachUnfinishedWork(client.PastFaults(ctx), id, func(task *wire.TaskSpec, tasks int) {
		if problem := misfitInAll(offers, requirements{task: *task}); problem != nil {
			if names == nil {
				reason = "Of " + task.ID + ": " + problem.Message.Value
			}
			names, count = append(names, task.ID), count+tasks
		}
	})
	if count == 0 {
		return unlessNotFound(err)
	}
	if _, repeated := p.planned.warned.LoadOrStore(wire.Fold(id.String()), true); !repeated {
		p.warn(fmt.Sprintf("Job %s has %s that could never run on the new pool", id, wire.Count(count, "unfinished task")),
			quotedList("Tasks and arrays", names), reason,
			"Unless this plan changes them too, those that are too large stay queued there, and those whose run options are refused fail.")
	}
	return unlessNotFound(err)
}

// eachUnfinishedWork visits a job's unfinished single tasks, and the template of each array with the count of its unfinished tasks.
func (c *connection) eachUnfinishedWork(ctx context.Context, job wire.JobID, visit func(task *wire.TaskSpec, tasks int)) error {
	names, err := c.ArrayNames(ctx, job)
	if err != nil {
		return err
	}
	for _, name := range names {
		array, err := c.ArrayProgress(ctx, wire.ArrayID{Job: job, Name: name})
		if err != nil {
			return err
		}
		if tasks := array.TaskCounts.Unfinished(); tasks > 0 {
			visit(&array.Template, tasks)
		}
	}
	return c.EachUnfinishedSingleTask(ctx, job, func(task *wire.Task) error {
		visit(&task.TaskSpec, 1)
		return nil
	})
}

// warnOfFailedLeftAlone is for work that gets other resources. Only an apply that waits for it runs its failed tasks again.
func warnOfFailedLeftAlone[M any](ctx context.Context, p *resourcePlan[M], kind string, m *commonTaskModel) error {
	if m.WaitForCompletion || !p.known("wait_for_completion") || !p.changes("resources") {
		return nil
	}
	job, err := p.ActiveSide(ctx, m.job())
	if err != nil {
		return err
	}
	status, err := p.Stage(ctx, wire.StageID{Job: job, Name: m.Name})
	if failed := orZero(status).TaskCounts.Failed - orZero(status).Tolerated; failed > 0 {
		p.warnAt("resources", fmt.Sprintf("%s has %s that new resources alone do not run again", m.subject(kind), wire.Count(failed, "failed task")),
			"Failed work runs again in an apply that waits for it, or for work that it feeds. "+
				"If none does, set wait_for_completion = true, or run \"batchhub rerun "+m.JobID+"\" afterwards.")
	}
	return err
}
