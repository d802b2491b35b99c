package batch

import (
	"cmp"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// CheckJob checks a job by itself.
func CheckJob(spec *wire.JobSpec) Problems {
	var p Problems
	p.id("id", spec.ID)
	p.job(spec, false)
	return p
}

// job checks all but the id, which a schedule gives to its own.
func (p *Problems) job(spec *wire.JobSpec, scheduled bool) {
	p.displayName(spec.DisplayName)
	p.poolInfo(&spec.PoolInfo, scheduled)
	p.ownTasks(spec)
	p.between("priority", spec.Priority, -maxPriority, maxPriority)
	if spec.MaxParallelTasks != wire.NoLimit && spec.MaxParallelTasks < 1 {
		p.invalid("maxParallelTasks", "%d is out of range. Use 1 or more, or -1 for no limit.", spec.MaxParallelTasks)
	}
	if spec.AllowTaskPreemption {
		p.unsupported("allowTaskPreemption", "running tasks are never displaced")
	}
	p.retries("constraints.maxTaskRetryCount", spec.Constraints.MaxTaskRetryCount)
	if spec.Constraints.MaxWallClockTime == nil {
		spec.Constraints.MaxWallClockTime = new(wire.Unlimited)
	}
	p.positive("constraints.maxWallClockTime", *spec.Constraints.MaxWallClockTime)
	oneOf(p, "onAllTasksComplete", &spec.OnAllTasksComplete, wire.NoAction, wire.TerminateJob)
	oneOf(p, "onTaskFailure", &spec.OnTaskFailure, wire.NoAction, wire.PerformJobActions)
	p.environment("commonEnvironmentSettings", spec.CommonEnvironmentSettings)

	declared := &spec.Declared
	if declared.OnPoolChange != "" {
		oneOf(p, "batchhub.onPoolChange", &declared.OnPoolChange, wire.Wait, wire.Requeue, wire.Terminate, wire.Overlap)
	}
	if declared.OnDestroy != "" {
		oneOf(p, "batchhub.onDestroy", &declared.OnDestroy, wire.Terminate, wire.Wait)
	}
	p.notNegative("batchhub.expectedTaskCount", declared.ExpectedTaskCount)
}

// ownTasks also names the preparation and the release where they have no name.
func (p *Problems) ownTasks(spec *wire.JobSpec) {
	var names []string
	if task := spec.JobManagerTask; task != nil {
		names = append(names, task.ID)
		p.task("jobManagerTask.", new(task.Task()))
	}
	if task := spec.JobPreparationTask; task != nil {
		task.ID = cmp.Or(task.ID, "jobpreparation")
		names = append(names, task.ID)
		p.id("jobPreparationTask.id", task.ID)
		p.program("jobPreparationTask.", &task.Program)
		p.taskConstraints("jobPreparationTask.", task.Constraints.Constraints())
	}
	if task := spec.JobReleaseTask; task != nil {
		task.ID = cmp.Or(task.ID, "jobrelease")
		names = append(names, task.ID)
		p.id("jobReleaseTask.id", task.ID)
		p.program("jobReleaseTask.", &task.Program)
		if task.MaxWallClockTime != nil {
			p.span("jobReleaseTask.maxWallClockTime", *task.MaxWallClockTime, time.Millisecond, time.Duration(wire.LongestRelease))
		}
		if spec.JobPreparationTask == nil {
			p.invalid("jobReleaseTask", "A release task runs where the job was prepared, so it needs a preparation task. Add one, even if it only runs \"true\".")
		}
	}
	if len(foldedSet(names)) < len(names) {
		p.invalid("jobPreparationTask.id", "The job's manager, preparation and release tasks need names of their own. Rename one.")
	}
}

// refuseJob says what the account lacks for a job.
func (a *account) refuseJob(spec *wire.JobSpec) error {
	if manager := spec.JobManagerTask; manager != nil {
		if err := a.refuseTask(new(manager.Task())); err != nil {
			return err
		}
	}
	return a.refuseUnlinked(ReadsStorage(JobInputs(spec)))
}
