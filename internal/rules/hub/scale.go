package hub

import (
	"fmt"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	scaleInterval = 100 * time.Millisecond
	// connectPatience is over twice the longest that the SDKs wait between two tries.
	connectPatience = 75 * time.Second
)

// scaler is the scale controller. It runs only while there is work or a managed worker.
type scaler struct {
	alarm    *alarm
	arrivals int
	// peak is the most workers that were needed since the window began.
	peak                      int
	window, lastBusy, lastOut time.Time
	// unheard counts the rounds in which a managed worker has had no stream.
	unheard map[int64]int
}

// watchLoad notes each burst of work, also one that is over before the next round.
func (h *Hub) watchLoad() {
	if needed := h.workersNeeded(); needed > 0 {
		h.scaler.peak, h.scaler.lastBusy = max(h.scaler.peak, needed), h.now
	}
	if h.scaler.alarm == nil && (h.spec.Workers != nil || slices.ContainsFunc(h.workers, func(w *Worker) bool { return w.run != 0 })) {
		h.watchWorkers()
	}
}

func (h *Hub) watchWorkers() {
	h.scaler.window, h.scaler.lastBusy = h.now, h.now
	h.set(&h.scaler.alarm, h.now, h.scale)
}

// workersNeeded is how many would take all the work at once. No more serve a partitioned queue than it has partitions.
func (h *Hub) workersNeeded() int {
	instances, activities := h.backlog()
	limits := h.limits()
	forInstances := (instances.Length + h.leased.orchestrators + limits.orchestrators - 1) / limits.orchestrators
	forActivities := (activities.Length + h.leased.activities + limits.activities - 1) / limits.activities
	if len(h.owners) > 0 {
		forInstances = min(forInstances, len(h.owners))
	}
	if h.spec.Profile == wire.Netherite {
		forActivities = min(forActivities, h.busyPartitions())
	}
	return max(forInstances, forActivities)
}

// busyPartitions counts those with activities, queued or out.
func (h *Hub) busyPartitions() int {
	activities := slices.Clone(h.activitiesOut)
	for _, l := range h.lanes {
		if l.kind == activityWork {
			activities[l.partition] += l.turns.Len()
		}
	}
	return len(slices.DeleteFunc(activities, func(count int) bool { return count == 0 }))
}

func (h *Hub) scale() {
	target, running := h.config.Host.Workers(h.id)
	connected := h.superviseWorkers(running)
	if spec := h.spec.Workers; spec != nil {
		if wanted, reason := h.decide(spec, target, connected); wanted != target {
			h.config.Host.ScaleWorkers(h.id, wanted, reason)
			target, h.scaler.window, h.scaler.peak = wanted, h.now, h.workersNeeded()
		}
	}
	if target > 0 || len(running) > 0 || h.spec.Workers != nil && len(h.lanes) > 0 {
		h.set(&h.scaler.alarm, h.now.Add(scaleInterval), h.scale)
	}
}

func (h *Hub) decide(spec *wire.HubWorkers, target, connected int) (int, string) {
	instances, activities := h.backlog()
	waiting, wait := instances.Length+activities.Length, time.Duration(max(instances.Wait, activities.Wait))
	latency, idle, needed := time.Duration(spec.TargetLatency), time.Duration(spec.IdleTimeout), h.workersNeeded()
	external := len(slices.DeleteFunc(slices.Clone(h.workers), func(w *Worker) bool { return w.run != 0 }))
	if needed > 0 {
		h.scaler.peak, h.scaler.lastBusy = max(h.scaler.peak, needed), h.now
	}
	switch {
	case waiting > 0 && target == 0 && (external == 0 || wait >= latency && h.unserved()):
		h.scaler.lastOut = h.now
		return 1, fmt.Sprintf("%s came, and there was no worker to take it.", wire.Count(waiting, "work item"))
	case wait >= latency && connected >= target && needed-external > target && target < spec.Max && h.now.Sub(h.scaler.lastOut) >= latency:
		h.scaler.lastOut = h.now
		return min(needed-external, max(1, 2*target), spec.Max), fmt.Sprintf("Of %s in the queues, the oldest had waited %s, and the target is %s.",
			wire.Count(waiting, "work item"), wait.Round(time.Millisecond), latency)
	case target > spec.Min && h.now.Sub(h.scaler.lastBusy) >= idle:
		return spec.Min, fmt.Sprintf("There had been no work for %s.", idle)
	case h.now.Sub(h.scaler.window) >= idle:
		peak := h.scaler.peak
		h.scaler.window, h.scaler.peak = h.now, needed
		return min(target, max(peak, spec.Min)), fmt.Sprintf("For %s, the work had needed no more than %s.", idle, wire.Count(peak, "worker"))
	}
	return target, ""
}

// unserved reports whether there is work that every worker has filtered out.
func (h *Hub) unserved() bool {
	return slices.ContainsFunc(h.lanes, func(l *lane) bool {
		return !slices.ContainsFunc(h.workers, func(w *Worker) bool { return w.accepts(l.route) })
	})
}

// superviseWorkers squares the streams with the managed workers' tasks, and counts the workers that serve.
func (h *Hub) superviseWorkers(running []wire.ManagedWorker) (connected int) {
	streams := map[int64][]*Worker{}
	for _, w := range slices.Clone(h.workers) {
		i := slices.IndexFunc(running, func(managed wire.ManagedWorker) bool { return managed.Run == w.run })
		if w.run != 0 && (i < 0 || running[i].Retiring) && !w.draining {
			w.draining = true
			h.rebalance()
		}
		if streams[w.run] = append(streams[w.run], w); w.run != 0 && i < 0 && !h.config.Host.Current(w.run) {
			h.hangUp(w) // Its node is lost, though on one machine the stream stays open.
			h.Disconnect(w)
		}
	}
	unheard := map[int64]int{}
	for _, managed := range running {
		switch busy := slices.ContainsFunc(streams[managed.Run], func(w *Worker) bool { return w.held != demand{} }); {
		case managed.Retiring && !busy:
			h.config.Host.DismissWorker(managed.Run, "")
		case managed.Retiring:
		case len(streams[managed.Run]) > 0:
			connected++
		case time.Duration(h.scaler.unheard[managed.Run])*scaleInterval >= connectPatience:
			h.config.Host.DismissWorker(managed.Run, fmt.Sprintf("It had no connection to the hub for %s. It must use %s, %s and %s.",
				connectPatience, wire.HubEndpointVariable, wire.HubNameVariable, wire.HubKeyVariable))
		default:
			unheard[managed.Run] = h.scaler.unheard[managed.Run] + 1
		}
	}
	h.scaler.unheard = unheard
	return connected
}
