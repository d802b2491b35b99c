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
