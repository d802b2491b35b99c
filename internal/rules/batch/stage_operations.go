package batch

import (
	"cmp"
	"slices"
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

// CheckStage gives the error that declaring a task or an array would meet because of its producers.
func (s *State) CheckStage(id wire.JobID, spec *wire.TaskSpec) error {
	j, err := s.job(id)
	if err != nil {
		return err
	}
	if p := spec.Declared.Stage.ItemsFrom; p != nil {
		_, err = s.checkProducer(j, *p, validate.ItemsFromProperty)
	}
	return cmp.Or(err, s.checkStage(j, spec))
}

// checkStage checks that a task's or an array's producers can feed it.
func (s *State) checkStage(j *job, spec *wire.TaskSpec) error {
	for _, p := range spec.Declared.Stage.InputsFrom {
		if _, err := s.checkProducer(j, p, validate.InputsFromProperty); err != nil {
			return err
		}
	}
	return j.checkNoCycle(stageSpecOf(spec))
}

func (s *State) checkProducer(j *job, p wire.Producer, property string) (*stage, error) {
	var refusal *wire.Error
	switch from, err := s.producer(j, p); {
	case wire.IsNotFound(err):
		refusal = wire.Errorf(wire.InvalidPropertyValue, "Job %s has no task or array named %s to take results from. Apply that first.",
			cmp.Or(p.Job, j.Spec.ID), p.Name)
	case err != nil:
		return nil, err
	case p.Version != "" && p.Version != from.Stage.CurrentVersion():
		refusal = wire.Errorf(wire.InvalidPropertyValue, "%s has changed since its results were read. Plan again, with a refresh.", from.Name)
	case from.job != j && (j.Pair != nil || from.job.Pair != nil):
		refusal = validate.ErrFeedAcrossFailover(from.Name, from.job.Spec.ID, j.Spec.ID, "a failover")
	case from.UploadsElsewhere:
		refusal = validate.ErrUnrecordedOutputs(from.Name)
	case from.array == nil && property == validate.ItemsFromProperty:
		refusal = validate.ErrNoItems(from.Name)
	default:
		return from, nil
	}
	return nil, refusal.About(property)
}

// takeItems gives an array the items of the one that it takes them from, if any.
func (s *State) takeItems(j *job, spec *wire.ArraySpec) error {
	p := spec.Template.Declared.Stage.ItemsFrom
	if p == nil {
		return nil
	}
	from, err := s.checkProducer(j, *p, validate.ItemsFromProperty)
	if err != nil {
		return err
	}
	spec.Items, spec.Matrix, spec.Inputs = from.array.Spec.Items, from.array.Spec.Matrix, nil
	return validate.NormalizeArray(spec).First()
}

// checkNoCycle refuses a stage that would wait for itself through a producer. A cycle of dependencies alone is Batch's to allow.
func (j *job) checkNoCycle(spec stageSpec) error {
	a, own := j.account, j.stageKey(spec.Name)
	if st := a.stages[own]; (st == nil || len(st.consumers) == 0) && j.dependencies[own.name] == nil {
		return nil // Nothing waits for it.
	}
	type step struct {
		key stageKey
		fed bool
	}
	var stack []step
	follow := func(j *job, spec *stageSpec, fed bool) {
		for _, p := range spec.Stage.Producers() {
			stack = append(stack, step{j.producerKey(p), true})
		}
		for _, name := range spec.DependsOn {
			stack = append(stack, step{j.stageKey(name), fed})
		}
	}
	follow(j, &spec, false)
	for seen := map[step]bool{}; len(stack) > 0; {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if next.key == own && next.fed {
			return validate.ErrCycle(spec.Name).About(validate.InputsFromProperty)
		}
		if st := a.stages[next.key]; st != nil && st.job != nil && !seen[next] && next.key != own {
			seen[next] = true
			follow(st.job, &st.stageSpec, next.fed)
		}
	}
	return nil
}

// checkPairable refuses a job that feeds another or is fed by one, since a failover moves one job alone.
func (j *job) checkPairable() error {
	for _, st := range inOrder(j.stages) {
		for _, f := range slices.Concat(st.feeds, st.consumersInOrder()) {
			if f.from.key.job != f.to.key.job {
				return validate.ErrFeedAcrossFailover(f.producer.Name, f.from.key.job, f.to.key.job, "a failover")
			}
		}
	}
	return nil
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
func (st *stage) upstream() []*stage {
	found, seen := []*stage{st}, map[*stage]bool{st: true}
	for i := 0; i < len(found); i++ {
		for k := 0; found[i].unsettledFeeds > 0 && k < len(found[i].feeds); k++ {
			if from := found[i].feeds[k].from; !seen[from] && from.job != nil && !from.settled {
				seen[from] = true
				found = append(found, from)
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
	stages := st.upstream()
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

// Prospects says, for a page of a stage's tasks, which would run again if it were fed as given. It also gives the next page's token.
func (s *State) Prospects(id wire.StageID, proposed wire.Stage, token string) (prospects []wire.TaskProspect, next string, _ error) {
	st, err := s.stage(id)
	if err != nil {
		return nil, "", err
	}
	// A stage that is connected to nothing stands in, so that the same rules decide. Versions do not matter: the apply brings them into step.
	fed, counted := &stage{}, map[*stage]bool{}
	for i, p := range proposed.Producers() {
		switch from, err := s.producer(st.job, p); {
		case err != nil:
			fed.blockedFeeds++
		case i == len(proposed.InputsFrom):
			fed.itemFeed, fed.itemsShared = &feed{from: from}, counted[from]
		case !from.settled || from.countUnrecorded() > 0:
			fed.blockedFeeds++
		case !counted[from]:
			counted[from] = true
			fed.sharedInputs = fed.sharedInputs.Plus(from.outputs(), +1)
		}
	}
	items, next := st.page(token)
	for _, item := range items {
		if prospect := st.prospect(item, fed); prospect != "" {
			prospects = append(prospects, wire.TaskProspect{Key: item, Prospect: prospect})
		}
	}
	return prospects, next, nil
}

func (st *stage) prospect(item string, fed *stage) wire.Prospect {
	key := st.taskKey(item)
	done, completed := st.job.completed[key]
	switch inputs, final := fed.inputsOf(item); {
	case !st.has(item):
		return ""
	case !completed:
		return wire.Unfinished
	case final && st.job.ranWithOtherInputs(key, inputs):
		return wire.Outdated
	case !done.succeeded && !done.satisfies:
		return wire.Failed
	case !final:
		return wire.Undecided
	}
	return ""
}
