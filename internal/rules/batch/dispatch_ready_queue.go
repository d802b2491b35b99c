package batch

import (
	"cmp"

	"github.com/google/btree"
)

// taskSize is how many slots a task takes, on how many nodes.
type taskSize struct{ slots, nodes int }

// readyTask is an entry of a readyQueue. Entries are ordered by width first, so that a task that is too wide holds up no other.
type readyTask struct {
	taskSize
	order int64
	key   string
}

func (a readyTask) before(b readyTask) bool {
	return cmp.Or(cmp.Compare(a.slots, b.slots), cmp.Compare(a.order, b.order)) < 0
}

func (t *task) asReady() readyTask {
	ready := readyTask{taskSize: taskSize{t.Spec.RequiredSlots, t.instances()}, order: t.Order, key: t.key()}
	if t.Manager {
		ready.order = 0
	}
	return ready
}

// readyQueue holds a job's active tasks whose dependencies are met.
type readyQueue struct {
	tasks *btree.BTreeG[readyTask]
	// bySize counts the tasks by size, so that an autoscale sample need not walk the queue.
	bySize map[taskSize]int
}

func newReadyQueue() readyQueue {
	return readyQueue{btree.NewG(btreeDegree, readyTask.before), map[taskSize]int{}}
}

func (q readyQueue) add(t readyTask) {
	if _, had := q.tasks.ReplaceOrInsert(t); !had {
		q.bySize[t.taskSize]++
	}
}

func (q readyQueue) remove(t readyTask) {
	if _, had := q.tasks.Delete(t); had {
		q.bySize[t.taskSize]--
	}
}

// firstOfWidth gives the oldest of the narrowest tasks that take at least the given number of slots.
func (q readyQueue) firstOfWidth(slots int) (first readyTask, found bool) {
	q.tasks.AscendGreaterOrEqual(readyTask{taskSize: taskSize{slots: slots}}, func(t readyTask) bool {
		first, found = t, true
		return false
	})
	return first, found
}
