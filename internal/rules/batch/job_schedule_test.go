package batch_test

import (
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

var (
	theSchedule = wire.ScheduleID{Account: accountID, Name: "s"}
	aMinute     = new(wire.Duration(time.Minute))
	everyMinute = wire.Recurrence{RecurrenceInterval: aMinute}
)

// scheduleSpec makes jobs that last until a test finishes their manager.
func scheduleSpec(table wire.Recurrence, options ...func(*wire.JobSpec)) wire.ScheduleSpec {
	job := with(jobSpec("", thePool.Name, withManager()), options)
	return wire.ScheduleSpec{ID: theSchedule.Name, ScheduleSettings: wire.ScheduleSettings{Schedule: &table, JobSpecification: &job}}
}

func (w *world) addSchedule(table wire.Recurrence, options ...func(*wire.JobSpec)) {
	w.t.Helper()
	w.must(w.AddSchedule(accountID, scheduleSpec(table, options...)))
}

// wantSchedule takes a word for each job: how long after the schedule it was made, with a star until it has completed.
func (w *world) wantSchedule(state wire.ScheduleState, jobs string) {
	w.t.Helper()
	schedule := get(w.Schedule(theSchedule))
	var got []string
	for _, job := range get(w.ScheduledJobs(theSchedule, everything)) {
		word := job.CreationTime.Sub(schedule.CreationTime).String()
		if job.State != wire.JobComplete {
			word += "*"
		}
		got = append(got, word)
	}
	w.equal("the schedule", []any{schedule.State, strings.Join(got, " ")}, []any{state, jobs})
}

func (w *world) wantPools(count int) {
	w.t.Helper()
	w.equal("pools", len(get(w.Pools(accountID, everything))), count)
}

func TestAScheduleMakesOneJobAnIntervalAndNeverTwoAtOnce(t *testing.T) {
	w := busyWorld(t, 2, "")
	w.addSchedule(everyMinute)
	w.finish(manager, 0)
	w.pass(210 * time.Second)
	w.wantSchedule(wire.ScheduleActive, "0s 1m0s*")
	w.finish(manager, 0)
	w.finish(manager, 0)
	w.pass(30 * time.Second)
	w.wantSchedule(wire.ScheduleActive, "0s 1m0s 3m30s 4m0s*")
	info := get(w.Schedule(theSchedule)).ExecutionInfo
	w.equal("recent job and next run", []any{info.RecentJob.ID, info.NextRunTime}, []any{"s:job-4", w.now.Add(time.Minute)})
}

func TestARestartRepeatsNoJobAndMissedOnesDoNotPileUp(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addSchedule(everyMinute)
	w.restartEngine()
	w.finish(manager, 0)
	w.restartEngine()
	w.now = w.now.Add(330 * time.Second)
	w.restartEngine()
	w.finish(manager, 0)
	w.pass(30 * time.Second)
	w.wantSchedule(wire.ScheduleActive, "0s 5m30s 6m0s*")
}

func TestAJobIsDroppedOnceItsStartWindowHasClosed(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addSchedule(wire.Recurrence{RecurrenceInterval: aMinute, StartWindow: new(wire.Duration(10 * time.Second))})
	w.pass(70 * time.Second)
	w.finish(manager, 0)
	w.pass(61 * time.Second)
	w.finish(manager, 0)
	w.pass(49 * time.Second)
	w.wantSchedule(wire.ScheduleActive, "0s 1m10s 3m0s*")
}

func TestAScheduleRunsBetweenItsTwoTimesAndCompletesWithItsLastJob(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addSchedule(wire.Recurrence{RecurrenceInterval: aMinute, DoNotRunUntil: w.now.Add(30 * time.Second), DoNotRunAfter: w.now.Add(160 * time.Second)})
	w.pass(30 * time.Second)
	w.finish(manager, 0)
	w.pass(3 * time.Minute)
	w.wantSchedule(wire.ScheduleActive, "30s 1m30s*")
	w.finish(manager, 0)
	w.wantSchedule(wire.ScheduleComplete, "30s 1m30s")
	w.refused(w.SetScheduleEnabled(theSchedule, true), wire.JobScheduleCompleted)
}

func TestAScheduleWithNoIntervalMakesOneJob(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addSchedule(wire.Recurrence{})
	w.must(w.PatchSchedule(theSchedule, wire.ScheduleSettings{Schedule: &wire.Recurrence{}}))
	w.finish(manager, 0)
	w.wantSchedule(wire.ScheduleComplete, "0s")
}

func TestADisabledScheduleMakesNoJobAndStopsNone(t *testing.T) {
	w := busyWorld(t, 1, "")
	spec := scheduleSpec(everyMinute)
	spec.Declared.Disabled = true
	w.must(w.AddSchedule(accountID, spec))
	w.pass(90 * time.Second)
	w.restartEngine()
	w.wantSchedule(wire.ScheduleDisabled, "")
	w.must(w.SetScheduleEnabled(theSchedule, true))
	w.must(w.SetScheduleEnabled(theSchedule, false))
	w.finish(manager, 0)
	w.pass(2 * time.Minute)
	w.wantSchedule(wire.ScheduleDisabled, "1m30s")
}

func TestAPatchReachesOnlyLaterJobsAndMakesNoneEarly(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addSchedule(everyMinute)
	changed := scheduleSpec(wire.Recurrence{RecurrenceInterval: new(2 * *aMinute)}, func(spec *wire.JobSpec) { spec.Priority = 5 })
	w.must(w.PatchSchedule(theSchedule, changed.ScheduleSettings))
	w.invalid(w.PatchSchedule(theSchedule, wire.ScheduleSettings{Schedule: &wire.Recurrence{RecurrenceInterval: new(wire.Duration(0))}}),
		"schedule.recurrenceInterval", "")
	w.finish(manager, 0)
	w.pass(2 * time.Minute)
	w.wantSchedule(wire.ScheduleActive, "0s 2m0s*")
	w.equal("priorities", []int{get(w.Job(jobID("s:job-1"))).Priority, get(w.Job(jobID("s:job-2"))).Priority}, []int{0, 5})
}

func TestTerminatingAScheduleEndsItsJobAndDeletingItRemovesThemAll(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addSchedule(everyMinute, withPreparation("true"), withRelease)
	w.must(w.TerminateSchedule(theSchedule))
	w.restartEngine()
	w.pass(2 * time.Minute)
	w.refused(w.TerminateSchedule(theSchedule), wire.JobScheduleBeingTerminated)
	w.finish(release, 0)
	w.wantSchedule(wire.ScheduleComplete, "0s")
	w.wantEnded(jobID("s:job-1"), "TerminateJobSchedule")
	w.must(w.DeleteSchedule(theSchedule))

	w.addSchedule(everyMinute, withPreparation("true"), withRelease)
	w.must(w.DeleteSchedule(theSchedule))
	w.restartEngine()
	w.refused(w.AddSchedule(accountID, scheduleSpec(everyMinute)), wire.JobScheduleBeingDeleted)
	w.finish(release, 0)
	w.refused(errorOf(w.Schedule(theSchedule)), wire.JobScheduleNotFound)
	w.equal("jobs", len(get(w.Jobs(accountID, everything))), 1)
}

func TestSchedulesAndJobsShareTheirNamesAndTheirQuota(t *testing.T) {
	w := newWorld(t, func(spec *wire.AccountSpec) { spec.Quotas.ActiveJobs = 2 })
	w.addJob("S", "pool")
	w.refused(w.AddSchedule(accountID, scheduleSpec(everyMinute)), wire.JobWithSameIDExists)
	w.must(w.DeleteJob(jobID("S")))
	w.addSchedule(everyMinute)
	w.refused(w.AddSchedule(accountID, scheduleSpec(everyMinute)), wire.JobScheduleExists)
	w.refused(w.AddJob(accountID, jobSpec("S", "pool")), wire.JobScheduleWithSameIDExists)
	w.addJob("job", "pool")
	w.refused(w.AddJob(accountID, jobSpec("other", "pool")), wire.ActiveJobAndScheduleQuotaReached)
	w.must(w.DeleteJob(jobID("s:job-1")))
	w.pass(time.Minute)
	w.wantSchedule(wire.ScheduleActive, "1m0s*")
}
