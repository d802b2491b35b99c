package batch_test

import (
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func byCron(expression, zone string) wire.Recurrence {
	return wire.Recurrence{Declared: &wire.RecurrenceDeclaration{Cron: expression, TimeZone: zone}}
}

func keeping(jobs int) wire.Recurrence {
	return wire.Recurrence{RecurrenceInterval: aMinute, Declared: &wire.RecurrenceDeclaration{KeepJobs: &jobs}}
}

func (w *world) patchTimetable(table wire.Recurrence) {
	w.t.Helper()
	w.must(w.PatchSchedule(theSchedule, wire.ScheduleSettings{Schedule: &table}))
	w.sync()
}

func (w *world) wantNextRun(want string) {
	w.t.Helper()
	w.equal("the next run", get(w.Schedule(theSchedule)).ExecutionInfo.NextRunTime.Format(time.RFC3339), want)
}

func (w *world) wantScheduledJobs(want string) {
	w.t.Helper()
	var names []string
	for _, job := range get(w.ScheduledJobs(theSchedule, everything)) {
		names = append(names, strings.TrimPrefix(job.ID, "s:job-"))
	}
	w.equal("the jobs", strings.Join(names, " "), want)
}

// stopUntil leaves the engine stopped until a time.
func (w *world) stopUntil(at string) {
	w.t.Helper()
	w.sync()
	w.now = get(time.Parse(time.RFC3339, at))
	w.restartEngine()
}

func TestACronScheduleWaitsForItsTimeAndMissedJobsDoNotPileUp(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addSchedule(byCron("*/2 * * * *", ""))
	w.pass(2 * time.Minute)
	w.restartEngine()
	w.finish(manager, 0)
	w.restartEngine()
	w.stopUntil("2030-01-01T00:09:00Z")
	w.pass(2 * time.Minute)
	w.wantSchedule(wire.ScheduleActive, "2m0s 9m0s*")
	w.finish(manager, 0)
	w.wantSchedule(wire.ScheduleActive, "2m0s 9m0s 11m0s*")
	w.wantNextRun("2030-01-01T00:12:00Z")
}

func TestACronScheduleMakesOneJobOnTheNightOfEachChangeOfTheClocks(t *testing.T) {
	w := busyWorld(t, 1, "")
	table := byCron("30 2 * * *", "Europe/Berlin")
	table.StartWindow = aMinute
	w.addSchedule(table)
	w.stopUntil("2030-03-31T00:59:00Z")
	w.wantNextRun("2030-03-31T01:00:00Z")
	w.pass(time.Minute)
	w.finish(manager, 0)
	w.wantNextRun("2030-04-01T00:30:00Z")

	w.stopUntil("2030-10-27T00:29:00Z")
	w.pass(time.Minute)
	w.finish(manager, 0)
	w.stopUntil("2030-10-27T01:30:00Z")
	w.wantScheduledJobs("1 2")
	w.wantNextRun("2030-10-28T01:30:00Z")
}

func TestACronScheduleRunsFromItsStartToItsEndInclusive(t *testing.T) {
	w := busyWorld(t, 1, "")
	table := byCron("* * * * *", "")
	table.DoNotRunUntil, table.DoNotRunAfter = w.now.Add(2*time.Minute), w.now.Add(3*time.Minute)
	w.addSchedule(table)
	w.pass(2 * time.Minute)
	w.finish(manager, 0)
	w.pass(3 * time.Minute)
	w.finish(manager, 0)
	w.wantSchedule(wire.ScheduleComplete, "2m0s 3m0s")
}

func TestNeitherAStartInThePastNorANewExpressionMakesAJobEarly(t *testing.T) {
	w := busyWorld(t, 1, "")
	table := byCron("0 9 * * *", "")
	table.DoNotRunUntil = w.now.AddDate(-400, 0, 0)
	w.addSchedule(table)
	w.pass(2 * time.Minute)
	w.patchTimetable(byCron("1 0 * * *", ""))
	w.wantNextRun("2030-01-02T00:01:00Z")
	w.patchTimetable(byCron("1 0 * * *", "America/New_York"))
	w.wantNextRun("2030-01-01T05:01:00Z")
	w.wantScheduledJobs("")
}

func TestAJobThatIsOwedOutlastsDisablingAndAChangeOfOtherSettings(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addSchedule(byCron("1 * * * *", ""))
	w.must(w.SetScheduleEnabled(theSchedule, false))
	w.pass(2 * time.Minute)
	w.must(w.PatchSchedule(theSchedule, scheduleSpec(byCron("1 * * * *", ""), func(spec *wire.JobSpec) { spec.Priority = 5 }).ScheduleSettings))
	w.must(w.SetScheduleEnabled(theSchedule, true))
	w.sync()
	w.wantSchedule(wire.ScheduleActive, "2m0s*")
}

func TestABatchClientsUpdateKeepsCronUnlessItGivesAnInterval(t *testing.T) {
	w := busyWorld(t, 1, "")
	table := byCron("@daily", "Asia/Tokyo")
	table.Declared.KeepJobs = new(2)
	w.addSchedule(table)
	w.patchTimetable(wire.Recurrence{StartWindow: aMinute, RecurrenceInterval: new(wire.Unlimited)})
	w.equal("without an interval", get(w.Schedule(theSchedule)).Schedule.Declared, table.Declared)
	w.patchTimetable(everyMinute)
	w.equal("with one", get(w.Schedule(theSchedule)).Schedule.Declared, keeping(2).Declared)

	table.RecurrenceInterval = aMinute
	w.invalid(w.PatchSchedule(theSchedule, wire.ScheduleSettings{Schedule: &table}), "schedule.batchhub.cron", "either cron or")
}

func TestTheOldestEndedJobsBeyondTheNumberToKeepAreDeleted(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addSchedule(keeping(3), withPreparation("true"))
	for range 5 {
		w.finish(manager, 0)
		w.pass(time.Minute)
	}
	w.wantScheduledJobs("3 4 5 6")
	w.must(w.DeleteJob(jobID("s:job-4")))
	w.restartEngine()
	w.finish(manager, 1)
	w.wantScheduledJobs("3 5 6")
	w.pass(time.Minute)
	w.must(w.SetScheduleEnabled(theSchedule, false))
	w.patchTimetable(keeping(0))
	w.wantScheduledJobs("7")
	w.finish(manager, 0)
	w.wantScheduledJobs("")
}
