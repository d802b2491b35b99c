package batch

import (
	"maps"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// LocalHost is the agent that hosts every node without one of its own. Any other host is named after its node.
const LocalHost = ""

// agentLink is the engine's side of one agent.
type agentLink struct {
	// session is empty while it is not connected.
	session string
	nodes   map[string]*node
	// unsent holds the commands that a Hello gives no way to work out again.
	unsent []agentwire.Command
	// pace and impaired are what this connection was last told.
	pace                agentwire.Pace
	impaired            map[string]wire.Impairment
	missingCapabilities []agentwire.Capability
	// draining is set on an older agent that gets no more tasks.
	draining bool
	// silence is how long it has not been heard while it had nodes.
	silence time.Duration
}

func newAgentLink() *agentLink { return &agentLink{nodes: map[string]*node{}} }

// WantsAgent reports whether there are local nodes and no agent to host them.
func (s *State) WantsAgent() bool {
	return len(s.agents[LocalHost].nodes) > 0 && s.agents[LocalHost].session == ""
}

// HostOf names the agent of a node.
func (s *State) HostOf(node string) string {
	if s.agents[node] != nil {
		return node
	}
	return LocalHost
}

func (s *State) reachable(n *node) bool {
	return n.Session != "" && n.Session == n.agent.session
}

// sendToNode drops a command for a node that is out of reach: Attach makes up for it.
func (s *State) sendToNode(n *node, command agentwire.Command) {
	if s.reachable(n) {
		s.sendToAgent(n.agent, command)
	}
}

func (s *State) sendToAgent(agent *agentLink, command agentwire.Command) {
	s.journal.Commands = append(s.journal.Commands, AgentCommand{Session: agent.session, Command: command})
}

// sendPace tells the agents of the hosts, or all, unless they know.
func (s *State) sendPace(hosts ...string) {
	pace := agentwire.Pace{Interval: wire.Duration(s.heartbeatInterval()), Meter: s.metering()}
	for _, host := range s.hostsOrAll(hosts) {
		if agent := s.agents[host]; agent.session != "" && pace != agent.pace {
			agent.pace = pace
			s.sendToAgent(agent, agentwire.Command{Pace: &pace})
		}
	}
}

func (s *State) hostsOrAll(given []string) []string {
	if len(given) > 0 {
		return given
	}
	return slices.Sorted(maps.Keys(s.agents))
}

// sendImpairments is sendPace for staged faults.
func (s *State) sendImpairments(hosts ...string) {
	byHost := map[string]map[string]wire.Impairment{}
	for id, impairment := range s.impairments() {
		// A shutdown has to reach every local task. The next engine stages the faults again.
		if host := s.HostOf(id); !s.suspended || host != LocalHost {
			if byHost[host] == nil {
				byHost[host] = map[string]wire.Impairment{}
			}
			byHost[host][id] = impairment
		}
	}
	for _, host := range s.hostsOrAll(hosts) {
		if agent := s.agents[host]; agent.session != "" && (agent.impaired == nil || !maps.Equal(byHost[host], agent.impaired)) {
			agent.impaired = map[string]wire.Impairment{}
			maps.Copy(agent.impaired, byHost[host])
			s.sendToAgent(agent, agentwire.Command{Impair: &agentwire.Impair{Nodes: agent.impaired}})
		}
	}
}

// Attach squares the records with what a newly connected agent holds.
func (s *State) Attach(hello *agentwire.Hello) {
	agent := s.agents[hello.Host]
	if agent == nil {
		s.sendToAgent(&agentLink{session: hello.Session}, agentwire.Command{Exit: true}) // Its node has just left.
		return
	}
	unsent := agent.unsent
	*agent = agentLink{session: hello.Session, nodes: agent.nodes}
	s.recordProtocol(agent, hello)
	s.sendPace(hello.Host)
	s.sendImpairments(hello.Host)
	for _, command := range unsent {
		s.sendToAgent(agent, command)
	}
	if n := agent.nodes[hello.Host]; n != nil {
		n.Address, n.hosting = hello.Address, Hosting{}
		n.reindex()
		s.save(n)
		s.staleSizes.add(n.pool)
	}

	greeted := make(map[string]bool, len(hello.Nodes))
	for _, greeting := range hello.Nodes {
		greeted[greeting.Node] = true
		s.reconcileNode(agent, &greeting)
	}
	for _, n := range inOrder(agent.nodes) {
		switch {
		case greeted[n.ID]:
		case !s.reachable(n):
			s.repairNode(n)
		case n.booting():
			s.sendBoot(n)
		default:
			s.updateVacancy(n) // It is silent, which is for the watchdog to judge.
		}
	}
}

// reconcileNode squares one node's record with what it holds.
func (s *State) reconcileNode(agent *agentLink, hello *agentwire.NodeHello) {
	n := agent.nodes[hello.Node]
	if n == nil {
		s.sendToAgent(agent, agentwire.Command{RemoveNode: hello.Node})
		return
	}
	held := make(map[int64]bool, len(hello.Runs))
	for _, run := range hello.Runs {
		held[run] = true
		if s.nodeOfRun(run) == nil {
			s.sendToAgent(agent, agentwire.Command{Stop: run})
		}
	}
	switch {
	case !s.reachable(n) || n.Preempted:
		s.repairNode(n)
	case n.booting():
		s.sendBoot(n)
	case n.Boot != hello.Boot:
		s.repairNode(n)
	default:
		s.markHeard(n)
		s.resumeNode(n, held)
	}
}

// nodeOfRun is nil for a run that is not current.
func (s *State) nodeOfRun(run int64) *node {
	switch {
	case s.attempts[run] != nil:
		return s.nodes[s.attempts[run].Placed.Node]
	case s.prepOrReleaseRuns[run] != nil:
		return s.prepOrReleaseRuns[run].node
	case s.subtasks[run] != nil:
		parts := s.subtasks[run].Subtasks
		return s.nodes[parts[slices.IndexFunc(parts, func(part subtask) bool { return part.Run == run })].Node]
	default:
		return s.startRuns[run]
	}
}

// resumeNode sends again what may have been lost. An agent keeps a run until
// it is told to forget it, so one that it lacks never started.
func (s *State) resumeNode(n *node, held map[int64]bool) {
	if n.StartRun != 0 && !held[n.StartRun] {
		s.sendStartTask(n)
	}
	for _, v := range inOrder(n.preparations) {
		s.resumePrepOrRelease(v, held)
	}
	for _, t := range inOrder(n.running) {
		switch run := t.Attempt.Run; {
		case t.Attempt.Held || t.Placed.Node != n.ID:
			s.resumeSubtasks(n, t, held)
		case t.Attempt.Stop == nil && !held[run] && t.job.held(): // The other job of its pair may have run it since.
			s.finishAttempt(t, &agentwire.RunResult{Stopped: true}, false)
		case t.Attempt.Stop == nil && !held[run]:
			s.sendAttempt(n, t)
		case t.Attempt.Stop != nil && held[run]:
			s.sendToNode(n, agentwire.Command{Stop: run})
		case t.Attempt.Stop != nil:
			s.finishAttempt(t, &agentwire.RunResult{Stopped: true}, false)
		}
	}
	s.updateVacancy(n)
}

// Detach notes that an agent's connection has closed. Its tasks may well run on.
func (s *State) Detach(host string) {
	if agent := s.agents[host]; agent != nil {
		agent.session = ""
		delete(s.outdatedAgents, host)
		for _, n := range inOrder(agent.nodes) {
			s.updateVacancy(n)
		}
	}
}

// Report takes in what a connected agent says. It speaks for its own nodes alone.
func (s *State) Report(host string, report agentwire.Report) {
	agent := s.agents[host]
	if agent == nil {
		return
	}
	agent.silence = 0
	switch {
	case report.NodeStarted != nil:
		s.nodeStarted(agent.nodes[report.NodeStarted.Node], report.NodeStarted)
	case report.NodeHello != nil:
		s.reconcileNode(agent, report.NodeHello)
	case report.Heartbeat != nil:
		s.takeHeartbeat(agent, report.Heartbeat)
	case report.Result != nil:
		s.takeResult(agent, report.Result)
	}
}

// takeResult ignores one that matches no current run: it is a repeat, or from a superseded attempt.
func (s *State) takeResult(agent *agentLink, result *agentwire.RunResult) {
	switch run, n := result.Run, s.nodeOfRun(result.Run); {
	case n == nil || n.agent != agent:
	case s.attempts[run] != nil:
		s.finishAttempt(s.attempts[run], result, true)
	case s.startRuns[run] != nil:
		s.finishStartTask(s.startRuns[run], result)
	case s.prepOrReleaseRuns[run] != nil:
		s.finishPrepOrRelease(s.prepOrReleaseRuns[run], result)
	case s.subtasks[run] != nil:
		s.finishSubtask(s.subtasks[run], result)
		return // It is forgotten with its attempt.
	}
	s.sendToAgent(agent, agentwire.Command{Forget: result.Run})
}
