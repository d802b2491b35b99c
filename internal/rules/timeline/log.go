// Package timeline remembers what nodes have been doing, for the dashboard and the metrics.
// It is in memory only, and its size does not depend on how many tasks have run.
package timeline

import (
	"math/bits"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// spanBudget is shared out among the lanes. Each gets between minSpans and maxSpans.
	spanBudget, minSpans, maxSpans = 1 << 15, 16, 2048

	phasesKept   = 32
	departedKept = 500
	faultsKept   = 100
)

// Pool identifies a lane's pool. Serial tells it from an earlier pool of the same name.
type Pool struct {
	ID     wire.PoolID
	Serial int64
	Slots  int
}

// Phase is a state that a node entered at a time. A running node is recorded as idle, since the spans show when it ran.
type Phase struct {
	At    int64          `json:"at"`
	State wire.NodeState `json:"state"`
}

// Lane is one node's row of the timeline: its states, and the attempts that it ran.
type Lane struct {
	Pool Pool   `json:"-"`
	Node string `json:"node"`
	Zone string `json:"zone"`
	Born int64  `json:"born"`
	// Gone is 0 while the node is in its pool.
	Gone   int64   `json:"gone"`
	Phases []Phase `json:"phases"`
	// Spans are in the order in which they ended.
	Spans []Span `json:"spans"`
}

// Enter notes a node's state.
func (l *Lane) Enter(state wire.NodeState, at int64) {
	if state == wire.NodeRunning {
		state = wire.NodeIdle
	}
	if len(l.Phases) == 0 || l.Phases[len(l.Phases)-1].State != state {
		l.Phases = appendBounded(l.Phases, Phase{at, state}, phasesKept)
	}
}

// Fault is a staged fault. Ended is 0 while it is in force.
type Fault struct {
	wire.Fault
	Ended int64 `json:"ended"`
}

// Log holds a lane for each node, and for the last few that have left their pools. Its zero value is empty.
// It is not safe for concurrent use.
type Log struct {
	lanes    map[string]*Lane
	departed []string
	// spansPerLane is how many spans one lane may hold.
	spansPerLane int
	faults       []Fault
}

// Open begins a node's lane.
func (g *Log) Open(pool Pool, node, zone string, born int64) *Lane {
	if g.lanes == nil {
		g.lanes = map[string]*Lane{}
	}
	lane := &Lane{Pool: pool, Node: node, Zone: zone, Born: born}
	g.lanes[node] = lane
	// The limit moves in powers of two, so that lanes seldom have to be cut down.
	before := g.spansPerLane
	g.spansPerLane = min(max(spanBudget>>bits.Len(uint(len(g.lanes))), minSpans), maxSpans)
	if g.spansPerLane < before {
		for _, other := range g.lanes {
			if len(other.Spans) >= g.spansPerLane {
				other.Spans = slices.Clone(thinByAge(other.Spans, g.spansPerLane/2))
			}
		}
	}
	return lane
}

// Record adds an attempt that has just ended.
func (g *Log) Record(lane *Lane, span Span) {
	if len(lane.Spans) >= g.spansPerLane {
		lane.Spans = thinByAge(lane.Spans, g.spansPerLane/2)
	}
	lane.Spans = append(lane.Spans, span)
}

// Close ends the lane of a node that has left its pool.
func (g *Log) Close(lane *Lane, at int64) {
	if len(g.departed) == departedKept {
		delete(g.lanes, g.departed[0])
	}
	lane.Gone = at
	g.departed = appendBounded(g.departed, lane.Node, departedKept)
}

// Lanes returns copies of the lanes, in no order, without the nodes that left and the spans that ended before from.
func (g *Log) Lanes(from int64) []Lane {
	lanes := make([]Lane, 0, len(g.lanes))
	for _, lane := range g.lanes {
		if lane.Gone != 0 && lane.Gone < from {
			continue
		}
		first := len(lane.Spans)
		for first > 0 && lane.Spans[first-1].End >= from {
			first--
		}
		copied := *lane
		copied.Phases, copied.Spans = slices.Clone(lane.Phases), append([]Span{}, lane.Spans[first:]...)
		lanes = append(lanes, copied)
	}
	return lanes
}

// EndFault remembers a fault that is over.
func (g *Log) EndFault(fault wire.Fault, at int64) {
	fault.InForce = false
	g.faults = appendBounded(g.faults, Fault{fault, at}, faultsKept)
}

// Faults lists the last few faults that have ended, oldest first.
func (g *Log) Faults() []Fault {
	return append([]Fault{}, g.faults...)
}

func appendBounded[T any](items []T, item T, most int) []T {
	return append(items[max(0, len(items)-most+1):], item)
}
