package batch

import (
	"cmp"
	"maps"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// dependency is a name, of a task, an array or a range, that queued tasks depend on.
type dependency struct {
	met        bool
	dependents map[*prerequisites]bool
}

// prerequisites is what a queued task waits for. The tasks of an array share theirs, so that
// many items with many dependencies cost the sum of the two and not their product.
type prerequisites struct {
	declared wire.DependsOn
	keys     []string
	// inherited holds the keys that succeeded and were then deleted. unmet counts the others that are not met.
	inherited map[string]bool
	unmet     int

	tasks map[int64]*task
	// first is nil until oldest has looked for it.
	first *task
}

func (p *prerequisites) oldest() *task {
	if p.first == nil && len(p.tasks) > 0 {
		p.first = p.tasks[slices.Min(slices.Collect(maps.Keys(p.tasks)))]
	}
	return p.first
}

func (p *prerequisites) inherits(keys []string) bool {
	return len(keys) == len(p.inherited) && !slices.ContainsFunc(keys, func(key string) bool { return !p.inherited[key] })
}

func (t *task) lacksDependency() bool { return t.prerequisites != nil && t.prerequisites.unmet > 0 }

func (j *job) satisfied(key string) bool {
	if a := j.arrays[key]; a != nil {
		return a.satisfied == len(a.Spec.Items)
	}
	if span, watched := j.numbers.watched[key]; watched {
		return j.numbers.firstUnsatisfied(span.Start) > span.End
	}
	return j.completed[key].satisfies
}

// followDependencies does nothing for a task that has started before: it heeds them no longer.
func (j *job) followDependencies(t *task) {
	if on := t.Spec.DependsOn; t.Placed.Node != "" || len(on.TaskIDs)+len(on.TaskIDRanges) == 0 {
		return
	}
	if t.template != nil {
		for _, shared := range t.template.prerequisites {
			if shared.inherits(t.Inherited) {
				t.prerequisites, shared.tasks[t.Serial] = shared, t
				return
			}
		}
	}
	t.prerequisites = j.newPrerequisites(t)
	if t.template != nil {
		t.template.prerequisites = append(t.template.prerequisites, t.prerequisites)
	}
}

func (j *job) newPrerequisites(t *task) *prerequisites {
	p := &prerequisites{declared: t.Spec.DependsOn, inherited: map[string]bool{}, tasks: map[int64]*task{t.Serial: t}, first: t}
	names := slices.Clip(p.declared.TaskIDs)
	for _, span := range p.declared.TaskIDRanges {
		j.numbers.watch(span)
		names = append(names, rangeKey(span))
	}
	for _, key := range t.Inherited {
		p.inherited[key] = true
		j.numbers.noteInherited(key)
	}
	p.keys = wire.FoldedSet(names)
	for _, key := range p.keys {
		d := j.dependencies[key]
		if d == nil {
			d = &dependency{met: j.satisfied(key), dependents: map[*prerequisites]bool{}}
			j.dependencies[key] = d
		}
		d.dependents[p] = true
		if !d.met && !p.inherited[key] {
			p.unmet++
		}
	}
	j.prerequisites[p] = t.Serial
	return p
}

func (s *State) unfollowDependencies(t *task) {
	j, p := t.job, t.prerequisites
	if p == nil {
		return
	}
	if s.staleInheritances.listed[p] && !t.gone {
		t.Inherited = slices.Sorted(maps.Keys(p.inherited))
	}
	t.prerequisites = nil
	delete(p.tasks, t.Serial)
	if p.first == t {
		p.first = nil
	}
	if len(p.tasks) > 0 {
		return
	}
	delete(j.prerequisites, p)
	if t.template != nil {
		t.template.prerequisites = slices.DeleteFunc(t.template.prerequisites, func(other *prerequisites) bool { return other == p })
	}
	for _, key := range p.keys {
		d := j.dependencies[key]
		delete(d.dependents, p)
		if len(d.dependents) == 0 {
			delete(j.dependencies, key)
			j.numbers.unwatch(key)
		}
	}
}

func (j *job) updateReadiness(t *task) {
	if t.lacksDependency() || t.Twin.Runs {
		j.ready.remove(t.asReady())
	} else {
		j.ready.add(t.asReady())
	}
}

func (j *job) addUnmet(p *prerequisites, change int) {
	before := p.unmet
	p.unmet += change
	if before == 0 || p.unmet == 0 {
		for _, t := range p.tasks {
			j.updateReadiness(t)
		}
	}
}

// refreshDependents passes a task's change on to whatever depends on it or on its array.
func (s *State) refreshDependents(j *job, key string, a *array) {
	s.refreshDependency(j, key)
	for _, span := range j.numbers.rangesDecidedBy(key) {
		s.refreshDependency(j, span)
	}
	if a != nil {
		s.refreshDependency(j, a.key())
	}
}

func (s *State) refreshDependency(j *job, key string) {
	s.ageDiagnosis(j)
	d := j.dependencies[key]
	if d == nil || d.met == j.satisfied(key) {
		return
	}
	d.met = !d.met
	for p := range d.dependents {
		switch {
		case p.inherited[key]:
		case d.met:
			j.addUnmet(p, -1)
		default:
			j.addUnmet(p, +1)
		}
	}
	s.staleJobs.add(j)
}

// dependentsOf lists them in the order in which they were added.
func (j *job) dependentsOf(d *dependency) []*prerequisites {
	return slices.SortedFunc(maps.Keys(d.dependents), j.byAge)
}

func (j *job) byAge(a, b *prerequisites) int {
	return cmp.Compare(j.prerequisites[a], j.prerequisites[b])
}

// bequeath keeps a dependency met for its dependents when it is deleted after it succeeded.
func (s *State) bequeath(j *job, key string) {
	if d := j.dependencies[key]; d != nil && d.met {
		j.numbers.noteInherited(key)
		for _, p := range j.dependentsOf(d) {
			p.inherited[key] = true
			s.staleInheritances.add(p)
		}
	}
}

// disinherit has dependents wait for the new holder of a name.
func (s *State) disinherit(j *job, key string) {
	d := j.dependencies[key]
	if d == nil {
		return
	}
	for _, p := range j.dependentsOf(d) {
		if !p.inherited[key] {
			continue
		}
		delete(p.inherited, key)
		s.staleInheritances.add(p)
		if !d.met {
			j.addUnmet(p, +1)
		}
	}
}

// saveInheritance writes each task once, however many of its dependencies one call has deleted.
func (s *State) saveInheritance(p *prerequisites) {
	keys := slices.Sorted(maps.Keys(p.inherited))
	for _, t := range inOrder(p.tasks) {
		if !slices.Equal(t.Inherited, keys) {
			t.Inherited = keys
			s.saveTask(t)
		}
	}
}
