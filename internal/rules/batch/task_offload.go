package batch

import (
	"iter"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// taskSummary is all that stays in memory of an offloaded task. The archive has the rest.
// A task is offloaded when it only waits for its turn, and more tasks are queued than Config.ResidentTasks.
type taskSummary struct {
	// count is 1, but for the tasks of a block, which go by the name of the first.
	count        int
	name         string
	order, array int64
	slots        int
	policy       *wire.AttemptPolicy
	timeLimit    wire.Duration
	packages     []wire.PackageReference

	active, manager, retriesForEver, uploads, checkpoints bool
}

func (t *task) summary() *taskSummary {
	spec, retries := &t.Spec, t.Spec.Constraints.MaxTaskRetryCount
	return &taskSummary{
		count: t.count(), name: spec.ID, order: t.Order, array: t.Array, slots: spec.RequiredSlots, policy: spec.Constraints.Policy,
		timeLimit: spec.Constraints.MaxWallClockTime, packages: spec.ApplicationPackageReferences,
		active: t.State == wire.TaskActive, manager: t.Manager, retriesForEver: retries != nil && *retries == wire.NoLimit,
		uploads: len(spec.OutputFiles) > 0, checkpoints: spec.Declared.Checkpoint != nil,
	}
}

// unfinished yields the tasks that have not completed, offloaded or not, in no order. A block counts as one.
func (j *job) unfinished() iter.Seq[*taskSummary] {
	return func(yield func(*taskSummary) bool) {
		for _, t := range j.tasks {
			if t.State != wire.TaskComplete && !yield(t.summary()) {
				return
			}
		}
		for _, summary := range j.offloaded {
			if !yield(summary) {
				return
			}
		}
		for _, a := range j.arrays {
			for _, b := range a.blocks {
				if !yield(b.standIn.summary()) {
					return
				}
			}
		}
	}
}

// offload takes a committed task out of memory if too many are queued, and if only its job's ready queue refers to it.
func (s *State) offload(t *task) {
	j := t.job
	if s.queued-s.offloaded > s.config.ResidentTasks && t.State == wire.TaskActive && t.timer == nil && t.instances() == 1 &&
		!t.Manager && t.Assigned == nil && !t.Peer.Runs && j.hub == nil && t.prerequisites == nil && !t.fed() {
		delete(j.tasks, t.key())
		j.offloaded[t.key()] = t.summary()
		s.offloaded++
	}
}

// keepInMemory makes t, which may have been read from the archive, its job's live copy of the task.
func (s *State) keepInMemory(t *task) {
	s.dropSummary(t)
	t.job.tasks[t.key()] = t
}

func (s *State) dropSummary(t *task) {
	if t.job.offloaded[t.key()] != nil {
		delete(t.job.offloaded, t.key())
		s.offloaded--
	}
}

// mustLoadTask brings the task whose turn has come into memory, and out of its block. It panics if the archive
// cannot be read: the rules are half way through a change, and a restart loses nothing.
func (s *State) mustLoadTask(j *job, key string) *task {
	t, err := s.taskOf(j, key)
	if err != nil {
		panic("reading a queued task: " + err.Error())
	}
	if t.block != nil {
		s.changeTask(t, func() {})
	}
	s.keepInMemory(t)
	return t
}

// mustLoadTasks reads tasks in the middle of a change, and so panics as mustLoadTask does. It leaves them out of memory.
func (s *State) mustLoadTasks(j *job, keys []string) []*task {
	tasks, err := s.tasksOf(j, keys)
	if err != nil {
		panic("reading tasks: " + err.Error())
	}
	return tasks
}

// peekTask is tryPeekTask for an explanation, which must not fail. It takes an item that cannot be read for one that is missing.
func (j *job) peekTask(key string) *task {
	t, _ := j.tryPeekTask(key)
	return t
}

// tryPeekTask gives an unfinished task, for reading only. For one that is offloaded or in a block, it gives one that waits for the same reasons.
func (j *job) tryPeekTask(key string) (*task, error) {
	if !j.hasRecord(key) {
		found, err := j.findUnstarted(key)
		if found.block == nil {
			return nil, err
		}
		return found.block.peek(found.index, found.name), nil
	}
	summary := j.offloaded[key]
	if summary == nil {
		return j.tasks[key], nil
	}
	t := &task{job: j, Spec: wire.TaskSpec{ID: summary.name, RequiredSlots: summary.slots}, Array: summary.array}
	t.State, t.Spec.Constraints.Policy = wire.TaskActive, summary.policy
	return t, nil
}
