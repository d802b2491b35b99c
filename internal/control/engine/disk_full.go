package engine

import (
	"context"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Intent is what a call is for. It decides whether the call is served while the disk is full.
type Intent int

// The intents. A call without one, such as those of the engine's own services, is served for as long as commits succeed.
const (
	// Reading changes no record. It is answered even while commits fail, and may then show what is not yet durable.
	Reading Intent = iota + 1
	// Freeing ends or deletes work. While commits fail it is carried out, and acknowledged only once they succeed.
	Freeing
	// Adding is refused as soon as the disk is nearly full, which keeps the remaining space for Freeing.
	Adding
)

type intentKey struct{}

// WithIntent sets the intent of the calls that are made with a context.
func WithIntent(ctx context.Context, intent Intent) context.Context {
	return context.WithValue(ctx, intentKey{}, intent)
}

func intentOf(ctx context.Context) Intent {
	intent, _ := ctx.Value(intentKey{}).(Intent)
	return intent
}

// SetDiskFull says whether the data directory's disk is too full to start tasks or take new work.
func (e *Engine) SetDiskFull(full bool) {
	e.mu.Lock()
	e.applyAndUnlock(func() {
		e.diskFull = full
		e.updateStartHold()
	})
}

// OutOfRoom reports whether commits are failing because the disk is full.
func (e *Engine) OutOfRoom() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.outOfSpace
}

func (e *Engine) updateStartHold() {
	e.state.HoldStarts(e.diskFull || e.storeErr != nil)
}

// checkAvailable returns the error with which a call of this intent must be refused, or nil if it may go ahead.
func (e *Engine) checkAvailable(intent Intent) error {
	if e.closing.Load() {
		return errClosing()
	}
	if err := e.checkLeader(); err != nil {
		return wire.Errorf(wire.ServerBusy, "The engine does not lead: %v.", err)
	}
	switch {
	case e.outOfSpace && (intent == Reading || intent == Freeing):
		return nil
	case e.storeErr != nil:
		return e.storeErr
	case e.diskFull && intent == Adding:
		return wire.Errorf(wire.ServerBusy, "The engine's disk is full, so it takes no new work. %s", wire.DiskFullRemedy)
	}
	return nil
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
