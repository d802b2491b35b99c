package batch

import (
	"cmp"
	"strconv"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

type node struct {
	entity
	nodeFormat1
	Pool      int64  `json:"pool"`
	ID        string `json:"id"`
	Zone      string `json:"zone,omitempty"`
	Dedicated bool   `json:"dedicated"`
	// Remote is true of a node that has an agent of its own. Address is where that agent last connected from.
	Remote  bool   `json:"remote,omitempty"`
	Address string `json:"address,omitempty"`
	// Machine is the id of the joined machine that it is on, if it is on one.
	Machine string `json:"machine,omitempty"`
	// Session is the agent process that the node was last started in.
	Session string `json:"session,omitempty"`
	// Boot identifies the node's current boot. Wipe stays set until the node has booted with empty directories.
	Boot int64 `json:"boot"`
	Wipe bool  `json:"wipe,omitempty"`

	// State is where the node is in its boot. The fields after it override it in what callers see: see visibleState.
	State               wire.NodeState  `json:"state"`
	StateTransitionTime time.Time       `json:"stateTransitionTime"`
	Error               *wire.NodeError `json:"error,omitempty"`
	// Leaving is the deallocation option of a node that is leaving its pool. The node is removed once it has drained.
	Leaving     wire.Deallocation `json:"leaving,omitempty"`
	Restart     *restart          `json:"restart,omitempty"`
	Lost        bool              `json:"lost,omitempty"`
	Preempted   bool              `json:"preempted,omitempty"`
	Unscheduled bool              `json:"unscheduled,omitempty"`
	// Deallocated is set from DeallocateNode until StartNode. The node keeps its place in its pool and its files, and runs nothing.
	Deallocated bool `json:"deallocated,omitempty"`
	// RetainedUntil gives, for each recent job, when its last task directory on the node expires. retentions has the earlier jobs.
	RetainedUntil map[int64]time.Time `json:"retainedUntil,omitempty"`

	Allocated      time.Time `json:"allocated"`
	Booted         time.Time `json:"booted,omitzero"`
	Imaged         time.Time `json:"imaged"`
	ImageVersion   string    `json:"imageVersion"`
	TasksRun       int       `json:"tasksRun"`
	TasksSucceeded int       `json:"tasksSucceeded"`
	// Recent has the serials of the last few attempts that ended here.
	Recent []int64 `json:"recent,omitempty"`

	// Abilities is what its agent found at its last boot.
	Abilities wire.NodeAbilities `json:"abilities,omitzero"`
	// Packages are the application packages that the node installed at boot.
	Packages []agentwire.Install `json:"packages,omitempty"`
	// SharedStartTask is the serial of the record that holds StartTask.
	SharedStartTask int64               `json:"sharedStartTask,omitempty"`
	StartTask       *wire.StartTask     `json:"-"`
	StartInfo       *wire.StartTaskInfo `json:"startInfo,omitempty"`
	StartRun        int64               `json:"startRun,omitempty"`
	StartStderr     string              `json:"startStderr,omitempty"`

	pool    *pool
	running map[int64]*task
	// backlog is nil unless tasks are assigned to it.
	backlog      *backlog
	preparations map[int64]*preparation
	retentions   map[int64]*retention
	agent        *agentLink
	hosting      Hosting
	// used is what its attempts hold, and lasting the part of that which hub workers and job managers do, as they may never end.
	used, lasting amount
	// reserved is what a dispatch that is under way keeps for waiting tasks.
	reserved amount
	// vacancy is the node's entry in its pool's vacancies, or zero. loadEntry is that in its pool's byLoad.
	vacancy   vacancy
	loadEntry *amountEntry[*node]
	shown     wire.NodeState
	indexed   indexEntry
	// silence is how long the node has sent no heartbeat or, once it is lost, how long it has been lost.
	silence wire.Duration
	// overdue is set once a lost node may be replaced.
	overdue bool
	// awaitsNewAgent is set while its boot is kept from an agent that would get it wrong.
	awaitsNewAgent bool
	meter          meter
}

func (s *State) linkNode(p *pool, n *node) {
	n.agent = s.agents[cmp.Or(n.Machine, LocalHost)]
	if n.Remote {
		n.agent = newAgentLink(n.ID)
		s.agents[n.ID] = n.agent
	}
	n.agent.nodes[n.ID] = n
	n.pool = p
	n.running = map[int64]*task{}
	n.preparations = map[int64]*preparation{}
	n.shown = n.visibleState()
	n.retentions = map[int64]*retention{}
	n.reindex()
	p.nodes[n.ID] = n
	s.nodes[n.ID] = n
	if len(s.nodes) == 1 && len(s.machines) == 0 {
		s.armWatchdog()
	}
	if n.Dedicated {
		p.dedicated++
	}
	if n.StartRun != 0 {
		s.startRuns[n.StartRun] = n
	}
}

func (s *State) node(id wire.PoolID, name string) (*node, error) {
	p, err := s.pool(id)
	if err != nil {
		return nil, err
	}
	if n := p.nodes[wire.Fold(name)]; n != nil {
		return n, nil
	}
	return nil, wire.Errorf(wire.NodeNotFound, "Node %s does not exist in pool %s.", name, p.Spec.ID)
}

func (n *node) visibleState() wire.NodeState {
	switch {
	case n.Leaving != "":
		return wire.NodeLeavingPool
	case n.Preempted:
		return wire.NodePreempted
	case n.Lost:
		return wire.NodeUnusable
	case n.Deallocated && (n.Restart != nil || n.booting()):
		return wire.NodeDeallocating
	case n.Deallocated:
		return wire.NodeDeallocated
	case n.Restart != nil:
		return n.Restart.State
	case n.Unscheduled && n.State == wire.NodeIdle:
		return wire.NodeOffline
	default:
		return n.State
	}
}

func (n *node) address() string {
	if m := n.agent.machine; m != nil {
		return m.Address
	}
	return cmp.Or(n.Address, localAddress)
}

func (n *node) usable() bool {
	return n.visibleState().Usable() && !n.Unscheduled
}

func (s *State) addNode(p *pool, dedicated bool, at place) {
	if len(p.nodes) == 0 {
		p.NodeAgent = wire.NodeAgentInfo{Version: s.regionOf(p.account).NodeAgentVersion, LastUpdateTime: s.now}
		s.save(p)
	}
	serial := s.nextSerial()
	n := &node{
		entity: entity{Serial: serial}, Pool: p.Serial, ID: nodeIDPrefix + strconv.FormatInt(serial, 36),
		Zone: at.zone, Machine: at.machine, Dedicated: dedicated, Allocated: s.now, Remote: s.regionOf(p.account).OnCluster(),
	}
	s.linkNode(p, n)
	s.beginBoot(n, wire.NodeCreating)
}

func (s *State) setNodeState(n *node, state wire.NodeState) {
	n.State = state
	s.nodeChanged(n)
}

// nodeChanged saves a node and keeps the scheduler's view of it current.
func (s *State) nodeChanged(n *node) {
	if state := n.visibleState(); state != n.shown {
		s.recordStateEnd(n)
		n.shown, n.StateTransitionTime = state, s.now
	}
	s.save(n)
	n.reindex()
	s.updateVacancy(n)
	if len(n.running) == 0 && (n.Leaving != "" || n.Restart != nil || n.pool.outdated) {
		s.staleSizes.add(n.pool)
	}
}

// deallocateNode has a node leave its pool. The option says what becomes of its running tasks.
func (s *State) deallocateNode(n *node, option wire.Deallocation) {
	n.Leaving = option
	for _, t := range n.placedTasks() {
		if placed, _ := t.placedAttempt(); !placed.Overlaps {
			s.evict(t, option, history.NodeRemoved, "Its node left the pool with the deallocation option terminate.")
		}
	}
	s.nodeChanged(n)
}

// evict stops a running task, unless the option is to let it finish.
func (s *State) evict(t *task, option wire.Deallocation, cause history.Cause, whyTerminated string) {
	if t.job.hub != nil {
		s.retireWorker(t) // A worker never finishes by itself.
	}
	switch option {
	case wire.DeallocateRequeue:
		s.requeueRunning(t, cause)
	case wire.DeallocateTerminate:
		s.terminateRunning(t, whyTerminated)
	default:
	}
}

// drained reports whether a node holds nothing more that the option waits for. For retained data, it sets a timer to look again.
func (s *State) drained(n *node, option wire.Deallocation) bool {
	if option == wire.DeallocateRetainedData && !n.Preempted {
		if until := n.dataRetainedUntil(); until.After(s.now) {
			s.setTimer(&n.entity, until, func() { s.staleSizes.add(n.pool) })
			return false
		}
	}
	return len(n.running) == 0
}

func (s *State) removeDrainedNodes(p *pool) {
	for _, n := range inOrder(p.index.drained) {
		if n.Leaving != "" && s.drained(n, n.Leaving) {
			s.removeNode(n)
		}
	}
}

func (s *State) removeNode(n *node) {
	s.abandonBacklog(n)
	s.sendToNode(n, agentwire.Command{RemoveNode: n.ID})
	for _, prep := range inOrder(n.preparations) {
		s.dropPreparation(prep)
	}
	s.forgetAllFiles(n)
	s.setStartTask(n, nil)
	delete(n.pool.nodes, n.ID)
	n.pool.index.remove(n)
	delete(s.nodes, n.ID)
	delete(n.agent.nodes, n.ID)
	if n.Remote {
		s.sendToNode(n, agentwire.Command{Exit: true})
		delete(s.agents, n.ID)
		delete(s.outdatedAgents, n.ID)
	} else if m := n.agent.machine; m != nil {
		s.dismissIfDrained(m)
	}
	delete(s.startRuns, n.StartRun)
	if n.Dedicated {
		n.pool.dedicated--
		n.pool.PastCoreTime += s.coreSeconds(n)
		s.save(n.pool)
	}
	s.recordStateEnd(n)
	s.recordEvent(n.event(s.nodeEvent(n.pool)), s.now)
	s.erase(n)
	s.capacityFreed = true
}

// occupy gives a task's attempt its slots and resources on a node.
func (s *State) occupy(n *node, t *task) {
	n.running[t.Attempt.Run] = t
	s.attempts[t.Attempt.Run] = t
	n.used = n.used.plus(t.Attempt.held())
	if t.job.hub != nil || t.Manager {
		n.lasting = n.lasting.plus(t.Attempt.held())
	}
	for _, device := range t.Attempt.GPUs[n.ID] {
		n.agent.heldGPUs[device] = true
	}
}

func (s *State) vacate(n *node, t *task) {
	delete(n.running, t.Attempt.Run)
	delete(s.attempts, t.Attempt.Run)
	n.used = n.used.minus(t.Attempt.held())
	if t.job.hub != nil || t.Manager {
		n.lasting = n.lasting.minus(t.Attempt.held())
	}
	for _, device := range t.Attempt.GPUs[n.ID] {
		delete(n.agent.heldGPUs, device)
	}
	s.abandonStrandedBacklog(n)
	if n.State == wire.NodeRunning && len(n.running) == 0 {
		s.setNodeState(n, wire.NodeIdle)
	} else {
		s.nodeChanged(n)
	}
}

const (
	// localAddress is the IP address of every local node.
	localAddress = "127.0.0.1"
)
