package engine

import (
	"context"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// tokenLife is a context that ends when a named token does.
type tokenLife struct {
	ctx context.Context
	end func(cause error)
}

func newTokenLife(token wire.NamedToken) tokenLife {
	ctx, revoke := context.WithCancelCause(context.Background())
	if token.Expires.IsZero() {
		return tokenLife{ctx, revoke}
	}
	ctx, stopTimer := context.WithDeadlineCause(ctx, token.Expires, token.CheckExpiry(token.Expires))
	return tokenLife{ctx, func(cause error) {
		revoke(cause)
		stopTimer()
	}}
}

// CheckToken finds the named token that has a secret, and gives a context that ends with it, with the reason as its cause.
// A token that has ended comes with an error. It waits for no commit.
func (e *Engine) CheckToken(secret string) (wire.NamedToken, context.Context, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	token, err := e.state.CheckToken(secret, time.Now())
	if err != nil {
		return token, nil, err
	}
	life, known := e.tokenLives[wire.Fold(token.Name)]
	if !known {
		life = newTokenLife(token)
		e.tokenLives[wire.Fold(token.Name)] = life
	}
	return token, life.ctx, nil
}

// RevokeToken ends a named token, and with it the calls that are being made with it.
func (e *Engine) RevokeToken(ctx context.Context, name string) error {
	return e.fullAccess().Do(ctx, func(s *batch.State) error {
		if life, inUse := e.tokenLives[wire.Fold(name)]; inUse {
			life.end(wire.Errorf(wire.AuthenticationFailed, "Token %s has been revoked. Ask an admin for a new one.", name))
			delete(e.tokenLives, wire.Fold(name))
		}
		return s.RevokeToken(name)
	})
}

type principalKey struct{}

// WithPrincipal has the engine show only what a principal may see of its history, and of that of orchestrations.
// The principal is read at each use, so authentication may fill it in later.
func WithPrincipal(ctx context.Context, principal *wire.Principal) context.Context {
	return context.WithValue(ctx, principalKey{}, principal)
}

// PrincipalOf is what WithPrincipal was given. For a call of the engine's own it has no role, and covers every account.
func PrincipalOf(ctx context.Context) *wire.Principal {
	if principal, ok := ctx.Value(principalKey{}).(*wire.Principal); ok {
		return principal
	}
	return &wire.Principal{}
}
