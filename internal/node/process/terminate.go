package process

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/backoff"
)

// TerminateTree sends one SIGTERM to each process that KillTree would kill, and waits until all have ended or ctx has.
// It then kills what is left. Processes that start meanwhile, as those of a trap do, are waited for and get no SIGTERM.
func TerminateTree(ctx context.Context, mark string, group int) {
	t, marks, groups := scan(), []string{mark}, []int{group}
	Terminate(group)
	for _, pid := range t.trees(marks, groups) {
		own := t.status[pid].group
		if own == group {
			continue
		}
		_ = kill(pid, syscall.SIGTERM) // It may have ended since the scan.
		// Once its parent has gone, only its group leads to a process that has dropped the mark.
		if own == pid {
			groups = append(groups, own)
		}
	}
	pauses := backoff.Backoff{Shortest: time.Millisecond, Longest: longestDrainPause}
	for alive := true; alive && ctx.Err() == nil; {
		select {
		case <-time.After(pauses.Next()):
		case <-ctx.Done():
		}
		groups = slices.DeleteFunc(groups, func(group int) bool { return !GroupExists(group) }) // Its id may be used again.
		t = scan()
		alive = len(t.trees(marks, groups)) > 0 || len(t.status) == 0 && len(groups) > 0
	}
	KillTree(mark, groups...)
}
