package batch

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const (
	// maxEagerDiagnosisSize is the most dependencies for which a diagnosis is made again after every change.
	maxEagerDiagnosisSize = 250
	// A larger diagnosis is kept after a change for this long per dependency, which is many times what it took to make.
	// It may then be late to show a new failure, but never shows one that has been fixed.
	diagnosisLifePerDependency = 100 * time.Microsecond
)

// diagnosis traces all of a job's unmet dependencies to their causes. It is cached, so that reading the job stays cheap.
type diagnosis struct {
	// problems holds the prerequisites that will not be met unless a user acts.
	problems map[*prerequisites]problem
	// samples holds the prerequisites with the worst outlook, and then those of one waiting task of each shape.
	samples []*prerequisites
	// capacity is what a task had to fit in, and nodeSize its source. Both are zero if the job had no pool that it could use.
	capacity amount
	nodeSize *catalog.VMSize
	size     int
}

// cause is what keeps a dependency from being met, traced to where it starts.
type cause struct {
	outlook wire.Outlook
	name    string
	// clause completes the sentence "It depends on NAME, which".
	clause string
	// cycle is where a cycle of dependencies closes.
	cycle *prerequisites
}

type problem struct {
	cause
	// tracing is true while the prerequisites are on the stack of trace.
	tracing, inCycle bool
}

// expireDiagnosis drops a job's diagnosis after a change to its tasks: at once if it is small, and otherwise after a delay.
func (s *State) expireDiagnosis(j *job) {
	switch d := j.diagnosis; {
	case d == nil:
	case d.size <= maxEagerDiagnosisSize:
		j.diagnosis = nil
	case j.diagnosisExpiry.timer == nil:
		j.diagnosisExpiry.Serial = -j.Serial // The job's own timer is for its time limit.
		s.setTimer(&j.diagnosisExpiry, s.now.Add(time.Duration(d.size)*diagnosisLifePerDependency), func() {
			j.diagnosis, j.diagnosisExpiry.timer = nil, nil
		})
	}
}

// invalidateDiagnosis drops a diagnosis that shows problems. Call it after a change that may have fixed one.
func (j *job) invalidateDiagnosis() {
	if j.diagnosis != nil && len(j.diagnosis.problems) > 0 {
		j.diagnosis = nil
	}
}

func (e *explainer) diagnose() *diagnosis {
	if e.diagnosis != nil {
		return e.diagnosis
	}
	j, capacity, nodeSize := e.job, amount{}, (*catalog.VMSize)(nil)
	if len(j.prerequisites) == 0 {
		return &diagnosis{}
	}
	if e.slotWait(math.MaxInt, wire.Resources{}).Reason == wire.WaitTooWide {
		capacity, nodeSize = e.pool.capacity(), e.pool.size
	}
	if j.diagnosis == nil || j.diagnosis.capacity != capacity {
		j.diagnosis = &diagnosis{problems: map[*prerequisites]problem{}, capacity: capacity, nodeSize: nodeSize}
		j.diagnosis.traceAll(j)
	}
	e.diagnosis = j.diagnosis
	return e.diagnosis
}

func (d *diagnosis) traceAll(j *job) {
	var worst *prerequisites
	type shape struct {
		slots, nodes int
		fits         bool
	}
	sampled := map[shape]bool{}
	for _, p := range slices.SortedFunc(maps.Keys(j.prerequisites), j.byAge) {
		d.size += len(p.keys)
		if p.unmet == 0 {
			continue
		}
		d.trace(j, p)
		if worst == nil || outlookRank(d.problems[p].outlook) > outlookRank(d.problems[worst].outlook) {
			worst = p
		}
		size := p.oldest().size()
		if kind := (shape{size.need.slots(), size.nodes, size.need.fitsIn(d.capacity)}); !sampled[kind] {
			sampled[kind] = true
			d.samples = append(d.samples, p)
		}
	}
	if worst != nil {
		d.samples = slices.Insert(d.samples, 0, worst)
	}
	maps.DeleteFunc(d.problems, func(_ *prerequisites, t problem) bool { return t.outlook == wire.Moving })
}

// trace finds the worst cause behind a set of prerequisites, depth first.
// It keeps its own stack, since a chain of dependencies can be longer than Go's stack may grow.
func (d *diagnosis) trace(j *job, from *prerequisites) {
	type frame struct {
		*prerequisites
		names []string
		worst cause
	}
	var stack []frame
	enter := func(p *prerequisites) bool {
		if _, seen := d.problems[p]; seen {
			return false
		}
		d.problems[p] = problem{tracing: true}
		stack = append(stack, frame{p, j.unmetNames(p), cause{outlook: wire.Moving}})
		return true
	}
	enter(from)
	for len(stack) > 0 {
		top := &stack[len(stack)-1]
		if len(top.names) == 0 {
			d.problems[top.prerequisites] = problem{cause: top.worst, inCycle: d.problems[top.worst.cycle].tracing}
			stack = stack[:len(stack)-1]
			continue
		}
		if _, queued := j.directCause(top.names[0]); queued != nil && queued.lacksDependency() && enter(queued.prerequisites) {
			continue
		}
		if c := d.causeOf(j, top.names[0]); outlookRank(c.outlook) > outlookRank(top.worst.outlook) {
			top.worst = c
		}
		top.names = top.names[1:]
	}
}

// unmetNames lists the names of the unmet dependencies. For a range, it gives the first task that is missing.
func (j *job) unmetNames(p *prerequisites) (names []string) {
	unmet := func(key string) bool { return !j.dependencies[key].met && !p.keptMet[key] }
	for _, name := range p.declared.TaskIDs {
		if unmet(wire.Fold(name)) {
			names = append(names, name)
		}
	}
	for _, span := range p.declared.TaskIDRanges {
		if unmet(rangeKey(span)) {
			names = append(names, j.firstMissing(span))
		}
	}
	return names
}

// ownCause is directCause, ignoring producers too.
func (j *job) ownCause(name string) (cause, *task) {
	key := wire.Fold(name)
	because := func(outlook wire.Outlook, clause string) cause {
		return cause{outlook: outlook, name: name, clause: clause}
	}
	t := j.peekTask(key)
	if a := j.arrays[key]; a != nil {
		switch {
		case a.counts.Failed > a.tolerated:
			return because(wire.Blocked, fmt.Sprintf("has %d failed of its %s", a.counts.Failed, wire.Count(a.items.Size, "task"))), nil
		case a.counts.Completed > a.satisfied:
			return because(wire.Blocked, "has tasks whose exit conditions block it"), nil
		case a.counts.Total() < a.items.Size:
			return because(wire.Stalled, "lacks tasks that were deleted"), nil
		}
		t = a.anyActiveTask()
	} else if done, completed := j.completed[key]; done.succeeded {
		return because(wire.Blocked, "has an exit condition that blocks it"), nil
	} else if completed {
		return because(wire.Blocked, "failed"), nil
	} else if t == nil {
		return because(wire.Stalled, "does not exist in job "+j.Spec.ID), nil
	}
	if t != nil && t.State != wire.TaskActive {
		t = nil
	}
	return because(wire.Moving, "has not finished"), t
}

func (d *diagnosis) causeOf(j *job, name string) cause {
	own, queued := j.directCause(name)
	if queued == nil {
		return own
	}
	const cyclic = "is part of a cycle of dependencies"
	switch behind := d.problems[queued.prerequisites]; {
	case behind.tracing:
		return cause{wire.Blocked, name, cyclic, queued.prerequisites}
	case behind.inCycle:
		return cause{wire.Blocked, name, cyclic, behind.cycle}
	case outlookRank(behind.outlook) > outlookRank(wire.Moving) && queued.lacksDependency():
		return behind.cause
	case d.nodeSize == nil:
	case queued.Spec.RequiredSlots > d.capacity.slots():
		return cause{wire.Blocked, name, fmt.Sprintf("needs %d slots where a node has %d", queued.Spec.RequiredSlots, d.capacity.slots()), nil}
	case !queued.size().need.fitsIn(d.capacity):
		return tooLargeCause(name, queued, d.nodeSize)
	}
	return own
}

func tooLargeCause(name string, t *task, size *catalog.VMSize) cause {
	_, asked, has := validate.Excess(t.Spec.Resources(), size)
	return cause{outlook: wire.Blocked, name: name, clause: fmt.Sprintf("needs %s where a node has %s", asked, has)}
}
