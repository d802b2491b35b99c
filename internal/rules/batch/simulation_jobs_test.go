package batch_test

import (
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// The simulation's part for schedules, and for the tasks that a job brings with it.

const (
	recurrence = 20 * time.Second
	// follower is the one task that a scheduled job may get beside its manager.
	follower = "follower"
	// sharedLine is the command line of a manager that does not run exclusively.
	sharedLine = "share"
)

func (s *simulation) randomSchedule() wire.ScheduleSpec {
	table := wire.Recurrence{RecurrenceInterval: new(wire.Duration(recurrence)), StartWindow: pick(s, "window", nil, new(wire.Duration(recurrence/4)))}
	if pick(s, "ends", false, true) {
		table.DoNotRunAfter = s.now.Add(5 * recurrence)
	}
	return scheduleSpec(table, s.randomJob, func(spec *wire.JobSpec) {
		spec.PoolInfo.PoolID, spec.OnAllTasksComplete = s.poolFor(""), wire.TerminateJob
		if lifetime := pick(s, "auto pool", "", "", wire.JobLifetime, wire.ScheduleLifetime); lifetime != "" {
			spec.PoolInfo = wire.PoolInfo{AutoPool: &wire.AutoPool{Lifetime: lifetime, Pool: s.randomPool("")}}
		}
		task := spec.JobManagerTask
		task.Constraints.RetentionTime = new(wire.Duration(recurrence))
		task.KillJobOnCompletion = new(pick(s, "kills its job", true, false))
		task.Constraints.MaxTaskRetryCount = new(s.number("retries", 0, 1))
		if pick(s, "shares", false, true) {
			task.CommandLine, task.RunExclusive = sharedLine, new(false)
		}
	})
}

// scheduledJobs is empty while there is no schedule.
func (s *simulation) scheduledJobs() []wire.Job {
	jobs, _ := s.ScheduledJobs(theSchedule, everything)
	return jobs
}

func (s *simulation) operateOnSchedule() {
	schedule, err := s.Schedule(theSchedule)
	if err != nil {
		s.try(s.AddSchedule(accountID, s.randomSchedule()))
		return
	}
	switch operation := pick(s, "operation", "add a task", "end the job", "toggle", "patch", "delete the job", "terminate", "delete"); {
	case operation == "delete" || schedule.State == wire.ScheduleComplete:
		s.try(s.DeleteSchedule(theSchedule))
	case operation == "terminate":
		s.try(s.TerminateSchedule(theSchedule))
	case operation == "toggle":
		s.try(s.SetScheduleEnabled(theSchedule, schedule.State != wire.ScheduleActive))
	case operation == "patch":
		s.try(s.PatchSchedule(theSchedule, s.randomSchedule().ScheduleSettings))
	default:
		for _, job := range s.scheduledJobs() {
			s.operateOnScheduledJob(operation, &job)
		}
	}
}

func (s *simulation) operateOnScheduledJob(operation string, job *wire.Job) {
	switch id := jobID(job.ID); {
	case operation == "delete the job" && job.State != wire.JobDeleting:
		s.try(s.DeleteJob(id))
	case job.State.Ended():
	case operation == "end the job":
		s.try(s.TerminateJob(id, ""))
	case job.Extra.TaskCounts.Total() == 1:
		_, _, err := s.AddTask(id, taskSpec(follower, retention(recurrence)))
		s.try(err)
	}
}

func (s *simulation) checkSchedule() {
	jobs := s.scheduledJobs()
	if len(jobs) == 0 {
		return
	}
	schedule, open, intervals := get(s.Schedule(theSchedule)), 0, map[time.Duration]bool{}
	for _, job := range jobs {
		intervals[job.CreationTime.Sub(schedule.CreationTime)/recurrence] = true
		if job.ExecutionInfo.EndTime.IsZero() {
			open++
		}
		first, _, _ := s.Task(wire.TaskID{Job: jobID(job.ID), Name: manager})
		second, _, _ := s.Task(wire.TaskID{Job: jobID(job.ID), Name: follower}) // One that does not exist has not started.
		switch {
		case second.NodeInfo != nil && first.NodeInfo == nil:
			s.t.Fatalf("a task of job %s has started before its manager", job.ID)
		case first.State == wire.TaskComplete && *job.JobManagerTask.KillJobOnCompletion && !job.State.Ended():
			s.t.Fatalf("job %s outlives its manager", job.ID)
		}
	}
	if open > 1 || open > 0 && schedule.State == wire.ScheduleComplete || len(intervals) < len(jobs) {
		s.t.Fatalf("the schedule is %s, with %d jobs in %d intervals, and %d have not ended", schedule.State, len(jobs), len(intervals), open)
	}
}

// checkPrepared sees the processes in the order in which they began.
func (s *simulation) checkPrepared(r *modelRun) {
	key := [2]string{r.Node, r.job()}
	switch last := s.preparations[key]; {
	case r.task() == preparation:
		s.preparations[key] = r
	case r.task() == release || wire.ValuesByName(r.Dirs)["AZ_BATCH_JOB_PREP_DIR"] == "":
	case r.unprepared || last.result == nil || last.result.Stopped || last.result.ExitCode != 0:
		s.t.Fatalf("task %s began on a node that is not prepared for job %s", r.task(), r.job())
	}
}

// checkFitsItsJob checks that a release task runs only for an ending job whose tasks are over, and that no task of such a job runs.
func (s *simulation) checkFitsItsJob(r *modelRun) {
	job, err := s.Job(jobID(r.job()))
	releasing := job.State.Ended() && job.Extra.TaskCounts.Running == 0
	if err != nil || job.State == wire.JobComplete || releasing != (r.task() == release) && r.task() != preparation {
		s.t.Fatalf("task %s runs while job %s is %q with %+v", r.task(), r.job(), job.State, job.Extra.TaskCounts)
	}
}

// widthOf is how many slots a process takes.
func (s *simulation) widthOf(r *modelRun, pool *wire.Pool) int {
	switch name := r.task(); {
	case s.byName[name] != nil:
		return s.byName[name].RequiredSlots
	case name == manager && r.Args[0] != sharedLine:
		return pool.TaskSlotsPerNode
	case name == manager || name == follower || r.job() == workersJob.Name || r.job() == callsJob.Name || r.job() == scratchJob.Name:
		return 1
	default:
		return 0
	}
}

// surveyTasks counts the tasks that wait for a preparation, by node, and lists the jobs that may start a task, by pool.
func (s *simulation) surveyTasks() (preparing map[string]int, mayStart map[string][]string) {
	preparing, mayStart = map[string]int{}, map[string][]string{}
	if !s.quiet {
		return preparing, mayStart
	}
	for _, job := range get(s.Jobs(accountID, everything)) {
		for _, name := range get(s.RunningTasks(jobID(job.ID))) {
			id := wire.TaskID{Job: jobID(job.ID), Name: name}
			if task, _, _ := s.Task(id); task.State == wire.TaskPreparing {
				for _, node := range s.checkPreparing(id, &task) {
					preparing[node]++
				}
			}
		}
		if job.MaxParallelTasks == wire.NoLimit || job.Extra.TaskCounts.Running < job.MaxParallelTasks {
			mayStart[job.ExecutionInfo.PoolID] = append(mayStart[job.ExecutionInfo.PoolID], job.ID)
		}
	}
	return preparing, mayStart
}

// waitingForSlot names a task of the job that lacks only room on a node, if there is one.
func (s *simulation) waitingForSlot(job string) string {
	names := []string{manager, follower}
	for _, t := range s.tasks {
		// What a silent node was assigned waits, like what it runs, until it is heard or lost.
		if t.job == job && t.result == "" && s.agent.impaired[t.aheadOn] == "" {
			names = append(names, t.ID)
		}
	}
	for _, name := range names {
		task, _, _ := s.Task(wire.TaskID{Job: jobID(job), Name: name}) // One that does not exist is in no state.
		if task.State == wire.TaskActive && (task.Extra.Waiting.Reason == wire.WaitFreeSlot || task.Extra.Waiting.Reason == wire.WaitFreeResources) {
			return name
		}
	}
	return ""
}

// checkPreparing gives the task's nodes, one of which has to be at work on the preparation.
func (s *simulation) checkPreparing(id wire.TaskID, task *wire.Task) []string {
	nodes := []string{task.NodeInfo.NodeID}
	for _, part := range get(s.Subtasks(id)) {
		nodes = append(nodes, part.NodeInfo.NodeID)
	}
	if !slices.ContainsFunc(nodes, func(node string) bool {
		last := s.preparations[[2]string{node, id.Job.Name}]
		return !s.upToDate(node) || last != nil && last.result == nil
	}) {
		s.t.Fatalf("task %s waits for a preparation that runs nowhere", id.Name)
	}
	return nodes
}
