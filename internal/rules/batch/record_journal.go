package batch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

// entity is embedded in everything that is stored. The JSON of those types is the stored
// format: fields may be added, and any other change to it takes a migration.
type entity struct {
	Serial int64 `json:"serial"`

	unsaved bool
	gone    bool
	timer   *timer
}

func (e *entity) base() *entity { return e }

type stored interface {
	base() *entity
	kind() string
}

// Record is anything stored but a task. An owner has a lower serial than what it owns.
// The data is JSON, but for the pages of arrays' items, which have negative serials.
type Record struct {
	Serial int64
	Kind   string
	Data   []byte
}

// TaskRecord is a stored task, with the fields that stay in memory once it has completed.
type TaskRecord struct {
	Serial int64
	Job    int64
	Key    string
	// Result is empty until the task has completed.
	Result wire.Result
	// Satisfies is true of a completed task that lets its dependents run.
	Satisfies bool
	Slots     int
	// Array and Template are the serials of the task's array and template, or 0.
	Array, Template int64
	Data            []byte
	// Output, unless nil, replaces the stored output.
	Output *wire.Output
}

// Changes is one commit. Its commands may be sent only once the rest is durable.
type Changes struct {
	Serial int64
	// Deleted records take their tasks with them.
	Deleted      []int64
	DeletedTasks []int64
	Records      []Record
	Tasks        []TaskRecord
	History      history.Changes
	commandList

	saved      []*task
	savedItems []*itemList
}

// AgentCommand is a command for the agent of one session.
type AgentCommand struct {
	Session string
	agentwire.Command

	to         *agentLink
	connection int
}

// startsStaleRun reports whether the command starts a run, and its agent has connected anew since it was given.
// Attach has then taken the run for one that never started, and has either ended its attempt or sent it again.
func (c AgentCommand) startsStaleRun() bool {
	return c.Run != nil && c.connection != c.to.connection
}

// NeedsWrite reports whether there is anything to store, and not only commands to send.
func (c *Changes) NeedsWrite() bool {
	return len(c.Deleted)+len(c.DeletedTasks)+len(c.Records)+len(c.Tasks)+len(c.History.Attempts)+len(c.History.Events) > 0
}

type journal struct {
	records      []stored
	tasks        []*task
	deleted      []int64
	deletedTasks []int64
	history      history.Changes
	commandList
}

func (s *State) save(record stored) {
	if e := record.base(); !e.unsaved {
		e.unsaved = true
		s.journal.records = append(s.journal.records, record)
	}
}

func (s *State) erase(record stored) {
	e := record.base()
	e.gone = true
	s.clearTimer(e)
	s.journal.deleted = append(s.journal.deleted, e.Serial)
}

func eraseAll[K cmp.Ordered, T stored](s *State, records map[K]T) {
	for _, record := range inOrder(records) {
		s.erase(record)
	}
	clear(records)
}

// saveTask adds a task to the next commit. It ignores a deleted task, whose last attempt lasts until its process is dead.
func (s *State) saveTask(t *task) {
	if t.gone {
		return
	}
	if t.standsIn() {
		s.saveStandIn(t)
		return
	}
	if t.job.Pair != nil {
		s.logChange(t.job, t.key())
	}
	if !t.unsaved {
		t.unsaved = true
		s.keepInMemory(t)
		s.journal.tasks = append(s.journal.tasks, t)
	}
}

// HasChanges reports whether TakeChanges has anything to give.
func (s *State) HasChanges() bool {
	j := &s.journal
	return len(j.records)+len(j.tasks)+len(j.deleted)+len(j.deletedTasks)+len(j.Commands)+len(j.history.Attempts)+len(j.history.Events) > 0
}

// TakeChanges hands over all that changed since the last call. The caller
// commits it and calls Committed before it takes more.
func (s *State) TakeChanges() *Changes {
	j := s.journal
	s.journal = journal{}
	changes := &Changes{
		Serial: s.serial, Deleted: j.deleted, DeletedTasks: j.deletedTasks, History: j.history, commandList: j.commandList, saved: j.tasks,
	}
	for _, record := range j.records {
		e := record.base()
		e.unsaved = false
		if e.gone {
			continue
		}
		changes.Records = append(changes.Records, Record{Serial: e.Serial, Kind: record.kind(), Data: encode(record)})
		if items, hasPages := record.(*itemList); hasPages {
			changes.Records, changes.savedItems = append(changes.Records, items.pageRecords()...), append(changes.savedItems, items)
		}
	}
	for _, t := range j.tasks {
		t.unsaved = false
		if t.gone || t.job.gone {
			continue
		}
		changes.Tasks = append(changes.Tasks, TaskRecord{
			Serial: t.Serial, Job: t.job.Serial, Key: t.key(), Result: t.Execution.Result,
			Satisfies: t.Satisfies, Slots: t.Spec.RequiredSlots, Array: t.Array, Template: t.Template,
			Data: encodeTask(t), Output: t.unsavedOutput,
		})
		t.unsavedOutput = nil
	}
	return changes
}

// Committed drops from memory the tasks and items that the archive now holds, and that nothing needs.
// It leaves in the changes only the commands that may still be sent.
func (s *State) Committed(changes *Changes) {
	changes.Commands = slices.DeleteFunc(changes.Commands, AgentCommand.startsStaleRun)
	if changes.NeedsWrite() {
		s.durableSerial = changes.Serial
	}
	for _, items := range changes.savedItems {
		items.uncommitted = nil
	}
	for _, t := range changes.saved {
		if len(t.job.leftBlocks) > 0 && t.job.leftBlocks[t.key()] == t {
			delete(t.job.leftBlocks, t.key())
		}
		switch {
		case t.unsaved || t.gone || t.job.gone:
		case t.State == wire.TaskComplete:
			delete(t.job.tasks, t.key())
		default:
			s.offload(t)
		}
	}
}

func encode(record any) []byte {
	data, err := json.Marshal(record)
	if err != nil {
		panic(fmt.Sprintf("encoding a %T: %v", record, err))
	}
	return data
}

// clone makes a deep copy, so that validation can normalize it while a reply is being encoded from the original.
func clone[T any](value T) (copied T) {
	_ = json.Unmarshal(encode(value), &copied) // It reads what it has just written.
	return copied
}

func encodeTask(t *task) []byte {
	if t.template == nil {
		return encode(t)
	}
	stored := *t
	stored.Spec = wire.TaskSpec{ID: t.Spec.ID, Constraints: t.Spec.Constraints}
	return encode(&stored)
}
