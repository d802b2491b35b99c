package batch

import (
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

// samplesKept is a day's worth at the usual period.
const samplesKept = 2880

type sample struct {
	at     time.Time
	values [len(autoscale.SampledMetrics)]float64
}

func (s *sample) add(metric autoscale.Metric, value float64) {
	s.values[slices.Index(autoscale.SampledMetrics[:], metric)] += value
}

func (s *sample) count(metric autoscale.Metric, n int) { s.add(metric, float64(n)) }

func (c *autoscaler) record(latest sample) {
	c.history = append(c.history[max(0, len(c.history)-samplesKept+1):], latest)
}

func (c *autoscaler) samples(metric autoscale.Metric) []autoscale.Sample {
	column := slices.Index(autoscale.SampledMetrics[:], metric)
	if column < 0 {
		return nil
	}
	samples := make([]autoscale.Sample, len(c.history))
	for i, row := range c.history {
		samples[i] = autoscale.Sample{At: row.at, Value: row.values[column]}
	}
	return samples
}

func (s *State) sampleOf(p *pool) sample {
	taken := sample{at: s.now}
	active, running := 0, 0
	for j := range p.account.jobsByPool[p.key()] {
		active += j.countStartable(p)
		taken.count(autoscale.SucceededTasks, j.counts.Succeeded)
		taken.count(autoscale.FailedTasks, j.counts.Failed)
	}
	health, cores := p.health(), float64(s.sizeOf(p).Cores)
	for _, n := range inOrder(p.nodes) {
		running += len(n.running)
		if n.usable() {
			taken.add(autoscale.CPUPercent, min(1, n.meter.busyCores/cores)/float64(health.UsableNodes))
			taken.add(autoscale.MemoryBytes, float64(n.meter.usage.MemoryBytes)/(1<<20)/float64(health.UsableNodes))
		}
	}
	taken.count(autoscale.ActiveTasks, active)
	taken.count(autoscale.RunningTasks, running)
	taken.count(autoscale.PendingTasks, active+running)
	taken.count(autoscale.SampleNodeCount, len(p.nodes))
	taken.count(autoscale.UsableNodeCount, health.UsableNodes)
	taken.count(autoscale.PreemptedNodeCount, health.NodeCounts[wire.NodePreempted])
	taken.count(autoscale.CurrentDedicatedNodes, p.dedicated)
	taken.count(autoscale.CurrentLowPriorityNodes, len(p.nodes)-p.dedicated)
	taken.count(autoscale.TaskSlotsPerNode, p.Spec.TaskSlotsPerNode)
	return taken
}

// countStartable counts the ready tasks that a node of the pool could run, so that a task that can never start keeps no node alive.
// A multi-instance task counts once for each node, as it does while it runs.
func (j *job) countStartable(p *pool) (count int) {
	if j.State != wire.JobActive {
		return 0
	}
	count = j.ready.lines.root.countWithin(p.capacity()) + j.countAssigned()
	for size, tasks := range j.ready.multiInstance {
		if size.need.fitsIn(p.capacity()) && p.supportsMultiInstance() {
			count += tasks * size.nodes
		}
	}
	return count
}

// meter turns the running totals in a node's heartbeats into a rate.
type meter struct {
	at        time.Time
	usage     agentwire.Usage
	busyCores float64
}

func (m *meter) update(usage agentwire.Usage, now time.Time) {
	const shortestSpan = 200 * time.Millisecond // The system counts processor time in steps of 10 ms.
	span := now.Sub(m.at)
	if span.Abs() < shortestSpan {
		return
	}
	*m = meter{at: now, usage: usage, busyCores: max(0, (usage.CPUSeconds-m.usage.CPUSeconds)/span.Seconds())}
}

// metering reports whether any pool keeps samples.
func (s *State) metering() bool {
	for _, a := range s.accounts {
		for _, p := range a.pools {
			if p.autoscaler != nil {
				return true
			}
		}
	}
	return false
}
