package batch

import (
	"fmt"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// shortTaskLimit is the longest time limit for which a task needs no checkpoint, since starting again costs little.
const shortTaskLimit = wire.Duration(15 * time.Minute)

// violations sums up the tasks of a job that break one rule.
type violations struct {
	count int
	first string
}

func (c *violations) addIf(breaks bool, t *taskSummary) {
	if !breaks {
		return
	}
	c.count += t.count
	if c.first == "" || t.name < c.first {
		c.first = t.name
	}
}

func (c violations) String() string {
	if c.count == 1 {
		return "1 unfinished task (" + c.first + ")"
	}
	return fmt.Sprintf("%d unfinished tasks (such as %s)", c.count, c.first)
}

func (r *review) reviewJobs() {
	id := r.account.Spec.ID()
	for _, j := range inOrder(r.account.jobs) {
		// A hub's workers are meant to run for ever, and a scheduled job's settings are reviewed with its schedule.
		if jobID := (wire.JobID{Account: id, Name: j.Spec.ID}); j.hub == nil && !j.State.Ended() {
			if j.schedule == nil {
				r.reviewSettings(jobID, "job "+j.Spec.ID, &j.Spec, j.counts.Total() == 0)
			}
			r.reviewTasks(jobID, j)
		}
	}
	for _, c := range inOrder(r.account.schedules) {
		if c.State != wire.ScheduleComplete {
			r.reviewSettings(wire.ScheduleID{Account: id, Name: c.Spec.ID}, "each job of schedule "+c.Spec.ID, c.Spec.JobSpecification, true)
		}
	}
}

func unlimited(limit *wire.Duration) bool { return limit == nil || *limit == wire.Unlimited }

// reviewSettings reviews a job's own settings. Its time limit is reviewed here only if it has no tasks, which may have their own.
func (r *review) reviewSettings(id fmt.Stringer, what string, spec *wire.JobSpec, noTasks bool) {
	if spec.Constraints.MaxTaskRetryCount == wire.NoLimit {
		r.addFinding("unlimited_retries", wire.Medium, id,
			"The tasks of %s are retried without limit, so one that always fails never ends. Set the job's task_retry_maximum to 0 or more.", what)
	}
	if task := spec.JobPreparationTask; task != nil && task.Constraints.MaxTaskRetryCount != nil && *task.Constraints.MaxTaskRetryCount == wire.NoLimit {
		r.addFinding("unlimited_retries", wire.Medium, id,
			"The preparation task of %s is retried without limit. Set its task_retry_maximum to 0 or more.", what)
	}
	if noTasks && unlimited(spec.Constraints.MaxWallClockTime) {
		r.addFinding("no_time_limit", wire.Medium, id,
			"There is no time limit on %s, so a task that hangs keeps its slot for good. Set the job's max_wall_clock_time.", what)
	}
}

// reviewTasks reviews a job's unfinished tasks. A failure cannot affect the completed ones.
func (r *review) reviewTasks(id wire.JobID, j *job) {
	var noRetryLimit, noTimeLimit, noOutputs, noCheckpoint violations
	jobLimit := *j.Spec.Constraints.MaxWallClockTime
	for t := range j.unfinished() {
		limit := min(jobLimit, t.timeLimit)
		noRetryLimit.addIf(t.retriesForEver, t)
		noTimeLimit.addIf(limit == wire.Unlimited, t)
		noOutputs.addIf(!t.manager && !t.uploads, t)
		noCheckpoint.addIf(!t.manager && !t.checkpoints && limit > shortTaskLimit, t)
	}
	report := func(tasks violations, rule string, severity wire.Severity, text string) {
		if tasks.count > 0 {
			r.addFinding(rule, severity, id, "Job %s has %s %s", j.Spec.ID, tasks, text)
		}
	}
	report(noRetryLimit, "unlimited_retries", wire.Medium,
		"with no limit on retries, so one that always fails never ends. Set task_retry_maximum to 0 or more.")
	report(noTimeLimit, "no_time_limit", wire.Medium,
		"with no time limit, so one that hangs keeps its slot for good. Set max_wall_clock_time on the tasks or on the job.")
	report(noOutputs, "outputs_on_nodes", wire.Low,
		"with no output_files. Files that stay on a node go with it, and a completed task is not run again. "+
			"Upload those that matter with output_files.")
	report(noCheckpoint, "no_checkpoint", wire.Low,
		"with no checkpoint, so a lost node takes all progress with it. Set checkpoint, or a max_wall_clock_time of 15 minutes or less.")
}
