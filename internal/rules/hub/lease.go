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
	shortestSetback = 100 * time.Millisecond
	longestSetback  = 30 * time.Second
)

// lease is one delivery to a worker. It is never stored: after a restart the work is simply delivered again.
type lease struct {
	serial int64
	route
	worker *Worker
	alarm  *alarm
	// An episode or an entity batch has an instance and the messages that it takes in, and an activity its one message.
	instance *instance
	messages []*message
	// events are an episode's new ones. It is nil once its instance has no more use for the result.
	events []*dt.Event
}

func (h *Hub) token(l *lease) string { return h.epoch + strconv.FormatInt(l.serial, 36) }

func (h *Hub) handOut(t *turn, w *Worker) {
	t.leave()
	l := &lease{serial: h.nextSerial(), route: t.lane.route, worker: w, instance: t.instance}
	var item *dt.WorkItem
	switch l.kind {
	case activityWork:
		l.messages = []*message{t.activity}
		item = &dt.WorkItem{Kind: &dt.WorkItem_Activity{Activity: t.activity.Activity}}
	case entityWork:
		item = h.beginBatch(l)
	case orchestratorWork:
		item = h.beginEpisode(l)
	}
	if item == nil {
		return
	}
	if l.instance != nil {
		l.instance.lease = l
	}
	item.Token = h.token(l)
	h.leases[item.Token] = l
	h.tally(l, +1)
	h.journal.deliveries = append(h.journal.deliveries, Delivery{Worker: w, Item: item, hub: h})
}

func (h *Hub) tally(l *lease, n int) {
	*l.worker.held.of(l.kind) += n
	*h.leased.of(l.kind) += n
	if l.kind == activityWork && l.partition != anyWorker {
		h.activitiesOut[l.partition] += n
	}
}

// startClock begins an item's function timeout, unless it has been given up on its way to the worker.
func (h *Hub) startClock(item *dt.WorkItem, sent time.Time) {
	if l, timeout := h.leases[item.Token], *h.spec.FunctionTimeout; !h.gone && l != nil && l.alarm == nil && timeout != wire.Unlimited {
		h.set(&l.alarm, timeout.After(sent), func() { h.timeOut(l, timeout) })
	}
}

// redeem ends the lease that a token names. One that is unknown or used gives nil, and changes nothing.
func (h *Hub) redeem(token string, kind workKind) *lease {
	l := h.leases[token]
	if l == nil || l.kind != kind {
		return nil
	}
	if h.end(l); l.worker.run != 0 {
		h.config.Host.WorkerServed(h.id)
	}
	return l
}

func (h *Hub) end(l *lease) {
	delete(h.leases, h.token(l))
	h.clear(&l.alarm)
	h.tally(l, -1)
	if h.touch(); l.instance != nil {
		l.instance.lease = nil
		h.wake(l.instance)
	}
}

func (h *Hub) redeliver(l *lease) {
	if h.end(l); l.kind == activityWork && !l.messages[0].gone {
		h.queueActivity(l.messages[0])
	}
}

// Abandon takes back an item that a worker will not run.
func (h *Hub) Abandon(token string) {
	switch l := h.leases[token]; {
	case l == nil:
	case l.instance != nil:
		h.end(l)
		h.setBack(l.instance)
	default:
		h.set(&l.alarm, h.now.Add(time.Second), func() { h.redeliver(l) })
	}
}

// setBack keeps an instance that no worker gets anywhere with from spinning.
func (h *Hub) setBack(in *instance) {
	h.set(&in.pause, h.now.Add(min(shortestSetback<<min(in.setbacks, 10), longestSetback)), func() { h.wake(in) })
	in.setbacks++
}

// timeOut fails a function as if it had thrown.
func (h *Hub) timeOut(l *lease, timeout wire.Duration) {
	h.end(l)
	failure := &dt.Failure{ErrorType: "FunctionTimeoutException", ErrorMessage: fmt.Sprintf(
		"The function ran past the hub's function timeout of %s.", time.Duration(timeout))}
	switch l.kind {
	case activityWork:
		h.finishActivity(l.messages[0], &dt.ActivityResult{Failure: failure})
	case entityWork:
		h.failBatch(l, failure)
	case orchestratorWork:
		if l.events != nil {
			h.failEpisode(l, failure)
		}
	}
}

// CompleteActivity takes a worker's result.
func (h *Hub) CompleteActivity(result *dt.ActivityResult) {
	l := h.redeem(result.Token, activityWork)
	if l == nil {
		return
	}
	if failure := oversize("The result of activity "+l.messages[0].Activity.Name, len(result.Result.GetValue())+proto.Size(result.Failure)); failure != nil {
		result = &dt.ActivityResult{Failure: failure}
	}
	h.finishActivity(l.messages[0], result)
}

func (h *Hub) finishActivity(m *message, result *dt.ActivityResult) {
	h.pending.Delete(m)
	h.discard(m)
	if id := m.Activity.TaskId; result.Failure != nil {
		h.send(m.Target, &dt.Event{Kind: &dt.Event_TaskFailed{TaskFailed: &dt.Fault{TaskId: id, Failure: result.Failure}}})
	} else {
		h.send(m.Target, &dt.Event{Kind: &dt.Event_TaskCompleted{TaskCompleted: &dt.Success{TaskId: id, Result: result.Result}}})
	}
}
