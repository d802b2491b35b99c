package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// Access runs operations of the rules under the engine's lock. S is an interface of the caller's own,
// which lists the methods of batch.State that it uses.
type Access[S any] struct {
	engine *Engine
	narrow func(*batch.State) S
}

// Narrow makes a caller's Access. narrow just returns its argument, which makes the compiler check that batch.State has every method of S.
func Narrow[S any](e *Engine, narrow func(*batch.State) S) Access[S] {
	return Access[S]{e, narrow}
}

func (e *Engine) fullAccess() Access[*batch.State] {
	return Narrow(e, func(s *batch.State) *batch.State { return s })
}

// Do runs an operation or a query, and returns once all that it changed or saw is durable, unless the Intent of ctx says otherwise.
// If ctx ends first, the change may still take effect.
func (a Access[S]) Do(ctx context.Context, operation func(S) error) error {
	e := a.engine
	e.mu.Lock()
	intent := IntentOf(ctx)
	if err := e.checkAvailable(intent); err != nil {
		e.mu.Unlock()
		return err
	}
	waitErr := e.storeErr
	var err error
	pending := e.applyAndUnlock(func() { err = operation(a.narrow(e.state)) })
	if waitErr == nil {
		waitErr = pending.wait(ctx)
	}
	if failed, _ := errors.AsType[commitError](waitErr); failed.outOfSpace && intent == Reading {
		return err
	}
	return cmp.Or(waitErr, err)
}

// Get is Do for an operation that returns a value.
func Get[S, T any](ctx context.Context, a Access[S], query func(S) (T, error)) (T, error) {
	var value T
	err := a.Do(ctx, func(s S) (err error) {
		value, err = query(s)
		return err
	})
	return value, err
}

// Peek reads the state without waiting for it to be durable, so what it sees must not be sent to a client.
func Peek[S, T any](a Access[S], query func(S) T) T {
	a.engine.mu.Lock()
	defer a.engine.mu.Unlock()
	return query(a.narrow(a.engine.state))
}

// Await returns once a condition is true of state that is durable.
func (a Access[S]) Await(ctx context.Context, condition func(S) bool) error {
	for {
		var next *commit
		holds := false
		err := a.Do(ctx, func(s S) error {
			holds = condition(s)
			next = a.engine.nextCommit
			return nil
		})
		if err != nil || holds {
			return err
		}
		if err := next.wait(ctx); err != nil {
			return err
		}
	}
}

// Watch reads the current state, durable or not, so that monitoring goes on while the database is down.
// It returns the error, if any, with which other calls are being refused.
func (a Access[S]) Watch(read func(S)) (refusal error) {
	e := a.engine
	e.mu.Lock()
	e.applyAndUnlock(func() {
		read(a.narrow(e.state))
		refusal = e.checkAvailable(Adding)
	})
	return refusal
}
