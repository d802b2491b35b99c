package hub

import (
	"container/list"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

type workKind int

const (
	orchestratorWork workKind = iota
	entityWork
	activityWork
)

// anyWorker is the partition of work that is not partitioned.
const anyWorker = -1

// queueKey is all that decides which workers may have an item.
type queueKey struct {
	kind          workKind
	name, version string
	partition     int
	// abandonCount counts the deliveries in a row that came to nothing. Each next one goes to another worker.
	abandonCount int
}

// workQueue queues the items of one route, so that those which no worker can take hold up no others.
type workQueue struct {
	queueKey
	entries list.List
	blocked bool
}

// queueEntry is the place in a lane of an instance or an activity.
type queueEntry struct {
	queue    *workQueue
	element  *list.Element
	order    int64
	enqueued time.Time
	instance *instance
	activity *message
}

func (l *workQueue) head() *queueEntry {
	first, _ := l.entries.Front().Value.(*queueEntry)
	return first
}

// remove does nothing for what is in no lane.
func (t *queueEntry) remove() {
	if t == nil {
		return
	}
	if t.queue.entries.Remove(t.element); t.instance != nil {
		t.instance.queueEntry = nil
	} else {
		t.activity.queueEntry = nil
	}
}

// partitionOf must stay as it is, or instances would change workers with an upgrade.
func (h *Hub) partitionOf(id string) int {
	if len(h.partitionOwners) == 0 {
		return anyWorker
	}
	return int(int64(crc32.ChecksumIEEE([]byte(id))) % int64(len(h.partitionOwners))) // As an int of 32 bits, the sum could be negative.
}

func (h *Hub) enqueueInstance(in *instance) {
	way := queueKey{orchestratorWork, in.state().GetName(), in.state().GetVersion().GetValue(), h.partitionOf(in.id), in.abandonCount}
	if isEntity(in.id) {
		way.kind = entityWork
		way.name, _, _ = strings.Cut(in.id[1:], "@")
	}
	in.queueEntry = h.enqueue(way, &queueEntry{instance: in})
}

func (h *Hub) enqueueActivity(m *message) {
	way := queueKey{activityWork, m.Activity.Name, m.Activity.Version.GetValue(), anyWorker, 0}
	if h.spec.Profile == wire.Netherite {
		way.partition = h.partitionOf(m.Target.InstanceId)
	}
	m.queueEntry = h.enqueue(way, &queueEntry{activity: m})
}

func (h *Hub) enqueue(way queueKey, t *queueEntry) *queueEntry {
	i := slices.IndexFunc(h.queues, func(l *workQueue) bool { return l.queueKey == way })
	if i < 0 {
		i, h.queues = len(h.queues), append(h.queues, &workQueue{queueKey: way})
	}
	t.queue, t.order, t.enqueued = h.queues[i], h.nextSerial(), h.now
	t.element = t.queue.entries.PushBack(t)
	h.requestSettle()
	return t
}

// dispatch hands out the oldest item that some worker has room for, until there is none.
func (h *Hub) dispatch() {
	for _, l := range h.queues {
		l.blocked = false
	}
	for len(h.workers) > 0 {
		var oldest *workQueue
		for _, l := range h.queues {
			if !l.blocked && l.entries.Len() > 0 && (oldest == nil || l.head().order < oldest.head().order) {
				oldest = l
			}
		}
		if oldest == nil {
			break
		}
		if w := h.workerFor(oldest.queueKey); w == nil {
			oldest.blocked = true
		} else {
			h.dispatchTo(oldest.head(), w)
		}
	}
	h.queues = slices.DeleteFunc(h.queues, func(l *workQueue) bool { return l.entries.Len() == 0 })
}

// itemCounts counts items by the limit that they fall under.
type itemCounts struct{ orchestrators, activities int }

func (d *itemCounts) of(kind workKind) *int {
	if kind == activityWork {
		return &d.activities
	}
	return &d.orchestrators
}

// backlog is the work that no worker has yet.
func (h *Hub) backlog() (instances, activities wire.Queue) {
	for _, l := range h.queues {
		queue := &instances
		if l.kind == activityWork {
			queue = &activities
		}
		if l.entries.Len() > 0 {
			queue.Length += l.entries.Len()
			queue.Wait = max(queue.Wait, wire.Duration(h.now.Sub(l.head().enqueued)))
		}
	}
	return instances, activities
}
