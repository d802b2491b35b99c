package provider

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

var scheduleResource = &resourceType[scheduleModel]{
	name: "job_schedule",
	description: "A job schedule makes a job at each interval or by a cron expression, and never two at once. Its jobs are not in Terraform's state, " +
		"and destroying it deletes them. See [Jobs and schedules](../guides/jobs.md).",
	attributes:  scheduleAttributes,
	role:        wire.Submitter,
	timeouts:    callTimeouts,
	listing:     scheduleListing,
	check:       checkSchedule,
	planOffline: planScheduleOffline,
	plan:        planSchedule,
	hasEnded:    scheduleHasRunOut,
	create:      createSchedule,
	read:        readSchedule,
	update:      updateSchedule,
	delete:      deleteSchedule,
}

// scheduleSettings are the arguments that a schedule refuses to change once it has ended.
var scheduleSettings = []string{"schedule", "job", "metadata", "keep_jobs"}

// checkSchedule leaves the timetable's arguments that depend on another to the plan, which can tell one that is absent from one not known yet.
func checkSchedule(m *scheduleModel) validate.Problems {
	problems := slices.DeleteFunc(validate.NormalizeSchedule(new(m.spec())), m.concernsWholeTimetable)
	return append(m.Job.checkPool("job.", m.AccountID), dropReleaseProblem(problems)...)
}

func (m *scheduleModel) concernsWholeTimetable(problem *wire.Error) bool {
	return problem.Property() == "schedule.doNotRunAfter" && m.Schedule.Cron != "" ||
		problem.Property() == "schedule.batchhub.timeZone" && problem.Code == wire.MissingRequiredProperty
}

func scheduleHasRunOut(ctx context.Context, c *connection, m *scheduleModel) (bool, error) {
	schedule, err := c.Schedule(ctx, m.id())
	return err == nil && hasEnded(schedule), err
}

func planScheduleOffline(_ context.Context, p offlinePlan[scheduleModel]) {
	if p.known("schedule") {
		problems := validate.NormalizeSchedule(new(p.next.spec()))
		p.refuse(slices.DeleteFunc(problems, func(problem *wire.Error) bool { return !p.next.concernsWholeTimetable(problem) })...)
	}
	if p.ended && !p.replaces() && slices.ContainsFunc(scheduleSettings, p.changes) {
		p.forceReplacement()
		p.warn("Job schedule "+p.prior.ID+" will be replaced",
			"It has run out, and so takes no change. Its jobs are deleted, and the new one starts afresh.")
	}
}

func planSchedule(ctx context.Context, p *resourcePlan[scheduleModel]) error {
	if p.deletion() == "" {
		p.checkContainers(ctx, []string{p.next.AccountID}, containerArguments(jobRequirements("job.", new(p.knownModel().Job.settings()))...))
	}
	if p.deletion() == "" && p.changes("job") {
		if err := planSpecialTasks(ctx, p, "job.", p.next.AccountID, &p.knownModel().Job); err != nil {
			return err
		}
	}
	if p.deletion() == "" {
		return warnOfFewerJobsKept(ctx, p)
	}
	schedule, err := p.Schedule(ctx, p.prior.id())
	if err != nil {
		return err
	}
	job, err := p.currentJob(ctx, p.prior.account(), schedule)
	if job != nil && job.Extra.TaskCounts.Unfinished() > 0 {
		p.warn("Job schedule "+p.prior.ID+" will be "+p.deletion()+" with "+wire.Count(job.Extra.TaskCounts.Unfinished(), "unfinished task"),
			"Its job "+job.ID+" has "+unfinished(job.Extra.TaskCounts)+". To let them finish, apply enabled = false first.")
	}
	return err
}

func warnOfFewerJobsKept(ctx context.Context, p *resourcePlan[scheduleModel]) error {
	if p.creates() || p.next.KeepJobs == nil || !p.changes("keep_jobs") {
		return nil
	}
	jobs, err := p.Jobs(ctx, p.prior.account())
	ended := slices.DeleteFunc(jobs, func(job wire.Job) bool {
		return !strings.EqualFold(job.Extra.Schedule, p.prior.Name) || job.State != wire.JobComplete
	})
	if over := len(ended) - *p.next.KeepJobs; over > 0 {
		names := slices.SortedFunc(slices.Values(mapSlice(ended, func(job wire.Job) string { return job.ID })), wire.CompareNames)
		p.warn("Job schedule "+p.prior.ID+" will delete "+wire.Count(over, "ended job"), quotedList("To delete, with tasks and logs", names[:over]))
	}
	return err
}

// currentJob is nil unless a schedule's last job is still going.
func (c *connection) currentJob(ctx context.Context, account wire.AccountID, schedule *wire.Schedule) (*wire.Job, error) {
	recent := schedule.ExecutionInfo.RecentJob
	if recent == nil {
		return nil, nil
	}
	job, err := c.Job(ctx, wire.JobID{Account: account, Name: recent.ID})
	if err != nil || job.State.Ended() {
		return nil, unlessNotFound(err)
	}
	return job, nil
}

func createSchedule(ctx context.Context, c *change, m *scheduleModel) error {
	m.ID = wire.ScheduleID{Account: m.account(), Name: m.Name}.String()
	spec := m.spec()
	if err := c.upload(ctx, m.account(), sourcesOf(wire.JobInputs(spec.JobSpecification))); err != nil {
		return err
	}
	return c.AddSchedule(ctx, m.account(), spec)
}

func readSchedule(ctx context.Context, c *connection, m *scheduleModel) error {
	schedule, err := c.Schedule(ctx, m.id())
	if err == nil {
		m.fill(schedule)
	}
	return err
}

// updateSchedule disables first and enables last, so that neither lets an unwanted job be made.
func updateSchedule(ctx context.Context, c *change, m *scheduleModel) error {
	enabled := wire.UnlessFalse(m.Enabled)
	setEnabled := func() error {
		err := c.SetScheduleEnabled(ctx, m.id(), enabled)
		if wire.HasCode(err, wire.JobScheduleCompleted, wire.JobScheduleBeingTerminated) {
			return nil
		}
		return err
	}
	if !enabled {
		if err := setEnabled(); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(scheduleSettings, c.changes) {
		if err := patchSchedule(ctx, c, m); err != nil {
			return err
		}
	}
	return setEnabled()
}

// patchSchedule takes the current job along to a new pool. Left on one that is then destroyed, it would hold up all later ones.
func patchSchedule(ctx context.Context, c *change, m *scheduleModel) error {
	spec, pool := m.spec(), m.Job.pool().Name
	if spec.Schedule.Declared == nil && tfschema.Decode[scheduleModel](c.Reporter, c.prior).declared() != nil {
		spec.Schedule.Declared = &wire.RecurrenceDeclaration{} // Left out, it would stay as it is.
	}
	if err := c.upload(ctx, m.account(), sourcesOf(wire.JobInputs(spec.JobSpecification))); err != nil {
		return err
	}
	if err := c.PatchSchedule(ctx, m.id(), spec.ScheduleSettings); wire.HasCode(err, wire.JobScheduleCompleted, wire.JobScheduleBeingTerminated) {
		return errors.New("it has run out, which the plan did not know, and so takes no change. Plan again, and it is replaced")
	} else if err != nil {
		return err
	}
	schedule, err := c.Schedule(ctx, m.id())
	if err != nil {
		return err
	}
	job, err := c.currentJob(ctx, m.account(), schedule)
	if job == nil || strings.EqualFold(job.PoolInfo.PoolID, pool) {
		return err
	}
	return unlessEnded(c.MoveJob(ctx, wire.JobID{Account: m.account(), Name: job.ID}, pool))
}

func deleteSchedule(ctx context.Context, c *change, m *scheduleModel) error {
	if err := c.DeleteSchedule(ctx, m.id()); err != nil {
		return err
	}
	return awaitGone(ctx, "job schedule "+m.Name+" and its jobs to go", m.id(), c.Schedule)
}
