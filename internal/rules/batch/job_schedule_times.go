package batch

import (
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/cron"
)

// reschedule sets when the next job is due. It counts an interval from the last job, and a cron expression from now,
// so that a change never makes a job early.
func (s *State) reschedule(c *schedule) {
	switch table := c.Spec.Schedule; {
	case table.Extra().Cron != "":
		expression, zone := cronOf(table)
		after := slices.MaxFunc([]time.Time{s.now, c.LastDue, table.DoNotRunUntil.Add(-time.Nanosecond)}, time.Time.Compare)
		c.Due = wire.ClampTime(expression.Next(after, zone))
	case table.DoNotRunUntil.After(c.LastDue):
		c.Due = table.DoNotRunUntil
	case c.LastDue.IsZero():
		c.Due = c.CreationTime
	case table.HasInterval():
		c.Due = table.RecurrenceInterval.After(c.LastDue)
	default:
		c.Due = time.Time{}
	}
}

// sameCronTimes reports whether two timetables have one cron expression, from one start. A job that is owed then outlasts the change.
func sameCronTimes(a, b *wire.Recurrence) bool {
	x, y := a.Extra(), b.Extra()
	return x.Cron != "" && x.Cron == y.Cron && x.TimeZone == y.TimeZone && a.DoNotRunUntil.Equal(b.DoNotRunUntil)
}

// latestDue gives the last time, from due on, that is not after now. It loops because Sub gives at most 292 years.
func latestDue(table *wire.Recurrence, due, now time.Time) time.Time {
	if table.Extra().Cron != "" {
		expression, zone := cronOf(table)
		return expression.Latest(due, now, zone)
	}
	for table.HasInterval() && now.Sub(due) >= time.Duration(*table.RecurrenceInterval) {
		due = due.Add(now.Sub(due).Truncate(time.Duration(*table.RecurrenceInterval)))
	}
	return due
}

// cronOf cannot fail, since a timetable is validated before it is stored.
func cronOf(table *wire.Recurrence) (cron.Expression, *time.Location) {
	expression, _ := cron.Parse(table.Extra().Cron)
	zone, _ := cron.Zone(table.Extra().TimeZone)
	return expression, zone
}
