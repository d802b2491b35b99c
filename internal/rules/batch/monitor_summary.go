package batch

import (
	"math"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/timeline"
)

// AccountCensus is an account at a glance. It holds no key, and no variable of a task.
type AccountCensus struct {
	ID     wire.AccountID
	Region RegionCensus
	Pools  []PoolCensus
	// Jobs leaves out those that hold a hub's workers.
	Jobs  []JobCensus
	Tally timeline.Tally
}

// RegionCensus is a region, with what is down in it.
type RegionCensus struct {
	Name        string   `json:"name"`
	DisplayName string   `json:"displayName"`
	Zones       []string `json:"zones"`
	DownZones   []string `json:"downZones"`
	Outage      string   `json:"outage"`
}

// PoolCensus is a pool with its nodes, oldest first.
type PoolCensus struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Serial int64  `json:"-"`
	// State is steady, resizing or deleting.
	State    string       `json:"state"`
	VMSize   string       `json:"vmSize"`
	Slots    int          `json:"slots"`
	Target   int          `json:"target"`
	Usable   int          `json:"usable"`
	Problems []string     `json:"problems"`
	Nodes    []NodeCensus `json:"-"`
}

// NodeCensus is a node.
type NodeCensus struct {
	ID     string         `json:"id"`
	Zone   string         `json:"-"`
	State  wire.NodeState `json:"state"`
	Usable bool           `json:"-"`
	Tasks  int            `json:"tasks"`
}

// JobCensus is a job.
type JobCensus struct {
	ID      wire.JobID
	Pool    string
	State   wire.JobState
	Created time.Time
	Counts  wire.TaskCounts
	// Wait is how long the task that is next in line has been queued.
	Wait time.Duration
}

// Census looks at every node and job, and at no more than the head of each queue.
func (s *State) Census() []AccountCensus {
	var all []AccountCensus
	for _, a := range s.accountsInOrder() {
		census := AccountCensus{ID: a.Spec.ID(), Region: s.regionSummary(a), Tally: a.tally}
		for _, p := range inOrder(a.pools) {
			census.Pools = append(census.Pools, s.poolSummary(p))
		}
		for _, j := range a.jobs {
			if j.hub != nil {
				continue
			}
			job := JobCensus{ID: wire.JobID{Account: census.ID, Name: j.Spec.ID}, Pool: j.poolName(), State: j.State, Created: j.CreationTime, Counts: j.counts}
			if p := a.pools[j.poolKey()]; p != nil {
				job.Pool = p.Spec.ID // The job may spell it in another case.
			}
			if j.queued.job != nil {
				job.Wait = max(0, s.queuedTime(j, j.oldestReady(math.MaxInt32)))
			}
			census.Jobs = append(census.Jobs, job)
		}
		all = append(all, census)
	}
	return all
}

// queuedTime reads no archive. A parked task's order is a serial, which follows the clock.
func (s *State) queuedTime(j *job, key string) time.Duration {
	if t := j.tasks[key]; t != nil {
		return s.now.Sub(t.StateTransitionTime)
	}
	if parked := j.offloaded[key]; parked != nil {
		return s.now.Sub(time.UnixMicro(parked.order))
	}
	return 0
}

func (s *State) regionSummary(a *account) RegionCensus {
	region := s.regionOf(a)
	census := RegionCensus{Name: region.Name, DisplayName: region.DisplayName, Zones: append([]string{}, region.Zones...), DownZones: []string{}}
	for _, zone := range region.Zones {
		if s.zoneDown(region.Name, zone) {
			census.DownZones = append(census.DownZones, zone)
		}
	}
	if outage := s.outage(region.Name); outage != nil {
		census.Outage = outage.Message.Value
	}
	return census
}

func (s *State) poolSummary(p *pool) PoolCensus {
	view := s.poolView(p)
	census := PoolCensus{
		ID: wire.PoolID{Account: p.account.Spec.ID(), Name: view.ID}.String(), Name: view.ID, Serial: p.Serial, State: string(view.AllocationState),
		VMSize: view.VMSize, Slots: view.TaskSlotsPerNode, Target: view.TargetNodes(), Usable: view.Extra.UsableNodes, Problems: view.Problems(),
	}
	if p.State == wire.PoolDeleting {
		census.State, census.Target = string(p.State), 0
	}
	for _, n := range inOrder(p.nodes) {
		census.Nodes = append(census.Nodes, NodeCensus{ID: n.ID, Zone: n.Zone, State: n.visibleState(), Usable: n.usable(), Tasks: len(n.running)})
	}
	return census
}
