package batch_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world stands in for package engine: it runs a State against a clock, a store and an agent.
// A test calls the State's operations, and hands the error to must or refused.
type world struct {
	*batch.State
	config batch.Config
	t      tester
	now    time.Time
	store  *memoryStore
	agent  *modelAgent
	// writing is a commit on its way to the store, and inbox the commands on their way to the agent.
	writing *batch.Changes
	inbox   []agentwire.Command
	// beforeWrite sees each commit while the store is still without it.
	beforeWrite func(*batch.Changes)
	// afterWrite sees the commands that are to be sent.
	afterWrite func(*batch.Changes)
	// jobOf lets tests name a task without its job.
	jobOf map[string]string
	// hubs is nil unless the test runs orchestrations.
	hubs *hubRig
}

// newWorld has one account and a connected agent.
func newWorld(t tester, options ...func(*wire.AccountSpec)) *world {
	t.Helper()
	w := &world{
		t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		store: newMemoryStore(), agent: newModelAgent("agent"), jobOf: map[string]string{},
	}
	// So little stays in memory that every test meets offloaded tasks, and items that are read again.
	w.config = batch.Config{Endpoint: "http://engine", Random: func() float64 { return 0.5 }, ResidentTasks: 1, ItemsPerPage: 2, BlocksPerArray: 2}
	w.agent.clock = &w.now
	w.restartEngine()
	w.must(w.AddAccount(accountSpec(options...), wire.Keys{}))
	return w
}

func (w *world) PutArray(job wire.JobID, put wire.ArrayPut) (wire.ArrayChange, error) {
	return w.State.PutArray(job, w.config.PrepareArray(put))
}

// must accepts an operation, and lets all that follows from it happen.
func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("refused: %v", err)
	}
	w.sync()
}

// refused checks an operation's error, and that the operation changed nothing.
func (w *world) refused(err error, code wire.Code) {
	w.t.Helper()
	if !wire.HasCode(err, code) {
		w.t.Fatalf("got the error %v, want %s", err, code)
	}
	w.Settle()
	if w.HasChanges() {
		w.t.Fatalf("an operation that was refused with %s left changes", code)
	}
}

func (w *world) settle() {
	w.Settle()
	w.hubs.settle()
	w.Advance(w.now)
	w.hubs.advance()
	w.Settle()
	w.hubs.settle()
}

// beginCommit takes the changes so far. Until commit, they are lost if the engine is killed.
func (w *world) beginCommit() {
	w.settle()
	if w.writing == nil && (w.HasChanges() || w.hubs != nil && w.hubs.HasChanges()) {
		w.writing = w.TakeChanges()
		w.hubs.beginCommit()
	}
}

// commit makes every change durable, and then posts the commands.
func (w *world) commit() {
	for w.beginCommit(); w.writing != nil; w.beginCommit() {
		if w.beforeWrite != nil {
			w.beforeWrite(w.writing)
		}
		if err := w.store.commit(w.writing); err != nil {
			w.t.Fatalf("committing: %v", err)
		}
		w.Committed(w.writing)
		w.hubs.commit()
		if w.afterWrite != nil {
			w.afterWrite(w.writing)
		}
		for _, command := range w.writing.Commands {
			if w.agent.connected && command.Session == w.agent.session {
				w.inbox = append(w.inbox, command.Command)
			}
		}
		w.writing = nil
	}
}

func (w *world) deliverCommands(count int) {
	for _, command := range w.inbox[:count] {
		w.agent.handle(command)
	}
	w.inbox = w.inbox[count:]
}

func (w *world) deliverReports(count int) {
	for _, report := range w.agent.outbox[:count] {
		w.Report(batch.LocalHost, report)
	}
	w.agent.outbox = w.agent.outbox[count:]
	w.settle()
}

// sync exchanges messages until neither side has more to say. No time passes.
func (w *world) sync() {
	w.t.Helper()
	for range 1000 {
		w.commit()
		w.deliverCommands(len(w.inbox))
		w.agent.work(w.now)
		if !w.hubs.work() && len(w.agent.outbox) == 0 {
			return
		}
		w.deliverReports(len(w.agent.outbox))
	}
	w.t.Fatalf("the engine and the agent never fall silent")
}

// pass moves the clock from one deadline or heartbeat to the next.
func (w *world) pass(span time.Duration) {
	w.t.Helper()
	end := w.now.Add(span)
	for w.sync(); w.now.Before(end); w.sync() {
		next := end
		deadline, _ := w.NextDeadline()
		for _, due := range []time.Time{deadline, w.agent.nextBeat, w.hubs.nextDeadline()} {
			if due.After(w.now) && due.Before(next) {
				next = due
			}
		}
		w.now = next
	}
}

// pause moves the clock while nothing runs, as on a laptop that sleeps.
func (w *world) pause(span time.Duration) {
	w.now, w.agent.nextBeat = w.now.Add(span), w.agent.nextBeat.Add(span)
	w.settle()
}

// hangUp loses the messages that are on their way, and the engine has yet to notice.
func (w *world) hangUp() {
	w.inbox = nil
	w.agent.loseConnection()
}

func (w *world) disconnect() {
	w.hangUp()
	w.Detach(batch.LocalHost)
}

// connect opens a connection, in place of any other.
func (w *world) connect() {
	w.hangUp()
	w.Attach(w.agent.hello())
}

// killAgent kills its processes too. The next agent has yet to connect.
func (w *world) killAgent() {
	w.disconnect()
	w.agent = w.agent.successor()
}

// killEngine starts another from what was committed. The agent has yet to connect.
func (w *world) killEngine() {
	w.t.Helper()
	w.hangUp()
	w.writing = nil
	w.config.Archive = w.store
	w.State = batch.New(w.config, w.now)
	if err := w.Restore(w.store); err != nil {
		w.t.Fatalf("restoring: %v", err)
	}
	w.hubs.restart()
	w.settle()
}

func (w *world) restartEngine() {
	w.t.Helper()
	w.killEngine()
	w.connect()
	w.sync()
}

func (w *world) equal(what string, got, want any) {
	w.t.Helper()
	if !reflect.DeepEqual(got, want) {
		w.t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func (w *world) contains(text, part string) {
	w.t.Helper()
	if !strings.Contains(text, part) {
		w.t.Fatalf("%q lacks %q", text, part)
	}
}

// get is for a query that cannot fail unless the test is wrong.
func get[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func sortedKeys[K cmp.Ordered, V any](items map[K]V) []K { return slices.Sorted(maps.Keys(items)) }

func isWithin(dir, parent string) bool { return strings.HasPrefix(dir+"/", parent+"/") }

// each runs a table's cases side by side.
func each[C any](t *testing.T, cases map[string]C, test func(*testing.T, C)) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

// invalid checks that an operation was refused for one property's value.
func (w *world) invalid(err error, property, message string) {
	w.t.Helper()
	w.refused(err, wire.InvalidPropertyValue)
	refusal, _ := errors.AsType[*wire.Error](err)
	w.equal("the property at fault", refusal.Property(), property)
	w.contains(refusal.Message.Value, message)
}

// survivesRestart kills the engine, and checks that callers see what they saw before.
func (w *world) survivesRestart(tasks ...string) {
	w.t.Helper()
	view := func() string {
		seen := []any{w.Accounts(), w.Faults(), w.pool(), w.nodes(), get(w.Job(theJob)), get(w.TaskCounts(theJob))}
		for _, name := range tasks {
			seen = append(seen, w.task(name))
		}
		return string(get(json.Marshal(seen)))
	}
	before := view()
	w.now = w.now.Add(time.Second)
	w.restartEngine()
	w.equal("what callers see", view(), before)
}

func errorOf3[A, B any](_ A, _ B, err error) error { return err }
