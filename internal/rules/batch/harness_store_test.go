package batch_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// memoryStore keeps what has been committed, by the same rules as the database.
type memoryStore struct {
	serial  int64
	records map[int64]batch.Record
	tasks   map[taskKey]batch.TaskRecord
	history memoryHistory
	// reads counts the queries for tasks, and written the bytes of all commits.
	reads, written int
	pageReads      int
}

type taskKey struct {
	job  int64
	name string
}

func newMemoryStore() *memoryStore {
	return &memoryStore{records: map[int64]batch.Record{}, tasks: map[taskKey]batch.TaskRecord{}}
}

func (m *memoryStore) commit(changes *batch.Changes) error {
	if !changes.NeedsWrite() {
		return nil
	}
	m.serial = changes.Serial
	m.history.append(&changes.History)
	for _, serial := range changes.Deleted {
		delete(m.records, serial)
	}
	maps.DeleteFunc(m.tasks, func(_ taskKey, task batch.TaskRecord) bool {
		return slices.Contains(changes.Deleted, task.Job) || slices.Contains(changes.DeletedTasks, task.Serial)
	})
	for _, record := range changes.Records {
		m.records[record.Serial] = record
		m.written += len(record.Data)
	}
	for _, task := range changes.Tasks {
		key := taskKey{task.Job, task.Key}
		if existing, taken := m.tasks[key]; taken && existing.Serial != task.Serial {
			return fmt.Errorf("two tasks are named %s", task.Key)
		}
		m.tasks[key] = task
		m.written += len(task.Data)
	}
	return nil
}

func (m *memoryStore) Serial() (int64, error) { return m.serial, nil }

func (m *memoryStore) EachRecord(visit func(batch.Record) error) error {
	for _, serial := range sortedKeys(m.records) {
		if serial < 0 {
			continue
		}
		if err := visit(m.records[serial]); err != nil {
			return err
		}
	}
	return nil
}

func (m *memoryStore) EachTask(visit func(batch.TaskRecord) error) error {
	for _, task := range slices.SortedFunc(maps.Values(m.tasks), func(a, b batch.TaskRecord) int { return int(a.Serial - b.Serial) }) {
		if task.Result != "" {
			task.Data = nil
		}
		if err := visit(task); err != nil {
			return err
		}
	}
	return nil
}

func (m *memoryStore) Task(job int64, key string) ([]byte, error) {
	m.reads++
	task, found := m.tasks[taskKey{job, key}]
	if !found {
		return nil, fmt.Errorf("task %s is not in the store", key)
	}
	return task.Data, nil
}

func (m *memoryStore) TasksNamed(job int64, keys []string) (found [][]byte, _ error) {
	m.reads += min(1, len(keys))
	for _, key := range keys {
		if task, ok := m.tasks[taskKey{job, key}]; ok {
			found = append(found, task.Data)
		}
	}
	return found, nil
}

func (m *memoryStore) ItemPage(serial int64) ([]byte, error) {
	m.pageReads++
	record, found := m.records[serial]
	if !found {
		return nil, fmt.Errorf("page %d is not in the store", serial)
	}
	return record.Data, nil
}

func (m *memoryStore) candidates(job int64, page batch.Page) (found []batch.Candidate) {
	for key, task := range m.tasks {
		if key.job == job && key.name > page.After {
			found = append(found, batch.Candidate{Key: task.Key, Template: task.Template, Data: task.Data})
		}
	}
	slices.SortFunc(found, func(a, b batch.Candidate) int { return strings.Compare(a.Key, b.Key) })
	return found[:min(len(found), page.Size)]
}
