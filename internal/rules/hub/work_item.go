package hub

import (
	"fmt"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 30 * time.Second
)

// workItemLock gives one worker a work item until it completes or abandons it.
// Locks are not stored: after a restart, the work is dispatched again.
type workItemLock struct {
	serial int64
	queueKey
	worker *Worker
	// alarm is the function timeout, or when the work item is dispatched again.
	alarm *alarm
	// An episode or an entity batch has an instance, and the messages from its inbox. An activity has only its own message.
	instance *instance
	messages []*message
	// events are an episode's new events. They are nil once the execution has ended, and the result is to be ignored.
	events []*dt.Event
}

// token is the completion token, by which a worker names the work item.
func (h *Hub) token(l *workItemLock) string { return h.tokenPrefix + strconv.FormatInt(l.serial, 36) }

// dispatchTo makes a work item of a queue's entry, and locks it to a worker.
func (h *Hub) dispatchTo(entry *queueEntry, w *Worker) {
	entry.remove()
	l := &workItemLock{serial: h.nextSerial(), queueKey: entry.queue.queueKey, worker: w, instance: entry.instance}
	var item *dt.WorkItem
	switch l.kind {
	case activityWork:
		l.messages = []*message{entry.activity}
		item = &dt.WorkItem{Kind: &dt.WorkItem_Activity{Activity: entry.activity.Activity}}
	case entityWork:
		item = h.beginEntityBatch(l)
	case orchestratorWork:
		item = h.beginEpisode(l)
	}
	if item == nil {
		return
	}
	if l.instance != nil {
		l.instance.workItemLock = l
	}
	item.Token = h.token(l)
	h.workItemLocks[item.Token] = l
	h.countLocked(l, +1)
	h.journal.deliveries = append(h.journal.deliveries, Delivery{Worker: w, Item: item, hub: h})
}

func (h *Hub) countLocked(l *workItemLock, n int) {
	*l.worker.held.of(l.kind) += n
	*h.locked.of(l.kind) += n
	if l.kind == activityWork && l.partition != anyWorker {
		h.lockedActivities[l.partition] += n
	}
}

// startFunctionTimeout starts a work item's timeout, unless its lock was released or its worker disconnected on the way.
func (h *Hub) startFunctionTimeout(item *dt.WorkItem, sent time.Time) {
	l, timeout := h.workItemLocks[item.Token], *h.spec.FunctionTimeout
	if !h.deleted && l != nil && l.alarm == nil && timeout != wire.Unlimited {
		h.setAlarm(&l.alarm, timeout.After(sent), func() { h.timeOut(l, timeout) })
	}
}

// releaseByToken releases and returns the lock that a completion token names. For an unknown or used token it returns nil.
func (h *Hub) releaseByToken(token string, kind workKind) *workItemLock {
	l := h.workItemLocks[token]
	if l == nil || l.kind != kind {
		return nil
	}
	h.release(l)
	if l.worker.run != 0 {
		h.config.Host.WorkerServed(h.id)
	}
	return l
}

func (h *Hub) release(l *workItemLock) {
	delete(h.workItemLocks, h.token(l))
	h.clearAlarm(&l.alarm)
	h.countLocked(l, -1)
	h.requestSettle()
	if l.instance != nil {
		l.instance.workItemLock = nil
		h.requestCheck(l.instance)
	}
}

func (h *Hub) redeliver(l *workItemLock) {
	h.release(l)
	if l.kind == activityWork && !l.messages[0].deleted {
		h.enqueueActivity(l.messages[0])
	}
}

// Abandon takes back a work item that its worker will not run. The work is dispatched again after a delay.
func (h *Hub) Abandon(token string) {
	switch l := h.workItemLocks[token]; {
	case l == nil:
	case l.instance != nil:
		h.release(l)
		h.backOff(l.instance)
	default:
		h.setAlarm(&l.alarm, h.now.Add(time.Second), func() { h.redeliver(l) })
	}
}

// backOff delays an instance's next work item, longer each time, so that an instance which every worker abandons does not spin.
func (h *Hub) backOff(in *instance) {
	h.setAlarm(&in.backoff, h.now.Add(min(minBackoff<<min(in.abandonCount, 10), maxBackoff)), func() { h.requestCheck(in) })
	in.abandonCount++
}

// timeOut fails a function as if it had thrown.
func (h *Hub) timeOut(l *workItemLock, timeout wire.Duration) {
	h.release(l)
	failure := &dt.Failure{ErrorType: "FunctionTimeoutException", ErrorMessage: fmt.Sprintf(
		"The function ran past the hub's function timeout of %s.", time.Duration(timeout))}
	switch l.kind {
	case activityWork:
		h.finishActivity(l.messages[0], &dt.ActivityResult{Failure: failure})
	case entityWork:
		h.failEntityBatch(l, failure)
	case orchestratorWork:
		if l.events != nil {
			h.failEpisode(l, failure)
		}
	}
}

// CompleteActivity sends an activity's result to its orchestration.
func (h *Hub) CompleteActivity(result *dt.ActivityResult) {
	l := h.releaseByToken(result.Token, activityWork)
	if l == nil {
		return
	}
	size := len(result.Result.GetValue()) + proto.Size(result.Failure)
	if failure := checkPayloadSize("The result of activity "+l.messages[0].Activity.Name, size); failure != nil {
		result = &dt.ActivityResult{Failure: failure}
	}
	h.finishActivity(l.messages[0], result)
}

func (h *Hub) finishActivity(m *message, result *dt.ActivityResult) {
	h.pending.Delete(m)
	h.deleteMessage(m)
	if id := m.Activity.TaskId; result.Failure != nil {
		h.send(m.Target, &dt.Event{Kind: &dt.Event_TaskFailed{TaskFailed: &dt.Fault{TaskId: id, Failure: result.Failure}}})
	} else {
		h.send(m.Target, &dt.Event{Kind: &dt.Event_TaskCompleted{TaskCompleted: &dt.Success{TaskId: id, Result: result.Result}}})
	}
}
