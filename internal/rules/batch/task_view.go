package batch

import (
	"errors"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Task reads a task, and gives the serial under which its output is stored.
func (s *State) Task(id wire.TaskID) (wire.Task, int64, error) {
	t, err := s.task(id)
	if err != nil {
		return wire.Task{}, 0, err
	}
	return s.taskView(t, explain(t.job)), t.Serial, nil
}

// StoredTasks is a page of a job's tasks, decoded without holding the State.
type StoredTasks []*task

// DecodeTasks reads the data of task records.
func DecodeTasks(id wire.JobID, records [][]byte) (_ StoredTasks, err error) {
	tasks := make(StoredTasks, len(records))
	for i, data := range records {
		if tasks[i], err = unmarshalTask(id.Name, data); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

// DecodeCandidates is DecodeTasks for candidates. One that has no record gets only its name, for TaskViews to look up.
func DecodeCandidates(id wire.JobID, candidates []Candidate) (_ StoredTasks, err error) {
	tasks := make(StoredTasks, len(candidates))
	for i, c := range candidates {
		if c.Data == nil {
			tasks[i] = &task{Spec: wire.TaskSpec{ID: c.Key}}
		} else if tasks[i], err = unmarshalTask(id.Name, c.Data); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

// ErrPageOutdated says that tasks were replaced, or deleted with their template or items, while a page was read. Read the page again.
var ErrPageOutdated = errors.New("the tasks have changed since they were read")

// TaskViews completes stored tasks with what only the live state knows.
func (s *State) TaskViews(id wire.JobID, scope SearchScope, tasks StoredTasks) ([]wire.Task, error) {
	j, err := s.job(id)
	if err != nil {
		return nil, err
	} else if j.replacements != scope.replacements {
		return nil, ErrPageOutdated
	}
	why := explain(j)
	views := make([]wire.Task, len(tasks))
	for i, t := range tasks {
		switch live := j.tasks[t.key()]; {
		case live != nil:
			t = live
		case t.Serial == 0:
			t, err = s.taskOf(j, t.key())
		case t.linkToJob(j) != nil:
			err = ErrPageOutdated
		}
		if wire.IsNotFound(err) {
			err = ErrPageOutdated
		}
		if err != nil {
			return nil, err
		}
		views[i] = s.taskView(t, why)
	}
	return views, nil
}

func (s *State) taskView(t *task, why *explainer) wire.Task {
	view := wire.Task{
		TaskSpec: wire.WithoutPasswords(*t.definition()), Stamp: t.Stamp, Lifecycle: t.Lifecycle, URL: s.taskURL(t), ExecutionInfo: t.Execution,
		Extra: wire.TaskExtra{
			TaskDeclaration: t.Spec.Declared, Zone: t.Placed.Zone, Satisfies: t.Satisfies, InheritsRetryCount: t.Spec.Constraints.MaxTaskRetryCount == nil,
			Attempts: t.attempts(), PeakMemory: t.PeakMemory,
			Item: itemValue(t.Item, t.Array, t.Spec.EnvironmentSettings), ItemIsFile: t.Item.Input != "", EarlierOutputStart: t.EarlierOutputStart,
		},
	}
	view.Constraints.MaxTaskRetryCount = new(t.retryLimit())
	view.Extra.Array = t.arrayName()
	view.Extra.AwaitsInputs = t.Array == 0 && t.stage().awaitsInputs()
	if t.State == wire.TaskActive {
		view.Extra.Waiting = why.task(t)
	}
	if t.Attempt != nil && t.Attempt.Held && (len(t.Subtasks) == 0 || t.Subtasks[0].Run == 0) {
		view.State = wire.TaskPreparing
	}
	view.Stats = &wire.TaskStats{URL: view.URL + "/stats", StartTime: t.CreationTime, LastUpdateTime: t.StateTransitionTime, ResourceUsage: t.Usage}
	if t.Placed.Node != "" {
		view.Stats.WaitTime = wire.Duration(max(0, t.Execution.StartTime.Sub(t.CreationTime)))
		view.NodeInfo = s.nodeInfo(t.Placed, t.dir())
	}
	return view
}

func (s *State) nodeInfo(at placement, dir string) *wire.NodeInfo {
	url := s.nodeURL(at.Pool, at.Node)
	return &wire.NodeInfo{
		PoolID: at.Pool, NodeID: at.Node, NodeURL: url, AffinityID: at.Node,
		TaskRootDirectory: dir, TaskRootDirectoryURL: url + "/files/" + dir,
	}
}

func (s *State) taskURL(t *task) string { return s.jobURL(t.job) + "/tasks/" + t.Spec.ID }

// RunningTasks lists, in order, the folded names of a job's tasks that hold a slot.
func (s *State) RunningTasks(id wire.JobID) (keys []string, err error) {
	j, err := s.job(id)
	if err != nil {
		return nil, err
	}
	for _, t := range j.running {
		keys = append(keys, t.key())
	}
	slices.Sort(keys)
	return keys, nil
}
