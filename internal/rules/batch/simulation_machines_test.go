package batch_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// labSimulation takes machines through all that can happen to them, under two pools with tasks.
type labSimulation struct {
	*lab
	tasks []string
	// results holds each task's exit code from when it was first seen completed. exits holds the task of each code, which no two runs share.
	results map[string]int
	exits   map[int]string
	removed map[*modelMachine]bool
}

func TestSimulatedMachinesLoseNoTaskAndAreNeverOverbooked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := &labSimulation{lab: newLab(t), results: map[string]int{}, exits: map[int]string{}, removed: map[*modelMachine]bool{}}
		s.joinAny(t)
		s.work(2, "", zonal, slots(2))
		s.addPool("other", 1)
		s.addJob("other", "other")
		t.Repeat(map[string]func(*rapid.T){
			"":            func(*rapid.T) { s.check() },
			"join":        s.joinAny,
			"add tasks":   s.addTasks,
			"kill engine": func(*rapid.T) { s.killEngine() },
			"wait":        func(t *rapid.T) { s.pass(time.Duration(rapid.IntRange(1, 40).Draw(t, "seconds")) * time.Second) },
			"resize": func(t *rapid.T) {
				_ = s.resize(thePool, rapid.IntRange(1, 4).Draw(t, "nodes"), wire.DeallocateTaskCompletion)
			},
			"finish":  s.onAny(s.finishAll),
			"cut":     s.onAny((*modelMachine).cut),
			"crash":   s.onAny((*modelMachine).crash),
			"stop":    s.onAny(s.stop),
			"dial":    s.onAny(func(m *modelMachine) { _ = s.dial(m) }), // It is refused while an earlier agent seems connected.
			"leave":   s.onAny(func(m *modelMachine) { m.leaving = true; _ = s.checkIn(m) }),
			"upgrade": s.onAny(func(m *modelMachine) { m.canUpgrade = true; _ = s.checkIn(m) }),
			"drain":   s.onAny(func(m *modelMachine) { s.must(s.DrainMachine(m.id, true)) }),
			"resume":  s.onAny(func(m *modelMachine) { s.must(s.DrainMachine(m.id, false)) }),
			"remove":  s.onAny(func(m *modelMachine) { s.must(s.RemoveMachine(m.id)); s.removed[m] = true; m.crash() }),
			"shrink":  s.onAny(func(m *modelMachine) { s.stop(m); m.offer = offerOf(m.offer.Name, "2", 1) }),
		})
		s.heal()
	})
}

func (s *labSimulation) joinAny(t *rapid.T) {
	if len(s.present()) >= 3 {
		return
	}
	s.join(offerOf("m", rapid.SampledFrom([]string{"1", "2", "3"}).Draw(t, "zone"), rapid.IntRange(1, 3).Draw(t, "room")))
}

func (s *labSimulation) addTasks(t *rapid.T) {
	job := rapid.SampledFrom([]string{theJob.Name, "other"}).Draw(t, "job")
	for range min(2, len(s.results)+6-len(s.tasks)) { // A short queue keeps each check quick.
		s.tasks = append(s.tasks, fmt.Sprint("t", len(s.tasks)))
		s.addTaskTo(job, s.tasks[len(s.tasks)-1])
	}
}

func (s *labSimulation) present() []*modelMachine {
	return slices.DeleteFunc(slices.Clone(s.machines), func(m *modelMachine) bool { return s.removed[m] })
}

func (s *labSimulation) onAny(act func(*modelMachine)) func(*rapid.T) {
	return func(t *rapid.T) {
		if present := s.present(); len(present) > 0 {
			act(present[rapid.IntRange(0, len(present)-1).Draw(t, "machine")])
		}
	}
}

func (s *labSimulation) finishAll(m *modelMachine) {
	for _, r := range m.alive() {
		code := len(s.exits) + 1
		s.exits[code] = r.task()
		m.end(r, agentwire.RunResult{ExitCode: code})
	}
}

func (s *labSimulation) check() {
	s.sync()
	for _, m := range s.present() {
		if m.exited {
			s.equal("tasks that a dismissal kills", len(m.alive()), 0)
			s.stop(m)
		}
	}
	s.sync()
	for _, m := range s.Machines() {
		if m.Reserved.Cores > m.Cores || m.Reserved.Memory > m.Memory {
			s.t.Fatalf("a machine is overbooked: %+v", m)
		}
	}
	for _, name := range s.tasks {
		if _, seen := s.results[name]; seen {
			continue
		} else if task := s.task(name); task.State == wire.TaskComplete {
			s.results[name] = *task.ExecutionInfo.ExitCode
			s.equal("the task whose process gave the result", s.exits[s.results[name]], name)
		}
	}
}

// heal brings every machine back, after which each task must complete and each pool reach its target.
func (s *labSimulation) heal() {
	s.join(offerOf("spare", "1", 5))
	for range len(s.tasks) - len(s.results) + 4 {
		for _, m := range s.present() {
			s.finishAll(m)
			_ = s.dial(m)
			s.check()
		}
		s.pass(untilLost)
	}
	s.check()
	s.equal("completed tasks", len(s.results), len(s.tasks))
	for name, first := range s.results {
		s.equal("the last result of "+name, s.task(name).ExecutionInfo.ExitCode, &first)
	}
	for _, id := range []wire.PoolID{thePool, poolID("other")} {
		s.wantSize(id, get(s.Pool(id)).TargetDedicatedNodes)
	}
}
