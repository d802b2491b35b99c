package batch

import (
	"fmt"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Stage reads how far a task or an array has come, with all that feeds it.
func (s *State) Stage(id wire.StageID) (wire.StageStatus, error) {
	st, err := s.stage(id)
	if err != nil {
		return wire.StageStatus{}, err
	}
	status := wire.StageStatus{
		Version: st.Stage.CurrentVersion(), Settled: st.settled, Consumers: len(st.consumers), Unrecorded: st.countUnrecorded(),
		Storage: st.job.account.storageID(), UploadsElsewhere: st.UploadsElsewhere,
	}
	status.Progress, _ = st.progress()
	status.Purging = st.job.purging > 0
	status.AwaitsInputs = st.awaitsInputs()
	stages := st.upstream()
	status.Obstacle = pipelineObstacle(append(stages, st))
	if status.Obstacle != nil {
		stages = st.needed()
	}
	for _, from := range append(stages, st) {
		progress, satisfied := from.progress()
		if from != st {
			status.FailedUpstream += progress.TaskCounts.Failed - progress.Tolerated
		}
		if from.job.State.Ended() && (satisfied < from.size() || len(from.stuck) > 0) {
			status.EndedJob = from.job.Spec.ID
		}
	}
	if status.Obstacle != nil || status.TaskCounts.Unfinished() == 0 && !status.AwaitsInputs {
		status.FirstFailed, err = firstFailed(slices.Insert(stages, 0, st))
	}
	return status, err
}

// firstFailed names a failed task of the stage that is furthest upstream.
func firstFailed(stages []*stage) (*wire.MadeBy, error) {
	for _, st := range slices.Backward(stages) {
		if progress, _ := st.progress(); progress.TaskCounts.Failed > progress.Tolerated {
			name := st.Name
			if st.array != nil {
				names, err := st.array.failedTasks(1)
				if err != nil {
					return nil, err
				}
				name = names[0]
			}
			return &wire.MadeBy{Job: st.job.Spec.ID, Task: name}, nil
		}
	}
	return nil, nil
}

// pipelineObstacle says why the last of some stages, which the others feed, will not settle.
// It gives nil for as long as any of them can go on, so that one failed item does not end the wait for the others.
func pipelineObstacle(stages []*stage) (worst *wire.Waiting) {
	for _, st := range stages {
		progress, _ := st.progress()
		if progress.TaskCounts.Running > 0 || st.inReview() {
			return nil
		}
		if progress.TaskCounts.Active == st.awaitingInputs {
			continue
		}
		e, t := explain(st.job), st.anyActiveTask()
		obstacle := e.withDependency(t, e.dependencyWait(t)).AsObstacle(t.Spec.ID)
		if obstacle == nil {
			return nil
		}
		worst = worseWait(worst, obstacle)
	}
	last := stages[len(stages)-1]
	if len(last.stuck) > 0 && last.job.State.Ended() {
		return waiting(wire.WaitJobEnded, wire.Blocked, "%s has to run again, but job %s has ended. Replace the job.", last.Name, last.job.Spec.ID)
	}
	if last.unsettledFeeds > 0 {
		name := last.Name
		if t := last.anyActiveTask(); t != nil {
			name = t.Spec.ID
		}
		worst = worseWait(worst, inputWait(last.inputCause()).AsObstacle(name))
	}
	return worst
}

func (st *stage) anyActiveTask() *task {
	if st.array != nil {
		return st.array.anyActiveTask()
	}
	return st.job.peekTask(st.key.name)
}

func inputWait(c cause) *wire.Waiting {
	return waiting(wire.WaitInputs, c.outlook, "It needs the results of %s, which %s.", c.name, c.clause)
}

func worseCause(a, b cause) cause {
	if outlookRank(b.outlook) > outlookRank(a.outlook) {
		return b
	}
	return a
}

// inputCause traces the producers that have not settled to the worst cause.
func (st *stage) inputCause() cause {
	worst := st.feedCause()
	for _, from := range st.upstream() {
		worst = worseCause(worseCause(worst, from.ownCause()), from.feedCause())
	}
	return worst
}

// feedCause looks for a producer that is missing, or has another version. Otherwise it names one that has not settled.
func (st *stage) feedCause() (worst cause) {
	for i := 0; st.unsettledFeeds > 0 && i < len(st.feeds); i++ {
		switch f := st.feeds[i]; {
		case f.from.job == nil:
			return cause{outlook: wire.Stalled, name: f.producer.Name, clause: "does not exist"}
		case !f.linked:
			return cause{outlook: wire.Stalled, name: f.from.Name, clause: fmt.Sprintf("has changed since %s was applied. Apply that too", st.Name)}
		case !f.settled:
			worst = worseCause(worst, cause{outlook: wire.Moving, name: f.from.Name, clause: "has not finished"})
		}
	}
	return worst
}

// ownCause says what keeps a stage from settling, apart from its producers.
func (st *stage) ownCause() cause {
	progress, satisfied := st.progress()
	if st.inReview() {
		return cause{outlook: wire.Moving, name: st.Name, clause: "has not finished"}
	}
	if st.job.State.Ended() && progress.TaskCounts.Unfinished()+len(st.stuck) > 0 {
		return cause{outlook: wire.Blocked, name: st.Name, clause: "cannot run, since job " + st.job.Spec.ID + " has ended"}
	}
	if satisfied == st.size() {
		return cause{outlook: wire.Moving, name: st.Name, clause: "may run again"}
	}
	return st.job.producerCause(st.Name)
}

// producerCause is ownCause, for a producer that may also be too large for its job's pool.
func (j *job) producerCause(name string) cause {
	own, queued := j.ownCause(name)
	if p := j.account.pools[j.poolKey()]; queued != nil && p != nil && p.State == wire.PoolActive && j.State == wire.JobActive &&
		!amountOf(1, queued.Spec.Resources()).fitsIn(p.capacity()) {
		return tooLargeCause(name, queued, p.size)
	}
	return own
}

// directCause gives the state of the task or array with a name, ignoring its dependencies but not its producers, and one of its tasks that is queued.
func (j *job) directCause(name string) (cause, *task) {
	st := j.stages[wire.Fold(name)]
	if !st.awaitsInputs() {
		return j.ownCause(name)
	}
	if worst := worseCause(st.ownCause(), st.inputCause()); worst.outlook != wire.Moving {
		return worst, nil
	}
	return cause{outlook: wire.Moving, name: name, clause: "has not finished"}, nil
}

// inputWait says which producer a queued task waits for, or gives nil.
func (e *explainer) inputWait(t *task) *wire.Waiting {
	if t.awaitedIn == nil {
		return nil
	}
	worst, item := cause{}, t.itemKey()
	for st := t.awaitedIn; ; st = st.itemFeed.from {
		if st.blockedFeeds > 0 {
			return inputWait(worseCause(worst, e.sharedInputCause(st)))
		}
		if st.itemFeed == nil {
			break
		}
		from := st.itemFeed.from
		if _, final := from.outputsOf(item); final {
			break
		}
		own := cause{outlook: wire.Moving, name: from.taskName(item), clause: "may run again"}
		if !from.job.completed[from.taskKey(item)].satisfies {
			own = from.job.producerCause(from.taskName(item))
		}
		worst = worseCause(worst, own)
	}
	if worst.name == "" {
		return waiting(wire.WaitInputs, wire.Moving, "Its inputs are being compared with those that it last had.")
	}
	return inputWait(worst)
}

// sharedInputCause caches inputCause, which is the same for all of a stage's tasks.
func (e *explainer) sharedInputCause(st *stage) cause {
	if _, known := e.inputCauses[st]; !known {
		if e.inputCauses == nil {
			e.inputCauses = map[*stage]cause{}
		}
		e.inputCauses[st] = st.inputCause()
	}
	return e.inputCauses[st]
}

// inputObstacle gives the worst obstacle of the tasks that wait for their producers, once the job has nothing else to run.
func (e *explainer) inputObstacle() (worst *wire.Waiting) {
	j := e.job
	if len(j.running)+j.ready.tasks.Len()+len(j.stagesInReview) > 0 || j.awaitingInputs == 0 {
		return nil
	}
	for _, st := range inOrder(j.stages) {
		if st.awaitingInputs > 0 && (worst == nil || worst.Outlook != wire.Blocked) {
			worst = worseWait(worst, pipelineObstacle(append(st.upstream(), st)))
		}
	}
	return worst
}

// awaitsOtherJobs reports whether another job is still making what may have this one's tasks run again, or else why it cannot.
func (j *job) awaitsOtherJobs() (moving bool, worst *wire.Waiting) {
	for _, st := range inOrder(j.fedByOtherJobs) {
		if st.unsettledFeeds > 0 && !j.State.Ended() {
			obstacle := pipelineObstacle(append(st.upstream(), st))
			moving, worst = moving || obstacle == nil, worseWait(worst, obstacle)
		}
	}
	return moving, worst
}
