package batch

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

// HoldStarts stops tasks from starting, or lets them start again. The engine holds them while the disk is full or commits fail.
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

// enforceTimeLimit terminates a task that has reached its time limit.
// If its start is still waiting for a commit that fails, it has had none of its time, and is requeued instead.
func (s *State) enforceTimeLimit(t *task) {
	if s.startsHeld && t.Attempt != nil && t.Attempt.Run > s.durableSerial {
		s.requeueRunning(t, history.DiskFull)
	} else {
		s.terminateTask(t, timeLimitReached(t.Spec.Constraints.MaxWallClockTime))
	}
}

// commandList holds the commands of one commit.
type commandList struct {
	Commands []AgentCommand
	// examined counts the commands that TakeEarlyCommands has seen.
	examined int
}

// TakeEarlyCommands gives, once each, the commands that only hold back or kill processes, or remove files. While commits fail
// they may be sent ahead: if their commit is then lost, a stopped task is queued again and a removed node is
// repaired. They stay in the list, since each is safe to repeat and the rest depend on their order.
func (l *commandList) TakeEarlyCommands() (early []AgentCommand) {
	for _, command := range l.Commands[l.examined:] {
		if command.Stop != 0 || command.Withdraw != nil || command.RemoveNode != "" || command.Retain != nil && command.Retain.Until.IsZero() {
			early = append(early, command)
		}
	}
	l.examined = len(l.Commands)
	return early
}

// TakeEarlyCommands gives the early commands among the changes that TakeChanges has yet to hand over.
func (s *State) TakeEarlyCommands() []AgentCommand {
	return s.journal.TakeEarlyCommands()
}
