package hub

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
)

// beginEpisode makes a work item of an orchestration's history and the new events in its inbox.
// If the history would grow too large, it fails the orchestration and returns nil.
func (h *Hub) beginEpisode(l *workItemLock) *dt.WorkItem {
	in := l.instance
	h.loadForWorkItem(in)
	// The SDKs replay with milliseconds, and derive timers and ids from this time.
	clock := h.now.Truncate(time.Millisecond)
	if last := in.record.Clock.AsTime(); last.After(clock) {
		clock = last
	}
	l.events = []*dt.Event{{Id: -1, Timestamp: timestamppb.New(clock), Kind: &dt.Event_OrchestratorStarted{OrchestratorStarted: &emptypb.Empty{}}}}
	size := 0
	for _, m := range in.inbox {
		l.messages = append(l.messages, m)
		l.events = append(l.events, m.Events...)
		size += proto.Size(m.Message)
		// A rewind is an episode of its own.
		if size >= workItemInboxBytes || m.firstEvent().GetExecutionRewound() != nil {
			break
		}
	}
	if failure := checkHistorySize(len(in.history) + size); failure != nil {
		h.completeOrchestration(in, &dt.ExecutionCompleted{Status: dt.Status_FAILED, Failure: failure})
		return nil
	}
	episode := &dt.Episode{InstanceId: in.id, ExecutionId: in.state().ExecutionId, NewEvents: l.events}
	// The history is already encoded as the field PastEvents, and unknown fields are sent as they are.
	episode.ProtoReflect().SetUnknown(slices.Clip(in.history))
	return &dt.WorkItem{Kind: &dt.WorkItem_Episode{Episode: episode}}
}

// CompleteEpisode applies an orchestrator's actions. The new history and all the messages that follow go into one commit.
func (h *Hub) CompleteEpisode(result *dt.EpisodeResult) {
	l := h.releaseByToken(result.Token, orchestratorWork)
	if l == nil || l.events == nil {
		return
	}
	in := l.instance
	in.abandonCount = 0
	if failure := checkEpisode(in, result); failure != nil {
		h.failEpisode(l, failure)
		return
	}
	h.consume(in, l.messages)
	h.updateRecord(in, func() {
		in.record.Clock = l.events[0].Timestamp
		in.state().CustomStatus = optionalString(result.CustomStatus.GetValue())
		if in.status() == dt.Status_PENDING {
			in.state().Status = dt.Status_RUNNING
		}
	})
	events := slices.Clone(l.events)
	var completion *dt.Complete
	var terminations []*dt.TerminateRequest
	for _, action := range result.Actions {
		switch kind := action.Kind.(type) {
		case *dt.Action_Rewind:
			h.finishRewind(in, kind.Rewind.History)
			return
		case *dt.Action_Complete:
			completion = cmp.Or(completion, kind.Complete)
		case *dt.Action_Terminate:
			terminations = append(terminations, kind.Terminate)
		default:
			event := h.stamp(historyEventOf(action))
			event.Id = action.Id
			events = append(events, event)
			h.executeAction(in, event)
		}
	}
	h.appendHistory(in, events...)
	switch {
	case completion == nil:
		h.addToCache(in)
	case completion.Status == dt.Status_CONTINUED_AS_NEW:
		h.continueAsNew(in, completion)
	default:
		h.completeOrchestration(in, &dt.ExecutionCompleted{Status: completion.Status, Result: completion.Result, Failure: completion.Failure})
	}
	for _, request := range terminations {
		_ = h.Terminate(request) // An instance that does not exist needs no terminating.
	}
}

func (h *Hub) failEpisode(l *workItemLock, failure *dt.Failure) {
	h.appendHistory(l.instance, l.events...)
	h.completeOrchestration(l.instance, &dt.ExecutionCompleted{Status: dt.Status_FAILED, Failure: failure})
}

// checkEpisode returns the failure that ends the orchestration if any action is invalid. It runs before any action is executed.
func checkEpisode(in *instance, result *dt.EpisodeResult) *dt.Failure {
	failure := checkPayloadSize("The custom status", len(result.CustomStatus.GetValue()))
	for _, action := range result.Actions {
		switch kind := action.Kind.(type) {
		case *dt.Action_Rewind:
			return cmp.Or(failure, checkRewound(kind.Rewind.History), checkMessageSize("The rewound history", result))
		case *dt.Action_Terminate:
		case *dt.Action_Complete:
			failure = cmp.Or(failure, checkPayloadSize("The output", len(kind.Complete.Result.GetValue())+proto.Size(kind.Complete.Failure)))
			if status := kind.Complete.Status; !status.Final() && status != dt.Status_CONTINUED_AS_NEW {
				failure = unknownAction()
			}
		default:
			failure = cmp.Or(failure, checkActionEvent(historyEventOf(action)))
		}
	}
	if slices.ContainsFunc(result.Actions, func(action *dt.Action) bool { return action.GetComplete() != nil }) {
		return cmp.Or(failure, checkMessageSize("The orchestrator's last step", result)) // No episode follows, so MaxHistory does not apply.
	}
	return cmp.Or(failure, checkHistorySize(len(in.history)+proto.Size(result)))
}

func unknownAction() *dt.Failure {
	return &dt.Failure{
		ErrorType: "UnsupportedAction", IsNonRetriable: true,
		ErrorMessage: "The worker sent an action that this hub does not know. Upgrade batchhub.",
	}
}

// checkActionEvent checks the ids and payloads in the history event of an action.
func checkActionEvent(event *dt.Event) *dt.Failure {
	switch kind := event.Kind.(type) {
	case *dt.Event_TaskScheduled:
		return checkPayloadSize("The input of activity "+kind.TaskScheduled.Name, len(kind.TaskScheduled.Input.GetValue()))
	case *dt.Event_ChildCreated:
		return checkPayloadSize("The input of sub-orchestration "+kind.ChildCreated.Name, len(kind.ChildCreated.Input.GetValue()))
	case *dt.Event_EventSent:
		sent := kind.EventSent
		return cmp.Or(checkInstanceID(sent.InstanceId, false), checkPayloadSize("Event "+sent.Name, len(sent.Input.GetValue())))
	case *dt.Event_EntitySignaled:
		signal := kind.EntitySignaled
		return cmp.Or(checkInstanceID(signal.Target.GetValue(), true), checkPayloadSize("The input of a signal", len(signal.Input.GetValue())))
	case *dt.Event_EntityCalled:
		call := kind.EntityCalled
		return cmp.Or(checkInstanceID(call.Target.GetValue(), true), checkPayloadSize("The input of a call", len(call.Input.GetValue())))
	case *dt.Event_UnlockSent:
		return checkInstanceID(kind.UnlockSent.Target.GetValue(), true)
	case *dt.Event_LockRequested:
		var failure *dt.Failure
		for _, id := range kind.LockRequested.Entities {
			failure = cmp.Or(failure, checkInstanceID(id, true))
		}
		return failure
	case *dt.Event_TimerCreated:
		return nil
	default:
		return unknownAction()
	}
}

// historyEventOf returns the history event that records an action. Its Kind is nil if the action is unknown.
func historyEventOf(action *dt.Action) *dt.Event {
	event := &dt.Event{}
	switch kind := action.Kind.(type) {
	case *dt.Action_ScheduleTask:
		task := kind.ScheduleTask
		event.Kind = &dt.Event_TaskScheduled{TaskScheduled: &dt.TaskScheduled{
			Name: task.Name, Version: task.Version, Input: task.Input, Trace: task.Trace, Tags: task.Tags,
		}}
	case *dt.Action_CreateChild:
		event.Kind = &dt.Event_ChildCreated{ChildCreated: kind.CreateChild}
	case *dt.Action_CreateTimer:
		event.Kind = &dt.Event_TimerCreated{TimerCreated: kind.CreateTimer}
	case *dt.Action_SendEvent:
		sent := kind.SendEvent
		event.Kind = &dt.Event_EventSent{EventSent: &dt.EventSent{InstanceId: sent.Target.GetInstanceId(), Name: sent.Name, Input: sent.Input}}
	}
	switch kind := action.GetEntityMessage().GetKind().(type) {
	case *dt.EntityMessage_Signal:
		event.Kind = &dt.Event_EntitySignaled{EntitySignaled: kind.Signal}
	case *dt.EntityMessage_Call:
		event.Kind = &dt.Event_EntityCalled{EntityCalled: kind.Call}
	case *dt.EntityMessage_Lock:
		event.Kind = &dt.Event_LockRequested{LockRequested: kind.Lock}
	case *dt.EntityMessage_Unlock:
		event.Kind = &dt.Event_UnlockSent{UnlockSent: kind.Unlock}
	}
	return event
}

// executeAction does the action that a history event records: it schedules an activity, creates a timer, and so on.
func (h *Hub) executeAction(in *instance, event *dt.Event) {
	self := in.execution()
	switch kind := event.Kind.(type) {
	case *dt.Event_TaskScheduled:
		task := kind.TaskScheduled
		h.post(&dt.Message{Target: self, Activity: &dt.Activity{
			Name: task.Name, Version: task.Version, Input: task.Input, Execution: self, TaskId: event.Id, Trace: task.Trace, Tags: task.Tags,
		}})
	case *dt.Event_TimerCreated:
		at := kind.TimerCreated.FireAt
		fired := &dt.Event{Id: -1, Timestamp: at, Kind: &dt.Event_TimerFired{TimerFired: &dt.Timer{FireAt: at, TimerId: event.Id}}}
		h.post(&dt.Message{Target: self, Due: h.ifFuture(at), Events: []*dt.Event{fired}})
	case *dt.Event_ChildCreated:
		h.startChild(in, event.Id, kind.ChildCreated)
	case *dt.Event_EventSent:
		h.raiseEvent(kind.EventSent)
	case *dt.Event_EntitySignaled:
		h.sendToEntity(kind.EntitySignaled.Target.GetValue(), nil, event, kind.EntitySignaled.ScheduledTime)
	case *dt.Event_EntityCalled:
		h.sendToEntity(kind.EntityCalled.Target.GetValue(), self, event, kind.EntityCalled.ScheduledTime)
	case *dt.Event_LockRequested:
		in.record.Locks = append(in.record.Locks, kind.LockRequested.Entities...)
		h.forwardLockRequest(self, kind.LockRequested, 0)
	case *dt.Event_UnlockSent:
		target := kind.UnlockSent.Target.GetValue()
		if i := slices.Index(in.record.Locks, target); i >= 0 {
			in.record.Locks = slices.Delete(in.record.Locks, i, i+1)
		}
		h.sendToEntity(target, self, event, nil)
	}
}

func (h *Hub) raiseEvent(sent *dt.EventSent) {
	raised := &dt.EventRaised{Name: sent.Name, Input: sent.Input}
	h.send(&dt.Execution{InstanceId: sent.InstanceId}, &dt.Event{Kind: &dt.Event_EventRaised{EventRaised: raised}})
}
