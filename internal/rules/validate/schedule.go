package validate

import (
	"cmp"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const shortestRecurrence = time.Second

// NormalizeSchedule checks a job schedule by itself.
func NormalizeSchedule(spec *wire.ScheduleSpec) Problems {
	var p Problems
	p.id("id", spec.ID)
	p.displayName(spec.DisplayName)
	if spec.Schedule == nil || spec.JobSpecification == nil {
		return append(p, wire.Errorf(wire.MissingRequiredProperty,
			"A job schedule needs both a schedule and a jobSpecification.").About("jobSpecification"))
	}
	schedule := spec.Schedule
	if schedule.RecurrenceInterval != nil {
		p.atLeast("schedule.recurrenceInterval", *schedule.RecurrenceInterval, shortestRecurrence)
	}
	if schedule.StartWindow != nil {
		p.atLeast("schedule.startWindow", *schedule.StartWindow, shortestRecurrence)
	}
	if !schedule.DoNotRunAfter.IsZero() && schedule.DoNotRunAfter.Before(schedule.DoNotRunUntil) {
		p.invalid("schedule.doNotRunAfter", "The schedule ends before it begins, so it would make no job. Swap the two times.")
	}
	job, defaults := spec.JobSpecification, wire.NewJobSpec()
	if job.ID != "" {
		p.invalid("jobSpecification.id", "The schedule names its jobs. Leave the id out.")
	}
	job.MaxParallelTasks = cmp.Or(job.MaxParallelTasks, defaults.MaxParallelTasks)
	job.OnAllTasksComplete = cmp.Or(job.OnAllTasksComplete, defaults.OnAllTasksComplete)
	job.OnTaskFailure = cmp.Or(job.OnTaskFailure, defaults.OnTaskFailure)
	p.normalizeJob(job, true)
	return p
}
