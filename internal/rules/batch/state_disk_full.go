package batch

import (
	"maps"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// HoldStarts says whether no task may start, because the disk is full or commits fail.
func (s *State) HoldStarts(hold bool) {
	if hold == s.startsHeld {
		return
	}
	s.startsHeld = hold
	for _, a := range s.accountsInOrder() {
		for _, p := range inOrder(a.pools) {
			s.staleQueues.add(p)
		}
	}
}

// enforceTimeLimit spares a task whose start still waits for a commit that fails: it has had none of its time.
func (s *State) enforceTimeLimit(t *task) {
	if s.startsHeld && t.Attempt != nil && t.Attempt.Run > s.durableSerial {
		s.requeueRunning(t)
	} else {
		s.terminateTask(t, timeLimitReached(t.Spec.Constraints.MaxWallClockTime))
	}
}

// commandList holds the commands of one commit.
type commandList struct {
	Commands []AgentCommand
	// examined counts those that TakeEarlyCommands has seen.
	examined int
}

// TakeEarlyCommands gives, once each, the commands that only kill processes or remove files. While commits fail
// they may be sent ahead: if their commit is then lost, a stopped task is queued again and a removed node is
// repaired. They stay in the list, since each is safe to repeat and the rest depend on their order.
func (l *commandList) TakeEarlyCommands() (early []AgentCommand) {
	for _, command := range l.Commands[l.examined:] {
		if command.Stop != 0 || command.RemoveNode != "" || command.Retain != nil && command.Retain.Until.IsZero() {
			early = append(early, command)
		}
	}
	l.examined = len(l.Commands)
	return early
}

// TakeEarlyCommands is that of the changes which have yet to be taken.
func (s *State) TakeEarlyCommands() []AgentCommand {
	return s.journal.TakeEarlyCommands()
}

// Cleaning is what to ask of an account's nodes, to remove the directories of tasks that are not running.
type Cleaning struct {
	Dir   string
	Nodes []string
	// Skipped says which nodes cannot be asked, and why.
	Skipped []string
}

// Cleaning finds the nodes that may have directories in the request's scope.
func (s *State) Cleaning(id wire.AccountID, request wire.Clean) (Cleaning, error) {
	a, err := s.account(id)
	if err != nil {
		return Cleaning{}, err
	}
	cleaning, nodes := Cleaning{Dir: workitemsDir}, map[string]*node{}
	if request.Job == "" && request.Task == "" {
		for _, p := range a.pools {
			maps.Copy(nodes, p.nodes)
		}
	} else {
		j, err := s.job(wire.JobID{Account: id, Name: request.Job})
		if err != nil {
			return Cleaning{}, err
		}
		cleaning.Dir, nodes = j.dir(), s.holders[j.Serial]
		if request.Task != "" {
			t, err := s.taskOf(j, request.Task)
			if err != nil {
				return Cleaning{}, err
			}
			cleaning.Dir = t.dir()
		}
	}
	for _, n := range inOrder(nodes) {
		if s.AgentCan(n.ID, agentwire.CleanCapability) {
			cleaning.Nodes = append(cleaning.Nodes, n.ID)
		} else {
			cleaning.Skipped = append(cleaning.Skipped, "Node "+n.ID+" has an older agent, which is replaced once it runs no task.")
		}
	}
	return cleaning, nil
}
