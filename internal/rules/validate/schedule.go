package validate

import (
	"cmp"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/cron"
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
	p.normalizeRecurrenceDeclaration(schedule)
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

func (p *Problems) normalizeRecurrenceDeclaration(schedule *wire.Recurrence) {
	const cronProperty, zoneProperty = "schedule.batchhub.cron", "schedule.batchhub.timeZone"
	extra := schedule.Extra()
	if schedule.Declared != nil && extra == (wire.RecurrenceDeclaration{}) {
		schedule.Declared = nil
	}
	if extra.KeepJobs != nil {
		p.notNegative("schedule.batchhub.keepJobs", *extra.KeepJobs)
	}
	zone, zoneErr := cron.Zone(extra.TimeZone)
	if zoneErr != nil {
		p.invalid(zoneProperty, "%s", sentence(zoneErr))
	}
	if extra.Cron == "" {
		if extra.TimeZone != "" {
			*p = append(*p, wire.Errorf(wire.MissingRequiredProperty,
				"A time zone is for a cron expression, and an interval ignores the clocks. Add cron, or leave time_zone out.").About(zoneProperty))
		}
		return
	}
	switch expression, err := cron.Parse(extra.Cron); {
	case err != nil:
		p.invalid(cronProperty, "%s", sentence(err))
	case schedule.HasInterval():
		p.invalid(cronProperty, "A schedule follows either cron or recurrence_interval. Leave one of them out.")
	case zoneErr == nil && !schedule.DoNotRunAfter.IsZero() && !schedule.DoNotRunAfter.Before(schedule.DoNotRunUntil):
		if first := expression.Next(schedule.DoNotRunUntil.Add(-time.Nanosecond), zone); first.After(schedule.DoNotRunAfter) {
			p.invalid("schedule.doNotRunAfter", "The schedule would make no job, since it ends before its first, at %s. Let it end later.",
				first.In(zone).Format(time.RFC3339))
		}
	}
}

func sentence(err error) string {
	text := strings.ToUpper(err.Error()[:1]) + err.Error()[1:]
	if strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}
