package hub

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// disconnectGrace is how long the items of a closed stream stay with its worker. The SDKs
// close it first when they stop, and then finish and report what they have.
const disconnectGrace = 3 * time.Second

// Worker is one open stream.
type Worker struct {
	name string
	// run is 0 unless the worker is managed.
	run      int64
	hello    *dt.WorkerHello
	held     itemCounts
	draining bool
}

// Connect takes a worker into service. run is its task's, if it is managed.
func (h *Hub) Connect(hello *dt.WorkerHello, run int64) (*Worker, error) {
	h.scaler.connections++
	w := &Worker{name: fmt.Sprint("external-", h.scaler.connections), run: run, hello: hello}
	if run != 0 {
		_, running := h.config.Host.Workers(h.id)
		i := slices.IndexFunc(running, func(managed wire.ManagedWorker) bool { return managed.Run == run })
		if i < 0 {
			return nil, wire.Errorf(wire.AuthenticationFailed, "This key is that of a managed worker which has been stopped or replaced.")
		}
		w.name, w.draining = running[i].Name, running[i].Retiring
	}
	h.workers = append(h.workers, w)
	h.rebalance()
	return w, nil
}

// Disconnect notes that a worker's stream has ended.
func (h *Hub) Disconnect(w *Worker) {
	if !slices.Contains(h.workers, w) {
		return
	}
	h.workers = slices.DeleteFunc(h.workers, func(other *Worker) bool { return other == w })
	h.rebalance()
	for _, l := range h.workItemLocksOf(w) {
		// Even if the function timeout comes first, the worker may have died, and the function is not to blame.
		deadline := h.now.Add(disconnectGrace)
		if l.alarm != nil && l.alarm.at.Before(deadline) {
			deadline = l.alarm.at
		}
		h.setAlarm(&l.alarm, deadline, func() { h.redeliver(l) })
	}
}

func (h *Hub) closeStream(w *Worker) {
	h.journal.deliveries = append(h.journal.deliveries, Delivery{Worker: w})
}

// rebalance spreads the partitions evenly, and moves no more of them than that takes.
// An instance that the last owner still holds goes to the new one only afterwards.
func (h *Hub) rebalance() {
	h.requestSettle()
	serving := slices.DeleteFunc(slices.Clone(h.workers), func(w *Worker) bool { return w.draining })
	if len(serving) == 0 {
		clear(h.partitionOwners)
		return
	}
	owned := map[*Worker]int{}
	for i, owner := range h.partitionOwners {
		if slices.Contains(serving, owner) {
			owned[owner]++
		} else {
			h.partitionOwners[i] = nil
		}
	}
	byShare := func(a, b *Worker) int { return owned[a] - owned[b] }
	for {
		poorest, richest := slices.MinFunc(serving, byShare), slices.MaxFunc(serving, byShare)
		i := slices.Index(h.partitionOwners, nil)
		if i < 0 && owned[richest]-owned[poorest] <= 1 {
			return
		} else if i < 0 {
			i = slices.Index(h.partitionOwners, richest)
			owned[richest]--
		}
		h.partitionOwners[i] = poorest
		owned[poorest]++
	}
}

// workerFor gives the partition's owner, or the least busy worker, if it has room.
func (h *Hub) workerFor(way queueKey) *Worker {
	var chosen *Worker
	if way.partition != anyWorker || way.abandonCount > 0 {
		if chosen = h.assignedWorker(way); chosen != nil && h.hasRoom(chosen, way.kind) {
			return chosen
		}
		return nil
	}
	for _, w := range h.workers {
		if w.accepts(way) && h.hasRoom(w, way.kind) && (chosen == nil || *w.held.of(way.kind) < *chosen.held.of(way.kind)) {
			chosen = w
		}
	}
	return chosen
}

// assignedWorker is the one worker that serves a route: the partition's owner, unless that has filtered it out or handed it back.
func (h *Hub) assignedWorker(way queueKey) *Worker {
	var owner *Worker
	if way.partition != anyWorker {
		owner = h.partitionOwners[way.partition]
	}
	if owner != nil && way.abandonCount == 0 && owner.accepts(way) {
		return owner
	}
	willing := slices.DeleteFunc(slices.Clone(h.workers), func(w *Worker) bool { return !w.accepts(way) })
	if len(willing) == 0 {
		return nil
	}
	first := slices.Index(willing, owner)
	if first < 0 {
		first = max(0, way.partition)
	}
	return willing[(first+way.abandonCount)%len(willing)]
}

func (h *Hub) limits() itemCounts {
	return itemCounts{*h.spec.MaxOrchestrators, *h.spec.MaxActivities}
}

// hasRoom also heeds a lower limit that the worker states.
func (h *Hub) hasRoom(w *Worker, kind workKind) bool {
	limits, stated := h.limits(), [...]int32{w.hello.GetMaxOrchestrations(), w.hello.GetMaxEntities(), w.hello.GetMaxActivities()}[kind]
	return *w.held.of(kind) < *limits.of(kind) && (stated <= 0 || *w.held.of(kind) < int(stated))
}

func (w *Worker) accepts(way queueKey) bool {
	filters := w.hello.GetFilters()
	if filters == nil || w.draining {
		return !w.draining
	}
	return slices.ContainsFunc([...][]*dt.Filter{filters.Orchestrations, filters.Entities, filters.Activities}[way.kind], func(filter *dt.Filter) bool {
		return filter.Name == way.name && (len(filter.Versions) == 0 || slices.Contains(filter.Versions, way.version))
	})
}

func (h *Hub) workItemLocksOf(w *Worker) []*workItemLock {
	var leases []*workItemLock
	for _, l := range h.workItemLocks {
		if l.worker == w {
			leases = append(leases, l)
		}
	}
	slices.SortFunc(leases, func(a, b *workItemLock) int { return cmp.Compare(a.serial, b.serial) })
	return leases
}
