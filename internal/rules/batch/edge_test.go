package batch_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// The edges come from the requests' types, so a new property is tried with no change here.
func TestEachTimeDurationAndNumberAtEachEdgeIsRefusedByNameOrWorks(t *testing.T) {
	for _, call := range apiCalls() {
		t.Run(call.name, func(t *testing.T) {
			t.Parallel()
			s := &sweep{t: t, call: call, histories: map[string]string{}}
			if _, err := s.try(); err != nil {
				t.Fatalf("the valid request is refused: %v", err)
			}
			reached := map[string]bool{}
			for _, edge := range call.edges {
				reached[edge.Property()] = s.check(edge) || reached[edge.Property()]
			}
			for _, property := range sortedKeys(reached) {
				if !reached[property] {
					t.Errorf("no edge of %s got past the decoder to a rule of its own: give the valid request what goes with it", property)
				}
			}
			t.Logf("%d edges; %d requests were accepted", len(call.edges), len(s.histories))
		})
	}
}

func TestSimulatedRequestsFullOfEdgesNeitherEndNorJamTheEngine(t *testing.T) {
	t.Parallel()
	calls := apiCalls()
	rapid.Check(t, func(t *rapid.T) {
		w := edgeWorld(t)
		for range rapid.IntRange(1, 8).Draw(t, "requests") {
			call := calls[rapid.IntRange(0, len(calls)-1).Draw(t, "call")]
			edges := rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(call.edges), rapid.SampledFrom(call.oddities)), 0, 3).Draw(t, call.name)
			_ = w.request(call, edges...) // It checks a refusal.
			w.pass(rapid.SampledFrom([]time.Duration{0, time.Second}).Draw(t, "wait"))
		}
		w.exercise()
	})
}

// sweep tries the edges of one call, each in a world of its own.
type sweep struct {
	t    *testing.T
	call apiCall
	// unchanged is a world that has only refused requests.
	unchanged *world
	// histories holds, by body, the states that followed each request that was accepted.
	histories map[string]string
	trying    []testbed.Edge
}

func (s *sweep) Helper() { s.t.Helper() }

func (s *sweep) Fatalf(format string, args ...any) {
	s.t.Helper()
	s.t.Fatalf("with %v: %.3000s", s.trying, fmt.Sprintf(format, args...))
}

// wrapped matches a number that is far below zero, in JSON or in a message.
var wrapped = regexp.MustCompile(`-\d{9}`)

func (s *sweep) try(edges ...testbed.Edge) (history string, err error) {
	s.trying = edges
	defer func() {
		if value := recover(); value != nil {
			s.t.Errorf("with %v the engine ends", edges)
			panic(value)
		}
	}()
	body := testbed.WithEdges(s.call.valid, edges...)
	if history, known := s.histories[body]; known {
		return history, nil
	}
	if s.unchanged == nil {
		s.unchanged = edgeWorld(s)
	}
	w := s.unchanged
	if err := w.request(s.call, edges...); err != nil {
		return "", err
	}
	history, reads := w.exercise()
	if at := wrapped.FindStringIndex(reads); at != nil && !wrapped.MatchString(body) {
		s.Fatalf("a number has wrapped: %s", reads[max(0, at[0]-100):at[1]])
	}
	s.unchanged = nil
	s.histories[body] = history
	return history, nil
}

// check reports whether the edge was accepted, or refused by a rule about its own property.
func (s *sweep) check(edge testbed.Edge) (reached bool) {
	history, err := s.try(edge)
	if refusal, refused := errors.AsType[*wire.Error](err); refused {
		if refusal.Property() == "" {
			s.Fatalf("the refusal names no property: %v", err)
		}
		return strings.Contains(edge.Property(), refusal.Property()) && !strings.HasPrefix(refusal.Message.Value, "The property ")
	}
	if edge.Like == "" {
		return true
	}
	moderate := edge
	moderate.Value = edge.Like
	if want, err := s.try(moderate); err == nil && history != want {
		s.t.Errorf("with %v things go\n%s\nand with %s\n%s", edge, history, edge.Like, want)
	}
	return true
}

// request sends a call with the given edges. It checks that any error is an API error, and has changed nothing.
func (w *world) request(call apiCall, edges ...testbed.Edge) error {
	w.t.Helper()
	err := call.send(w, testbed.WithEdges(call.valid, edges...))
	if refusal, refused := errors.AsType[*wire.Error](err); refused {
		w.refused(err, refusal.Code)
	} else {
		w.must(err)
	}
	return err
}

// exercise lets time pass and tasks run, changes each task, and restarts. It gives the states on the way, and all that was read.
func (w *world) exercise() (history, reads string) {
	w.t.Helper()
	note := func() {
		w.sync()
		states, text := w.readEverything()
		history, reads = history+states+"\n", reads+text
	}
	w.pass(2 * time.Second)
	note()
	for range 3 {
		for _, r := range w.agent.alive() {
			w.agent.end(r, agentwire.RunResult{})
		}
		w.sync()
	}
	w.pause(time.Minute)
	w.restartEngine()
	w.releaseJob()
	note()
	// Any of these may be refused, by what has become of the task or its job.
	for _, name := range []string{"new", "array-a"} {
		_ = w.UpdateTask(w.taskID(name), wire.NewTaskConstraints())
		_ = w.ReactivateTask(w.taskID(name))
		w.sync()
		w.mergeIntoItself()
		_ = w.DeleteTask(w.taskID(name))
		_ = w.tryTask(name)
	}
	w.sync()
	w.killEngine()
	return history, reads
}

// mergeIntoItself shows that the other job of the pair would take the changes.
func (w *world) mergeIntoItself() {
	w.t.Helper()
	mirror, _, err := w.MirrorPage(theJob, wire.Cursor{}, time.Time{})
	if err == nil {
		err = w.Merge(theJob, recoded(mirror))
	}
	w.must(err)
}

// throughJSON checks that a value can be sent, and that the receiver can read it.
func (w *world) throughJSON(value any) string {
	w.t.Helper()
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, reflect.New(reflect.TypeOf(value)).Interface())
	}
	if err != nil {
		w.t.Fatalf("a %T does not survive JSON: %v", value, err)
	}
	return string(text)
}

// readEverything gives the states of all objects, and the JSON of every list.
func (w *world) readEverything() (states, text string) {
	w.t.Helper()
	var words, lists []string
	read := func(list any) { lists = append(lists, w.throughJSON(list)) }
	pools, jobs, schedules := get(w.Pools(accountID, everything)), get(w.Jobs(accountID, everything)), get(w.Schedules(accountID, everything))
	findings, faults := get(w.Findings(accountID)), w.Faults()
	for _, list := range []any{pools, jobs, schedules, findings, faults, w.Accounts(), w.Failovers(), get(w.SupportedImages(accountID, everything))} {
		read(list)
	}
	if hub, _, err := w.Hub(edgeHub); err == nil {
		read(hub)
	}
	for _, pool := range pools {
		nodes := get(w.Nodes(poolID(pool.ID), everything))
		read(nodes)
		words = append(words, fmt.Sprint("pool:", pool.AllocationState, ":", len(nodes), ":", len(pool.ResizeErrors)))
	}
	for _, job := range jobs {
		words = append(words, job.ID+":"+string(job.State))
		stats := wire.JobStats{}
		for _, task := range w.storedTasks(job.ID) {
			read(task)
			stats.Add(&task)
			stats.Add(&task) // As with two such tasks.
			words = append(words, fmt.Sprint("task:", task.State, ":", task.ExecutionInfo.Result))
		}
		read(stats)
	}
	slices.Sort(words)
	return fmt.Sprint(words, len(faults)), strings.Join(lists, "\n")
}

func (w *world) storedTasks(job string) (tasks []wire.Task) {
	serial := get(w.JobSerial(jobID(job)))
	w.must(w.store.EachTask(func(record batch.TaskRecord) error {
		if record.Job != serial {
			return nil
		}
		task, _, err := w.Task(wire.TaskID{Job: jobID(job), Name: record.Key})
		tasks = append(tasks, task)
		return err
	}))
	return tasks
}
