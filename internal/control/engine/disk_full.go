package engine

import (
	"context"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Intent is what a call is for. It decides whether the call is served while the disk is full.
type Intent int

// The intents. A call that names none, as the engine's own services do, is served for as long as commits succeed.
const (
	// Reading changes no record. It is answered even while commits fail, and may then show what is not yet durable.
	Reading Intent = iota + 1
	// Freeing ends or deletes work. While commits fail it is carried out, and acknowledged only once they succeed.
	Freeing
	// Adding is refused as soon as the disk is nearly full, which keeps the last room for Freeing.
	Adding
)

type intentKey struct{}

// WithIntent names the intent of the calls made with a context.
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
		e.holdStarts()
	})
}

// OutOfRoom reports whether commits are failing for lack of it.
func (e *Engine) OutOfRoom() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.outOfRoom
}

func (e *Engine) holdStarts() {
	e.state.HoldStarts(e.diskFull || e.storeFault != nil)
}

// refusal is nil if a call may be carried out.
func (e *Engine) refusal(intent Intent) error {
	if e.closing.Load() {
		return errClosing()
	}
	if err := e.leads(); err != nil {
		return wire.Errorf(wire.ServerBusy, "The engine does not lead: %v.", err)
	}
	switch {
	case e.outOfRoom && (intent == Reading || intent == Freeing):
		return nil
	case e.storeFault != nil:
		return e.storeFault
	case e.diskFull && intent == Adding:
		return wire.Errorf(wire.ServerBusy, "The engine's disk is full, so it takes no new work. %s", wire.DiskFullRemedy)
	}
	return nil
}

// errUnwritable answers the calls that a failed commit leaves waiting.
type errUnwritable struct {
	refusal   *wire.Error
	outOfRoom bool
}

func (e errUnwritable) Error() string { return e.refusal.Error() }
func (e errUnwritable) Unwrap() error { return e.refusal }

// noteFailedCommit refuses those who wait, and lets out the commands that may make room for the next try.
func (e *Engine) noteFailedCommit(changes *changeSet, cause error) {
	outOfRoom, remedy := e.config.Store.LacksRoom(cause), "Check for a full disk, or a database server that is down."
	if outOfRoom {
		remedy = "Check for a full disk. " + wire.DiskFullRemedy
	}
	e.mu.Lock()
	e.applyAndUnlock(func() {
		e.outOfRoom, e.storeFault = outOfRoom, errUnwritable{outOfRoom: outOfRoom, refusal: wire.Errorf(wire.ServerBusy,
			"The engine cannot write to its database: %v. Nothing is lost, and it goes on by itself once it can. %s", cause, remedy)}
		e.failWaiters(e.storeFault)
		e.holdStarts()
		e.state.RestartFailureTimers() // A node cannot answer a command that is held back.
		if e.mayActEarly() {
			e.post(changes.batch.TakeEarlyCommands())
		}
	})
}

// mayActEarly is true while commits fail, unless another engine may be in charge by now.
func (e *Engine) mayActEarly() bool {
	return e.storeFault != nil && e.leads() == nil
}
