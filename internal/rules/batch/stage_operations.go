package batch

import (
	"cmp"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// stage finds a task or an array as a stage, for reading. A task that has no part in a pipeline gets one that is connected to nothing.
func (s *State) stage(id wire.StageID) (*stage, error) {
	j, err := s.job(id.Job)
	if err != nil {
		return nil, err
	}
	return s.stageIn(j, id.Name)
}

func (s *State) stageIn(j *job, name string) (*stage, error) {
	if st := j.stages[wire.Fold(name)]; st != nil {
		return st, nil
	}
	t, err := s.taskOf(j, name)
	if err != nil {
		return nil, err
	}
	if a := t.array(); a != nil {
		return nil, wire.Errorf(wire.InvalidPropertyValue, "Task %s is an item of array %s. Use the array's results.", t.Spec.ID, a.Spec.Template.ID)
	}
	return &stage{key: j.stageKey(name), job: j, stageSpec: stageSpecOf(&t.Spec), settled: t.Satisfies}, nil
}

func (s *State) producer(j *job, p wire.Producer) (*stage, error) {
	return s.stage(wire.StageID{Job: wire.JobID{Account: j.account.Spec.ID(), Name: cmp.Or(p.Job, j.Spec.ID)}, Name: p.Name})
}

// SetStage changes a single task's place in its pipeline. The task runs again only if that gives it other files.
func (s *State) SetStage(id wire.TaskID, stage wire.Stage) error {
	t, err := s.task(id)
	if err != nil {
		return err
	}
	if t.Array != 0 {
		return wire.Errorf(wire.OperationInvalidForCurrentState, "Task %s is an item of an array. Change the array.", t.Spec.ID)
	}
	spec := t.Spec
	spec.Declared.Stage = stage
	if err := cmp.Or(validate.NormalizeTask(new(clone(spec))).First(), s.checkStage(t.job, &spec)); err != nil {
		return err
	}
	s.changeTask(t, func() {
		t.Spec = spec
		s.touchTask(t)
		s.declareTaskStage(t)
	})
	return nil
}

// upstream lists all that feeds a stage, however indirectly, nearest first. Those whose outputs are final are left out.
func (st *stage) upstream() []*stage { return st.walkUp(false) }

// needed is upstream, with the tasks and arrays that any of those still depend on.
func (st *stage) needed() []*stage { return st.walkUp(true) }

func (st *stage) walkUp(dependencies bool) []*stage {
	found, seen := []*stage{st}, map[*stage]bool{st: true}
	visit := func(from *stage) {
		if from != nil && !seen[from] && from.job != nil && !from.settled {
			seen[from] = true
			found = append(found, from)
		}
	}
	for i := 0; i < len(found); i++ {
		next := found[i]
		for k := 0; next.unsettledFeeds > 0 && k < len(next.feeds); k++ {
			visit(next.feeds[k].from)
		}
		if progress, _ := next.progress(); dependencies && progress.TaskCounts.Active > 0 {
			for _, name := range next.DependsOn {
				visit(next.job.stages[wire.Fold(name)])
			}
		}
	}
	return found[1:]
}

// RerunForStage runs the failed tasks that a stage waits for again, and those whose outputs are lost.
func (s *State) RerunForStage(id wire.StageID, rerun wire.StageRerun) error {
	st, err := s.stage(id)
	if err != nil {
		return err
	}
	if st.job.stages[st.key.name] == nil {
		st = s.storeTaskStage(st.job, st.stageSpec)
	}
	if err := s.remake(st.job.account, rerun.Lost); err != nil {
		return err
	}
	if rerun.FailedFor == nil {
		return nil
	}
	stages := st.needed()
	if rerun.Own {
		stages = append(stages, st)
	}
	for _, from := range stages {
		if progress, _ := from.progress(); progress.TaskCounts.Failed > progress.Tolerated {
			from.failedBefore = s.now.Add(-time.Duration(*rerun.FailedFor))
			s.reviewAll(from)
		}
	}
	return nil
}
