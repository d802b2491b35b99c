package agent

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"
)

const roomRetryInterval = 500 * time.Millisecond

// lacksRoom reports whether the machine is out of disk, files, memory or processes. That passes, and is no task's fault.
func lacksRoom(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return slices.Contains([]syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EAGAIN}, errno)
}

// awaitRoom repeats a step for as long as it lacks room. It gives that error only once ctx has ended.
func (a *agent) awaitRoom(ctx context.Context, n *node, step func() error) error {
	err := step()
	if lacksRoom(err) {
		a.config.Log.Warn("a task waits until the machine has room", "node", n.id, "error", err)
	}
	for ; lacksRoom(err); err = step() {
		select {
		case <-time.After(roomRetryInterval):
		case <-ctx.Done():
			return err
		}
	}
	return err
}
