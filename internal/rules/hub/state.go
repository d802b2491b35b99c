// Package hub holds the rules of task hubs: histories, queues, partitions and the scale controller.
//
// Like package batch it does no I/O and reads no clock. A caller sets the time
// with Advance, calls operations, lets Settle hand out work, and collects what
// to save and to send with TakeChanges. Messages are all in memory; an instance
// is there only while it has something to do or is cached.
package hub

import (
	"container/list"
	"slices"
	"time"

	"github.com/google/btree"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const btreeDegree = 16

// Archive reads back what has been committed.
type Archive interface {
	// Instance gives nil for one that does not exist.
	Instance(hub int64, id string) ([]byte, error)
	// History joins an instance's chunks.
	History(hub int64, id string) ([]byte, error)
	Children(hub int64, parent string) ([]string, error)
}

// Host runs managed workers.
type Host interface {
	Workers(hub int64) (target int, running []wire.ManagedWorker)
	ScaleWorkers(hub int64, target int, reason string)
	DismissWorker(run int64, complaint string)
	WorkerServed(hub int64)
	// Current is false of a run that is over, or has been given up.
	Current(run int64) bool
}

// Config is what a State needs from its surroundings.
type Config struct {
	Archive Archive
	Host    Host
	// NewID gives 32 hex digits that are never given again.
	NewID func() string
}

// State is all that is live in one engine's hubs. It is not safe for concurrent use.
type State struct {
	config Config
	now    time.Time
	serial int64
	// epoch keeps a token of an earlier engine from matching.
	epoch string

	hubs    map[int64]*Hub
	alarms  *btree.BTreeG[*alarm]
	stale   []*Hub
	journal journal
}

// Hub is one task hub.
type Hub struct {
	*State
	id     int64
	spec   *wire.HubSpec
	outage *wire.Error

	instances map[string]*instance
	// pending holds the messages that are in no inbox: timers, and activities.
	pending *btree.BTreeG[*message]
	// woken are the instances that Settle has yet to look at.
	woken  []*instance
	listed bool
	gone   bool

	lanes   []*lane
	workers []*Worker
	owners  []*Worker
	leases  map[string]*lease
	// leased counts the items that workers hold, also those of workers that have gone.
	leased demand
	// activitiesOut counts them by partition, where activities have one.
	activitiesOut []int

	counts   map[dt.Status]int
	entities int
	receipts receipts
	cache    cache
	scaler   scaler
}

// New makes an empty State.
func New(config Config, now time.Time) *State {
	return &State{config: config, now: now, epoch: config.NewID()[:12], hubs: map[int64]*Hub{}, alarms: btree.NewG(btreeDegree, (*alarm).before)}
}

// Declare makes, changes or deletes a hub.
func (s *State) Declare(news wire.HubNews) {
	h := s.hubs[news.Serial]
	switch {
	case news.Spec == nil && h != nil:
		h.drop()
		return
	case news.Spec == nil:
		return
	case h == nil:
		h = &Hub{
			State: s, id: news.Serial, instances: map[string]*instance{}, pending: btree.NewG(btreeDegree, (*message).before),
			leases: map[string]*lease{}, counts: map[dt.Status]int{}, cache: cache{entries: list.New()},
		}
		if count := news.Spec.PartitionCount; count != nil {
			h.owners, h.activitiesOut = make([]*Worker, *count), make([]int, *count)
		}
		s.hubs[h.id] = h
	}
	if h.spec, h.outage = news.Spec, news.Outage; h.outage != nil {
		for _, w := range slices.Clone(h.workers) {
			h.hangUp(w)
			h.Disconnect(w)
		}
	}
	h.trimCache()
	h.watchWorkers()
	h.touch()
}

func (h *Hub) drop() {
	for _, w := range h.workers {
		h.hangUp(w)
	}
	for _, l := range h.leases {
		h.clear(&l.alarm)
	}
	for _, in := range h.instances {
		h.clear(&in.pause)
	}
	h.pending.Ascend(func(m *message) bool {
		h.clear(&m.alarm)
		return true
	})
	h.clear(&h.cache.alarm)
	h.clear(&h.scaler.alarm)
	h.gone, h.workers = true, nil
	delete(h.hubs, h.id)
	h.journal.dropped = append(h.journal.dropped, h.id)
}

// Hub finds a hub by the serial of its declaration.
func (s *State) Hub(serial int64) (*Hub, error) {
	if h := s.hubs[serial]; h != nil {
		return h, nil
	}
	return nil, wire.Errorf(wire.HubNotFound, "The task hub has been deleted.")
}

// Outage refuses every call while the hub's region is down.
func (h *Hub) Outage() error {
	if h.outage == nil {
		return nil
	}
	return h.outage
}

// touch has Settle look at the hub.
func (h *Hub) touch() {
	if !h.listed {
		h.listed, h.stale = true, append(h.stale, h)
	}
}

// Settle hands out the work that has become possible since the last call.
func (s *State) Settle() {
	for i := 0; i < len(s.stale); i++ {
		h := s.stale[i]
		if h.listed = false; h.gone {
			continue
		}
		for j := 0; j < len(h.woken); j++ {
			h.attend(h.woken[j])
		}
		h.woken = nil
		h.dispatch()
		h.watchLoad()
	}
	s.stale = nil
}

// nextSerial orders messages, also across restarts.
func (s *State) nextSerial() int64 {
	s.serial = max(s.serial+1, s.now.UnixMicro())
	return s.serial
}

// alarm is a deadline. It is derived from its owner, never stored.
type alarm struct {
	at    time.Time
	order int64
	ring  func()
}

func (a *alarm) before(other *alarm) bool {
	if !a.at.Equal(other.at) {
		return a.at.Before(other.at)
	}
	return a.order < other.order
}

// set replaces the alarm that is in a slot.
func (s *State) set(slot **alarm, at time.Time, ring func()) {
	s.clear(slot)
	*slot = &alarm{at, s.nextSerial(), func() {
		*slot = nil
		ring()
	}}
	s.alarms.ReplaceOrInsert(*slot)
}

func (s *State) clear(slot **alarm) {
	if *slot != nil {
		s.alarms.Delete(*slot)
		*slot = nil
	}
}

// Advance sets the time and carries out what has come due.
func (s *State) Advance(now time.Time) {
	for s.now = now; ; {
		next, ok := s.alarms.Min()
		if !ok || next.at.After(now) {
			return
		}
		s.alarms.Delete(next)
		next.ring()
	}
}

// NextDeadline is when Advance next has something to do.
func (s *State) NextDeadline() (time.Time, bool) {
	if next, ok := s.alarms.Min(); ok {
		return next.at, true
	}
	return time.Time{}, false
}

// archived stops the engine if what it stored cannot be read. The rules are then
// half way through a change, which must never be saved; a restart loses nothing.
func archived[T any](value T, err error) T {
	if err != nil {
		panic("reading a task hub's records: " + err.Error())
	}
	return value
}
