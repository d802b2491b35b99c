package batch

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// changeTask is the one way to alter a task: it keeps the counts, queues and
// timers that are derived from the record in step with it.
func (s *State) changeTask(t *task, change func()) {
	before := t.job.completed[t.key()]
	wasComplete := t.State == wire.TaskComplete
	s.unindexTask(t)
	change()
	s.saveTask(t)
	s.indexTask(t)
	if s.updateReceipt(t) || wasComplete != (t.State == wire.TaskComplete) || before != t.job.completed[t.key()] {
		s.resultChanged(t)
	}
	if !wasComplete && t.State == wire.TaskComplete {
		s.noteEnd(t)
	}
}

func (s *State) indexTask(t *task) {
	j := t.job
	j.addToCounts(t.array(), wire.TaskCountsOf(t.State, t.Execution.Result), t.Spec.RequiredSlots, +1)
	switch t.State {
	case wire.TaskActive:
		s.queued++
		j.followDependencies(t)
		s.updateReadiness(t)
		if a := t.array(); a != nil {
			a.noteQueued(t.key(), t.Order)
		}
	case wire.TaskRunning:
		j.running[t.Serial] = t
	case wire.TaskComplete:
		j.completed[t.key()] = outcome{succeeded: t.Execution.Result == wire.Success, satisfies: t.Satisfies, array: t.array()}
		j.countOutcome(t.key(), +1)
	}
	if limit := t.Spec.Constraints.MaxWallClockTime; limit != wire.Unlimited && t.State != wire.TaskComplete && !t.ClockStart.IsZero() {
		s.setTimer(&t.entity, limit.After(t.ClockStart), func() { s.enforceTimeLimit(t) })
	}
	s.watchPause(t)
	s.refreshDependents(j, t.key(), t.array())
	s.staleJobs.add(j)
}

func (s *State) unindexTask(t *task) {
	if t.block != nil {
		s.takeFromBlock(t)
		return
	}
	j := t.job
	j.addToCounts(t.array(), wire.TaskCountsOf(t.State, t.Execution.Result), t.Spec.RequiredSlots, -1)
	switch t.State {
	case wire.TaskActive:
		s.queued--
		j.ready.remove(t)
		t.countAwaitingInputs(false)
		s.unfollowDependencies(t)
	case wire.TaskRunning:
		delete(j.running, t.Serial)
	case wire.TaskComplete:
		j.countOutcome(t.key(), -1)
		delete(j.completed, t.key())
	}
	s.clearTimer(&t.entity)
	s.staleJobs.add(j)
}

func (j *job) addToCounts(a *array, one wire.TaskCounts, slots, sign int) {
	times := func(n int) wire.TaskCounts {
		return wire.TaskCounts{
			Active: one.Active * n, Running: one.Running * n, Completed: one.Completed * n, Succeeded: one.Succeeded * n, Failed: one.Failed * n,
		}
	}
	j.counts = j.counts.Plus(times(sign))
	j.slotCounts = j.slotCounts.Plus(times(sign * slots))
	if a != nil {
		a.counts = a.counts.Plus(times(sign))
	}
}

// countOutcome adds (+1) or removes (-1) a completed task in the counts that decide dependencies on ranges and arrays.
func (j *job) countOutcome(key string, sign int) {
	done, tolerated := j.completed[key], 0
	if !done.satisfies {
		return
	}
	if !done.succeeded {
		tolerated = sign
	}
	j.ranges.count(key, sign)
	j.tolerated += tolerated
	if done.array != nil {
		done.array.satisfied += sign
		done.array.tolerated += tolerated
	}
}
