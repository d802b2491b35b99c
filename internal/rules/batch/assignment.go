package batch

import (
	"maps"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// assignment is a queued task's place in the backlog of a node, whose agent starts it without asking.
//
// The agent does so only in the slots of a run that has just ended, and names it as the successor in that run's result.
// So the engine always knows which slots are taken, and a node that runs no task of the job can start none.
// The task stays active until that result comes. It is queued anywhere else only once the agent has given it back, or the node is lost.
type assignment struct {
	Node string `json:"node"`
	// Attempt becomes the task's when it starts. Its Stop then takes effect.
	Attempt attempt          `json:"attempt"`
	Inputs  wire.Fingerprint `json:"inputs,omitzero"`
	// Terminated is set if the Stop is aimed at the task itself, and so ends it even if it has not started.
	Terminated bool `json:"terminated,omitempty"`
}

// backlog holds the tasks that are assigned to one node. They are all of one job, and need the same.
type backlog struct {
	job  *job
	need amount
	// tasks is keyed by run, and last is the highest of those.
	tasks map[int64]*task
	last  int64
	// withdrawn is set once the agent has been asked to give them back. Until it answers the node gets no task, which would overtake them.
	withdrawn bool
}

// placedTasks lists the tasks that run on the node, and then those that may start there at any moment.
func (n *node) placedTasks() []*task {
	return append(inOrder(n.running), inOrder(orZero(n.backlog).tasks)...)
}

// placedTasks is the same for a job, without its deleted tasks.
func (j *job) placedTasks() []*task {
	tasks := inOrder(j.running)
	for _, n := range inOrder(j.assignees) {
		tasks = append(tasks, slices.DeleteFunc(inOrder(n.backlog.tasks), func(t *task) bool { return t.gone })...)
	}
	return tasks
}

func (j *job) countAssigned() (count int) {
	for _, n := range j.assignees {
		count += len(n.backlog.tasks)
	}
	return count
}

// placedAttempt gives the attempt that the task has or is assigned to have, and its node.
func (t *task) placedAttempt() (*attempt, string) {
	if t.Assigned != nil {
		return &t.Assigned.Attempt, t.Assigned.Node
	}
	return t.Attempt, t.Placed.Node
}

// taskOfRun gives the task of an attempt or an assignment, or nil. A node may ask about a run before its start has been reported.
func (s *State) taskOfRun(run int64) *task {
	if t := s.attempts[run]; t != nil {
		return t
	}
	return s.assignments[run]
}

// assign adds a ready task to a node's backlog.
func (s *State) assign(t *task, n *node) {
	s.changeTask(t, func() {
		t.Assigned = &assignment{Node: n.ID, Attempt: *s.newAttempt(t, []*node{n}), Inputs: t.currentInputs()}
		t.Assigned.Attempt.Assigned = s.now
		s.linkAssignment(n, t)
	})
	s.sendAttempt(n, t)
}

func (s *State) linkAssignment(n *node, t *task) {
	j, run := t.job, t.Assigned.Attempt.Run
	if n.backlog == nil {
		n.backlog = &backlog{job: j, need: t.Assigned.Attempt.held(), tasks: map[int64]*task{}}
		j.assignees[n.ID], j.assignedIn, n.pool.assigning = n, n.pool, j
	}
	n.backlog.tasks[run], s.assignments[run] = t, t
	n.backlog.last = max(n.backlog.last, run)
}

func (s *State) unlinkAssignment(t *task) {
	n, j, run := s.nodes[t.Assigned.Node], t.job, t.Assigned.Attempt.Run
	t.Assigned = nil
	delete(s.assignments, run)
	delete(n.backlog.tasks, run)
	if len(n.backlog.tasks) > 0 {
		return
	}
	n.backlog = nil
	delete(j.assignees, n.ID)
	if len(j.assignees) == 0 {
		j.assignedIn = nil
	}
	if n.pool.assigning == j && j.assignedIn == nil {
		n.pool.assigning = nil
	}
	s.staleJobs.add(j)
	s.updateVacancy(n)
}

// startSuccessor records the start of a run that took over another's slots. It comes before that one's end, so that the node is never idle.
func (s *State) startSuccessor(agent *agentLink, run int64, predecessorEnded time.Time) {
	switch n := s.nodeOfRun(run); {
	case n == nil:
		s.sendToAgent(agent, agentwire.Command{Stop: run, KillGrace: new(wire.Duration(0))}) // Its slots have been given away.
	case n.agent == agent && s.assignments[run] != nil:
		s.startAssigned(s.assignments[run], n, predecessorEnded)
	}
}

func (s *State) startAssigned(t *task, n *node, predecessorEnded time.Time) {
	assigned := t.Assigned
	// The news may be old, after an outage. The agent's clock may be slow, so it is believed only once the wait must have been over.
	began := latest(predecessorEnded, assigned.Attempt.Assigned.Add(agentwire.LongestWaitInBacklog))
	if began.After(s.now) {
		began = s.now
	}
	s.unlinkAssignment(t)
	s.enterAttempt(t, &assigned.Attempt, []*node{n}, assigned.Inputs, began)
	t.job.lastStart = s.serial
	if t.gone {
		s.keepDeletedAttempt(t)
	}
	if t.Attempt.Stop != nil {
		s.sendStop(t)
	}
}

// withdrawBacklog asks a node's agent for the tasks that it has not started.
func (s *State) withdrawBacklog(n *node) {
	if b := n.backlog; b != nil && !b.withdrawn {
		b.withdrawn, b.job.shortRuns = true, shortRuns{}
		s.sendWithdrawal(n)
		s.updateVacancy(n)
		s.staleJobs.add(b.job)
	}
}

func (s *State) withdrawBacklogs(j *job) {
	for _, n := range inOrder(j.assignees) {
		s.withdrawBacklog(n)
	}
}

// withdrawAllBacklogs is for a change to the account's storage, packages or pools, which the runs that were sent do not have.
func (s *State) withdrawAllBacklogs(a *account) {
	for _, p := range inOrder(a.pools) {
		if p.assigning != nil {
			s.withdrawBacklogs(p.assigning)
		}
	}
}

// withdrawAssignment is for a task that may no longer start as it was assigned, if it is.
func (s *State) withdrawAssignment(t *task) {
	if t.Assigned != nil {
		s.withdrawBacklog(s.nodes[t.Assigned.Node])
	}
}

func (s *State) sendWithdrawal(n *node) {
	s.sendToNode(n, agentwire.Command{Withdraw: &agentwire.Withdrawal{Node: n.ID, Through: n.backlog.last}})
}

// takeWithdrawn queues again what an agent has given back. It has reported before all that it started.
func (s *State) takeWithdrawn(n *node, through int64) {
	if n == nil || n.backlog == nil {
		return
	}
	b := n.backlog
	for _, run := range slices.Sorted(maps.Keys(b.tasks)) {
		if run <= through {
			b.job.shortRuns = shortRuns{}
			s.unassign(b.tasks[run])
		}
	}
}

// abandonBacklog queues a node's assigned tasks again without waiting for its agent. One that turns out to have started is killed.
func (s *State) abandonBacklog(n *node) {
	if n.backlog != nil {
		s.withdrawBacklog(n)
		s.takeWithdrawn(n, n.backlog.last)
	}
}

// abandonStrandedBacklog abandons a backlog that nothing is left to start, so that its tasks keep their turn at the free slots.
func (s *State) abandonStrandedBacklog(n *node) {
	if n.backlog == nil || n.backlog.withdrawn {
		return
	}
	for _, t := range n.running {
		if t.job == n.backlog.job {
			return
		}
	}
	s.abandonBacklog(n)
}

func (s *State) unassign(t *task) {
	assigned := t.Assigned
	if t.gone {
		s.unlinkAssignment(t)
		return
	}
	s.changeTask(t, func() { s.unlinkAssignment(t) })
	if assigned.Terminated {
		s.terminateTask(t, assigned.Attempt.Stop.Termination)
	}
}
