package batch

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Job reads a job.
func (s *State) Job(id wire.JobID) (wire.Job, error) {
	j, err := s.job(id)
	if err != nil {
		return wire.Job{}, err
	}
	return s.presentJob(j), nil
}

// Jobs lists an account's jobs.
func (s *State) Jobs(id wire.AccountID, page Page) ([]wire.Job, error) {
	a, err := s.account(id)
	if err != nil {
		return nil, err
	}
	return pageOf(a.jobs, page, s.presentJob), nil
}

func (s *State) presentJob(j *job) wire.Job {
	view := wire.Job{
		JobSpec: j.Spec, Stamp: j.Stamp, Lifecycle: j.Lifecycle, URL: s.jobURL(j),
		ExecutionInfo: wire.JobExecution{
			StartTime: j.CreationTime, EndTime: j.Ended, PoolID: j.poolName(), TerminateReason: j.TerminateReason, SchedulingError: j.SchedulingError,
		},
		Extra: wire.JobExtra{
			JobDeclaration: j.Spec.Declared,
			Progress:       wire.Progress{TaskCounts: j.counts, Tolerated: j.tolerated, Purging: j.purging > 0, Obstacle: explain(j).jobObstacle()},
		},
	}
	view.Extra.Held = j.held()
	if j.hub != nil {
		view.Extra.Hub = j.hub.Spec.Name
	}
	if j.schedule != nil {
		view.Extra.Schedule = j.schedule.Spec.ID
	}
	return view
}

// TaskCounts counts a job's tasks, and their slots.
func (s *State) TaskCounts(id wire.JobID) (wire.JobTaskCounts, error) {
	j, err := s.job(id)
	if err != nil {
		return wire.JobTaskCounts{}, err
	}
	return wire.JobTaskCounts{TaskCounts: j.counts, TaskSlotCounts: j.slotCounts}, nil
}

// JobSerial is the number under which a job's tasks are stored.
func (s *State) JobSerial(id wire.JobID) (int64, error) {
	j, err := s.job(id)
	if err != nil {
		return 0, err
	}
	return j.Serial, nil
}

// Task reads a task, and gives the serial under which its output is stored.
func (s *State) Task(id wire.TaskID) (wire.Task, int64, error) {
	t, err := s.task(id)
	if err != nil {
		return wire.Task{}, 0, err
	}
	return s.presentTask(t, explain(t.job)), t.Serial, nil
}

// StoredTasks is a page of a job's tasks, decoded without holding the State.
type StoredTasks []*task

// DecodeTasks reads the data of task records.
func DecodeTasks(id wire.JobID, records [][]byte) (StoredTasks, error) {
	tasks := make(StoredTasks, len(records))
	for i, data := range records {
		if err := json.Unmarshal(data, &tasks[i]); err != nil {
			return nil, fmt.Errorf("reading a task of job %s: %w", id.Name, err)
		}
	}
	return tasks, nil
}

// ErrPageOutdated says that a task was deleted, with its template, after it was read. Read the page again.
var ErrPageOutdated = errors.New("the tasks have changed since they were read")

// PresentTasks completes stored tasks with what only the live state knows.
func (s *State) PresentTasks(id wire.JobID, tasks StoredTasks) ([]wire.Task, error) {
	j, err := s.job(id)
	if err != nil {
		return nil, err
	}
	why := explain(j)
	views := make([]wire.Task, len(tasks))
	for i, t := range tasks {
		if live := j.tasks[t.key()]; live != nil {
			t = live
		} else if t.attach(j) != nil {
			return nil, ErrPageOutdated
		}
		views[i] = s.presentTask(t, why)
	}
	return views, nil
}

func (s *State) presentTask(t *task, why *explainer) wire.Task {
	view := wire.Task{
		TaskSpec: *t.definition(), Stamp: t.Stamp, Lifecycle: t.Lifecycle, URL: s.taskURL(t), ExecutionInfo: t.Execution,
		Extra: wire.TaskExtra{
			TaskDeclaration: t.Spec.Declared, Zone: t.Placed.Zone, Satisfies: t.Satisfies, InheritsRetryCount: t.Spec.Constraints.MaxTaskRetryCount == nil,
		},
	}
	view.Constraints.MaxTaskRetryCount = new(t.retryLimit())
	if a := t.array(); a != nil {
		view.Extra.Array = a.Spec.Template.ID
	}
	if t.State == wire.TaskActive {
		view.Extra.Waiting = why.task(t)
	}
	if t.Attempt != nil && t.Attempt.Held && (len(t.Subtasks) == 0 || t.Subtasks[0].Run == 0) {
		view.State = wire.TaskPreparing
	}
	view.Stats = &wire.TaskStats{URL: view.URL + "/stats", StartTime: t.CreationTime, LastUpdateTime: t.StateTransitionTime, Effort: t.Effort}
	if t.Placed.Node != "" {
		view.Stats.WaitTime = wire.Duration(max(0, t.Execution.StartTime.Sub(t.CreationTime)))
		view.NodeInfo = s.nodeInfo(t.Placed, t.dir())
	}
	return view
}

func (s *State) nodeInfo(at placement, dir string) *wire.NodeInfo {
	url := s.nodeURL(at.Pool, at.Node)
	return &wire.NodeInfo{PoolID: at.Pool, NodeID: at.Node, NodeURL: url, AffinityID: at.Node, TaskRootDirectory: dir, TaskRootDirectoryURL: url + "/files/" + dir}
}

func (s *State) jobURL(j *job) string   { return s.config.Endpoint + "/jobs/" + j.Spec.ID }
func (s *State) taskURL(t *task) string { return s.jobURL(t.job) + "/tasks/" + t.Spec.ID }
