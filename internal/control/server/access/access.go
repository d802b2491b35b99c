// Package access finds out whose token a call has, and hands that principal to the call's handler.
package access

import (
	"context"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

type principalKey struct{}

// NewContext gives a call a place for its principal, which authentication then fills.
func NewContext(ctx context.Context) context.Context {
	return context.WithValue(ctx, principalKey{}, &wire.Principal{})
}

// SetPrincipal notes whom a call is from.
func SetPrincipal(ctx context.Context, principal wire.Principal) {
	if place, ok := ctx.Value(principalKey{}).(*wire.Principal); ok {
		*place = principal
	}
}

// PrincipalOf is whom a call is from. Until the call has been authenticated, it has no role.
func PrincipalOf(ctx context.Context) wire.Principal {
	if place, ok := ctx.Value(principalKey{}).(*wire.Principal); ok {
		return *place
	}
	return wire.Principal{}
}
