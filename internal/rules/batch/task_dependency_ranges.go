package batch

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/google/btree"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// rangeIndex tracks the dependencies on ranges of task ids. It keeps the satisfied numbers as unbroken
// intervals, so that a range is met when one interval holds it, however many numbers that is.
type rangeIndex struct {
	// satisfied counts, by number, the tasks that let dependents run: 4 and 04 are the same number.
	satisfied map[int]int
	intervals *btree.BTreeG[wire.Range]
	// watched holds the ranges that queued tasks depend on, by rangeKey. byStart and byEnd hold the same ranges, sorted.
	watched        map[string]wire.Range
	byStart, byEnd *btree.BTreeG[wire.Range]
	// keptMet holds the watched ranges that may be kept met for a queued task: see keepDependencyMet.
	keptMet map[string]wire.Range
}

func newRangeIndex() rangeIndex {
	startFirst := func(a, b wire.Range) bool {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End)) < 0
	}
	endFirst := func(a, b wire.Range) bool {
		return cmp.Or(cmp.Compare(a.End, b.End), cmp.Compare(a.Start, b.Start)) < 0
	}
	return rangeIndex{
		satisfied: map[int]int{}, watched: map[string]wire.Range{}, keptMet: map[string]wire.Range{},
		intervals: btree.NewG(btreeDegree, startFirst), byStart: btree.NewG(btreeDegree, startFirst), byEnd: btree.NewG(btreeDegree, endFirst),
	}
}

// rangeKey is a range's key among a job's dependencies. It holds dots, which no task's name can.
func rangeKey(r wire.Range) string { return fmt.Sprintf("%d..%d", r.Start, r.End) }

func (n *rangeIndex) watch(r wire.Range) {
	n.watched[rangeKey(r)] = r
	n.byStart.ReplaceOrInsert(r)
	n.byEnd.ReplaceOrInsert(r)
}

// unwatch stops tracking a range. It does nothing for the key of a task or an array.
func (n *rangeIndex) unwatch(key string) {
	if r, watched := n.watched[key]; watched {
		delete(n.watched, key)
		delete(n.keptMet, key)
		n.byStart.Delete(r)
		n.byEnd.Delete(r)
	}
}

func (n *rangeIndex) markKeptMet(key string) {
	if r, watched := n.watched[key]; watched {
		n.keptMet[key] = r
	}
}

// takeKeptMet removes from keptMet the ranges that hold a task's number, and gives their keys.
func (n *rangeIndex) takeKeptMet(key string) (keys []string) {
	number, ok := wire.TaskNumber(key)
	if !ok {
		return nil
	}
	for key, r := range n.keptMet {
		if r.Holds(number) {
			delete(n.keptMet, key)
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (n *rangeIndex) intervalAt(number int) (interval wire.Range, found bool) {
	n.intervals.DescendLessOrEqual(wire.Range{Start: number, End: math.MaxInt}, func(last wire.Range) bool {
		interval, found = last, last.Holds(number)
		return false
	})
	return interval, found
}

// intervalAround gives the interval that holds a number, or that would if the number were satisfied.
func (n *rangeIndex) intervalAround(number int) wire.Range {
	around := wire.Range{Start: number, End: number}
	if below, found := n.intervalAt(number - 1); found {
		around.Start = below.Start
	}
	if above, found := n.intervalAt(number + 1); found {
		around.End = above.End
	}
	return around
}

func (n *rangeIndex) firstUnsatisfied(from int) int {
	if interval, found := n.intervalAt(from); found {
		return interval.End + 1
	}
	return from
}

// count records that a task has begun (+1) or ceased (-1) to let its dependents run.
func (n *rangeIndex) count(key string, sign int) {
	number, ok := wire.TaskNumber(key)
	if !ok {
		return
	}
	n.satisfied[number] += sign
	whole := n.intervalAround(number)
	parts := []wire.Range{{Start: whole.Start, End: number - 1}, {Start: number + 1, End: whole.End}}
	if n.satisfied[number] > 0 {
		n.intervals.Delete(parts[0])
		n.intervals.Delete(parts[1])
		n.intervals.ReplaceOrInsert(whole)
		return
	}
	delete(n.satisfied, number)
	n.intervals.Delete(whole)
	for _, part := range parts {
		if part.Start <= part.End {
			n.intervals.ReplaceOrInsert(part)
		}
	}
}

// rangesDecidedBy lists the keys of the watched ranges that hold a task, and whose other numbers are all satisfied.
// It searches the shorter side of the task's interval, so that no order of completion makes it slow.
func (n *rangeIndex) rangesDecidedBy(key string) (keys []string) {
	number, ok := wire.TaskNumber(key)
	if !ok || len(n.watched) == 0 {
		return nil
	}
	interval := n.intervalAround(number)
	consider := func(r wire.Range) {
		if r.Holds(number) && interval.Holds(r.Start) && interval.Holds(r.End) {
			keys = append(keys, rangeKey(r))
		}
	}
	if number-interval.Start < interval.End-number {
		n.byStart.AscendGreaterOrEqual(wire.Range{Start: interval.Start}, func(r wire.Range) bool {
			consider(r)
			return r.Start <= number
		})
	} else {
		n.byEnd.AscendGreaterOrEqual(wire.Range{End: number}, func(r wire.Range) bool {
			consider(r)
			return r.End <= interval.End
		})
	}
	return keys
}

// firstMissing names a task that an unmet range waits for.
func (j *job) firstMissing(r wire.Range) string {
	number := strconv.Itoa(j.ranges.firstUnsatisfied(r.Start))
	for name := number; len(name) <= wire.MaxIDLength; name = "0" + name {
		if j.hasTask(name) {
			return name
		}
	}
	return number
}
