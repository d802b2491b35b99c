package batch

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

// machine has joined a region. Its one agent hosts many nodes, and its id is that agent's host name.
type machine struct {
	entity
	ID       string            `json:"id"`
	Location string            `json:"location"`
	Offer    wire.MachineOffer `json:"offer"`
	// Digest is that of its credential.
	Digest  string    `json:"digest"`
	Joined  time.Time `json:"joined"`
	Drained bool      `json:"drained,omitempty"`
	// Address is where the nodes of other machines reach it.
	Address string `json:"address,omitempty"`

	agent *agentLink
	// leavingSession and upgradingSession name the agent that last asked to leave, and to be upgraded.
	// They are not stored, since an agent says so again before each connection.
	leavingSession, upgradingSession string
	heartbeats                       int
	// expected is set from the engine's start until the machine connects, or has had the time to.
	expected bool
}

const (
	machineIDPrefix = "machine-"
	// reconnectTime is how long a machine that runs may take to find an engine that has started.
	reconnectTime = 3 * time.Second
)

// IsMachine reports whether a host name is a joined machine's.
func IsMachine(host string) bool { return strings.HasPrefix(host, machineIDPrefix) }

func machineID(serial int64) string { return machineIDPrefix + strconv.FormatInt(serial, 36) }

func (s *State) linkMachine(m *machine) {
	m.agent = newAgentLink(m.ID)
	m.agent.machine = m
	s.agents[m.ID] = m.agent
	s.machines[m.Digest] = m
	if len(s.nodes) == 0 && len(s.machines) == 1 {
		s.armWatchdog()
	}
}

func (s *State) restoreMachine(m *machine) {
	m.expected = true
	s.linkMachine(m)
}

// machineConnected takes the address that an agent connects from. One on the engine's own machine is reached as the engine is.
func (s *State) machineConnected(m *machine, from string) {
	if address, err := netip.ParseAddr(from); err == nil && address.IsLoopback() {
		if endpoint, err := url.Parse(s.config.Endpoint); err == nil {
			from = endpoint.Hostname()
		}
	}
	m.Address, m.expected = cmp.Or(m.Offer.Host, from), false
	s.save(m)
	s.machineChanged(m)
}

// watchMachines counts a round of the watchdog against each machine.
func (s *State) watchMachines(pace time.Duration) {
	for _, m := range s.machines {
		m.agent.silence += pace
		if m.expected && m.agent.silence >= reconnectTime {
			m.expected, s.capacityFreed = false, true
		}
	}
}

// machinesOf lists a region's machines, or with "" those of all regions, oldest first.
func (s *State) machinesOf(location string) (machines []*machine) {
	for _, m := range s.machines {
		if location == "" || m.Location == location {
			machines = append(machines, m)
		}
	}
	slices.SortFunc(machines, func(a, b *machine) int { return cmp.Compare(a.Serial, b.Serial) })
	return machines
}

// machine finds one by its id or its name.
func (s *State) machine(name string) (*machine, error) {
	if agent := s.agents[name]; agent != nil && agent.machine != nil {
		return agent.machine, nil
	}
	for _, m := range s.machines {
		if wire.Fold(m.Offer.Name) == wire.Fold(name) {
			return m, nil
		}
	}
	return nil, wire.Errorf(wire.MachineNotFound, "No machine named %.100s has joined.", name)
}

func (s *State) regionOfMachine(m *machine) *catalog.Region {
	region, _ := s.catalog.Region(m.Location) // A region outlives its machines.
	return region
}

// online reports whether the machine's agent is connected, and has lately been heard.
func (s *State) online(m *machine) bool {
	return m.agent.session != "" && m.agent.silence <= time.Duration(s.regionOfMachine(m).HeartbeatTimeout)
}

func (m *machine) leaving() bool { return m.agent.session != "" && m.agent.session == m.leavingSession }

func (m *machine) draining() bool { return m.Drained || m.leaving() }

func (s *State) stateOfMachine(m *machine) wire.MachineState {
	switch {
	case !s.online(m):
		return wire.MachineOffline
	case !m.draining():
		return wire.MachineReady
	case len(m.agent.nodes) > 0:
		return wire.MachineDraining
	default:
		return wire.MachineDrained
	}
}

// Machines lists the joined machines, oldest first.
func (s *State) Machines() []wire.JoinedMachine {
	views := []wire.JoinedMachine{}
	for _, m := range s.machinesOf("") {
		views = append(views, s.machineView(m))
	}
	return views
}

func (s *State) machineView(m *machine) wire.JoinedMachine {
	view := wire.JoinedMachine{
		ID: m.ID, Location: m.Location, MachineOffer: m.Offer, State: s.stateOfMachine(m), Drained: m.Drained,
		Address: m.Address, Joined: m.Joined, Nodes: len(m.agent.nodes), Reserved: s.reservedOn(m),
	}
	for _, n := range m.agent.nodes {
		view.RunningTasks += len(n.running)
	}
	return view
}

// DrainMachine has a machine's nodes finish their tasks and leave, and gives it no more. With false, it takes nodes again.
func (s *State) DrainMachine(name string, drained bool) error {
	m, err := s.machine(name)
	if err != nil {
		return err
	}
	m.Drained = drained
	s.save(m)
	s.machineChanged(m)
	return nil
}

// machineChanged carries out what follows from a machine's state, and has the pools that lack nodes look for room again.
func (s *State) machineChanged(m *machine) {
	s.capacityFreed = true
	if !m.draining() {
		return
	}
	for _, n := range inOrder(m.agent.nodes) {
		if n.Leaving == "" || n.Leaving == wire.DeallocateRetainedData {
			s.deallocateNode(n, wire.DeallocateTaskCompletion)
		}
		for _, t := range inOrder(n.running) {
			if t.Manager { // It may wait for tasks that cannot start until its node has gone.
				s.requeueRunning(t, history.MachineLeft)
			}
		}
	}
	s.dismissIfDrained(m)
}

// dismissIfDrained tells an agent that asked to leave to exit, once it has no node.
func (s *State) dismissIfDrained(m *machine) {
	if m.leaving() && len(m.agent.nodes) == 0 {
		s.sendToAgent(m.agent, agentwire.Command{Exit: true})
	}
}

// RemoveMachine ends a machine's credential. Its tasks are queued again, and its nodes replaced.
func (s *State) RemoveMachine(name string) error {
	m, err := s.machine(name)
	if err == nil {
		s.removeMachine(m)
	}
	return err
}

func (s *State) removeMachine(m *machine) {
	s.dropNodes(inOrder(m.agent.nodes))
	if m.agent.session != "" {
		s.sendToAgent(m.agent, agentwire.Command{Exit: true})
	}
	delete(s.machines, m.Digest)
	delete(s.agents, m.ID)
	delete(s.outdatedAgents, m.ID)
	s.erase(m)
	s.capacityFreed = true // It is in the resize errors of the pools that lack nodes.
}

// dropNodes removes nodes without waiting for their agent, which has ended or is no longer listened to.
func (s *State) dropNodes(nodes []*node) {
	for _, n := range nodes {
		n.Leaving = wire.DeallocateRequeue
		s.abandonAttempts(n, history.MachineLeft)
		s.nodeChanged(n)
		s.removeNode(n)
		s.staleSizes.add(n.pool)
	}
}

// MachineDemand is the Demand on joined machines. It awaits none, since their owners start their agents.
func (s *State) MachineDemand() (demand Demand) {
	for _, m := range s.machines {
		if m.agent.session != "" && !s.online(m) {
			demand.Hung = append(demand.Hung, m.ID)
		}
	}
	return demand
}
