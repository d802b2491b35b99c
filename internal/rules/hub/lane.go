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

// route is all that decides which workers may have an item.
type route struct {
	kind          workKind
	name, version string
	partition     int
	// detour counts the deliveries in a row that came to nothing. Each next one goes to another worker.
	detour int
}

// lane queues the items of one route, so that those which no worker can take hold up no others.
type lane struct {
	route
	turns   list.List
	blocked bool
}

// turn is the place in a lane of an instance or an activity.
type turn struct {
	lane     *lane
	element  *list.Element
	order    int64
	since    time.Time
	instance *instance
	activity *message
}

func (l *lane) head() *turn {
	first, _ := l.turns.Front().Value.(*turn)
	return first
}

// leave does nothing for what is in no lane.
func (t *turn) leave() {
	if t == nil {
		return
	}
	if t.lane.turns.Remove(t.element); t.instance != nil {
		t.instance.place = nil
	} else {
		t.activity.place = nil
	}
}

// partitionOf must stay as it is, or instances would change workers with an upgrade.
func (h *Hub) partitionOf(id string) int {
	if len(h.owners) == 0 {
		return anyWorker
	}
	return int(int64(crc32.ChecksumIEEE([]byte(id))) % int64(len(h.owners))) // As an int of 32 bits, the sum could be negative.
}

func (h *Hub) queueInstance(in *instance) {
	way := route{orchestratorWork, in.state().GetName(), in.state().GetVersion().GetValue(), h.partitionOf(in.id), in.setbacks}
	if isEntity(in.id) {
		way.kind = entityWork
		way.name, _, _ = strings.Cut(in.id[1:], "@")
	}
	in.place = h.queue(way, &turn{instance: in})
}

func (h *Hub) queueActivity(m *message) {
	way := route{activityWork, m.Activity.Name, m.Activity.Version.GetValue(), anyWorker, 0}
	if h.spec.Profile == wire.Netherite {
		way.partition = h.partitionOf(m.Target.InstanceId)
	}
	m.place = h.queue(way, &turn{activity: m})
}

func (h *Hub) queue(way route, t *turn) *turn {
	i := slices.IndexFunc(h.lanes, func(l *lane) bool { return l.route == way })
	if i < 0 {
		i, h.lanes = len(h.lanes), append(h.lanes, &lane{route: way})
	}
	t.lane, t.order, t.since = h.lanes[i], h.nextSerial(), h.now
	t.element = t.lane.turns.PushBack(t)
	h.touch()
	return t
}

// dispatch hands out the oldest item that some worker has room for, until there is none.
func (h *Hub) dispatch() {
	for _, l := range h.lanes {
		l.blocked = false
	}
	for len(h.workers) > 0 {
		var oldest *lane
		for _, l := range h.lanes {
			if !l.blocked && l.turns.Len() > 0 && (oldest == nil || l.head().order < oldest.head().order) {
				oldest = l
			}
		}
		if oldest == nil {
			break
		}
		if w := h.workerFor(oldest.route); w == nil {
			oldest.blocked = true
		} else {
			h.handOut(oldest.head(), w)
		}
	}
	h.lanes = slices.DeleteFunc(h.lanes, func(l *lane) bool { return l.turns.Len() == 0 })
}

// demand counts items by the limit that they fall under.
type demand struct{ orchestrators, activities int }

func (d *demand) of(kind workKind) *int {
	if kind == activityWork {
		return &d.activities
	}
	return &d.orchestrators
}

// backlog is the work that no worker has yet.
func (h *Hub) backlog() (instances, activities wire.Queue) {
	for _, l := range h.lanes {
		queue := &instances
		if l.kind == activityWork {
			queue = &activities
		}
		if l.turns.Len() > 0 {
			queue.Length += l.turns.Len()
			queue.Wait = max(queue.Wait, wire.Duration(h.now.Sub(l.head().since)))
		}
	}
	return instances, activities
}
