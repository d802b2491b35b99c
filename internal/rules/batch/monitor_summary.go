package batch

import (
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/tally"
)

// AccountSummary summarizes an account for the dashboard and the metrics. It holds no key, and no variable of a task.
type AccountSummary struct {
	ID     wire.AccountID
	Region RegionSummary
	Pools  []PoolSummary
	// Jobs leaves out those that hold a hub's workers.
	Jobs  []JobSummary
	Tally tally.Tally
}

// RegionSummary summarizes a region, with its outages.
type RegionSummary struct {
	Name        string   `json:"name"`
	DisplayName string   `json:"displayName"`
	Zones       []string `json:"zones"`
	DownZones   []string `json:"downZones"`
	Outage      string   `json:"outage"`
}

// PoolSummary summarizes a pool, with its nodes, oldest first.
type PoolSummary struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Serial int64  `json:"-"`
	// State is steady, resizing, draining or deleting.
	State    string        `json:"state"`
	VMSize   string        `json:"vmSize"`
	Slots    int           `json:"slots"`
	Target   int           `json:"target"`
	Usable   int           `json:"usable"`
	Problems []string      `json:"problems"`
	Nodes    []NodeSummary `json:"-"`
}

// NodeSummary summarizes a node.
type NodeSummary struct {
	ID     string         `json:"id"`
	Zone   string         `json:"-"`
	State  wire.NodeState `json:"state"`
	Usable bool           `json:"-"`
	Tasks  int            `json:"tasks"`
	// Machine names the joined machine that it is on, if it is on one.
	Machine string `json:"machine,omitempty"`
	wire.NodeAbilities
}

// JobSummary summarizes a job.
type JobSummary struct {
	ID          wire.JobID
	DisplayName string
	Pool        string
	State       wire.JobState
	Created     time.Time
	Counts      wire.TaskCounts
	// Wait is how long the task that is next in line has been queued.
	Wait time.Duration
}

// Summary summarizes every account. It looks at every node and job, but only at the first task of each queue.
func (s *State) Summary() []AccountSummary {
	var all []AccountSummary
	for _, a := range s.accountsInOrder() {
		summary := AccountSummary{ID: a.Spec.ID(), Region: s.regionSummary(a), Tally: a.tally}
		for _, p := range inOrder(a.pools) {
			summary.Pools = append(summary.Pools, s.poolSummary(p))
		}
		for _, j := range a.jobs {
			if j.hub != nil {
				continue
			}
			job := JobSummary{
				ID: wire.JobID{Account: summary.ID, Name: j.Spec.ID}, Pool: j.poolName(), State: j.State, Created: j.CreationTime, Counts: j.counts,
				DisplayName: j.Spec.DisplayName,
			}
			if p := a.pools[j.poolKey()]; p != nil {
				job.Pool = p.Spec.ID // The job may spell it in another case.
			}
			if j.queued.job != nil {
				job.Wait = max(0, s.queuedTime(j, j.ready.oldest(func(amount) bool { return true })))
			}
			summary.Jobs = append(summary.Jobs, job)
		}
		all = append(all, summary)
	}
	return all
}

// queuedTime gives how long a task has been queued, without reading the archive.
// For an offloaded task it uses the order, which is a serial and so follows the clock.
func (s *State) queuedTime(j *job, key string) time.Duration {
	if summary := j.offloaded[key]; summary != nil {
		return s.now.Sub(time.UnixMicro(summary.order))
	}
	if t := j.peekTask(key); t != nil {
		return s.now.Sub(t.StateTransitionTime)
	}
	return 0
}

func (s *State) regionSummary(a *account) RegionSummary {
	region := s.regionOf(a)
	summary := RegionSummary{Name: region.Name, DisplayName: region.DisplayName, Zones: append([]string{}, region.Zones...), DownZones: []string{}}
	for _, zone := range region.Zones {
		if s.zoneDown(region.Name, zone) {
			summary.DownZones = append(summary.DownZones, zone)
		}
	}
	if outage := s.outage(region.Name); outage != nil {
		summary.Outage = outage.Message.Value
	}
	return summary
}

func (s *State) poolSummary(p *pool) PoolSummary {
	view := s.poolView(p)
	summary := PoolSummary{
		ID: p.id().String(), Name: view.ID, Serial: p.Serial, State: string(view.AllocationState),
		VMSize: view.VMSize, Slots: view.TaskSlotsPerNode, Target: view.TargetNodes(), Usable: view.Extra.UsableNodes, Problems: view.Problems(),
	}
	if view.Extra.Draining {
		summary.State = "draining"
	}
	if p.State == wire.PoolDeleting {
		summary.State, summary.Target = string(p.State), 0
	}
	for _, n := range inOrder(p.nodes) {
		node := NodeSummary{ID: n.ID, Zone: n.Zone, State: n.visibleState(), Usable: n.usable(), Tasks: len(n.running), NodeAbilities: n.Abilities}
		if m := n.agent.machine; m != nil {
			node.Machine = m.Offer.Name
		}
		summary.Nodes = append(summary.Nodes, node)
	}
	return summary
}
