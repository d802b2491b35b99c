package batch_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

func TestSimulatedFailoversLoseNoResultAndEndWithBothSidesEqual(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newFailoverSimulation(t)
		t.Repeat(map[string]func(*rapid.T){"step": s.step, "": s.check})
		s.finish()
	})
}

// Both sides define, replace and delete the contested tasks. Any other is added once, and stays.
var (
	contestedTasks = []string{"x", "y"}
	contestedItems = []string{"1", "2", "3"}
)

const contestedArray = "all"

// failoverSimulation does random things to both sides of a failover.
type failoverSimulation struct {
	*pairedWorlds
	random *rapid.T
	// sidesMayBeLost lets a side go down or be cut off. Otherwise every switch is planned.
	sidesMayBeLost bool
	serial         int
	uncontested    []string
	rerun          map[string]bool
	observed       map[*peer]*observations
}

// observations are what one side has done. The maps of strings are keyed by work: a
// task's name, command line and item, which no two definitions share.
type observations struct {
	runs      map[int64]bool
	started   map[string]bool
	succeeded map[string]bool
}

func draw[T any](s *failoverSimulation, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(s.random, label)
}

func newFailoverSimulation(t *rapid.T) *failoverSimulation {
	s := &failoverSimulation{random: t, rerun: map[string]bool{}, observed: map[*peer]*observations{}}
	primary, standby := jobWorld(t, 3), jobWorld(t, 3)
	draw(s, "whose clock is ahead", primary, standby).pause(draw(s, "by", 0, time.Minute) + time.Millisecond/3) // No two clocks tick together.
	// Only an array from before the pairing has a block. None of its tasks may start before it is observed.
	if draw(s, "the array comes first", false, true) {
		primary.must(primary.DisableJob(theJob, wire.Wait))
		items := map[string]string{"1": "a", "2": "b", "3": "c"}
		primary.put(wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: taskSpec(contestedArray), Items: items}})
	}
	s.pairedWorlds = newPairedWorlds(primary, standby)
	s.sidesMayBeLost = draw(s, "sides may be lost", true, true, false)
	for _, p := range s.peers() {
		s.observed[p] = &observations{map[int64]bool{}, map[string]bool{}, map[string]bool{}}
		p.beforeWrite = func(changes *batch.Changes) { s.checkCommit(p, changes) }
	}
	primary.must(primary.EnableJob(theJob))
	return s
}

func (s *failoverSimulation) unique(prefix string) string {
	s.serial++
	return fmt.Sprint(prefix, s.serial)
}

func (s *failoverSimulation) step(*rapid.T) {
	p := s.side(draw(s, "side", s.status().Active, s.status().Active, s.status().Active.Other()))
	p.pass(time.Millisecond)
	action := draw(s, "do", "round", "exit", "add", "fault", "switch", "define", "array", "alter", "round", "exit", "heal", "restart", "wait")
	switch action {
	case "round":
		s.rounds(draw(s, "rounds", 1, 1, 3))
	case "exit":
		if runs := p.agent.alive(); len(runs) > 0 {
			p.agent.end(runs[rapid.IntRange(0, len(runs)-1).Draw(s.random, "run")], agentwire.RunResult{ExitCode: draw(s, "code", 0, 0, 1)})
		}
	case "fault":
		s.injectFault(p)
	case "heal":
		s.heal(p)
	case "switch":
		s.switchTo(s.status().Wanted.Other())
	case "restart":
		s.restart(p)
	case "wait":
		s.primary.pass(untilLost)
		s.standby.pass(untilLost)
	default:
		if p.Admit(accountID) == nil {
			s.call(p, action)
		}
	}
	p.sync()
}

func (s *failoverSimulation) injectFault(p *peer) {
	kind := "throttle"
	if s.sidesMayBeLost {
		kind = draw(s, "kind", "region", "cut off", "lossy", kind)
	}
	switch kind {
	case "region":
		p.released = false
		p.stage(wire.FaultSpec{Kind: wire.RegionFault, Mode: draw(s, "mode", wire.Crash, wire.Partition)})
	case "cut off":
		p.cutOff = true
	case "lossy":
		p.lose = func() bool { return draw(s, "lost", false, false, false, true) }
	default:
		p.stage(wire.FaultSpec{Kind: wire.ThrottleFault, AccountID: accountID.String(), CallsPerSecond: new(draw(s, "calls", 1, 2, 4))})
	}
}

func (s *failoverSimulation) heal(p *peer) {
	p.cutOff, p.lose = false, nil
	for _, fault := range p.Faults() {
		p.must(p.DeleteFault(fault.ID))
	}
}

func contested() []string {
	names := slices.Clone(contestedTasks)
	for _, item := range contestedItems {
		names = append(names, contestedArray+"-"+item)
	}
	return names
}

func (s *failoverSimulation) names() []string { return append(contested(), s.uncontested...) }

// call makes a user's call, which may find a task missing or in the wrong state.
func (s *failoverSimulation) call(p *peer, action string) {
	var err error
	switch action {
	case "add":
		name, options := s.unique("t"), []func(*wire.TaskSpec){}
		if len(s.uncontested) > 0 && draw(s, "depends", false, true) {
			options = append(options, after(draw(s, "on", s.uncontested...)))
		}
		err = p.tryTask(name, options...)
		s.uncontested = append(s.uncontested, name)
	case "define":
		name := draw(s, "name", contestedTasks...)
		err = p.DeleteTask(p.taskID(name))
		if draw(s, "anew", true, false) {
			err = p.tryTask(name, command(s.unique("work ")))
		}
	case "array":
		err = s.changeArray(p)
	default:
		switch id := p.taskID(draw(s, "task", s.names()...)); draw(s, "how", "reactivate", "terminate", "constrain") {
		case "reactivate":
			if err = p.ReactivateTask(id); err == nil {
				s.rerun[id.Name] = true
			}
		case "terminate":
			err = p.TerminateTask(id)
		default:
			err = p.UpdateTask(id, taskSpec("", retention(time.Hour+time.Duration(s.serial)*time.Second)).Constraints)
		}
	}
	if err != nil && !wire.IsNotFound(err) && !wire.HasCode(err, wire.TaskCompleted, wire.TaskNotCompleted, wire.TaskSucceeded) {
		s.t.Fatalf("refused: %v", err)
	}
	p.sync()
	if p == s.side(s.status().Active) && draw(s, "through the endpoint", false, true) {
		_ = s.pair.Flush(context.Background(), s.status().Active) // The caller is then told to try again.
	}
}

func (s *failoverSimulation) changeArray(p *peer) error {
	id := wire.ArrayID{Job: theJob, Name: contestedArray}
	if draw(s, "delete it", false, false, false, true) {
		return p.DeleteArray(id)
	}
	before, _ := p.Array(id, true) // One that does not exist has no items.
	put := wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: taskSpec(contestedArray), Items: map[string]string{}}}
	for _, item := range contestedItems {
		if how := draw(s, "item", "keep", "change", "drop"); how == "keep" && before.Items[item] != "" {
			put.Items[item] = before.Items[item]
		} else if how != "drop" {
			put.Items[item] = s.unique("v")
		}
	}
	return errorOf(p.PutArray(theJob, put))
}

func workOf(task *wire.Task) string {
	return strings.TrimSpace(task.ID + " " + task.CommandLine + " " + wire.ValuesByName(task.EnvironmentSettings)[wire.ItemVariable])
}

func (s *failoverSimulation) checkCommit(p *peer, changes *batch.Changes) {
	seen := s.observed[p]
	for _, command := range changes.Commands {
		if command.Run == nil || seen.runs[command.Run.ID] {
			continue
		}
		r := &modelRun{Run: command.Run}
		work := strings.TrimSpace(r.task() + " " + strings.Join(r.Args, " ") + " " + r.variable(wire.ItemVariable))
		seen.runs[r.ID], seen.started[work] = true, true
		switch {
		case !p.released:
			s.t.Fatalf("%q is started on a job that is held", work)
		case seen.succeeded[work] && slices.Contains(s.uncontested, r.task()):
			s.t.Fatalf("%q is started on a side that has its result", work)
		case !s.sidesMayBeLost && !s.rerun[r.task()] && s.observed[s.primary].started[work] && s.observed[s.standby].started[work]:
			s.t.Fatalf("%q is started on both sides, and neither was ever lost", work)
		}
	}
}

func (s *failoverSimulation) check(*rapid.T) {
	if !s.sidesMayBeLost && s.primary.released && s.standby.released {
		s.t.Fatalf("both sides are released")
	}
	for _, p := range s.peers() {
		for _, name := range s.uncontested {
			task, _, _ := p.Task(p.taskID(name)) // One that does not exist has no result.
			succeeded, work := task.ExecutionInfo.Result == wire.Success, name+" work"
			if s.observed[p].succeeded[work] && !succeeded {
				s.t.Fatalf("the result of %s is lost", name)
			}
			s.observed[p].succeeded[work] = succeeded
		}
	}
}

// finish ends every fault. With no other help, all work has to get done and be known to both.
func (s *failoverSimulation) finish() {
	s.heal(s.primary)
	s.heal(s.standby)
	s.primary.pass(untilLost + untilReplaced)
	s.standby.pass(untilLost + untilReplaced)
	for s.rounds(2); len(s.primary.agent.alive())+len(s.standby.agent.alive()) > 0; s.rounds(2) {
		for _, p := range s.peers() {
			for _, r := range p.agent.alive() {
				p.agent.end(r, agentwire.RunResult{})
			}
		}
	}
	s.check(nil)
	status := s.status()
	s.standby.equal("the problem and the active side", []any{status.Problem, status.Active}, []any{"", status.Wanted})
	for _, name := range s.names() {
		s.standby.equal("task "+name+" on the standby, against the primary", s.describe(s.standby, name), s.describe(s.primary, name))
	}
	first, _ := s.primary.Array(wire.ArrayID{Job: theJob, Name: contestedArray}, true)
	second, _ := s.standby.Array(wire.ArrayID{Job: theJob, Name: contestedArray}, true)
	s.standby.equal("the array's items on the standby, against the primary", second.Items, first.Items)
	for key, value := range first.Items {
		s.primary.equal("the item of task "+key+", against its array's", s.primary.task(contestedArray+"-"+key).Extra.Item, value)
	}
	for _, name := range s.uncontested {
		s.primary.task(name)
		twice := s.observed[s.primary].started[name+" work"] && s.observed[s.standby].started[name+" work"]
		if !s.rerun[name] && twice != slices.Contains(status.Duplicates.Names, name) {
			s.t.Fatalf("task %s started on both sides: %t; the duplicates are %v", name, twice, status.Duplicates.Names)
		}
	}
}

// describe sums up a task for comparing the sides. It also checks that the task is done, unless it depends on one that failed.
func (s *failoverSimulation) describe(p *peer, name string) string {
	task, _, err := p.Task(p.taskID(name))
	if err != nil {
		return "missing"
	}
	parents := task.DependsOn.TaskIDs
	if task.State != wire.TaskComplete && (len(parents) == 0 || p.task(parents[0]).ExecutionInfo.Result == wire.Success) {
		s.t.Fatalf("task %s is still %s: %+v", name, task.State, task.Extra.Waiting)
	}
	return fmt.Sprint(workOf(&task), " ", task.State, " ", task.ExecutionInfo.Result, " ", task.Constraints.RetentionTime)
}
