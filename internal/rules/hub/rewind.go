package hub

import (
	"cmp"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Rewind reruns a failed orchestration from the steps that failed. It is a worker that removes those from the history.
func (h *Hub) Rewind(request *dt.ReasonedRequest) error {
	in, err := h.orchestration(request.InstanceId)
	err = cmp.Or(err, clientError(checkMessageSize("The request", request)))
	switch {
	case err != nil:
		return err
	case in.status() != dt.Status_FAILED:
		return wire.Errorf(wire.OperationInvalidForCurrentState, "Instance %s is %s. Only one that has failed can be rewound.", in.id, in.status())
	}
	h.rewind(in, request.Reason)
	return nil
}

// rewind changes the execution id at once, so that no late result of the failed execution gets in.
func (h *Hub) rewind(in *instance, reason *wrapperspb.StringValue) {
	h.cancelPending(in, true)
	h.updateRecord(in, func() {
		state := in.state()
		state.Status = dt.Status_RUNNING
		state.Output, state.Failure, state.Completed = nil, nil, nil
		state.ExecutionId = optionalString(h.config.NewID())
	})
	rewound := &dt.ExecutionRewound{Reason: reason, ParentExecution: in.record.Parent.GetExecution().GetExecutionId()}
	event := h.stamp(&dt.Event{Kind: &dt.Event_ExecutionRewound{ExecutionRewound: rewound}})
	h.post(&dt.Message{Target: in.execution(), Opens: true, Events: []*dt.Event{event}})
}

// checkRewound checks the events of a history that finishRewind may send to entities again.
func checkRewound(history []*dt.Event) (failure *dt.Failure) {
	for _, event := range history {
		if event.GetEntityCalled() != nil || event.GetLockRequested() != nil {
			failure = cmp.Or(failure, checkActionEvent(event))
		}
	}
	return failure
}

// finishRewind stores the history that the worker has rewound, and executes again each action that has no result in it.
func (h *Hub) finishRewind(in *instance, history []*dt.Event) {
	answered, replied := map[int32]bool{}, map[string]bool{}
	var reason *wrapperspb.StringValue
	for _, event := range history {
		switch kind := event.Kind.(type) {
		case *dt.Event_ExecutionStarted:
			in.state().ExecutionId = kind.ExecutionStarted.GetExecution().GetExecutionId()
		case *dt.Event_ExecutionRewound:
			reason = kind.ExecutionRewound.Reason
		case *dt.Event_TaskCompleted:
			answered[kind.TaskCompleted.TaskId] = true
		case *dt.Event_ChildCompleted:
			answered[kind.ChildCompleted.TaskId] = true
		case *dt.Event_TimerFired:
			answered[kind.TimerFired.TimerId] = true
		case *dt.Event_EntityCompleted:
			replied[kind.EntityCompleted.RequestId] = true
		case *dt.Event_EntityFailed:
			replied[kind.EntityFailed.RequestId] = true
		case *dt.Event_LockGranted:
			replied[kind.LockGranted.Section] = true
		}
	}
	h.clearHistory(in)
	h.appendHistory(in, history...)
	// An episode needs a new event, and the SDKs ignore this one.
	ignored := h.stamp(&dt.Event{Kind: &dt.Event_OrchestratorCompleted{OrchestratorCompleted: &emptypb.Empty{}}})
	h.post(&dt.Message{Target: in.execution(), Opens: true, Events: []*dt.Event{ignored}})
	for _, event := range history {
		switch called, lock := event.GetEntityCalled(), event.GetLockRequested(); {
		case answered[event.Id] || called != nil && replied[called.RequestId] || lock != nil && replied[lock.Section]:
		case event.GetChildCreated() != nil:
			h.reattachChild(in, event, reason)
		case event.GetTaskScheduled() != nil || event.GetTimerCreated() != nil || called != nil || lock != nil:
			h.executeAction(in, event)
		}
	}
}

// reattachChild makes a sub-orchestration report to its parent's new execution, and rewinds it if it failed.
// If it was terminated, or its id no longer belongs to this parent, it is created again.
func (h *Hub) reattachChild(in *instance, created *dt.Event, reason *wrapperspb.StringValue) {
	child := h.load(created.GetChildCreated().InstanceId)
	if child.state().GetParentId().GetValue() != in.id || child.status() == dt.Status_TERMINATED {
		h.executeAction(in, created)
		return
	}
	child.record.Parent = in.asParent(created.Id)
	h.markUnsaved(child)
	if child.status() == dt.Status_FAILED {
		h.rewind(child, reason)
	} else if !child.live() {
		h.reportToParent(child)
	}
}
