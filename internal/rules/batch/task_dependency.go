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

// prerequisites is the set of dependencies that a queued task waits for.
// The tasks of an array share one, so that many items with many dependencies cost the sum of the two and not their product.
type prerequisites struct {
	declared wire.DependsOn
	keys     []string
	// keptMet holds the keys that succeeded and were then deleted. unmet counts the others that are not met.
	keptMet map[string]bool
	unmet   int

	tasks map[int64]*task
	// first caches the result of oldest.
	first *task
}

func (p *prerequisites) oldest() *task {
	if p.first == nil && len(p.tasks) > 0 {
		p.first = p.tasks[slices.Min(slices.Collect(maps.Keys(p.tasks)))]
	}
	return p.first
}

func (p *prerequisites) keepsMet(keys []string) bool {
	return len(keys) == len(p.keptMet) && !slices.ContainsFunc(keys, func(key string) bool { return !p.keptMet[key] })
}

func (t *task) lacksDependency() bool { return t.prerequisites != nil && t.prerequisites.unmet > 0 }

func (j *job) satisfied(key string) bool {
	if j.stages[key].awaitsInputs() {
		return false
	}
	if a := j.arrays[key]; a != nil {
		return a.satisfied == a.items.Size
	}
	if span, watched := j.ranges.watched[key]; watched {
		return j.ranges.firstUnsatisfied(span.Start) > span.End
	}
	return j.completed[key].satisfies
}

// followDependencies has a queued task wait for its dependencies. A task that has started before does not wait for them again.
func (j *job) followDependencies(t *task) {
	if on := t.Spec.DependsOn; t.Placed.Node != "" || len(on.TaskIDs)+len(on.TaskIDRanges) == 0 {
		return
	}
	if t.template != nil {
		for _, shared := range t.template.prerequisites {
			if shared.keepsMet(t.KeptMet) {
				t.prerequisites = shared
				shared.tasks[t.Serial], j.prerequisites[shared] = t, min(j.prerequisites[shared], t.Serial)
				if shared.first != nil && t.Serial < shared.first.Serial {
					shared.first = t
				}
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
	p := &prerequisites{declared: t.Spec.DependsOn, keptMet: map[string]bool{}, tasks: map[int64]*task{t.Serial: t}, first: t}
	names := slices.Clip(p.declared.TaskIDs)
	for _, span := range p.declared.TaskIDRanges {
		j.ranges.watch(span)
		names = append(names, rangeKey(span))
	}
	for _, key := range t.KeptMet {
		p.keptMet[key] = true
		j.ranges.markKeptMet(key)
	}
	p.keys = wire.FoldedSet(names)
	for _, key := range p.keys {
		d := j.dependencies[key]
		if d == nil {
			d = &dependency{met: j.satisfied(key), dependents: map[*prerequisites]bool{}}
			j.dependencies[key] = d
		}
		d.dependents[p] = true
		if !d.met && !p.keptMet[key] {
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
	if s.staleKeptMet.listed[p] && !t.gone {
		t.KeptMet = slices.Sorted(maps.Keys(p.keptMet))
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
			j.ranges.unwatch(key)
		}
	}
}

func (s *State) updateReadiness(t *task) {
	j := t.job
	t.countAwaitingInputs(t.lacksInputs())
	if t.lacksDependency() || t.awaitedIn != nil || t.Peer.Runs || t.pausing() {
		j.ready.remove(t)
		t.heldBack = true
		s.withdrawAssignment(t)
		return
	}
	if t.Assigned == nil {
		j.ready.add(t)
	}
	if t.heldBack {
		t.heldBack, t.Released = false, release{At: s.now}
		if s.now.Sub(j.lastAttempt.At) < releaseLag {
			t.Released.After = j.lastAttempt.After
		}
	}
}

func (s *State) addUnmet(p *prerequisites, change int) {
	before := p.unmet
	p.unmet += change
	if before == 0 || p.unmet == 0 {
		for _, t := range p.tasks {
			s.updateReadiness(t)
		}
	}
}

// refreshDependents passes a task's change on to whatever depends on it or on its array.
func (s *State) refreshDependents(j *job, key string, a *array) {
	s.refreshDependency(j, key)
	for _, span := range j.ranges.rangesDecidedBy(key) {
		s.refreshDependency(j, span)
	}
	if a != nil {
		s.refreshDependency(j, a.key())
	}
}

func (s *State) refreshDependency(j *job, key string) {
	s.expireDiagnosis(j)
	d := j.dependencies[key]
	if d == nil || d.met == j.satisfied(key) {
		return
	}
	d.met = !d.met
	for p := range d.dependents {
		switch {
		case p.keptMet[key]:
		case d.met:
			s.addUnmet(p, -1)
		default:
			s.addUnmet(p, +1)
		}
	}
	s.staleJobs.add(j)
}

// dependentsOf lists the prerequisites that hold a dependency, oldest first.
func (j *job) dependentsOf(d *dependency) []*prerequisites {
	return slices.SortedFunc(maps.Keys(d.dependents), j.byAge)
}

func (j *job) byAge(a, b *prerequisites) int {
	return cmp.Compare(j.prerequisites[a], j.prerequisites[b])
}

// keepDependencyMet is for a task or an array that is being deleted: if it had succeeded, its current dependents need not wait for it.
func (s *State) keepDependencyMet(j *job, key string) {
	if d := j.dependencies[key]; d != nil && d.met {
		j.ranges.markKeptMet(key)
		for _, p := range j.dependentsOf(d) {
			p.keptMet[key] = true
			s.staleKeptMet.add(p)
		}
	}
}

// resetDependency undoes keepDependencyMet when a new task or array takes the name: the dependents wait for that.
func (s *State) resetDependency(j *job, key string) {
	d := j.dependencies[key]
	if d == nil {
		return
	}
	for _, p := range j.dependentsOf(d) {
		if !p.keptMet[key] {
			continue
		}
		delete(p.keptMet, key)
		s.staleKeptMet.add(p)
		if !d.met {
			s.addUnmet(p, +1)
		}
	}
}

// saveKeptMet stores keptMet in the tasks' records. Settle calls it, so that deleting many dependencies writes each task only once.
func (s *State) saveKeptMet(p *prerequisites) {
	keys := slices.Sorted(maps.Keys(p.keptMet))
	for _, t := range inOrder(p.tasks) {
		if !slices.Equal(t.KeptMet, keys) {
			t.KeptMet = keys
			s.saveTask(t)
		}
	}
}
