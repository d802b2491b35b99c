// Package access finds out whose token a call has, hands that principal to the call's handler, and keeps from it what its role may not read.
package access

import (
	"context"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
)

// NewContext gives a call a place for its principal, which authentication then fills.
func NewContext(ctx context.Context) context.Context {
	return engine.WithPrincipal(ctx, &wire.Principal{})
}

// SetPrincipal notes whom a call is from.
func SetPrincipal(ctx context.Context, principal wire.Principal) {
	*engine.PrincipalOf(ctx) = principal
}

// PrincipalOf is whom a call is from. Until the call has been authenticated, it has no role.
func PrincipalOf(ctx context.Context) wire.Principal { return *engine.PrincipalOf(ctx) }

// tie closes a request's connection when its named token ends.
type tie struct{ release func() bool }

type tieKey struct{}

// Handler prepares each request for authentication.
func Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.WithContext(context.WithValue(NewContext(r.Context()), tieKey{}, &tie{}))
		defer OutlastToken(r)
		next.ServeHTTP(w, r)
	})
}

// OutlastToken lets a request finish although its token ends, as one that revokes its own token must.
func OutlastToken(r *http.Request) {
	if t, ok := r.Context().Value(tieKey{}).(*tie); ok && t.release != nil {
		t.release()
	}
}
