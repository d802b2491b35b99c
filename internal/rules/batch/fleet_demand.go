package batch

import (
	"strconv"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// Demand is what the rules need of a fleet.
type Demand struct {
	// Awaited are the agents that should run, and have not connected.
	Awaited []Agent
	// Hung names the hosts whose agents have been given up on.
	Hung []string
	// Ended names the hosts whose agents may have ended under running tasks, for a fleet that can tell why.
	Ended []string
}

// Agent is one that a fleet is to provide. All but Host is for an agent that has one node, whose id Host then is.
type Agent struct {
	Host, Zone string
	Pool       wire.PoolID
	Size       catalog.VMSize
	// Token authenticates the agent. DownloadToken only lets it download the program.
	Token, DownloadToken string
}

// TakeLocalDemand is the Demand on the engine's own machine.
func (s *State) TakeLocalDemand() (demand Demand) {
	if s.TakeAgentHang() {
		demand.Hung = []string{LocalHost}
	}
	if s.WantsAgent() {
		demand.Awaited = []Agent{{Host: LocalHost}}
	}
	return demand
}

// Clusters gives the settings of each region whose nodes a cluster places, by location.
func (s *State) Clusters() map[string]wire.Fleet {
	clusters := map[string]wire.Fleet{}
	for location, r := range s.regions {
		if r.Spec.Kind().OnCluster() {
			clusters[location] = r.Spec.Fleet
		}
	}
	return clusters
}

// ClusterDemand is the Demand on a region's cluster. A node is in it only once it is on disk, so that no agent outlives a lost commit.
func (s *State) ClusterDemand(location string) (demand Demand) {
	awaited := map[string]*node{}
	for id, n := range s.nodes {
		switch {
		case n.pool.account.Spec.Location != location:
		case n.awaitsAgent() && n.Serial <= s.durableSerial:
			awaited[id] = n
		case n.endedUnderTasks():
			demand.Ended = append(demand.Ended, id)
		}
	}
	for _, n := range inOrder(awaited) {
		demand.Awaited = append(demand.Awaited, Agent{
			Host: n.ID, Zone: n.Zone, Pool: wire.PoolID{Account: n.pool.account.Spec.ID(), Name: n.pool.Spec.ID}, Size: *s.sizeOf(n.pool),
			Token: n.token("agent"), DownloadToken: n.token("download"),
		})
	}
	return demand
}

// HostRemoved reports whether an agent has nothing more to host, for good. It is false of a node that is newer than the last commit, so
// that an engine which has been replaced never takes its successor's nodes for leftovers.
func (s *State) HostRemoved(host string) bool {
	serial, err := strconv.ParseInt(host[strings.IndexByte(host, '-')+1:], 36, 64)
	return err == nil && s.agents[host] == nil && serial <= s.durableSerial
}
