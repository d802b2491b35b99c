package batch

import (
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// minAgentHangTimeout gives a new agent time to start before it is taken to hang, however short a region's failure timers are.
const minAgentHangTimeout = 10 * time.Second

// needs reports whether running the task on the pool requires a capability of the agent.
func (t *task) needs(capability agentwire.Capability, p *pool) bool {
	switch spec := t.definition(); capability {
	case agentwire.StagingCapability:
		files := len(wire.TaskInputs(spec)) + len(spec.OutputFiles) + len(spec.ApplicationPackageReferences)
		return files+len(p.Spec.ApplicationPackageReferences)+len(wire.JobInputs(&t.job.Spec)) > 0 || spec.Declared.Checkpoint != nil
	case agentwire.StagesCapability:
		return t.fed() || t.stage() != nil && len(t.stage().consumers) > 0 || t.ofOrchestration() && len(spec.OutputFiles) > 0
	case agentwire.GraceCapability:
		return t.job.hub != nil
	case agentwire.CoordinationCapability:
		return spec.MultiInstanceSettings != nil
	default:
		return t.needsForRun(capability, p)
	}
}

func (n *node) supportsTask(t *task) bool {
	return !slices.ContainsFunc(n.agent.missingCapabilities, func(capability agentwire.Capability) bool { return t.needs(capability, n.pool) })
}

// AgentCan reports whether the agent of a node has a capability.
func (s *State) AgentCan(node string, capability agentwire.Capability) bool {
	return !slices.Contains(s.agents[s.HostOf(node)].missingCapabilities, capability)
}

// recordProtocol records what an agent cannot do, and marks it for replacement if its protocol is older.
// The local agent is replaced only once: if its successor is old too, so is the program on disk, and retrying would let nothing run.
func (s *State) recordProtocol(agent *agentLink, hello *agentwire.Hello) {
	agent.missingCapabilities = hello.Lacks()
	delete(s.outdatedAgents, hello.Host)
	if agent.machine != nil {
		s.markIfUpgrading(agent.machine) // It can be replaced only once it has the new program.
		return
	}
	isSuccessor := hello.Host == LocalHost && s.replacedSession != "" && s.replacedSession != hello.Session
	if hello.Protocol < agentwire.Protocol && !isSuccessor {
		s.outdatedAgents[hello.Host] = agent
	}
}

// drainAgentsFor stops placing work on the outdated agents that cannot run a waiting task.
// They are replaced only when idle, and other tasks could keep them busy for ever.
func (s *State) drainAgentsFor(t *task, p *pool) {
	if len(s.outdatedAgents) == 0 {
		return
	}
	for _, n := range p.nodes {
		if s.outdatedAgents[s.HostOf(n.ID)] != nil && !n.supportsTask(t) {
			n.agent.draining = true
		}
	}
}

// replaceIdleAgents replaces the outdated agents that run nothing, and reports whether it changed anything.
func (s *State) replaceIdleAgents() (changed bool) {
	for host, agent := range s.outdatedAgents {
		if agent.busy() {
			continue
		}
		agent.draining = true
		workers := agent.workers()
		for _, t := range workers {
			changed = changed || !t.Retiring
			s.retireWorker(t) // A worker never finishes by itself.
		}
		if len(workers) > 0 {
			continue
		}
		delete(s.outdatedAgents, host)
		changed = true
		if host == LocalHost {
			s.replacedSession = agent.session
			s.StopAgent()
		} else if agent.machine != nil {
			agent.dismissed = agent.session
			s.sendToAgent(agent, agentwire.Command{Exit: true})
		} else if n := agent.nodes[host]; n != nil && n.Leaving == "" {
			s.deallocateNode(n, wire.DeallocateRequeue)
		}
	}
	return changed
}

// busy reports whether the agent runs anything that will end by itself.
func (a *agentLink) busy() bool {
	for _, n := range a.nodes {
		if n.State == wire.NodeWaitingForStartTask {
			return true
		}
		for _, t := range n.running {
			if t.job.hub == nil {
				return true
			}
		}
		for _, prep := range n.preparations {
			if prep.current().Run != 0 {
				return true
			}
		}
	}
	return false
}

// workers lists the tasks on the agent's nodes. On an agent that is not busy, they are all hub workers.
func (a *agentLink) workers() (tasks []*task) {
	for _, n := range inOrder(a.nodes) {
		tasks = append(tasks, inOrder(n.running)...)
	}
	return tasks
}

// TakeAgentHang reports, once, that the local agent has been silent for so long that all its nodes
// are due to be replaced. Its tasks have been queued again by then, so killing it loses nothing.
func (s *State) TakeAgentHang() bool {
	agent := s.agents[LocalHost]
	if agent.silence < minAgentHangTimeout {
		return false
	}
	for _, n := range agent.nodes {
		if region := s.regionOf(n.pool.account); agent.silence <= time.Duration(region.HeartbeatTimeout+region.ReplaceNodesAfter) {
			return false
		}
	}
	agent.silence = 0
	return true
}
