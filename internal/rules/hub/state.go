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
	// tokenPrefix keeps a token of an earlier engine from matching.
	tokenPrefix string

	hubs     map[int64]*Hub
	alarms   *btree.BTreeG[*alarm]
	toSettle []*Hub
	journal  journal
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
	// toCheck are the instances that Settle has yet to look at.
	toCheck     []*instance
	needsSettle bool
	deleted     bool

	queues          []*workQueue
	workers         []*Worker
	partitionOwners []*Worker
	workItemLocks   map[string]*workItemLock
	// locked counts the items that workers hold, also those of workers that have gone.
	locked itemCounts
	// lockedActivities counts them by partition, where activities have one.
	lockedActivities []int

	counts   map[dt.Status]int
	entities int
	receipts receipts
	cache    cache
	scaler   scaler
}

// New makes an empty State.
func New(config Config, now time.Time) *State {
	return &State{config: config, now: now, tokenPrefix: config.NewID()[:12], hubs: map[int64]*Hub{}, alarms: btree.NewG(btreeDegree, (*alarm).before)}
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
			workItemLocks: map[string]*workItemLock{}, counts: map[dt.Status]int{}, cache: cache{entries: list.New()},
		}
		if count := news.Spec.PartitionCount; count != nil {
			h.partitionOwners, h.lockedActivities = make([]*Worker, *count), make([]int, *count)
		}
		s.hubs[h.id] = h
	}
	if h.spec, h.outage = news.Spec, news.Outage; h.outage != nil {
		for _, w := range slices.Clone(h.workers) {
			h.closeStream(w)
			h.Disconnect(w)
		}
	}
	h.trimCache()
	h.startScaler()
	h.requestSettle()
}

func (h *Hub) drop() {
	for _, w := range h.workers {
		h.closeStream(w)
	}
	for _, l := range h.workItemLocks {
		h.clearAlarm(&l.alarm)
	}
	for _, in := range h.instances {
		h.clearAlarm(&in.backoff)
	}
	h.pending.Ascend(func(m *message) bool {
		h.clearAlarm(&m.alarm)
		return true
	})
	h.clearAlarm(&h.cache.alarm)
	h.clearAlarm(&h.scaler.alarm)
	h.deleted, h.workers = true, nil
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

// requestSettle has Settle look at the hub.
func (h *Hub) requestSettle() {
	if !h.needsSettle {
		h.needsSettle, h.toSettle = true, append(h.toSettle, h)
	}
}

// Settle hands out the work that has become possible since the last call.
func (s *State) Settle() {
	for i := 0; i < len(s.toSettle); i++ {
		h := s.toSettle[i]
		if h.needsSettle = false; h.deleted {
			continue
		}
		for j := 0; j < len(h.toCheck); j++ {
			h.checkReady(h.toCheck[j])
		}
		h.toCheck = nil
		h.dispatch()
		h.recordLoad()
	}
	s.toSettle = nil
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
	fire  func()
}

func (a *alarm) before(other *alarm) bool {
	if !a.at.Equal(other.at) {
		return a.at.Before(other.at)
	}
	return a.order < other.order
}

// setAlarm replaces the alarm that is in a slot.
func (s *State) setAlarm(slot **alarm, at time.Time, ring func()) {
	s.clearAlarm(slot)
	*slot = &alarm{at, s.nextSerial(), func() {
		*slot = nil
		ring()
	}}
	s.alarms.ReplaceOrInsert(*slot)
}

func (s *State) clearAlarm(slot **alarm) {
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
		next.fire()
	}
}

// NextDeadline is when Advance next has something to do.
func (s *State) NextDeadline() (time.Time, bool) {
	if next, ok := s.alarms.Min(); ok {
		return next.at, true
	}
	return time.Time{}, false
}

// mustRead stops the engine if what it stored cannot be read. The rules are then
// half way through a change, which must never be saved; a restart loses nothing.
func mustRead[T any](value T, err error) T {
	if err != nil {
		panic("reading a task hub's records: " + err.Error())
	}
	return value
}
