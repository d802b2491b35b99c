package hub

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
)

// createOrchestration creates a pending orchestration instance. It replaces any that has ended under the same id.
func (h *Hub) createOrchestration(in *instance, request *dt.StartRequest, parent *dt.Parent) {
	h.updateRecord(in, func() {
		in.record = &dt.InstanceRecord{Parent: parent, Orchestration: &dt.Orchestration{
			InstanceId: in.id, Name: request.Name, Version: optionalString(request.Version.GetValue()), Status: dt.Status_PENDING, Tags: request.Tags,
			ScheduledStart: h.ifFuture(request.ScheduledStart), Created: timestamppb.New(h.now), Input: optionalString(request.Input.GetValue()),
			ParentId: optionalString(parent.GetExecution().GetInstanceId()),
		}}
	})
	h.startExecution(in, request.Trace, nil)
}

// startExecution starts a new execution with an empty history. carried are the events that continue-as-new passes on to it.
func (h *Hub) startExecution(in *instance, trace []byte, carried []*dt.Event) {
	state := in.state()
	state.ExecutionId = optionalString(h.config.NewID())
	h.clearHistory(in)
	started := h.stamp(&dt.Event{Kind: &dt.Event_ExecutionStarted{ExecutionStarted: &dt.ExecutionStarted{
		Name: state.Name, Version: state.Version, Input: state.Input, Execution: in.execution(), Parent: in.record.Parent,
		ScheduledStart: state.ScheduledStart, Trace: trace, Tags: state.Tags,
	}}})
	events := append([]*dt.Event{started}, carried...)
	h.post(&dt.Message{Target: in.execution(), Due: h.ifFuture(state.ScheduledStart), Opens: true, Events: events})
}

// endExecution drops the current execution's messages and timers, and unlocks its entities. External events
// are addressed to the instance and not to an execution, so they stay if the instance continues as new.
func (h *Hub) endExecution(in *instance, continuing bool) {
	h.consume(in, slices.DeleteFunc(slices.Clone(in.inbox), func(m *message) bool { return continuing && m.Target.ExecutionId == nil }))
	h.cancelPending(in, false)
	h.clearAlarm(&in.backoff)
	h.removeFromCache(in)
	in.queueEntry.remove()
	if in.workItemLock != nil {
		in.workItemLock.events = nil // The result will be ignored, but the work item stays locked until the worker answers.
	}
	for _, entity := range in.record.Locks {
		h.sendToEntity(entity, in.execution(), h.stamp(&dt.Event{Kind: &dt.Event_UnlockSent{UnlockSent: &dt.UnlockSent{}}}), nil)
	}
	in.record.Locks = nil
}

func (h *Hub) continueAsNew(in *instance, next *dt.Complete) {
	h.endExecution(in, true)
	state := in.state()
	state.Input = optionalString(next.Result.GetValue())
	state.Version = cmp.Or(optionalString(next.NewVersion.GetValue()), state.Version)
	h.startExecution(in, nil, next.CarriedEvents)
}

// completeOrchestration gives an orchestration its final status, and reports that to its parent.
func (h *Hub) completeOrchestration(in *instance, outcome *dt.ExecutionCompleted) {
	h.endExecution(in, false)
	h.appendHistory(in, h.stamp(&dt.Event{Kind: &dt.Event_ExecutionCompleted{ExecutionCompleted: outcome}}))
	h.updateRecord(in, func() {
		state := in.state()
		state.Status, state.Output, state.Failure = outcome.Status, optionalString(outcome.Result.GetValue()), outcome.Failure
		state.Completed = timestamppb.New(h.now)
	})
	h.reportToParent(in)
}

func (h *Hub) reportToParent(in *instance) {
	switch parent, state := in.record.Parent, in.state(); {
	case parent == nil:
	case state.Status == dt.Status_COMPLETED:
		h.send(parent.Execution, &dt.Event{Kind: &dt.Event_ChildCompleted{ChildCompleted: &dt.Success{TaskId: parent.TaskId, Result: state.Output}}})
	default:
		h.failChild(parent, cmp.Or(state.Failure, &dt.Failure{
			ErrorType: "OrchestrationTerminated", ErrorMessage: fmt.Sprintf("Sub-orchestration %s was terminated.", in.id),
		}))
	}
}

func (h *Hub) failChild(parent *dt.Parent, failure *dt.Failure) {
	h.send(parent.Execution, &dt.Event{Kind: &dt.Event_ChildFailed{ChildFailed: &dt.Fault{TaskId: parent.TaskId, Failure: failure}}})
}

// asParent describes the instance to the sub-orchestration that its action with this id creates.
func (in *instance) asParent(action int32) *dt.Parent {
	return &dt.Parent{TaskId: action, Name: optionalString(in.state().Name), Version: in.state().Version, Execution: in.execution()}
}

func (h *Hub) startChild(in *instance, action int32, created *dt.ChildCreated) {
	parent := in.asParent(action)
	if failure := checkInstanceID(created.InstanceId, false); failure != nil {
		h.failChild(parent, failure)
	} else if child := h.load(created.InstanceId); child.live() {
		h.failChild(parent, &dt.Failure{ErrorType: "OrchestrationAlreadyExists", ErrorMessage: alreadyExistsMessage(child)})
	} else {
		h.createOrchestration(child, &dt.StartRequest{
			Name: created.Name, Version: created.Version, Input: created.Input, Tags: created.Tags, Trace: created.Trace,
		}, parent)
	}
}

func alreadyExistsMessage(in *instance) string {
	return fmt.Sprintf("Instance %s exists already, and has not ended. Choose another id, or terminate it first.", in.id)
}

// instanceTree lists an instance and, if recursive, all its sub-orchestrations at any depth, parents first.
func (h *Hub) instanceTree(id string, recursive bool) []string {
	members := []string{id}
	if !recursive {
		return members
	}
	unsaved := map[string][]string{}
	for _, in := range h.instances {
		if parent := in.state().GetParentId().GetValue(); parent != "" {
			unsaved[parent] = append(unsaved[parent], in.id)
		}
	}
	seen := map[string]bool{id: true}
	for i := 0; i < len(members); i++ {
		parent := members[i]
		for _, child := range slices.Sorted(slices.Values(append(mustRead(h.config.Archive.Children(h.id, parent)), unsaved[parent]...))) {
			// The archive may still list a child whose id has since been reused by another instance.
			if newer := h.instances[child]; !seen[child] && (newer == nil || newer.state().GetParentId().GetValue() == parent) {
				seen[child] = true
				members = append(members, child)
			}
		}
	}
	return members
}
