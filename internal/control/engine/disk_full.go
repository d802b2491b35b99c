package engine

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// SetDiskFull says whether the data directory's disk is too full to start tasks or take new work.
func (e *Engine) SetDiskFull(full bool) {
	e.mu.Lock()
	e.applyAndUnlock(func() {
		e.diskFull = full
		e.updateStartHold()
	})
}

// OutOfSpace reports whether commits are failing because the disk is full.
func (e *Engine) OutOfSpace() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.outOfSpace
}

func (e *Engine) updateStartHold() {
	e.state.HoldStarts(e.diskFull || e.storeErr != nil)
}

// commitError is returned to the callers who were waiting for a commit that failed.
type commitError struct {
	refusal    *wire.Error
	outOfSpace bool
}

func (e commitError) Error() string { return e.refusal.Error() }
func (e commitError) Unwrap() error { return e.refusal }

// handleFailedCommit fails the waiting callers, and sends the commands that may free space for the next try.
func (e *Engine) handleFailedCommit(changes *changeSet, cause error) {
	outOfSpace := e.config.Store.IsDiskFull(cause)
	remedy := "Check for a full disk, or a database server that is down."
	if outOfSpace {
		remedy = "Check for a full disk. " + wire.DiskFullRemedy
	}
	e.mu.Lock()
	e.applyAndUnlock(func() {
		e.outOfSpace = outOfSpace
		e.storeErr = commitError{outOfSpace: outOfSpace, refusal: wire.Errorf(wire.ServerBusy,
			"The engine cannot write to its database: %v. Nothing is lost, and it goes on by itself once it can. %s", cause, remedy)}
		e.failWaiters(e.storeErr)
		e.updateStartHold()
		e.state.RestartFailureTimers() // A node cannot answer a command that is held back.
		if e.maySendEarlyCommands() {
			e.sendCommands(changes.batch.TakeEarlyCommands())
		}
	})
}

// maySendEarlyCommands reports whether commands that only kill or remove may be sent before their commit.
// They may while commits fail, unless another engine may have become the leader.
func (e *Engine) maySendEarlyCommands() bool {
	return e.storeErr != nil && e.checkLeader() == nil
}
