package batch

import (
	"slices"

	"github.com/google/btree"
)

// taskSize is what a task takes of a node, on how many nodes.
type taskSize struct {
	need  amount
	nodes int
}

func (t *task) size() taskSize {
	return taskSize{amountOf(t.Spec.RequiredSlots, t.Spec.Resources()), t.instances()}
}

// readyTask is an entry of a readyQueue. Entries are ordered by need first, so that a task that is too large holds up no other.
type readyTask struct {
	line  *readyLine
	order int64
	key   string
}

func (a readyTask) before(b readyTask) bool {
	if a.line == b.line {
		return a.order < b.order
	}
	return slices.Compare(a.line.amount[:], b.line.amount[:]) < 0
}

// readyLine stands for the ready tasks of one need. It has the order and the key of the oldest, and counts those that run on one node.
type readyLine = amountEntry[string]

// readyQueue holds a job's active tasks whose dependencies are met.
type readyQueue struct {
	// tasks has only the first and the last of a block. lines counts them all.
	tasks  *btree.BTreeG[readyTask]
	byNeed map[amount]*readyLine
	lines  amountTree[string]
	// multiInstance counts the tasks that lines leaves out.
	multiInstance map[taskSize]int
}

func newReadyQueue() readyQueue {
	return readyQueue{tasks: btree.NewG(btreeDegree, readyTask.before), byNeed: map[amount]*readyLine{}, multiInstance: map[taskSize]int{}}
}

func (t *task) readyIn(line *readyLine) readyTask {
	if t.Manager {
		return readyTask{line, 0, t.key()}
	}
	return readyTask{line, t.Order, t.key()}
}

func (b *block) lastReadyIn(line *readyLine) readyTask {
	return readyTask{line, b.serialOf(b.last.index), b.last.key}
}

func (q *readyQueue) add(t *task) {
	size := t.size()
	line := q.byNeed[size.need]
	if line == nil {
		line = &readyLine{amount: size.need}
		q.byNeed[size.need] = line
	}
	if _, had := q.tasks.ReplaceOrInsert(t.readyIn(line)); !had {
		if t.standsIn() {
			q.tasks.ReplaceOrInsert(t.block.lastReadyIn(line))
		}
		q.updateLine(line, size, t.count())
	}
}

func (q *readyQueue) remove(t *task) {
	size := t.size()
	if line := q.byNeed[size.need]; line != nil {
		if _, had := q.tasks.Delete(t.readyIn(line)); had {
			if t.standsIn() {
				q.tasks.Delete(t.block.lastReadyIn(line))
			}
			q.updateLine(line, size, -t.count())
		}
	}
}

func (q *readyQueue) updateLine(line *readyLine, size taskSize, change int) {
	q.lines.remove(line)
	if size.nodes == 1 {
		line.count += change
	} else {
		addCount(q.multiInstance, size, change)
	}
	var first readyTask
	q.tasks.AscendGreaterOrEqual(readyTask{line: line}, func(t readyTask) bool {
		first = t
		return false
	})
	if first.line != line {
		delete(q.byNeed, line.amount)
		return
	}
	line.order, line.value = first.order, first.key
	q.lines.insert(line)
}

// oldest gives the key of the oldest task whose need is admitted, or "". A need that is not admitted rules out all larger ones.
func (q *readyQueue) oldest(admits func(amount) bool) string {
	return q.lines.cheapest(func(least, _ amount) float64 {
		if admits(least) {
			return 0
		}
		return unfit
	}, nil)
}

// largest gives the keys of the widest task, and of those that need the most cores, memory and GPUs. If any task fits no node, one of these does not.
func (q *readyQueue) largest() (keys []string) {
	widest, found := q.tasks.Max()
	if !found {
		return nil
	}
	keys = append(keys, widest.key)
	for _, part := range []int{milliCoresPart, memoryPart, gpusPart} {
		if q.lines.root.most[part] > 0 {
			keys = append(keys, q.lines.cheapest(func(_, most amount) float64 { return -float64(most[part]) }, nil))
		}
	}
	return keys
}
