package batch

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
