package batch

import (
	"iter"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// taskSummary is all that stays in memory of a parked task: one that only waits for
// its turn, in a queue too long to hold whole. The archive has the rest.
type taskSummary struct {
	name         string
	order, array int64
	slots        int
	timeLimit    wire.Duration
	packages     []wire.PackageReference

	active, manager, retriesForEver, uploads, checkpoints bool
}

func (t *task) summary() *taskSummary {
	spec, retries := &t.Spec, t.Spec.Constraints.MaxTaskRetryCount
	return &taskSummary{
		name: spec.ID, order: t.Order, array: t.Array, slots: spec.RequiredSlots,
		timeLimit: spec.Constraints.MaxWallClockTime, packages: spec.ApplicationPackageReferences,
		active: t.State == wire.TaskActive, manager: t.Manager, retriesForEver: retries != nil && *retries == wire.NoLimit,
		uploads: len(spec.OutputFiles) > 0, checkpoints: spec.Declared.Checkpoint != nil,
	}
}

// unfinished goes through the tasks that have not completed, parked or not, in no order.
func (j *job) unfinished() iter.Seq[*taskSummary] {
	return func(yield func(*taskSummary) bool) {
		for _, t := range j.tasks {
			if t.State != wire.TaskComplete && !yield(t.summary()) {
				return
			}
		}
		for _, parked := range j.offloaded {
			if !yield(parked) {
				return
			}
		}
	}
}

// offload takes a committed task out of memory if there are too many, and if nothing but its job's queue leads to it.
func (s *State) offload(t *task) {
	j := t.job
	if s.queued-s.offloaded > s.config.ResidentTasks && t.State == wire.TaskActive && t.timer == nil && t.instances() == 1 &&
		!t.Manager && !t.Peer.Runs && j.hub == nil && t.prerequisites == nil {
		delete(j.tasks, t.key())
		j.offloaded[t.key()] = t.summary()
		s.offloaded++
	}
}

// keepInMemory makes a task that may have come from the archive the one that counts.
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

// mustLoadTask gives the task whose turn has come. If it cannot be read, the engine must
// stop: the rules are half way through a change, and a restart loses nothing.
func (s *State) mustLoadTask(j *job, key string) *task {
	t, err := s.taskOf(j, key)
	if err != nil {
		panic("reading a queued task: " + err.Error())
	}
	s.keepInMemory(t)
	return t
}

// peekTask is an unfinished task, or for a parked one a stand-in that waits for the same reasons. It is only to be read.
func (j *job) peekTask(key string) *task {
	parked := j.offloaded[key]
	if parked == nil {
		return j.tasks[key]
	}
	t := &task{job: j, Spec: wire.TaskSpec{ID: parked.name, RequiredSlots: parked.slots}, Array: parked.array}
	t.State = wire.TaskActive
	return t
}
