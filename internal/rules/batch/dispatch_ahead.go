package batch

import (
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// A job's tasks are assigned ahead once runsToProveShort in a row have each taken less than longestShortRun.
	runsToProveShort = 8
	longestShortRun  = 100 * time.Millisecond
	// backlogTime is how much work a node is assigned. Half of it has to outlast a report's delay, a commit and a round trip.
	backlogTime = 400 * time.Millisecond
	// largestBacklog bounds the tasks that one commit assigns to a node or takes back.
	largestBacklog = 1024
)

// shortRuns describes a job's latest runs, back to the last that was long.
type shortRuns struct {
	count int
	// mean gives the most weight to the latest.
	mean time.Duration
}

func (r *shortRuns) add(took time.Duration) {
	if took >= longestShortRun {
		*r = shortRuns{}
		return
	}
	r.count = min(r.count+1, 4*runsToProveShort)
	r.mean += (max(0, took) - r.mean) / time.Duration(r.count)
}

// jobOnNode is a node that has just finished a task of the job.
type jobOnNode struct {
	job  *job
	node *node
}

// interchangeable reports whether a task can take the slots of another of its size, or leave them to one, without the engine.
// That leaves out those that need something of the engine at their start, or whose end may have to stop the job.
func (t *task) interchangeable() bool {
	spec, actsOnJob := &t.Spec, t.job.Spec.OnTaskFailure == wire.PerformJobActions
	wire.EachExitOption(spec.ExitConditions, func(options *wire.ExitOptions) {
		actsOnJob = actsOnJob || options.JobAction != "" && options.JobAction != wire.JobActionNone
	})
	return !actsOnJob && !t.Manager && t.job.hub == nil && spec.MultiInstanceSettings == nil && spec.Resources().GPUs == 0 &&
		spec.AffinityInfo.AffinityID == "" && spec.Declared.Checkpoint == nil && len(spec.AuthenticationTokenSettings.Access) == 0
}

// timeRun notes how long a task's run took, and has the next dispatch look at its node's backlog.
func (s *State) timeRun(t *task, n *node, result *agentwire.RunResult) {
	if result.Stopped || result.Started.IsZero() {
		return
	}
	t.job.shortRuns.add(result.Ended.Sub(result.Started))
	if t.job.shortRuns.count >= runsToProveShort {
		n.pool.staleBacklogs.add(jobOnNode{t.job, n})
	}
}

// mayAssign reports whether every slot that the job's tasks leave on the pool would go to the same job again.
func (s *State) mayAssign(j *job, p *pool) bool {
	overLimit := j.Spec.MaxParallelTasks != wire.NoLimit && len(j.running) > j.Spec.MaxParallelTasks
	if s.suspended || s.startsHeld || j.State != wire.JobActive || j.poolKey() != p.key() || j.purging > 0 || j.Pair != nil || overLimit {
		return false
	}
	first := true
	if queue := p.account.queues[p.key()]; queue != nil {
		queue.Ascend(func(other queueEntry) bool {
			waitsBehind := p.Spec.TaskSchedulingPolicy.JobDefaultOrder == wire.OldestJobFirst && other.job.Serial > j.Serial
			first = other.job == j || other.priority < j.Spec.Priority || other.priority == j.Spec.Priority && waitsBehind
			return other.job == j
		})
	}
	return first
}

// fillBacklog assigns a node enough of a job's ready tasks, oldest first, once half of its backlog has gone.
func (s *State) fillBacklog(on jobOnNode) {
	j, n, p := on.job, on.node, on.node.pool
	if j.shortRuns.count < runsToProveShort || !s.mayAssign(j, p) || !s.takesBacklog(n, j) {
		return
	}
	need, has := orZero(n.backlog).need, len(orZero(n.backlog).tasks)
	if has == 0 {
		t := s.oldestReadyTask(j)
		if t == nil {
			return
		}
		need = t.need(p)
	}
	full := min(largestBacklog, n.countPredecessors(j, need)*int(backlogTime/max(j.shortRuns.mean, time.Microsecond)))
	if has > full/2 {
		return
	}
	// The other nodes get their share of the last tasks.
	share := 1 + (j.ready.lines.root.countWithin(p.capacity())-1)/max(1, p.index.usable)
	for range min(full-has, share) {
		t := s.oldestReadyTask(j)
		if t == nil || t.need(p) != need || !t.interchangeable() || !t.mayUse(n) || t.lacksInputs() {
			break
		}
		s.assign(t, n)
	}
}

// takesBacklog holds for one job in each pool, and one pool for each job.
func (s *State) takesBacklog(n *node, j *job) bool {
	return !n.gone && s.takesTasks(n) && !slices.Contains(n.agent.missingCapabilities, agentwire.AheadCapability) &&
		(n.pool.assigning == j || n.pool.assigning == nil && j.assignedIn == nil)
}

func (s *State) oldestReadyTask(j *job) *task {
	if key := j.ready.oldest(func(amount) bool { return true }); key != "" {
		return s.mustLoadTask(j, key)
	}
	return nil
}

// countPredecessors counts the attempts on the node that a task of the job could succeed.
func (n *node) countPredecessors(j *job, need amount) (count int) {
	for _, t := range n.running {
		if t.job == j && !t.Attempt.Held && t.Attempt.Stop == nil && t.Attempt.held() == need && t.interchangeable() {
			count++
		}
	}
	return count
}

// reclaimForVacancy withdraws the pool's backlogs if their tasks could start in a free slot, and their job has no others.
// Lower priorities must then leave that slot alone.
func (s *State) reclaimForVacancy(r *dispatchRound) {
	j := r.assigning
	if j == nil || r.reclaimed || j.queued.job != nil || j.State != wire.JobActive || j.poolKey() != r.key() || j.atParallelLimit() {
		return
	}
	r.reclaimed = true
	for _, n := range j.assignees {
		if t := n.backlog.tasks[n.backlog.last]; t != nil && r.nodesFor(t) != nil {
			s.withdrawBacklogs(j)
			r.lowestPriority = max(r.lowestPriority, j.Spec.Priority)
			return
		}
	}
}
