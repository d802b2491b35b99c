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

// IntentOf is what WithIntent was given, or 0.
func IntentOf(ctx context.Context) Intent {
	intent, _ := ctx.Value(intentKey{}).(Intent)
	return intent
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
