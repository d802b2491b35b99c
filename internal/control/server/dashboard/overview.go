package dashboard

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const (
	poolsShown = 40
	// nodesShown is the limit for each zone of a pool.
	nodesShown = 120
	jobsShown  = 8
)

type overview struct {
	Nodes   int                  `json:"nodes"`
	Usable  int                  `json:"usable"`
	Tasks   wire.TaskCounts      `json:"tasks"`
	Regions []*regionView        `json:"regions"`
	Jobs    numberedPage[jobRow] `json:"jobs"`
	// Machines is empty for all but an admin.
	Machines numberedPage[wire.JoinedMachine] `json:"machines"`
	// Limited is set if there may be accounts that the holder does not see.
	Limited bool `json:"limited"`
}

type regionView struct {
	batch.RegionSummary
	Pools numberedPage[poolView] `json:"pools"`
}

type poolView struct {
	batch.PoolSummary
	Account string `json:"account"`
	// Zones is keyed by the zone's name. Nodes without a zone are under "".
	Zones map[string]*zoneView `json:"zones"`
}

type zoneView struct {
	Counts map[wire.NodeState]int `json:"counts"`
	Nodes  []batch.NodeSummary    `json:"nodes"`
}

// overview takes the page of each region's pools from the parameter "pools-REGION", and that of the joined machines from "machines".
func (d dashboard) overview(r *http.Request) (any, error) {
	accounts := d.accounts(r)
	view := overview{Regions: []*regionView{}, Jobs: d.jobRows(accounts, wire.Match{}, 0, jobsShown), Limited: holder(r).Limited()}
	d.forecasts.fill(r.Context(), view.Jobs.Items, time.Now())
	view.Tasks = countTasks(accounts, d.failovers(r))
	pools := map[string][]poolView{}
	for _, account := range accounts {
		if last := len(view.Regions) - 1; last < 0 || view.Regions[last].Name != account.Region.Name {
			view.Regions = append(view.Regions, &regionView{RegionSummary: account.Region})
		}
		for _, pool := range account.Pools {
			view.Nodes += len(pool.Nodes)
			view.Usable += pool.Usable
			pools[account.Region.Name] = append(pools[account.Region.Name], poolView{pool, account.ID.Name, zonesOf(pool.Nodes)})
		}
	}
	for _, region := range view.Regions {
		page, err := numberParameter(r.URL.Query(), "pools-"+region.Name)
		if err != nil {
			return nil, err
		}
		wire.SortByName(pools[region.Name], func(pool poolView) string { return pool.Account + "/" + pool.Name })
		region.Pools = pageOf(pools[region.Name], page, poolsShown)
	}
	var machines []wire.JoinedMachine
	if holder(r).Role == wire.Admin {
		machines = watch(d, operations.Machines)
	}
	page, err := numberParameter(r.URL.Query(), "machines")
	view.Machines = pageOf(machines, page, pageSize)
	return view, err
}

// countTasks adds up the tasks of all jobs. Both jobs of a failover hold every task, so only the active one is counted.
func countTasks(accounts []batch.AccountSummary, failovers []wire.Failover) (total wire.TaskCounts) {
	byJob := map[string]wire.TaskCounts{}
	for _, account := range accounts {
		for _, job := range account.Jobs {
			byJob[wire.Fold(job.ID.String())] = job.Counts
		}
	}
	for _, f := range failovers {
		active, held := wire.Fold(f.PrimaryJobID), wire.Fold(f.StandbyJobID)
		if f.Active == wire.Standby {
			active, held = held, active
		}
		counts, exists := byJob[active]
		if !exists || !f.Established || f.PrimaryEndpoint != "" {
			continue
		}
		if f.PrimaryReachable { // After an orderly switch, tasks finish on the held side while the active side has them as queued.
			finishing := min(counts.Active, byJob[held].Running)
			byJob[active] = counts.Plus(wire.TaskCounts{Active: -finishing, Running: finishing})
		}
		delete(byJob, held)
	}
	for _, counts := range byJob {
		total = total.Plus(counts)
	}
	return total
}

// zonesOf groups nodes by zone. It counts them all, and where there are too many to show, prefers those that are not usable.
func zonesOf(nodes []batch.NodeSummary) map[string]*zoneView {
	zones := map[string]*zoneView{}
	for _, node := range nodes {
		zone := cmp.Or(zones[node.Zone], &zoneView{Counts: map[wire.NodeState]int{}})
		zone.Counts[node.State]++
		zone.Nodes = append(zone.Nodes, node)
		zones[node.Zone] = zone
	}
	for _, zone := range zones {
		if len(zone.Nodes) > nodesShown {
			slices.SortStableFunc(zone.Nodes, func(a, b batch.NodeSummary) int { return falseFirst(a.Usable, b.Usable) })
			zone.Nodes = zone.Nodes[:nodesShown]
		}
	}
	return zones
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}
