package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

func checkJob(m *jobModel) validate.Problems {
	if count := m.ExpectedTaskCount; count != nil && *count < 1 {
		return validate.Problems{invalid("expected_task_count", "%d is out of range. Use 1 or more.", *count)}
	}
	return append(m.checkPool("", m.AccountID), dropReleaseProblem(validate.NormalizeJob(new(m.spec())))...)
}

func (m *jobSettingsModel) checkPool(at, account string) validate.Problems {
	if account == "" || m.pool().Account.String() == account {
		return nil
	}
	return validate.Problems{invalid(at+"pool_id", "The pool is in account %s, and the job in %s. A job runs on a pool of its own account.",
		m.pool().Account, account)}
}

func isReleaseWithoutPreparation(problem *wire.Error) bool {
	return problem.Property() == "jobReleaseTask"
}

// dropReleaseProblem leaves a release task without a preparation task to the plan,
// which can tell a preparation task that is absent from one not known yet.
func dropReleaseProblem(problems validate.Problems) validate.Problems {
	return slices.DeleteFunc(problems, isReleaseWithoutPreparation)
}

// planSpecialTasks checks the preparation, release and manager tasks of the job whose arguments are at a dotted path.
func planSpecialTasks[M any](ctx context.Context, p *resourcePlan[M], at, account string, m *jobSettingsModel) error {
	problems := validate.NormalizeJob(new(m.settings()))
	if i := slices.IndexFunc(problems, isReleaseWithoutPreparation); i >= 0 && p.known(at+"job_preparation_task") {
		p.refuse(problems[i])
	}
	all := jobRequirements(at, new(m.settings()))
	return cmp.Or(p.checkFitInPool(ctx, account, m.PoolID, all...), p.checkRequirements(ctx, []string{account}, all...))
}

func planJob(ctx context.Context, p *resourcePlan[jobModel]) error {
	if m := p.next; m != nil {
		// A client sets terminatejob once it has added the tasks, and such a job can be imported as it is.
		if p.known("expected_task_count", "job_manager_task") && m.endsWhileEmpty() && (p.creates() || !p.prior.endsWhileEmpty()) {
			p.refuse(invalid("on_all_tasks_complete", "A job with no tasks counts as finished, so this one would end before its tasks are added. "+
				"Set expected_task_count to how many it will get, or have a job_manager_task add them."))
		}
		if !p.replaces() {
			p.checkContainers(ctx, []string{m.AccountID}, containerArguments(jobRequirements("", new(p.knownModel().settings()))...))
		}
		if p.creates() {
			p.planned.noteJob("", m)
			return planSpecialTasks(ctx, p, "", m.AccountID, &p.knownModel().jobSettingsModel)
		}
		p.planned.noteJob(p.prior.ID, m)
	}
	if p.deletion() == "" && !p.changes("pool_id") {
		return nil
	}
	job, err := p.Job(ctx, p.prior.id())
	if err != nil {
		return err
	}
	if counts := job.Extra.TaskCounts; p.replaces() && counts.Total() > 0 {
		tasks := wire.Agree(counts.Total(), "only task", wire.Count(counts.Total(), "task"))
		p.warn(fmt.Sprintf("Job %s will start afresh, without its %s", p.prior.ID, tasks),
			"A job's "+strings.Join(p.requiresReplace, " and ")+" cannot change. All its declared tasks run again in the new one.",
			editedSources(wire.JobInputs(&job.JobSpec), wire.JobInputs(new(p.next.spec()))))
	}
	switch {
	case job.State.Ended():
	case p.deletion() != "":
		p.warnOfLostTasks("Job "+p.prior.ID, job.Extra.TaskCounts, p.prior.OnDestroy)
	default:
		warnOfMove(p, job.Extra.TaskCounts)
		return checkNextPool(ctx, p, job)
	}
	return nil
}

// checkNextPool holds a job that moves to what its next pool offers.
func checkNextPool(ctx context.Context, p *resourcePlan[jobModel], job *wire.Job) error {
	offers, err := p.poolOffers(ctx, p.next.AccountID, p.next.PoolID)
	for _, own := range jobRequirements("", new(p.next.settings())) {
		if problem := misfitInAll(offers, own); problem != nil {
			p.refuse(problem)
		}
	}
	return cmp.Or(err, p.warnOfStrandedTasks(ctx, p.prior.id(), job, offers))
}

func (m *jobModel) endsWhileEmpty() bool {
	return m.OnAllTasksComplete == wire.TerminateJob && m.ExpectedTaskCount == nil && m.Manager == nil
}

func warnOfMove(p *resourcePlan[jobModel], counts wire.TaskCounts) {
	destination, proviso := "pool "+p.next.pool().Name, ""
	if !p.known("pool_id") {
		destination = "a new pool"
		proviso = "If its pool is destroyed first, that pool's node_deallocation_method deals with the running tasks instead."
	}
	outcome := cmp.Or(map[wire.TaskHandling]string{
		wire.Wait:      "Running tasks finish on the old pool, and then the queued ones start on the new.",
		wire.Requeue:   "Running tasks are stopped and start again on the new pool, without using up a retry. Queued ones follow.",
		wire.Terminate: "Running tasks are stopped and fail for good. Queued ones start on the new pool.",
		wire.Overlap:   "Running tasks finish on the old pool, while the queued ones start on the new at once.",
	}[p.next.OnPoolChange], "What happens to running tasks is not known until apply.")
	p.warn(fmt.Sprintf("Job %s will move to %s", p.prior.ID, destination),
		fmt.Sprintf("It has %s, and on_pool_change = %q. %s No completed task runs again.", unfinished(counts), p.next.OnPoolChange, outcome), proviso)
}
