package batch

import (
	"math"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// reviewsAtOnce bounds the tasks of a stage that one Settle looks at. The rest follow after reviewPause, when other calls have had their turn.
const (
	reviewsAtOnce = 500
	reviewPause   = time.Millisecond
)

// stageReview is the work of comparing a stage's tasks with their inputs. It is not stored: after a restart, every task is reviewed.
type stageReview struct {
	pending worklist[string]
	// sweeping is set during a review of all items, which goes on from the one with the key sweepFrom.
	sweeping  bool
	sweepFrom string
	// reviewed is the state of the feeds that the last such review began with.
	reviewed feedState
	// failedBefore, during such a review, has the tasks that failed before that time reactivated.
	failedBefore time.Time
	// lost holds the items whose outputs must be made again. stuck holds those that should run again, in a job that is held or has ended.
	lost, stuck map[string]bool
	// pause has the timer that takes up a long review again.
	pause entity
}

type feedState struct {
	blocked bool
	inputs  wire.Fingerprint
}

func (st *stage) feedState() feedState {
	if st.blockedFeeds > 0 {
		return feedState{blocked: true}
	}
	return feedState{inputs: st.sharedInputs}
}

func (st *stage) inReview() bool { return len(st.pending.items) > 0 || st.sweeping }

func (s *State) reviewAll(st *stage) {
	a := st.array
	st.sweeping = a == nil || a.counts.Total() > a.unstarted // A task in a block has neither inputs nor a result to review.
	st.sweepFrom, st.reviewed = "", st.feedState()
	s.beginReview(st)
}

func (s *State) reviewItem(st *stage, item string) {
	st.pending.add(item)
	s.beginReview(st)
}

func (s *State) beginReview(st *stage) {
	st.job.stagesInReview[st] = true
	s.setSettled(st, false)
	s.staleStages.add(st)
}

// resultChanged is for a task that has been added or deleted, or has got or lost a result.
func (s *State) resultChanged(t *task) {
	st := t.stage()
	if st == nil {
		return
	}
	delete(st.lost, t.itemKey())
	if len(st.feeds)+len(st.consumers)+len(st.stuck) > 0 {
		s.reviewItem(st, t.itemKey())
	} else {
		s.setSettled(st, false)
		s.staleStages.add(st)
	}
}

// settleStage reviews some of a stage's tasks, and tells its consumers once nothing is left to do.
func (s *State) settleStage(st *stage) {
	j := st.job
	if j == nil {
		return
	}
	if len(st.feeds) > 0 && st.reviewed != st.feedState() {
		s.reviewAll(st)
	}
	if st.pause.timer != nil {
		return
	}
	limit := reviewsAtOnce
	if s.justRestored {
		limit = math.MaxInt - 1 // The first caller must not take a pipeline that has settled for one that is under way.
	}
	singly := st.pending.take(limit)
	swept := st.sweep(limit - len(singly))
	failedBefore, more := st.failedBefore, st.inReview()
	if !st.sweeping {
		st.failedBefore = time.Time{}
	}
	s.reviewTasks(st, singly, time.Time{})
	s.reviewTasks(st, swept, failedBefore)
	if st.job != j {
		return // A single task was replaced, and its stage with it.
	}
	if more {
		s.pauseUntilNextTurn(&st.pause, func() { s.staleStages.add(st) })
	}
	if !st.inReview() {
		delete(j.stagesInReview, st)
		s.staleJobs.add(j)
	}
	_, satisfied := st.progress()
	s.setSettled(st, !st.awaitsInputs() && satisfied == st.size())
}

// sweep takes up to so many of the items that a review of them all has yet to reach.
func (st *stage) sweep(limit int) []string {
	if !st.sweeping || limit == 0 {
		return nil
	}
	items, next, err := st.page(st.sweepFrom, limit)
	st.sweepFrom, st.sweeping = next, next != ""
	return mustRead(items, err)
}

func (st *stage) size() int {
	if st.array != nil {
		return st.array.items.Size
	}
	return 1
}

// reviewTasks runs again the tasks that must, lets those start whose inputs are ready, and passes each item on to the next stage.
func (s *State) reviewTasks(st *stage, items []string, failedBefore time.Time) {
	j := st.job
	if j == nil || len(items) == 0 {
		return
	}
	var outdated, failed []string
	for _, item := range items {
		key := st.taskKey(item)
		done, completed := j.completed[key]
		delete(st.stuck, item)
		switch mustRun := st.has(item) && s.mustRunAgain(st, item); {
		case !st.has(item):
			delete(st.lost, item)
		case mustRun && (j.held() || j.State.Ended()):
			st.stuck = withKey(st.stuck, item)
		case mustRun:
			outdated = append(outdated, key)
		case completed && !done.succeeded && !done.satisfies && !failedBefore.IsZero() && !j.State.Ended():
			failed = append(failed, key)
		}
		if t := j.tasks[key]; t != nil && t.State == wire.TaskActive {
			s.updateReadiness(t)
		}
	}
	for _, f := range st.consumersInOrder() {
		for i := 0; f.byItem && i < len(items); i++ {
			s.reviewItem(f.to, items[i])
		}
	}
	s.staleJobs.add(j)
	for _, t := range s.mustLoadTasks(j, failed) {
		// The end of a result from the other job of a pair is by that engine's clock, and its arrival by this one's.
		if !t.Execution.EndTime.After(failedBefore) || !t.StateTransitionTime.After(failedBefore) {
			s.reactivate(t)
		}
	}
	s.runAgain(j, s.mustLoadTasks(j, outdated))
}

// mustRunAgain reports whether a task that has started, or completed, is to be replaced by one that starts afresh.
func (s *State) mustRunAgain(st *stage, item string) bool {
	j, key := st.job, st.taskKey(item)
	inputs, final := st.inputsOf(item)
	done, completed := j.completed[key]
	switch {
	case !completed && j.tasks[key] == nil && len(st.feeds) == 0:
		return false
	case !completed:
		t := s.mustLoadTask(j, key)
		return final && (t.Placed.Node != "" && t.Inputs != inputs || t.Assigned != nil && t.Assigned.Inputs != inputs)
	case st.lost[item] || done.satisfies && len(st.consumers) > 0 && st.unrecorded(key):
		return true
	default:
		return final && j.ranWithOtherInputs(key, inputs)
	}
}

// ranWithOtherInputs is about a completed task. It leaves one alone that failed with no inputs, since a user may have ended it before it began.
func (j *job) ranWithOtherInputs(key string, inputs wire.Fingerprint) bool {
	had := orZero(j.receipts[key]).Inputs
	return had != inputs && (j.completed[key].satisfies || had != wire.Fingerprint{})
}

// runAgain replaces tasks with new ones of the same declaration, as if Terraform had replaced them.
func (s *State) runAgain(j *job, tasks []*task) {
	for _, t := range tasks {
		s.recordOrphanedBlobs(j, t.key(), t)
		s.deleteTask(t)
		s.addTask(j, declaration{spec: t.Spec, template: t.template, item: t.Item}, t.Array)
	}
}

// reviewStagesOf is for a job that may run tasks again, after a time in which it could not.
func (s *State) reviewStagesOf(j *job) {
	for _, st := range inOrder(j.stages) {
		if len(st.stuck) > 0 {
			s.reviewAll(st)
		}
	}
}
