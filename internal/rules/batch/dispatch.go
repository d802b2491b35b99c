package batch

import (
	"cmp"
	"math"
	"slices"

	"github.com/google/btree"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// queueEntry is a job's place among those that wait for one pool: by priority, then by who has waited longest for a start, then by age.
type queueEntry struct {
	priority  int
	lastStart int64
	poolKey   string
	job       *job
}

func (a queueEntry) before(b queueEntry) bool {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.lastStart, b.lastStart), cmp.Compare(a.job.Serial, b.job.Serial)) < 0
}

// updateQueueEntry puts a job in its pool's queue if it has a task to start, and takes it out if not.
func (s *State) updateQueueEntry(j *job) {
	var entry queueEntry
	if j.State == wire.JobActive && j.ready.tasks.Len() > 0 && !j.atParallelLimit() && j.purging == 0 && !j.held() {
		entry = queueEntry{j.Spec.Priority, j.lastStart, j.poolKey(), j}
		if p := j.account.pools[entry.poolKey]; p != nil && p.Spec.TaskSchedulingPolicy.JobDefaultOrder == wire.OldestJobFirst {
			entry.lastStart = 0
		}
	}
	queues := j.account.queues
	if old := j.queued; old.job != nil {
		queues[old.poolKey].Delete(old)
		if queues[old.poolKey].Len() == 0 {
			delete(queues, old.poolKey)
		}
		s.queueChanged(j.account, old.poolKey) // Lower priorities may have been waiting behind it.
	}
	j.queued = entry
	if entry.job != nil {
		if queues[entry.poolKey] == nil {
			queues[entry.poolKey] = btree.NewG(btreeDegree, queueEntry.before)
		}
		queues[entry.poolKey].ReplaceOrInsert(entry)
		s.queueChanged(j.account, entry.poolKey)
	}
}

func (j *job) atParallelLimit() bool {
	if j.Spec.MaxParallelTasks == wire.NoLimit {
		return false
	}
	for _, n := range j.assignees {
		if n.backlog.withdrawn { // A deleted task no longer counts as running, and may have a successor.
			return true
		}
	}
	return len(j.running) >= j.Spec.MaxParallelTasks
}

// reorderQueue has the jobs that wait for a pool take their places anew, by its job order.
func (s *State) reorderQueue(p *pool) {
	if queue := p.account.queues[p.key()]; queue != nil {
		queue.Ascend(func(entry queueEntry) bool {
			s.staleJobs.add(entry.job)
			return true
		})
	}
}

func (s *State) queueChanged(a *account, poolKey string) {
	if p := a.pools[poolKey]; p != nil {
		s.staleQueues.add(p)
	}
}

// Each of a job's tasks may need another amount, so a dispatch bounds the tasks with resources that it tries in vain.
// It first tries the oldest, and keeps room for them. Then it backfills: it tries only those that seem to fit in the room that is left.
const (
	maxReservations   = 4
	maxOldestMisses   = 8
	maxBackfillMisses = 4
)

// dispatch starts tasks on a pool until it runs out of room or of tasks. It then assigns short ones ahead.
//
// A task that fits the pool but no node just now must not starve. Lower priorities wait behind it, and
// what it needs is reserved on the node that is closest to having it. Smaller tasks of its own priority may use the rest.
func (s *State) dispatch(p *pool) {
	if j := p.assigning; j != nil && !s.mayAssign(j, p) {
		s.withdrawBacklogs(j)
	}
	if s.suspended || s.startsHeld || p.gone {
		return
	}
	round := dispatchRound{pool: p, limit: p.capacity(), lowestPriority: math.MinInt}
	for p.vacancies.Len() > 0 {
		s.reclaimForVacancy(&round)
		j, key := round.nextTask()
		if key == "" {
			break
		}
		t := s.mustLoadTask(j, key)
		if t.lacksInputs() { // A long review has yet to reach it.
			s.updateReadiness(t)
		} else if nodes := p.nodesFor(t); nodes != nil {
			s.startAttempt(t, nodes)
			t.job.lastStart = t.Attempt.Run
			s.updateQueueEntry(t.job)
		} else {
			s.drainAgentsFor(t, p)
			round.skip(t)
		}
	}
	for _, n := range round.reserved {
		n.reserved = amount{}
		n.listVacancy(s.takesTasks(n))
	}
	for _, t := range round.deferred {
		s.updateReadiness(t)
	}
	p.staleBacklogs.drain(s.fillBacklog)
}

// dispatchRound holds the nodes, tasks and jobs that one dispatch has set aside.
type dispatchRound struct {
	*pool
	// limit is the most that a task may need, and still be tried.
	limit          amount
	lowestPriority int
	// misses are the needs, with resources, that no node had room for. No task that needs as much is tried.
	misses   []miss
	reserved []*node
	deferred []*task
	skipped  []*job
	begun    bool
	// reclaimed is set once the backlogs have been tried against the free slots, which only get fewer.
	reclaimed bool
	// backfillsFrom is the number of misses with which backfilling began, or 0.
	backfillsFrom int
}

// miss holds for one job's tasks, or for all if job is nil.
type miss struct {
	need amount
	job  *job
}

func (r *dispatchRound) skip(t *task) {
	switch need := t.need(r.pool); {
	case t.instances() > 1 && t.instances() > r.countEligibleNodes(t):
		t.job.ready.remove(t)
		r.deferred = append(r.deferred, t)
	case need.onlySlots() || t.Manager || t.instances() > 1 || !r.hasVacancyFor(t):
		r.skipForSlots(t, need)
	default:
		r.skipForResources(t, need)
	}
}

func (r *dispatchRound) skipForSlots(t *task, need amount) {
	var emptiest []*node
	r.vacancies.Descend(func(v vacancy) bool {
		if t.mayUse(v.node) {
			emptiest = append(emptiest, v.node)
		}
		return len(emptiest) < t.instances()
	})
	for _, n := range emptiest {
		r.reserve(n, t, need)
	}
	if len(emptiest) == 0 || t.Manager || t.instances() > 1 {
		r.skipped = append(r.skipped, t.job)
	} else {
		r.limit[slotsPart] = need[slotsPart] - 1
	}
}

func (r *dispatchRound) skipForResources(t *task, need amount) {
	missed := miss{need: need}
	if r.hasRoomFor(need) {
		missed.job = t.job // The cause is its own, such as a failed preparation.
	}
	if r.backfillsFrom == 0 {
		if n := r.closestNode(t); n == nil {
			missed.job = t.job
		} else {
			if len(r.reserved) == 0 {
				r.passedOver = t.job
			}
			r.reserve(n, t, need)
		}
	}
	r.misses = append(r.misses, missed)
	if r.backfillsFrom == 0 && (len(r.reserved) >= maxReservations || len(r.misses) == maxOldestMisses) {
		r.backfillsFrom = len(r.misses)
	}
	switch slots := r.limit[slotsPart]; {
	case r.backfillsFrom == 0 || r.vacancies.Len() == 0:
	case len(r.misses) == r.backfillsFrom+maxBackfillMisses:
		r.limit = amount{slotsPart: slots}
	default:
		r.limit = r.capacity().minus(r.loads().root.least)
		r.limit[slotsPart] = slots
	}
}

func (r *dispatchRound) reserve(n *node, t *task, need amount) {
	n.reserved = n.reserved.plus(need)
	n.listVacancy(true)
	r.reserved = append(r.reserved, n)
	r.lowestPriority = t.job.Spec.Priority
}

func (r *dispatchRound) nextTask() (j *job, key string) {
	queue := r.account.queues[r.key()]
	if !r.begun {
		r.begun = true
		j, r.passedOver = r.passedOver, nil
	}
	if queue == nil {
		return nil, ""
	}
	// Its smaller tasks may have used the job's turn, and another job would then take the room that was kept for it.
	if j != nil && j.queued.poolKey == r.key() && r.Spec.TaskSchedulingPolicy.JobDefaultOrder != wire.OldestJobFirst {
		if first, _ := queue.Min(); first.priority == j.queued.priority {
			key = r.oldestReady(j)
		}
	}
	if key != "" {
		return j, key
	}
	queue.Ascend(func(entry queueEntry) bool {
		if entry.priority < r.lowestPriority {
			return false
		}
		if !slices.Contains(r.skipped, entry.job) {
			j, key = entry.job, r.oldestReady(entry.job)
		}
		return key == ""
	})
	return j, key
}

// oldestReady gives the key of a job's oldest ready task that is still worth trying, or "". No task overtakes a queued job manager.
func (r *dispatchRound) oldestReady(j *job) string {
	admits := func(need amount) bool {
		fits := need.fitsIn(r.limit)
		for i := 0; fits && i < len(r.misses); i++ {
			missed := &r.misses[i]
			fits = !missed.need.fitsIn(need) || missed.job != nil && missed.job != j
		}
		return fits
	}
	if t := j.managerIn(wire.TaskActive); t != nil && !admits(t.size().need) {
		return ""
	}
	return j.ready.oldest(admits)
}
