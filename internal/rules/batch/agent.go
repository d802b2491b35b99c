package batch

import (
	"maps"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

// LocalHost names the agent that hosts all local nodes. A joined machine's agent has that machine's id as its host name.
// A node that a cluster places has an agent of its own, which has the node's id.
const LocalHost = ""

// agentLink is the engine's side of one agent.
type agentLink struct {
	host string
	// machine is nil unless the agent is a joined machine's.
	machine *machine
	// session is empty while the agent is not connected.
	session string
	// connection counts its connections. A session may have many.
	connection int
	nodes      map[string]*node
	// heldGPUs has the numbers of the devices that attempts hold on its machine.
	heldGPUs map[int]bool
	// unsent holds the commands to send once the agent connects, because they cannot be worked out again from its Hello.
	unsent []agentwire.Command
	// pace and impaired are the values last sent on this connection.
	pace                agentwire.Pace
	impaired            map[string]wire.Impairment
	missingCapabilities []agentwire.Capability
	// draining is set on an outdated agent that gets no more tasks.
	draining bool
	// dismissed is the session of a machine's agent that has been told to exit for an upgrade.
	dismissed string
	// silence is how long the agent has sent nothing while it was due to.
	silence time.Duration
}

func newAgentLink(host string) *agentLink {
	return &agentLink{host: host, nodes: map[string]*node{}, heldGPUs: map[int]bool{}}
}

// WantsAgent reports whether there are local nodes and no agent to host them.
func (s *State) WantsAgent() bool {
	return len(s.agents[LocalHost].nodes) > 0 && s.agents[LocalHost].session == ""
}

// HostOf names the agent of a node.
func (s *State) HostOf(node string) string {
	if n := s.nodes[node]; n != nil {
		return n.agent.host
	}
	return LocalHost
}

func (s *State) reachable(n *node) bool {
	return n.Session != "" && n.Session == n.agent.session
}

// sendToNode sends a command to a node's agent. It drops the command if the node is unreachable: Attach sends what is missing.
func (s *State) sendToNode(n *node, command agentwire.Command) {
	if s.reachable(n) {
		s.sendToAgent(n.agent, command)
	}
}

func (s *State) sendToAgent(agent *agentLink, command agentwire.Command) {
	s.journal.Commands = append(s.journal.Commands, AgentCommand{Session: agent.session, Command: command, to: agent, connection: agent.connection})
}

// sendPace sends the heartbeat settings to the agents of the given hosts, or to all agents, unless they have them already.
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

// sendImpairments tells the agents of the given hosts, or all agents, what staged faults do to their nodes, unless they know already.
func (s *State) sendImpairments(hosts ...string) {
	byHost := map[string]map[string]wire.Impairment{}
	for id, impairment := range s.impairments() {
		// A shutdown has to reach every local task, so it lifts local impairments. The next engine sends them again.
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

// Attach reconciles the records with the nodes and runs that a newly connected agent reports.
func (s *State) Attach(hello *agentwire.Hello) {
	agent := s.agents[hello.Host]
	if agent == nil {
		s.sendToAgent(&agentLink{session: hello.Session}, agentwire.Command{Exit: true}) // Its node has just left, or its machine was removed.
		return
	}
	unsent := agent.unsent
	*agent = agentLink{
		host: agent.host, machine: agent.machine, session: hello.Session, connection: agent.connection + 1, nodes: agent.nodes, heldGPUs: agent.heldGPUs,
	}
	s.recordProtocol(agent, hello)
	s.sendPace(hello.Host)
	s.sendImpairments(hello.Host)
	for _, command := range unsent {
		s.sendToAgent(agent, command)
	}
	if n := agent.nodes[hello.Host]; n != nil {
		n.Address = hello.Address
		n.hosting = Hosting{}
		n.reindex()
		s.save(n)
		s.staleSizes.add(n.pool)
	}

	reported := make(map[string]bool, len(hello.Nodes))
	for _, nodeHello := range hello.Nodes {
		reported[nodeHello.Node] = true
		s.reconcileNode(agent, &nodeHello)
	}
	for _, n := range inOrder(agent.nodes) {
		switch {
		case reported[n.ID]:
		case !s.reachable(n):
			s.repairNode(n)
		case n.booting():
			s.sendBoot(n)
		default:
			s.updateVacancy(n) // The agent did not list it. The watchdog decides whether it is lost.
		}
	}
	if agent.machine != nil {
		s.machineConnected(agent.machine, hello.Address)
	}
}

// reconcileNode reconciles one node's record with the boot and the runs that its agent reports.
func (s *State) reconcileNode(agent *agentLink, hello *agentwire.NodeHello) {
	n := agent.nodes[hello.Node]
	if n == nil {
		s.sendToAgent(agent, agentwire.Command{RemoveNode: hello.Node})
		return
	}
	agentRuns := make(map[int64]bool, len(hello.Runs))
	for _, run := range hello.Runs {
		agentRuns[run] = true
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
		s.resumeNode(n, agentRuns)
	}
}

// nodeOfRun gives the node that a run is on, or nil if the run has ended or been superseded.
func (s *State) nodeOfRun(run int64) *node {
	switch {
	case s.taskOfRun(run) != nil:
		_, node := s.taskOfRun(run).placedAttempt()
		return s.nodes[node]
	case s.prepOrReleaseRuns[run] != nil:
		return s.prepOrReleaseRuns[run].node
	case s.subtasks[run] != nil:
		subtasks := s.subtasks[run].Subtasks
		return s.nodes[subtasks[slices.IndexFunc(subtasks, func(sub subtask) bool { return sub.Run == run })].Node]
	default:
		return s.startRuns[run]
	}
}

// resumeNode repeats the commands that a lost connection may have dropped.
// An agent keeps a run until it is told to forget it, so a run that is missing from agentRuns never started.
func (s *State) resumeNode(n *node, agentRuns map[int64]bool) {
	if n.backlog != nil {
		n.backlog.withdrawn = true // The agent has emptied it, and the results that follow tell which had started.
		s.sendWithdrawal(n)
	}
	if n.StartRun != 0 && !agentRuns[n.StartRun] {
		s.sendStartTask(n)
	}
	for _, prep := range inOrder(n.preparations) {
		s.resumePrepOrRelease(prep, agentRuns)
	}
	for _, t := range inOrder(n.running) {
		switch run := t.Attempt.Run; {
		case t.Attempt.Held || t.Placed.Node != n.ID:
			s.resumeSubtasks(n, t, agentRuns)
		case t.Attempt.Stop == nil && !agentRuns[run] && t.job.held(): // The other job of its pair may have run it since.
			t.Attempt.Cause = history.FailedOver
			s.finishAttempt(t, &agentwire.RunResult{Stopped: true}, false)
		case t.Attempt.Stop == nil && !agentRuns[run]:
			s.sendAttempt(n, t)
		case t.Attempt.Stop != nil && agentRuns[run]:
			s.sendStop(t)
		case t.Attempt.Stop != nil:
			s.finishAttempt(t, &agentwire.RunResult{Stopped: true}, false)
		}
	}
	s.updateVacancy(n)
}

// Detach records that an agent's connection has closed. Its tasks may still be running.
func (s *State) Detach(host string) {
	if agent := s.agents[host]; agent != nil {
		agent.session = ""
		delete(s.outdatedAgents, host)
		for _, n := range inOrder(agent.nodes) {
			s.updateVacancy(n)
		}
		if agent.machine != nil {
			s.machineChanged(agent.machine)
		}
	}
}

// Report handles a message from a connected agent. What it says of another agent's nodes is ignored.
func (s *State) Report(host string, report agentwire.Report) {
	agent := s.agents[host]
	if agent == nil {
		return
	}
	wasSilent := agent.machine != nil && agent.silence > 0 && !s.online(agent.machine)
	agent.silence = 0
	if wasSilent {
		s.machineChanged(agent.machine)
	}
	switch {
	case report.NodeStarted != nil:
		s.nodeStarted(agent.nodes[report.NodeStarted.Node], report.NodeStarted)
	case report.NodeHello != nil:
		s.reconcileNode(agent, report.NodeHello)
	case report.Heartbeat != nil:
		s.takeHeartbeat(agent, report.Heartbeat)
	case report.Result != nil:
		s.takeResult(agent, report.Result)
	case report.Withdrawn != nil:
		s.takeWithdrawn(agent.nodes[report.Withdrawn.Node], report.Withdrawn.Through)
	}
}

// takeResult finishes the run that a result belongs to. A repeated result, or one from a superseded attempt, is only acknowledged.
func (s *State) takeResult(agent *agentLink, result *agentwire.RunResult) {
	if s.assignments[result.Run] != nil { // It was too large to send.
		s.startSuccessor(agent, result.Run, s.now)
	}
	if result.Successor != 0 {
		s.startSuccessor(agent, result.Successor, result.Ended)
	}
	s.maskForOlderAgent(s.nodeOfRun(result.Run), result)
	switch run, n := result.Run, s.nodeOfRun(result.Run); {
	case n == nil || n.agent != agent:
	case s.attempts[run] != nil:
		s.timeRun(s.attempts[run], n, result)
		s.finishReportedAttempt(s.attempts[run], result)
	case s.startRuns[run] != nil:
		s.finishStartTask(s.startRuns[run], result)
	case s.prepOrReleaseRuns[run] != nil:
		s.finishPrepOrRelease(s.prepOrReleaseRuns[run], result)
	case s.subtasks[run] != nil:
		s.finishSubtask(s.subtasks[run], result)
		return // The agent is told to forget it when the attempt ends.
	}
	s.sendToAgent(agent, agentwire.Command{Forget: result.Run})
}
