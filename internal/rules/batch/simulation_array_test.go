package batch_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

func TestSimulatedArraysShowTheSameWhetherOrNotTheirTasksHaveRecords(t *testing.T) {
	defer takeShareOfSeeds(15)()
	rapid.Check(t, func(t *rapid.T) {
		s := newArraySimulation(t)
		for range 40 {
			s.step()
			s.check()
		}
		s.finish()
	})
}

// The names clash in every way: a-b-1 may be a single task, or of either array. The keys sort differently once they are folded.
var (
	simulatedArrays  = []string{"a", "a-b", "Z"}
	simulatedKeys    = []string{"1", "10", "2", "B", "b-1", "c", "D", "d", ""}
	simulatedSingles = []string{"x", "y", "a-2", "A-b-1"}
)

// arraySimulation does the same random things to a world that keeps arrays as blocks, and to one that gives each task a record.
type arraySimulation struct {
	*rapid.T
	blocks, records *world
	// last is the last put of each array, and etags those of each world's tasks at the last check.
	last  map[string]wire.ArrayPut
	etags map[*world]map[string]string
}

func newArraySimulation(t *rapid.T) *arraySimulation {
	s := &arraySimulation{T: t, last: map[string]wire.ArrayPut{}, etags: map[*world]map[string]string{}}
	nodes := choose(s, "nodes", 1, 0, 2)
	s.blocks, s.records = busyWorld(t, nodes, "", slots(2)), busyWorld(t, nodes, "", slots(2))
	s.blocks.config.ItemsPerPage, s.records.config.BlocksPerArray = choose(s, "items in a page", 2, 1, 3, 100), 0
	s.both(func(w *world) any {
		w.restartEngine()
		return nil
	})
	return s
}

func choose[T any](s *arraySimulation, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(s.T, label)
}

func (s *arraySimulation) both(call func(*world) any) {
	s.Helper()
	var answers []string
	for _, w := range []*world{s.blocks, s.records} {
		answers = append(answers, fmt.Sprintf("%+v", call(w)))
		w.settle()
	}
	if answers[0] != answers[1] {
		s.Fatalf("with blocks: %s\nwith records: %s", answers[0], answers[1])
	}
}

func (s *arraySimulation) anyName() string {
	if choose(s, "of an array", true, true, false) {
		return choose(s, "array", simulatedArrays...) + "-" + choose(s, "key", simulatedKeys...)
	}
	return choose(s, "single", simulatedSingles...)
}

func (s *arraySimulation) anyConstraints() wire.TaskConstraints {
	return taskSpec("", retries(choose(s, "retries", 0, 1)), memory(choose[wire.Size](s, "memory", 0, 0, 5, 9))).Constraints
}

func (s *arraySimulation) anySpec(name string) wire.TaskSpec {
	spec := taskSpec(name, command(choose(s, "command", "work", "work more")), wide(choose(s, "slots", 1, 1, 2, 3)))
	spec.Constraints, spec.DisplayName = s.anyConstraints(), choose(s, "display name", "", "Shown")
	for range choose(s, "dependencies", 0, 0, 1, 2) {
		spec.DependsOn.TaskIDs = append(spec.DependsOn.TaskIDs, choose(s, "on", "x", "a", "Z", s.anyName()))
	}
	return spec
}

func (s *arraySimulation) anyPut(name string) wire.ArrayPut {
	put, again := s.last[name]
	switch change := choose(s, "change", "items", "nothing", "constraints", "work", "items", "producer"); {
	case !again || change == "work":
		put.Template = s.anySpec(name)
	case change == "nothing":
		return put
	case change == "constraints":
		put.Template.Constraints = s.anyConstraints()
		return put
	case change == "producer":
		from := wire.Producer{Name: choose(s, "producer", simulatedArrays...)}
		put.Template.Declared.Stage = choose(s, "feed", wire.Stage{}, wire.Stage{InputsFrom: []wire.Producer{from}}, wire.Stage{ItemsFrom: &from})
		return put
	}
	put.Items, put.Inputs = map[string]string{}, map[string]string{}
	for _, key := range simulatedKeys {
		if value := choose(s, "value", "old", "old", "", "new"); value != "" && (key != "d" || put.Items["D"] == "") {
			put.Items[key] = value
		}
	}
	if put.Items["c"] != "" {
		put.Inputs["c"] = hash(choose(s, "input", "1", "1", "2"))
	}
	return put
}

func (s *arraySimulation) step() {
	array := wire.ArrayID{Job: theJob, Name: choose(s, "array", simulatedArrays...)}
	action := choose(s, "do", "put", "exit", "task", "restart", "put", "exit", "add", "task", "array", "pool", "exit", "pair")
	switch action {
	case "put":
		put := s.anyPut(array.Name)
		s.last[array.Name] = put
		put.RerunFailed, put.DryRun = choose(s, "rerun", false, true), choose(s, "dry run", false, false, false, true)
		s.both(func(w *world) any { return fmt.Sprint(w.PutArray(theJob, *recoded(&put))) })
	case "exit":
		for range choose(s, "runs", 1, 2, 4) {
			s.exit(choose(s, "which", 0, 1), choose(s, "code", 0, 0, 0, 1))
		}
	case "task":
		id, constraints := wire.TaskID{Job: theJob, Name: s.anyName()}, s.anyConstraints()
		s.both(choose(s, "how",
			func(w *world) any { return w.DeleteTask(id) }, func(w *world) any { return w.TerminateTask(id) },
			func(w *world) any { return w.ReactivateTask(id) }, func(w *world) any { return w.UpdateTask(id, constraints) }))
	case "add":
		spec := s.anySpec(choose(s, "single", simulatedSingles...))
		s.both(func(w *world) any { return errorOf3(w.AddTask(theJob, *recoded(&spec))) })
	case "array":
		s.both(choose(s, "how", func(w *world) any { return w.DeleteArray(array) }, func(w *world) any { return w.terminateArray(array) }))
	case "pool":
		nodes := choose(s, "nodes", 1, 0, 2)
		s.both(func(w *world) any { return w.resize(thePool, nodes, wire.DeallocateRequeue) })
	case "pair":
		pairing := wire.Pairing{Failover: "f", Action: choose(s, "pairing", wire.Unpair, wire.Release, wire.Unpair, wire.Hold)}
		s.both(func(w *world) any { return errorOf(w.Pair(theJob, pairing)) })
	}
	lost := choose(s, "killed before the commit", false, false, false, false, false, true)
	s.both(func(w *world) any {
		if lost || action == "restart" {
			w.restartEngine()
		}
		w.pass(time.Second)
		return nil
	})
}

func (s *arraySimulation) exit(which, code int) {
	s.both(func(w *world) any {
		if runs := w.agent.alive(); len(runs) > 0 {
			w.agent.end(runs[which%len(runs)], agentwire.RunResult{ExitCode: code})
			w.sync()
		}
		return nil
	})
}

func (w *world) terminateArray(id wire.ArrayID) any {
	var progress batch.ArrayTermination
	for !progress.Done {
		if err := w.TerminateArray(id, &progress); err != nil {
			return err
		}
	}
	return progress.Terminated
}

func (s *arraySimulation) check() {
	size, text := choose(s, "page size", 100, 1, 3), wire.NewMatch(choose(s, "text", "new", "shown", "-1"))
	s.both(func(w *world) any { return s.describeTasks(w, w.listTasks(size, wire.NewMatch(""))) })
	s.both(func(w *world) any { return namesOf(w.listTasks(size, text)) })
	s.both(func(w *world) any {
		job := get(w.Job(theJob))
		job.ETag = ""
		if obstacle := job.Extra.Obstacle; obstacle != nil {
			job.Extra.Obstacle = &wire.Waiting{Outlook: obstacle.Outlook} // Of several that are as bad, it may give any.
		}
		seen := []any{job, get(w.TaskCounts(theJob)), get(w.Findings(accountID)), w.Summary()[0].Jobs[0].Counts, w.contentsInUse()}
		for _, name := range simulatedArrays {
			array, _ := w.Array(wire.ArrayID{Job: theJob, Name: name}, true) // One that does not exist is zero.
			stage, _ := w.Stage(wire.StageID{Job: theJob, Name: name})
			seen = append(seen, array, stage)
		}
		backlog := w.JobPresent(theJob).Backlog
		seen = append(seen, backlog.Queued, backlog.FreeSlots)
		if mirror, _, err := w.MirrorPage(theJob, wire.Cursor{}, time.Time{}); err == nil {
			seen = append(seen, mirror.Arrays, mirror.Templates, mirror.Tasks, mirror.Deleted)
		}
		for _, r := range w.agent.started {
			seen = append(seen, r.task(), r.variable(wire.KeyVariable), r.variable(wire.ItemVariable))
		}
		return string(get(json.Marshal(seen)))
	})
}

// describeTasks has, in place of a task's ETag, whether that has changed.
func (s *arraySimulation) describeTasks(w *world, tasks []wire.Task) string {
	etags, lines := map[string]string{}, []string{}
	for _, task := range tasks {
		w.equal("a listed task, against the same by its name", task, w.task(strings.ToUpper(task.ID)))
		etags[task.ID] = task.ETag
		task.ETag = strconv.FormatBool(task.ETag != s.etags[w][task.ID])
		lines = append(lines, string(get(json.Marshal(task))))
	}
	s.etags[w] = etags
	return strings.Join(lines, "\n")
}

// finish checks that no record outlasts what it is for.
func (s *arraySimulation) finish() {
	w := s.blocks
	if choose(s, "delete the job", true, false) {
		w.must(w.DeleteJob(theJob))
	} else {
		for _, name := range get(w.ArrayNames(theJob)) {
			w.must(w.DeleteArray(wire.ArrayID{Job: theJob, Name: name}))
		}
	}
	for _, record := range w.store.records {
		if slices.Contains([]string{"array", "template", "block", "items", "itempage"}, record.Kind) {
			s.Fatalf("a record of kind %s is left", record.Kind)
		}
	}
}

// listTasks pages through theJob's tasks as the engine does, and keeps those that match.
func (w *world) listTasks(size int, match wire.Match) (tasks []wire.Task) {
	for page := (batch.Page{Size: size}); ; {
		scope := get(w.SearchScope(theJob))
		found := get(scope.WithUnstored(w.store.candidates(scope.Job, page), page, w.store.ItemPage))
		if len(found) == 0 {
			return tasks
		}
		page.After = found[len(found)-1].Key
		matches := scope.Matcher(match)
		found = slices.DeleteFunc(found, func(c batch.Candidate) bool { return !matches(c) })
		tasks = append(tasks, get(w.TaskViews(theJob, scope, get(batch.DecodeCandidates(theJob, found))))...)
	}
}

func namesOf(tasks []wire.Task) (names []string) {
	for _, task := range tasks {
		names = append(names, task.ID)
	}
	return names
}
