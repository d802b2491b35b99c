package durabletask

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Entry is an event of a history as a person reads it.
type Entry struct {
	Time  time.Time `json:"time"`
	Event string    `json:"event"`
	// Action is the id that links an action to the event that holds its result.
	Action  *int32 `json:"action,omitempty"`
	Name    string `json:"name,omitempty"`
	Target  string `json:"target,omitempty"`
	Failure string `json:"failure,omitempty"`
	// Payload may be large, and need not be JSON, so each caller shows it in its own way.
	Payload string `json:"-"`
}

// DescribeFailure writes a failure and its inner failures on one line.
func DescribeFailure(failure *Failure) string {
	var causes []string
	for ; failure != nil; failure = failure.InnerFailure {
		causes = append(causes, fmt.Sprintf("%s: %.2000s", cmp.Or(failure.ErrorType, "Error"), failure.ErrorMessage))
	}
	return strings.Join(causes, ", caused by ")
}

// Entries converts a history for people to read. It leaves out the events that only mark where an
// episode begins and ends, and gives each result the name of its action.
func Entries(events []*Event) []Entry {
	entries, names := []Entry{}, map[int32]string{}
	for _, event := range events {
		if event.Kind == nil || event.GetOrchestratorStarted() != nil || event.GetOrchestratorCompleted() != nil {
			continue
		}
		e := entryOf(event)
		if event.Id >= 0 {
			e.Action = &event.Id
			names[event.Id] = e.Name
		} else if e.Action != nil {
			e.Name = names[*e.Action]
		}
		message := event.ProtoReflect()
		e.Time = event.Timestamp.AsTime()
		e.Event = string(message.WhichOneof(message.Descriptor().Oneofs().Get(0)).Name())
		entries = append(entries, e)
	}
	return entries
}

func entryOf(event *Event) Entry {
	switch kind := event.Kind.(type) {
	case *Event_ExecutionStarted:
		return Entry{Name: kind.ExecutionStarted.Name, Payload: kind.ExecutionStarted.Input.GetValue()}
	case *Event_ExecutionCompleted:
		end := kind.ExecutionCompleted
		return Entry{Name: strings.ToLower(end.Status.String()), Payload: end.Result.GetValue(), Failure: DescribeFailure(end.Failure)}
	case *Event_ExecutionTerminated:
		return Entry{Payload: kind.ExecutionTerminated.Output.GetValue()}
	case *Event_ExecutionRewound:
		return Entry{Payload: kind.ExecutionRewound.Reason.GetValue()}
	case *Event_TaskScheduled:
		return Entry{Name: kind.TaskScheduled.Name, Payload: kind.TaskScheduled.Input.GetValue()}
	case *Event_ChildCreated:
		return Entry{Name: kind.ChildCreated.Name, Target: kind.ChildCreated.InstanceId, Payload: kind.ChildCreated.Input.GetValue()}
	case *Event_TaskCompleted, *Event_ChildCompleted:
		success := cmp.Or(event.GetTaskCompleted(), event.GetChildCompleted())
		return Entry{Action: &success.TaskId, Payload: success.Result.GetValue()}
	case *Event_TaskFailed, *Event_ChildFailed:
		failed := cmp.Or(event.GetTaskFailed(), event.GetChildFailed())
		return Entry{Action: &failed.TaskId, Failure: DescribeFailure(failed.Failure)}
	case *Event_TimerCreated:
		return Entry{Payload: kind.TimerCreated.FireAt.AsTime().Format(time.RFC3339Nano)}
	case *Event_TimerFired:
		return Entry{Action: &kind.TimerFired.TimerId}
	case *Event_EventSent:
		return Entry{Name: kind.EventSent.Name, Target: kind.EventSent.InstanceId, Payload: kind.EventSent.Input.GetValue()}
	case *Event_EventRaised:
		return Entry{Name: kind.EventRaised.Name, Payload: kind.EventRaised.Input.GetValue()}
	case *Event_EntitySignaled:
		return Entry{Name: kind.EntitySignaled.Operation, Target: kind.EntitySignaled.Target.GetValue(), Payload: kind.EntitySignaled.Input.GetValue()}
	case *Event_EntityCalled:
		return Entry{Name: kind.EntityCalled.Operation, Target: kind.EntityCalled.Target.GetValue(), Payload: kind.EntityCalled.Input.GetValue()}
	case *Event_EntityCompleted:
		return Entry{Payload: kind.EntityCompleted.Output.GetValue()}
	case *Event_EntityFailed:
		return Entry{Failure: DescribeFailure(kind.EntityFailed.Failure)}
	case *Event_LockRequested:
		return Entry{Target: strings.Join(kind.LockRequested.Entities, " ")}
	case *Event_UnlockSent:
		return Entry{Target: kind.UnlockSent.Target.GetValue()}
	default:
		return Entry{}
	}
}
