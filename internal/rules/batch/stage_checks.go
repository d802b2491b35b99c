package batch

import (
	"cmp"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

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
		refusal = validate.ErrOtherVersion(from.Name)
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
func (s *State) takeItems(j *job, next *PreparedArray) error {
	put := next.put
	p := put.Template.Declared.Stage.ItemsFrom
	if p == nil {
		return nil
	}
	from, err := s.checkProducer(j, *p, validate.ItemsFromProperty)
	if err != nil {
		return err
	}
	theirs, err := from.array.wholeSpec(nil)
	if err != nil {
		return err
	}
	put.Items, put.Matrix = theirs.Items, theirs.Matrix
	*next = *s.config.PrepareArray(put)
	return next.err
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
