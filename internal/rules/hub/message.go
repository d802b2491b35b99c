package hub

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
)

// message is stored until the commit that takes it in.
type message struct {
	*dt.Message
	serial int64
	hub    *Hub
	// alarm is set until it is due.
	alarm *alarm
	// queueEntry is set while an activity waits for a worker.
	queueEntry      *queueEntry
	stored, deleted bool
}

func (m *message) before(other *message) bool {
	return cmp.Or(cmp.Compare(m.Target.InstanceId, other.Target.InstanceId), cmp.Compare(m.serial, other.serial)) < 0
}

// arrival is a message's place in its inbox. Serials follow the clock, so one that was delayed goes by when it was due.
func (m *message) arrival() int64 { return max(m.serial, m.Due.AsTime().UnixMicro()) }

// firstEvent is the one event of any message but a start.
func (m *message) firstEvent() *dt.Event { return m.Events[0] }

func (h *Hub) post(content *dt.Message) {
	m := &message{Message: content, serial: h.nextSerial(), hub: h}
	h.journal.messages = append(h.journal.messages, m)
	h.route(m)
}

// send posts one event. It is void if the target names an execution, and that is over.
func (h *Hub) send(target *dt.Execution, event *dt.Event) {
	h.post(&dt.Message{Target: target, Events: []*dt.Event{h.stamp(event)}})
}

func (h *Hub) route(m *message) {
	switch {
	case m.Receipt != nil:
		h.keepReceipt(m)
	case m.Activity != nil:
		h.pending.ReplaceOrInsert(m)
		h.enqueueActivity(m)
	case m.Due != nil && m.Due.AsTime().After(h.now):
		h.pending.ReplaceOrInsert(m)
		h.setAlarm(&m.alarm, m.Due.AsTime(), func() {
			h.pending.Delete(m)
			h.addToInbox(m)
		})
	default:
		h.addToInbox(m)
	}
}

func (h *Hub) addToInbox(m *message) {
	in := h.load(m.Target.InstanceId)
	if !isEntity(in.id) && (!in.live() || m.Target.ExecutionId != nil && m.Target.ExecutionId.Value != in.executionID()) {
		h.deleteMessage(m)
		return
	}
	if h.instances[in.id] = in; m.Opens {
		in.inbox = slices.Insert(in.inbox, 0, m)
	} else {
		in.inbox = append(in.inbox, m)
	}
	if in.canProcess(m) {
		h.requestCheck(in)
	}
}

func (h *Hub) deleteMessage(m *message) {
	if m.stored {
		h.journal.deletedMessages = append(h.journal.deletedMessages, m.serial)
	}
	m.deleted, m.stored = true, false
}

// consume takes messages out of an inbox for good.
func (h *Hub) consume(in *instance, messages []*message) {
	for _, m := range messages {
		h.deleteMessage(m)
	}
	for len(in.inbox) > 0 && in.inbox[0].deleted {
		in.inbox[0], in.inbox, messages = nil, in.inbox[1:], messages[1:]
	}
	if len(messages) > 0 {
		in.inbox = slices.DeleteFunc(in.inbox, func(m *message) bool { return m.deleted })
	}
}

// cancelPending drops an orchestration's timers, and if asked its activities. One that a worker has runs to its end, but never again.
func (h *Hub) cancelPending(in *instance, activities bool) {
	var doomed []*message
	h.pending.AscendGreaterOrEqual(&message{Message: &dt.Message{Target: in.execution()}}, func(m *message) bool {
		if m.Target.InstanceId == in.id && (m.Activity == nil || activities) {
			doomed = append(doomed, m)
		}
		return m.Target.InstanceId == in.id
	})
	for _, m := range doomed {
		h.pending.Delete(m)
		h.clearAlarm(&m.alarm)
		m.queueEntry.remove()
		h.deleteMessage(m)
	}
}

// requestCheck has Settle find out what an instance can do.
func (h *Hub) requestCheck(in *instance) {
	if !in.needsCheck {
		in.needsCheck, h.toCheck = true, append(h.toCheck, in)
		h.requestSettle()
	}
}

func (h *Hub) checkReady(in *instance) {
	if in.needsCheck = false; in.workItemLock != nil || in.backoff != nil {
		return
	}
	var ready bool
	if isEntity(in.id) {
		ready = h.processLockMessages(in)
	} else {
		ready = in.live() && in.status() != dt.Status_SUSPENDED && len(in.inbox) > 0 && (in.record.Chunks > 0 || in.inbox[0].Opens)
	}
	if ready && in.queueEntry == nil {
		h.enqueueInstance(in)
	} else if !ready {
		in.queueEntry.remove()
		h.unloadIfIdle(in)
	}
}

// ifFuture is absent for a time that has come. The JS SDK sends the epoch for "now".
func (s *State) ifFuture(at *timestamppb.Timestamp) *timestamppb.Timestamp {
	if at == nil || !at.AsTime().After(s.now) {
		return nil
	}
	return at
}
