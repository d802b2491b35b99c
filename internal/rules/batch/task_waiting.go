package batch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

// explainer says why a job's tasks wait. It caches what it has worked out, so it must not be used after the state has changed.
type explainer struct {
	job               *job
	pool              *pool
	health            *wire.PoolExtra
	failedPreparation *preparation
	diagnosis         *diagnosis
	// dependencyWaits caches the results of dependencyWait.
	dependencyWaits map[*prerequisites]*wire.Waiting
	inputCauses     map[*stage]cause
	workerSlots     *workerSlots
	closestNodes    map[amount]*node
}

func explain(j *job) *explainer {
	return &explainer{job: j, pool: j.account.pools[j.poolKey()]}
}

func outlookRank(outlook wire.Outlook) int {
	return slices.Index([]wire.Outlook{wire.Moving, wire.Stalled, wire.Blocked}, outlook)
}

// worseWait picks the wait with the worse outlook, or the first on a tie.
func worseWait(a, b *wire.Waiting) *wire.Waiting {
	if a == nil || b != nil && outlookRank(b.Outlook) > outlookRank(a.Outlook) {
		return b
	}
	return a
}

func waiting(reason wire.WaitReason, outlook wire.Outlook, format string, args ...any) *wire.Waiting {
	return &wire.Waiting{Reason: reason, Outlook: outlook, Message: fmt.Sprintf(format, args...)}
}

func (e *explainer) task(t *task) *wire.Waiting {
	return e.withDependency(t, worseWait(e.dependencyWait(t), e.inputWait(t)))
}

// withDependency gives the worst of a task's wait for its dependencies, if any, and its other reasons to wait.
func (e *explainer) withDependency(t *task, dependency *wire.Waiting) *wire.Waiting {
	if e.job.State.Ended() {
		return e.slotWait(1, wire.Resources{})
	}
	if t.Peer.Runs {
		return waiting(wire.WaitFailover, wire.Moving, "It is running on the other side of its job's failover.")
	}
	wait := worseWait(worseWait(dependency, t.pauseWait()), e.placementWait(t))
	if manager := e.job.managerIn(wire.TaskActive); manager != nil && !t.Manager && !manager.pausing() {
		ahead := e.task(manager)
		wait = worseWait(wait, waiting(ahead.Reason, ahead.Outlook, "It starts after the job's manager, %s. %s", manager.Spec.ID, ahead.Message))
	}
	return wait
}

// placementWait says why a task with its dependencies met has not started. A mismatch with the pool says more than a wait for a slot.
func (e *explainer) placementWait(t *task) *wire.Waiting {
	slot := e.slotWait(t.Spec.RequiredSlots, t.Spec.Resources())
	mismatch := e.mismatchWait(t)
	if mismatch != nil && (slot.Reason == wire.WaitFreeSlot || slot.Reason == wire.WaitHubWorkers) {
		return mismatch
	}
	if slot.Reason == wire.WaitFreeSlot && !e.job.atParallelLimit() {
		return cmp.Or(e.agentWait(t), e.resourceWait(t), slot)
	}
	return worseWait(slot, mismatch)
}

// mismatchWait says why the pool's nodes cannot take a task even when they are free, or gives nil.
func (e *explainer) mismatchWait(t *task) *wire.Waiting {
	p := e.pool
	switch {
	case p == nil:
		return nil
	case t.instances() > 1 && !p.supportsMultiInstance():
		return waiting(wire.WaitTooWide, wire.Blocked,
			"It runs on several nodes, which needs a pool with inter-node communication and one slot a node. Move the job to one.")
	case t.instances() > 1 && t.instances() > p.Spec.TargetNodes() && !p.Spec.EnableAutoScale:
		return waiting(wire.WaitTooWide, wire.Stalled, "It needs %d nodes, and pool %s has %d. Raise its target.", t.instances(), p.Spec.ID, len(p.nodes))
	case t.instances() > 1 && p.Spec.EnableAutoScale && t.instances() > p.countEligibleNodes(t):
		return waiting(wire.WaitTooWide, wire.Moving, "It needs %d nodes, and can use %d of pool %s. Its formula runs next at %s.",
			t.instances(), p.countEligibleNodes(t), p.Spec.ID, p.NextEvaluation.Format(time.RFC3339))
	case t.instances() > 1 && e.noNodeIsComing() && t.instances() > p.countEligibleNodes(t):
		return waiting(wire.WaitTooWide, wire.Stalled, "It needs %d nodes, and can use %d of pool %s. Add nodes, or mend those that it cannot use.",
			t.instances(), p.countEligibleNodes(t), p.Spec.ID)
	case t.Manager && !wire.UnlessFalse(t.manager().AllowLowPriorityNode) && p.Spec.TargetDedicatedNodes == 0 && !p.Spec.EnableAutoScale:
		return waiting(wire.WaitNoUsableNode, wire.Stalled, "It may not use a spot node, and pool %s has no other. Raise its dedicated target.", p.Spec.ID)
	}
	return nil
}

// noNodeIsComing reports whether capacityWait found no node that is starting, lost or preempted, and so may become usable.
func (e *explainer) noNodeIsComing() bool {
	return e.health != nil && e.health.StartingNodes+e.health.LostNodes+e.health.NodeCounts[wire.NodePreempted] == 0
}

// slotWait says why a task of that size, with its dependencies met, has not started.
func (e *explainer) slotWait(slots int, resources wire.Resources) *wire.Waiting {
	if j := e.job; j.held() && !j.State.Ended() {
		return waiting(wire.WaitFailover, wire.Moving, "Job %s is held by its failover, which lets only the active side start tasks.", j.Spec.ID)
	}
	return e.capacityWait(slots, resources)
}

// capacityWait is slotWait, ignoring any hold by a failover.
func (e *explainer) capacityWait(slots int, resources wire.Resources) *wire.Waiting {
	j, p := e.job, e.pool
	switch {
	case j.State.Ended():
		return waiting(wire.WaitJobEnded, wire.Blocked, "Job %s is %s, so it will never start.", j.Spec.ID, j.State)
	case j.MovingTo != "":
		return j.moveWait()
	case j.State.Disabled():
		return waiting(wire.WaitJobDisabled, wire.Stalled, "Job %s is %s. Enable it to go on.", j.Spec.ID, j.State)
	case p == nil:
		return waiting(wire.WaitMissingPool, wire.Stalled, "Its job's pool, %s, does not exist. Create it, or move the job.", j.poolName())
	case p.State == wire.PoolDeleting:
		return waiting(wire.WaitMissingPool, wire.Stalled, "Its job's pool, %s, is being deleted. Create it again, or move the job.", p.Spec.ID)
	case slots > p.Spec.TaskSlotsPerNode:
		return waiting(wire.WaitTooWide, wire.Blocked,
			"It needs %d slots, and the nodes of pool %s have %d. Ask for fewer, or move the job to a pool with more.",
			slots, p.Spec.ID, p.Spec.TaskSlotsPerNode)
	case !amountOf(slots, resources).fitsIn(p.capacity()):
		return p.tooLargeWait(resources)
	}
	if e.health == nil {
		e.health = new(p.health())
		e.failedPreparation = j.preparationFailedEverywhere(p)
	}
	switch health := e.health; {
	case e.failedPreparation != nil:
		return waiting(wire.WaitPreparation, wire.Blocked, "%s", withStderr(fmt.Sprintf("The preparation task of job %s failed on every node. On %s: %s",
			j.Spec.ID, e.failedPreparation.Node, e.failedPreparation.Preparation.FailureInfo.Message), e.failedPreparation.Preparation.Stderr))
	case *j.account.startsHeld:
		return waiting(wire.WaitDiskFull, wire.Stalled,
			"No task starts while the engine's disk is full, or its database cannot be written. %s", wire.DiskFullRemedy)
	case j.purging > 0:
		return waiting(wire.WaitOldOutputs, wire.Moving, "The outputs of the tasks that were replaced in job %s are being deleted from storage.", j.Spec.ID)
	case health.UsableNodes > 0 && j.atParallelLimit():
		return waiting(wire.WaitFreeSlot, wire.Moving, "Job %s is at its limit of %s.", j.Spec.ID, wire.Count(j.Spec.MaxParallelTasks, "parallel task"))
	case health.UsableNodes > 0:
		return cmp.Or(e.hubWorkersWait(amountOf(slots, resources)),
			waiting(wire.WaitFreeSlot, wire.Moving, "It is queued for a free slot on pool %s.", p.Spec.ID))
	case health.AwaitsAgent != "":
		return waiting(wire.WaitNoUsableNode, wire.Moving, "Pool %s has no usable node. %s", p.Spec.ID, health.AwaitsAgent)
	case health.StartingNodes > 0:
		return waiting(wire.WaitNoUsableNode, wire.Moving, "The nodes of pool %s are starting.", p.Spec.ID)
	case health.LostNodes+health.NodeCounts[wire.NodePreempted] > 0:
		return waiting(wire.WaitNoUsableNode, wire.Moving,
			"The nodes of pool %s are lost or preempted. It waits until they return or are replaced.", p.Spec.ID)
	case health.NodeFailure != "":
		return waiting(wire.WaitNoUsableNode, wire.Blocked, "Pool %s has no usable node. %s", p.Spec.ID, health.NodeFailure)
	case len(p.ResizeErrors) > 0:
		return waiting(wire.WaitNoUsableNode, wire.Stalled, "Pool %s has no usable node. %s", p.Spec.ID, p.ResizeErrors[0].Message)
	case health.NodeCounts[wire.NodeLeavingPool] > 0 && p.Spec.TargetNodes() > 0:
		return waiting(wire.WaitNoUsableNode, wire.Moving, "The nodes of pool %s are leaving. Others take their place once they have gone.", p.Spec.ID)
	case health.NodeCounts[wire.NodeDeallocating]+health.NodeCounts[wire.NodeDeallocated] > 0:
		return waiting(wire.WaitNoUsableNode, wire.Stalled, "The nodes of pool %s are deallocated. Start one to go on.", p.Spec.ID)
	case health.NodeCounts[wire.NodeOffline]+health.NodeCounts[wire.NodeRunning] > 0:
		return waiting(wire.WaitNoUsableNode, wire.Stalled, "Scheduling is disabled on the nodes of pool %s. Enable it to go on.", p.Spec.ID)
	case p.AutoScaleRun != nil && p.AutoScaleRun.Error != nil && p.AutoScaleRun.Error.Code != autoscale.InsufficientSampleData:
		return waiting(wire.WaitNoUsableNode, wire.Stalled,
			"Pool %s has no usable node, and its formula fails. %s", p.Spec.ID, p.AutoScaleRun.Error.Message)
	case p.Spec.EnableAutoScale:
		return waiting(wire.WaitNoUsableNode, wire.Moving,
			"Pool %s has no usable node. Its formula runs next at %s.", p.Spec.ID, p.NextEvaluation.Format(time.RFC3339))
	default:
		return waiting(wire.WaitNoUsableNode, wire.Stalled, "Pool %s has no usable node. Raise its target.", p.Spec.ID)
	}
}

// dependencyWait names the unmet dependency with the worst outlook, and its cause.
func (e *explainer) dependencyWait(t *task) *wire.Waiting {
	if !t.lacksDependency() {
		return nil
	}
	if known := e.dependencyWaits[t.prerequisites]; known != nil {
		return known
	}
	var via string
	var worst cause
	for _, name := range e.job.unmetNames(t.prerequisites) {
		if c := e.diagnose().causeOf(e.job, name); outlookRank(c.outlook) > outlookRank(worst.outlook) {
			via, worst = name+" and so on ", c
			if wire.Fold(name) == wire.Fold(c.name) {
				via = ""
			}
		}
	}
	if e.dependencyWaits == nil {
		e.dependencyWaits = map[*prerequisites]*wire.Waiting{}
	}
	wait := waiting(wire.WaitDependency, worst.outlook, "It depends on %s%s, which %s.", via, worst.name, worst.clause)
	e.dependencyWaits[t.prerequisites] = wait
	return wait
}

// jobObstacle gives the worst obstacle of a job's tasks. It looks at one task for each way of waiting, not at every task.
func (e *explainer) jobObstacle() *wire.Waiting {
	var worst *wire.Waiting
	for _, key := range e.job.ready.largest() {
		worst = worseWait(worst, e.obstacle(e.job.peekTask(key)))
	}
	for _, p := range e.diagnose().samples {
		worst = worseWait(worst, e.obstacle(p.oldest()))
	}
	return worseWait(worst, e.inputObstacle())
}

// obstacle gives a task's wait with the task's name, or nil if the wait will end by itself.
func (e *explainer) obstacle(t *task) *wire.Waiting {
	if t == nil {
		return nil
	}
	var dependency *wire.Waiting
	if _, hasProblem := e.diagnose().problems[t.prerequisites]; hasProblem {
		dependency = e.dependencyWait(t)
	}
	return e.withDependency(t, dependency).AsObstacle(t.Spec.ID)
}
