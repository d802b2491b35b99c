package process

import (
	"cmp"
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/backoff"
)

// DrainTimeouts bound the wait for what a program has left behind.
type DrainTimeouts struct {
	// Grace is how long any process may stay. After that, only helpers and processes that use the processor are waited for.
	// It is also what helpers get once the run has been stopped.
	Grace time.Duration
	// Limit is the longest wait for any process.
	Limit time.Duration
}

const longestDrainPause = 200 * time.Millisecond

// Drain lets what the leader left behind finish, and then kills the rest of its group, unless that is to be kept.
// If ctx ends meanwhile, the whole tree is killed. It reports whether it gave up on a process that had work left.
//
// A helper is a process that reads a pipe, as tee does after "exec > >(tee log)", with its descendants. It ends by
// itself once no one can write to that pipe, so the idle processes that may hold the pipe open are killed first.
func (g *Group) Drain(ctx context.Context, timeouts DrainTimeouts, keep bool) (unfinished bool) {
	if !g.hasLeftovers() {
		return false
	}
	awaitStarts(longestDrainPause)
	began := time.Now()
	graceEnd, end := began.Add(timeouts.Grace), began.Add(timeouts.Limit)
	var last leftovers
	stopped, wasOver := false, false
	pauses := backoff.Backoff{Shortest: time.Millisecond, Longest: longestDrainPause}
	for g.hasLeftovers() {
		time.Sleep(pauses.Next())
		if !g.hasLeftovers() {
			break
		}
		left, now := g.leftovers(scan(), keep, last.pipes), time.Now()
		if !stopped && ctx.Err() != nil {
			stopped, graceEnd = true, now
			end = slices.MinFunc([]time.Time{end, now.Add(timeouts.Grace)}, time.Time.Compare)
		}
		working := left.runnable || left.cpu > last.cpu+clockTick
		over := left.known && !working && len(left.helpers)+len(left.others) == 0
		// It takes two scans, since one can miss a process whose parent ends meanwhile.
		if over && wasOver || !left.known && now.After(graceEnd) {
			break
		}
		if now.After(end) {
			unfinished = unfinished || working || len(left.helpers) > 0
			break
		}
		if len(left.others) > 0 && (stopped || !working && now.After(graceEnd)) {
			unfinished = unfinished || working || left.heldOpen
			for _, pid := range left.others {
				_ = kill(pid, syscall.SIGKILL) // It may have ended since the scan.
			}
		}
		last, wasOver = left, over
	}
	if stopped {
		KillTree(g.mark, g.ID())
	} else if !keep {
		signalGroups([]int{g.ID()}, syscall.SIGKILL)
	}
	return unfinished
}

// hasLeftovers is a cheap check for processes that the leader left behind. It can give a false yes, for a zombie or for a
// program that is being started. An output file that is still open reveals a helper in another group, as under timeout(1).
func (g *Group) hasLeftovers() bool {
	return GroupExists(g.ProgramGroup()) || g.outputOpen != nil && g.outputOpen()
}

// leftovers is what remains of a run, apart from the daemons that may stay.
type leftovers struct {
	// known is false where there is no /proc.
	known bool
	// helpers will come to the end of their input. others are the rest of a group that is not kept.
	helpers, others []int
	// runnable and cpu show whether any of them is at work.
	runnable bool
	cpu      time.Duration
	// heldOpen is true if one of the others would be a helper, but that a daemon keeps its input open.
	heldOpen bool
	pipes    map[int]pipeEnds
}

func (g *Group) leftovers(t *table, keep bool, earlier map[int]pipeEnds) leftovers {
	self, known := t.status[os.Getpid()]
	left := leftovers{known: known, pipes: map[int]pipeEnds{}}
	// A namespace's init only waits, and would take the helpers with it.
	members := slices.DeleteFunc(t.trees([]string{g.mark}, []int{g.ProgramGroup()}), func(pid int) bool { return pid == g.initID })
	toBeKilled := func(pid int) bool { return !keep && t.status[pid].group == g.ProgramGroup() }
	// A process that has called setsid means to be a daemon.
	attached := func(pid int) bool {
		return t.status[pid].session == self.session || t.status[pid].session == g.ProgramGroup()
	}

	var readers []int
	for _, pid := range members {
		ends := pipesOf(pid)
		ends.input = cmp.Or(ends.input, earlier[pid].input) // A helper may close its input before it is done.
		left.pipes[pid] = ends
		if attached(pid) && ends.input != "" {
			readers = append(readers, pid)
		}
	}
	reading := setOf(t.withDescendants(readers))
	helping := helpersAmong(t, members, readers, left.pipes, toBeKilled)
	for _, pid := range members {
		process := t.status[pid]
		if helping[pid] && attached(pid) {
			left.helpers = append(left.helpers, pid)
		} else if toBeKilled(pid) {
			left.others = append(left.others, pid)
			left.heldOpen = left.heldOpen || reading[pid]
		}
		// A process that has hardly run yet may be about to open its pipe.
		if attached(pid) && (toBeKilled(pid) || reading[pid] || process.CPU == 0) {
			left.runnable = left.runnable || process.runnable
			left.cpu += process.CPU
		}
	}
	return left
}

// helpersAmong leaves out the readers whose input never ends, because a process that stays can write to it.
func helpersAmong(t *table, members, readers []int, pipes map[int]pipeEnds, toBeKilled func(int) bool) map[int]bool {
	endless := map[string]bool{}
	for {
		helping := setOf(t.withDescendants(readers))
		for _, pid := range members {
			// A pipe that a daemon's logger writes to never ends either.
			if !helping[pid] && (!toBeKilled(pid) || endless[pipes[pid].input]) {
				for _, pipe := range pipes[pid].outputs {
					endless[pipe] = true
				}
			}
		}
		before := len(readers)
		readers = slices.DeleteFunc(readers, func(pid int) bool { return endless[pipes[pid].input] })
		if len(readers) == before {
			return helping
		}
	}
}

func setOf(pids []int) map[int]bool {
	set := make(map[int]bool, len(pids))
	for _, pid := range pids {
		set[pid] = true
	}
	return set
}
