package hub

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
)

// The statuses under which entities are stored. One that is only locked has no state.
const (
	EntityStatus    dt.Status = -1
	TransientStatus dt.Status = -2
)

// Ref names an instance.
type Ref struct {
	Hub int64
	ID  string
}

// InstanceRow is a stored instance, with the fields that queries go by.
type InstanceRow struct {
	Ref
	Status           dt.Status
	Parent           string
	Created, Updated time.Time
	// Data is nil for one that is deleted.
	Data []byte
	// Rewritten drops the stored history. Chunks are then added from number FirstChunk.
	Rewritten  bool
	FirstChunk int
	Chunks     [][]byte
}

// MessageRow is a stored message.
type MessageRow struct {
	Serial, Hub int64
	Data        []byte
}

// Delivery is a work item for a worker, or, without one, the end of its stream.
type Delivery struct {
	Worker *Worker
	Item   *dt.WorkItem

	hub *Hub
}

// Changes is one commit. Its deliveries may be made, and waiters told, only once the rest is durable.
type Changes struct {
	// Dropped hubs take all their rows with them.
	Dropped         []int64
	Instances       []InstanceRow
	Messages        []MessageRow
	DeletedMessages []int64
	Deliveries      []Delivery
	// Moved lists the instances that have a new status.
	Moved []Ref

	writing []*instance
}

// NeedsWrite reports whether there is more than deliveries.
func (c *Changes) NeedsWrite() bool {
	return len(c.Dropped)+len(c.Instances)+len(c.Messages)+len(c.DeletedMessages) > 0
}

type journal struct {
	dropped, deletedMessages []int64
	instances                []*instance
	messages                 []*message
	deliveries               []Delivery
	statusChanged            []Ref
}

func (h *Hub) markUnsaved(in *instance) {
	if !in.unsaved {
		in.unsaved, h.instances[in.id] = true, in
		h.journal.instances = append(h.journal.instances, in)
	}
}

// HasChanges reports whether TakeChanges has anything to give.
func (s *State) HasChanges() bool {
	j := &s.journal
	return len(j.dropped)+len(j.deletedMessages)+len(j.instances)+len(j.messages)+len(j.deliveries) > 0
}

// TakeChanges hands over all that changed since the last call. The caller
// commits it and calls Committed before it takes more.
func (s *State) TakeChanges() *Changes {
	j := s.journal
	s.journal = journal{}
	changes := &Changes{Dropped: j.dropped, DeletedMessages: j.deletedMessages, Deliveries: j.deliveries, Moved: j.statusChanged, writing: j.instances}
	for _, in := range j.instances {
		if in.unsaved, in.writing = false, true; !in.hub.deleted {
			changes.Instances = append(changes.Instances, in.row())
		}
		in.historyReplaced, in.newChunks = false, nil
	}
	for _, m := range j.messages {
		if m.stored = !m.deleted && !m.hub.deleted; m.stored {
			changes.Messages = append(changes.Messages, MessageRow{m.serial, m.hub.id, encode(m.Message)})
		}
	}
	return changes
}

func (in *instance) row() InstanceRow {
	row := InstanceRow{Ref: Ref{in.hub.id, in.id}}
	if record := in.record; record != nil {
		row.Status, row.Parent, row.Data = in.status(), record.GetParent().GetExecution().GetInstanceId(), encode(record)
		row.Created, row.Updated = record.Orchestration.Created.AsTime(), record.Orchestration.Updated.AsTime()
		row.Rewritten, row.FirstChunk, row.Chunks = in.historyReplaced, int(record.Chunks)-len(in.newChunks), in.newChunks
	}
	return row
}

// Committed drops from memory what the archive now holds. Function timeouts
// count from here, so that a slow or full disk fails no function.
func (*State) Committed(changes *Changes, now time.Time) {
	for _, delivery := range changes.Deliveries {
		if delivery.Item != nil {
			delivery.hub.startFunctionTimeout(delivery.Item, now)
		}
	}
	for _, in := range changes.writing {
		in.writing = false
		in.hub.unloadIfIdle(in)
	}
}

// Source yields what has been committed.
type Source interface {
	// EachMessage goes in order of serial.
	EachMessage(visit func(MessageRow) error) error
	EachCount(visit func(hub int64, status dt.Status, count int)) error
}

// Restore fills a State whose hubs have been declared. All that workers held is handed out again.
func (s *State) Restore(source Source) error {
	err := source.EachCount(func(serial int64, status dt.Status, count int) {
		if h := s.hubs[serial]; h != nil {
			h.addToCounts(status, count)
		}
	})
	if err != nil {
		return err
	}
	var messages []*message
	err = source.EachMessage(func(row MessageRow) error {
		m := &message{Message: &dt.Message{}, serial: row.Serial, hub: s.hubs[row.Hub], stored: true}
		if err := proto.Unmarshal(row.Data, m.Message); err != nil || m.hub == nil {
			return fmt.Errorf("message %d of task hub %d is damaged, or its hub is missing", row.Serial, row.Hub)
		}
		s.serial, messages = max(s.serial, row.Serial), append(messages, m)
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(messages, func(a, b *message) int { return cmp.Compare(a.arrival(), b.arrival()) })
	for _, m := range messages {
		m.hub.route(m)
	}
	return nil
}

func encode(record proto.Message) []byte {
	data, err := proto.Marshal(record)
	if err != nil {
		panic(fmt.Sprintf("encoding a %T: %v", record, err))
	}
	return data
}

// DecodeInstance reads the data of an InstanceRow.
func DecodeInstance(data []byte) (*dt.InstanceRecord, error) {
	record := &dt.InstanceRecord{}
	return record, proto.Unmarshal(data, record)
}

// DecodeHistory reads chunks, one or several joined.
func DecodeHistory(data []byte) ([]*dt.Event, error) {
	episode := &dt.Episode{}
	err := proto.Unmarshal(data, episode)
	return episode.PastEvents, err
}
