package hub

import (
	"container/list"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
)

// instance is an orchestration or an entity, while it is in memory.
type instance struct {
	hub *Hub
	id  string
	// record is nil for one that does not exist.
	record *dt.InstanceRecord
	inbox  []*message
	// place is its turn in a lane, and lease is set while a worker has it.
	place *turn
	lease *lease
	woken bool

	// history is encoded as an episode's past events, so that it is sent without being read.
	history    []byte
	hasHistory bool
	cached     *list.Element
	cachedSize int
	lastUsed   time.Time

	// pause holds back one whose last delivery came to nothing, for longer each time.
	pause    *alarm
	setbacks int
	// solo is how many of an entity's operations are to go one at a time, to find the one that passes a limit.
	solo int

	unsaved, writing, rewritten bool
	newChunks                   [][]byte
}

func isEntity(id string) bool { return strings.HasPrefix(id, "@") }

func (in *instance) state() *dt.Orchestration { return in.record.GetOrchestration() }
func (in *instance) executionID() string      { return in.state().GetExecutionId().GetValue() }
func (in *instance) live() bool               { return in.record != nil && !in.status().Final() }

func (in *instance) execution() *dt.Execution {
	return &dt.Execution{InstanceId: in.id, ExecutionId: in.state().GetExecutionId()}
}

func (in *instance) status() dt.Status {
	switch {
	case !isEntity(in.id):
		return in.state().GetStatus()
	case in.record.GetEntityState() != nil:
		return EntityStatus
	default:
		return TransientStatus
	}
}

// load finds an instance in memory or in the archive. It stays in memory only if it is saved or gets a message.
func (h *Hub) load(id string) *instance {
	if in := h.instances[id]; in != nil {
		return in
	}
	in := &instance{hub: h, id: id}
	if data := archived(h.config.Archive.Instance(h.id, id)); data != nil {
		in.record = archived(DecodeInstance(data))
	}
	return in
}

// runs reports whether an execution is not over.
func (h *Hub) runs(execution *dt.Execution) bool {
	in := h.load(execution.GetInstanceId())
	return in.live() && in.executionID() == execution.GetExecutionId().GetValue()
}

// change is the one way to alter a record: it keeps the counts, and tells those who wait.
func (h *Hub) change(in *instance, alter func()) {
	existed, before := in.record != nil, in.status()
	if existed {
		h.count(before, -1)
	}
	alter()
	if in.record != nil {
		in.state().Updated = timestamppb.New(h.now)
		h.count(in.status(), +1)
	}
	if !isEntity(in.id) && (in.status() != before || existed != (in.record != nil)) {
		h.journal.moved = append(h.journal.moved, Ref{h.id, in.id})
	}
	h.save(in)
}

func (h *Hub) count(status dt.Status, n int) {
	if status == EntityStatus {
		h.entities += n
	} else if status != TransientStatus {
		h.counts[status] += n
	}
}

// rest lets go of what an instance no longer needs in memory.
func (h *Hub) rest(in *instance) {
	if in.unsaved || in.writing || in.lease != nil || in.cached != nil {
		return
	}
	in.history, in.hasHistory = nil, false
	if len(in.inbox) == 0 && h.instances[in.id] == in {
		delete(h.instances, in.id)
	}
}

func (h *Hub) loadHistory(in *instance) {
	if !in.hasHistory && in.record.GetChunks() > 0 {
		in.history = archived(h.config.Archive.History(h.id, in.id))
	}
	in.hasHistory = true
}

func (h *Hub) appendHistory(in *instance, events ...*dt.Event) {
	h.loadHistory(in)
	chunk := encode(&dt.Episode{PastEvents: events})
	in.history, in.newChunks = append(in.history, chunk...), append(in.newChunks, chunk)
	in.record.Chunks++
	h.save(in)
}

func (h *Hub) clearHistory(in *instance) {
	h.uncache(in)
	in.history, in.hasHistory, in.newChunks, in.rewritten = nil, true, nil, true
	if in.record != nil {
		in.record.Chunks = 0
	}
	h.save(in)
}

// event stamps what happened, as something that records no action.
func (s *State) event(event *dt.Event) *dt.Event {
	event.Id, event.Timestamp = -1, timestamppb.New(s.now)
	return event
}

// text is absent where it is empty: the SDKs send both for "no value".
func text(value string) *wrapperspb.StringValue {
	if value == "" {
		return nil
	}
	return wrapperspb.String(value)
}
