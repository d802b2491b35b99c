package hub_test

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

// memoryStore keeps what one hub has committed, by the same rules as the database.
type memoryStore struct {
	instances map[string]hub.InstanceRow
	histories map[string][][]byte
	messages  map[int64]hub.MessageRow

	recordReads, historyReads int
}

func newMemoryStore() *memoryStore {
	return &memoryStore{instances: map[string]hub.InstanceRow{}, histories: map[string][][]byte{}, messages: map[int64]hub.MessageRow{}}
}

func decodeMessage(row hub.MessageRow) *dt.Message {
	message := &dt.Message{}
	return get(message, proto.Unmarshal(row.Data, message))
}

// commit also refuses what the database would take in silence, and be the worse for.
func (m *memoryStore) commit(changes *hub.Changes) error {
	if !changes.NeedsWrite() {
		return nil
	}
	for _, row := range changes.Instances {
		if row.Data == nil || row.HistoryReplaced {
			delete(m.histories, row.ID)
		}
		delete(m.instances, row.ID)
		if row.Data == nil {
			continue
		}
		if have := len(m.histories[row.ID]); have != row.FirstChunk {
			return fmt.Errorf("the history of %s has %d chunks, and goes on with number %d", row.ID, have, row.FirstChunk)
		}
		m.instances[row.ID], m.histories[row.ID] = row, append(m.histories[row.ID], row.Chunks...)
	}
	for _, serial := range changes.DeletedMessages {
		if _, found := m.messages[serial]; !found {
			return fmt.Errorf("message %d is deleted, but not stored", serial)
		}
		delete(m.messages, serial)
	}
	for _, row := range changes.Messages {
		if _, found := m.messages[row.Serial]; found {
			return fmt.Errorf("two messages have the serial %d", row.Serial)
		}
		m.messages[row.Serial] = row
	}
	if slices.Contains(changes.DeletedHubs, theHub) {
		*m = *newMemoryStore()
	}
	return nil
}

func (m *memoryStore) Instance(_ int64, id string) ([]byte, error) {
	m.recordReads++
	return m.instances[id].Data, nil
}

func (m *memoryStore) History(_ int64, id string) ([]byte, error) {
	m.historyReads++
	return slices.Concat(m.histories[id]...), nil
}

func (m *memoryStore) Children(_ int64, parent string) ([]string, error) {
	return slices.DeleteFunc(sortedKeys(m.instances), func(id string) bool { return m.instances[id].Parent != parent }), nil
}

func (m *memoryStore) EachMessage(visit func(hub.MessageRow) error) error {
	for _, serial := range sortedKeys(m.messages) {
		if err := visit(m.messages[serial]); err != nil {
			return err
		}
	}
	return nil
}

func (m *memoryStore) EachCount(visit func(int64, dt.Status, int)) error {
	for _, row := range m.instances {
		visit(row.Hub, row.Status, 1)
	}
	return nil
}
