package batch_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/pipeline"
)

func TestSimulatedPipelinesGiveWhatARunFromNothingWouldAndRunNothingNeedlessly(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := newPipelineSimulation(t)
		for range 6 {
			s.round()
		}
	})
}

// pipelineSimulation applies a pipeline as Terraform and the provider do, while the engine goes on at its own random pace.
type pipelineSimulation struct {
	*rapid.T
	pipeline.Editor
	*workshop
	// only is the world of a simulation without a failover, and pair the two of one with.
	only  *world
	pair  *pairedWorlds
	audit pipeline.Audit
	// applied is Terraform's state, in order of creation. toReplace holds the stages that are tainted.
	applied   []*appliedStage
	toReplace map[string]bool
	upToDate  bool
	versions  int
	pools     int
}

type appliedStage struct {
	pipeline.Stage
	declared wire.Stage
}

func newPipelineSimulation(t *rapid.T) *pipelineSimulation {
	s := &pipelineSimulation{T: t, workshop: newWorkshop(), toReplace: map[string]bool{}, upToDate: true}
	s.Draw = func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "draw") }
	s.only, s.Jobs = jobWorld(t, 3).linkStorage(), []string{theJob.Name}
	if s.Draw(3) == 0 {
		s.pair = newPairedWorlds(s.only, jobWorld(t, 3).linkStorage())
	} else {
		s.only.addJob("other", thePool.Name)
		s.Jobs = append(s.Jobs, theJob.Name, "other")
	}
	for range 2 + s.Draw(4) {
		s.AddStage()
	}
	return s
}

func (s *pipelineSimulation) active() *world {
	if s.pair == nil {
		return s.only
	}
	return s.pair.side(s.pair.status().Active).world
}

func (s *pipelineSimulation) round() {
	for range s.Draw(4) {
		s.Log(s.Edit())
	}
	tasks := sortedKeys(s.FromNothing().Outputs)
	clear(s.broken)
	for i := 0; len(tasks) > 0 && i < 2; i++ {
		switch task := pipeline.Pick(&s.Editor, tasks); s.Draw(8) {
		case 1:
			s.broken[task] = true
		case 2:
			delete(s.blobs, task)
			s.audit.Lose(task)
		case 3:
			s.blobs[task] = "tampered with"
			s.audit.Lose(task)
		case 4:
			s.toReplace[pipeline.Pick(&s.Editor, s.Pipeline).Name] = true
		}
	}
	steps := 1000
	if s.Draw(5) == 1 {
		steps = s.Draw(2 * len(s.Pipeline))
	}
	s.Logf("broken: %v, to replace: %v, interrupted after %d steps", s.broken, s.toReplace, steps)
	succeeded := s.apply(steps)
	s.settle()
	s.Logf("succeeded: %t, runs: %v", succeeded, s.runs)
	want := s.FromNothing()
	if err := s.audit.Check(s.runs, want, s.upToDate && succeeded); err != nil {
		s.Fatal(err)
	}
	s.runs, s.upToDate = nil, succeeded
	if succeeded {
		s.checkResults(want)
	} else if len(s.broken) == 0 && steps == 1000 {
		s.Fatal("the apply failed, and nothing was broken")
	}
}

func (s *pipelineSimulation) checkResults(want pipeline.Outcome) {
	recorded, wanted := map[string]string{}, map[string]string{}
	for _, stage := range s.Pipeline {
		for _, output := range s.active().outputs(idOf(stage)) {
			recorded[output.Name] = output.SHA256
		}
	}
	for name, content := range want.Outputs {
		wanted[name] = sumOf(content)
		if s.blobs[name] != content && !s.audit.IsLost(name) {
			s.Fatalf("storage has %q for %s, want %q", s.blobs[name], name, content)
		}
	}
	s.active().equal("the recorded outputs", recorded, wanted)
	for name := range s.blobs {
		if stage, _, _ := strings.Cut(name, "/"); s.Stage(stage) != nil && want.Outputs[name] == "" && !s.audit.IsLost(name) {
			s.Fatalf("storage still has %s", name)
		}
	}
}

func idOf(stage *pipeline.Stage) wire.StageID {
	return wire.StageID{Job: jobID(stage.Job), Name: stage.Name}
}

func (s *pipelineSimulation) state(name string) *appliedStage {
	if i := slices.IndexFunc(s.applied, func(old *appliedStage) bool { return old.Name == name }); i >= 0 {
		return s.applied[i]
	}
	return nil
}

// apply destroys what goes, from the end, then declares each stage after its producers, and last waits for all as a download would.
func (s *pipelineSimulation) apply(steps int) (succeeded bool) {
	began, skipped := s.beginApply(), map[string]bool{}
	for _, old := range slices.Backward(slices.Clone(s.applied)) {
		if next := s.Stage(old.Name); next != nil && next.Script == old.Script && !s.toReplace[old.Name] {
			continue
		}
		steps--
		if steps < 0 {
			return false
		}
		s.destroy(old)
		s.meanwhile()
	}
	for _, stage := range s.Pipeline {
		steps--
		if steps < 0 {
			return false
		}
		skipped[stage.Name] = slices.ContainsFunc(stage.Producers(), func(name string) bool { return skipped[name] })
		if !skipped[stage.Name] {
			s.declare(stage)
			skipped[stage.Name] = stage.Wait && !s.await(stage, began)
			s.meanwhile()
		}
	}
	failed := slices.Contains(slices.Collect(maps.Values(skipped)), true)
	return !failed && !slices.ContainsFunc(s.Pipeline, func(stage *pipeline.Stage) bool { return !s.await(stage, began) })
}

// beginApply lets a second pass, and gives the time on each side, since their clocks differ.
func (s *pipelineSimulation) beginApply() map[*world]time.Time {
	worlds, began := []*world{s.only}, map[*world]time.Time{}
	if s.pair != nil {
		worlds = append(worlds, s.pair.standby.world)
	}
	for _, w := range worlds {
		w.pass(time.Second)
		began[w] = w.now
	}
	return began
}

func (s *pipelineSimulation) destroy(old *appliedStage) {
	if w, id := s.active(), idOf(&old.Stage); old.IsArray() {
		w.must(w.DeleteArray(wire.ArrayID(id)))
	} else {
		w.must(w.DeleteTask(wire.TaskID(id)))
	}
	s.applied = slices.DeleteFunc(s.applied, func(other *appliedStage) bool { return other == old })
	s.audit.Forget(old.Name)
	delete(s.toReplace, old.Name)
}

func (s *pipelineSimulation) declare(stage *pipeline.Stage) {
	w, old := s.active(), s.state(stage.Name)
	producer := func(name string) wire.Producer {
		from := s.state(name)
		return wire.Results{StageID: idOf(&from.Stage), Array: from.IsArray(), Version: from.declared.Version}.For(jobID(stage.Job))
	}
	next := &appliedStage{Stage: *stage, declared: wire.Stage{KeepLastOutput: stage.KeepLastOutput}}
	next.Items = maps.Clone(stage.Items)
	for _, name := range stage.InputsFrom {
		next.declared.InputsFrom = append(next.declared.InputsFrom, producer(name))
	}
	if stage.ItemsFrom != "" {
		next.declared.ItemsFrom = new(producer(stage.ItemsFrom))
	}
	if old != nil {
		if next.declared.Version = old.declared.Version; reflect.DeepEqual(old, next) {
			return
		}
	}
	s.versions++
	next.declared.Version = fmt.Sprint(s.versions)
	switch spec := stageSpec(stage, next.declared); {
	case stage.IsArray():
		w.must(errorOf(w.PutArray(jobID(stage.Job), wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: spec, Items: next.Items}})))
	case old == nil:
		w.must(errorOf3(w.AddTask(jobID(stage.Job), spec)))
	default:
		w.must(w.SetStage(wire.TaskID(idOf(stage)), next.declared))
	}
	if old == nil {
		s.applied = append(s.applied, next)
		delete(s.toReplace, stage.Name)
	} else {
		*old = *next
	}
}

// await must end by what the engine says of the stage: the simulation fails if that promises progress and none comes.
func (s *pipelineSimulation) await(stage *pipeline.Stage, began map[*world]time.Time) bool {
	w := s.active()
	w.must(w.RerunForStage(idOf(stage), wire.StageRerun{FailedFor: new(wire.Duration(w.now.Sub(began[w]) + time.Millisecond)), Own: true}))
	for idle := 0; idle < 20; idle++ {
		status := get(s.active().Stage(idOf(stage)))
		if status.Obstacle != nil && status.Obstacle.Outlook != wire.Blocked {
			s.Fatalf("%s is stalled: %s", stage.Name, status.Obstacle.Message)
		}
		if status.Obstacle != nil || status.TaskCounts.Unfinished() == 0 && !status.AwaitsInputs && !status.Purging {
			return status.Settled
		}
		if s.step(s.active(), s.Draw) {
			idle = 0
		} else {
			s.passTime()
		}
	}
	s.Fatalf("%s neither settles nor says why not: %+v", stage.Name, get(s.active().Stage(idOf(stage))))
	return false
}

func (s *pipelineSimulation) passTime() {
	if s.pair != nil {
		s.pair.rounds(1)
	} else {
		s.only.pass(time.Second)
	}
}

// meanwhile lets the engine get some way, and may restart it, replace its pool or switch sides.
func (s *pipelineSimulation) meanwhile() {
	for range s.Draw(6) {
		s.step(s.active(), s.Draw)
	}
	switch w, event := s.active(), s.Draw(12); {
	case event == 1 && s.pair == nil:
		w.restartEngine()
	case event == 1:
		s.pair.restart(pipeline.Pick(&s.Editor, s.pair.peers()))
		s.pair.rounds(1)
	case event == 2 && s.pair == nil:
		s.replacePool(w)
	case event == 2 || event == 3 && s.pair != nil:
		s.switchSides()
	}
}

func (s *pipelineSimulation) replacePool(w *world) {
	old := get(w.Job(theJob)).PoolInfo.PoolID
	s.pools++
	w.addPool(fmt.Sprint("pool", s.pools), 2)
	for _, job := range []wire.JobID{theJob, jobID("other")} {
		w.must(w.DisableJob(job, wire.Requeue))
		w.must(w.MoveJob(job, wire.PoolInfo{PoolID: fmt.Sprint("pool", s.pools)}))
		w.must(w.EnableJob(job))
	}
	w.must(w.DeletePool(poolID(old), wire.DeallocateRequeue))
}

func (s *pipelineSimulation) switchSides() {
	from, to := s.active(), wire.Primary
	if s.pair.status().Active == to {
		to = wire.Standby
	}
	s.pair.switchTo(to)
	for s.step(from, s.Draw) { // What runs on the old side ends there.
		continue
	}
	s.pair.rounds(2)
	s.pair.wantActive(to)
}

// settle lets the engine finish what it can after Terraform has exited.
func (s *pipelineSimulation) settle() {
	for range 2 {
		s.drain(s.active())
		s.passTime()
	}
}
