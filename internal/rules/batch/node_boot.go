package batch

import (
	"cmp"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

// beginBoot starts a new boot of a node. The agent kills whatever is left of the previous one.
func (s *State) beginBoot(n *node, state wire.NodeState) {
	s.abandonBacklog(n)
	delete(s.startRuns, n.StartRun)
	if state == wire.NodeCreating || state == wire.NodeReimaging || n.Preempted {
		n.Wipe = true
		n.Imaged = s.now
		n.ImageVersion = s.imageVersion(n.pool)
		s.forgetAllFiles(n)
	}
	n.Boot = s.nextSerial()
	n.Session = ""
	n.StartRun = 0
	n.Error, n.awaitsNewAgent = nil, false
	n.Preempted = false
	n.meter = meter{}
	n.Packages, _ = n.pool.account.resolvePackages(n.pool.Spec.ApplicationPackageReferences, nil) // stagingFor reports a missing package.
	s.resetPreparations(n)
	s.setNodeState(n, state)
	s.sendBoot(n)
}

// sendBoot asks the agent, if there is one, to start a node.
func (s *State) sendBoot(n *node) {
	if n.agent.session == "" || s.suspended {
		return
	}
	if i := slices.IndexFunc(n.agent.missingCapabilities, n.pool.needsForBoot); i >= 0 {
		s.withholdBoot(n, n.agent.missingCapabilities[i])
		return
	}
	images := n.pool.images()
	if refusal := s.containerRefusal(n); refusal != "" {
		if len(orZero(images).Names) > 0 {
			s.refuseBoot(n, &wire.NodeError{Code: wire.ContainerRuntimeMissing, Message: refusal})
			return
		}
		images = nil
	}
	n.Session = n.agent.session
	s.save(n)
	boot := &agentwire.StartNode{Node: n.ID, Boot: n.Boot, Wipe: n.Wipe, Sandbox: n.pool.sandbox(), Images: images}
	boot.Staging = stagingFor(&runRequest{node: n, spec: &wire.TaskSpec{}}) // A boot needs only the pool's packages.
	s.sendToNode(n, agentwire.Command{StartNode: boot})
}

// withholdBoot has a node wait for its agent to drain and be replaced. If that agent is to stay, the node is unusable until another connects.
func (s *State) withholdBoot(n *node, lacking agentwire.Capability) {
	if s.outdatedAgents[s.HostOf(n.ID)] != nil || n.agent.session == s.replacedSession || n.agent.session == n.agent.dismissed {
		n.agent.draining, n.awaitsNewAgent = true, true
		s.nodeChanged(n)
		return
	}
	s.refuseBoot(n, &wire.NodeError{Code: "AgentOutdated", Message: "Its agent is from before an upgrade, and lacks " + string(lacking) +
		". Run the agent from the same version of batchhub as the engine."})
}

func (s *State) refuseBoot(n *node, cause *wire.NodeError) {
	n.Error = cause
	s.setNodeState(n, wire.NodeUnusable)
	s.staleSizes.add(n.pool)
}

// booting reports whether the agent has yet to say that the node has started.
func (n *node) booting() bool {
	return n.State.Starting() && n.State != wire.NodeWaitingForStartTask
}

func (s *State) nodeStarted(n *node, report *agentwire.NodeStarted) {
	if n == nil || n.Boot != report.Boot || !n.booting() {
		return
	}
	n.Preempted = false // A node that was preempted before its first boot is in no Hello, so only this clears it.
	s.markHeard(n)
	s.staleSizes.add(n.pool)
	n.Abilities = report.NodeAbilities
	if report.Error != "" {
		n.Error = &wire.NodeError{Code: cmp.Or(report.Code, "NodeStartFailed"), Message: report.Error}
		s.setNodeState(n, wire.NodeUnusable)
		return
	}
	n.Booted = s.now
	n.Wipe = false
	s.nodeBooted(n)
}

// repairNode reboots a node that has lost its processes.
func (s *State) repairNode(n *node) {
	s.countNodeLoss(n)
	s.abandonAttempts(n, history.AgentRestarted)
	if n.booting() {
		s.beginBoot(n, n.State)
	} else {
		s.beginBoot(n, wire.NodeStarting)
	}
}

// restart is a reboot or a reimage that waits for the node's tasks.
type restart struct {
	State  wire.NodeState    `json:"state"`
	Option wire.Deallocation `json:"option"`
}

// restartNode has a node reboot or reimage once it has drained. A pending reimage overrides a reboot.
func (s *State) restartNode(n *node, state wire.NodeState, option wire.Deallocation) {
	if n.Restart != nil && n.Restart.State == wire.NodeReimaging {
		state = wire.NodeReimaging
	}
	n.Restart = &restart{state, option}
	for _, t := range n.placedTasks() {
		s.evict(t, option, history.NodeRestarted, "Its node was restarted or deallocated with the option terminate.")
	}
	s.nodeChanged(n)
}

func (s *State) bootDrainedNodes(p *pool) {
	for _, n := range inOrder(p.index.drained) {
		if due := n.Restart; due != nil && n.Leaving == "" && !n.Preempted && s.drained(n, due.Option) {
			n.Restart = nil
			s.beginBoot(n, due.State)
		}
	}
}
