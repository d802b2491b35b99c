package client

import (
	"context"
	"regexp"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

var namedToken = regexp.MustCompile(`^(` + wire.NamedTokenPrefix + `[A-Z2-7]{26})(@.*)?$`)

// NamedTokenIn gives the token if a text has the form that AddToken gives one, and else "". An engine's own token may have any form.
// It drops the account of TOKEN@ACCOUNT, which is for SDKs, and would override the one that each call of this client names.
func NamedTokenIn(text string) string {
	if parts := namedToken.FindStringSubmatch(strings.TrimSpace(text)); parts != nil {
		return parts[1]
	}
	return ""
}

func (c *Client) hasNamedToken() bool {
	target := c.target.Load()
	return target != nil && strings.HasPrefix(target.Token, wire.NamedTokenPrefix)
}

// Holder is Principal, but asks only once, since a token's role and accounts never change.
func (c *Client) Holder(ctx context.Context) (wire.Principal, error) {
	if known := c.holder.Load(); known != nil {
		return *known, nil
	}
	target, err := c.knownTarget(ctx)
	if err != nil {
		return wire.Principal{}, err
	}
	holder := &wire.Principal{Role: wire.Admin}
	if strings.HasPrefix(target.Token, wire.NamedTokenPrefix) {
		if named, err := c.Principal(ctx); err == nil {
			holder = named
		} else if !wire.HasCode(err, wire.InvalidURI) { // An engine without the route has only its own token.
			return wire.Principal{}, err
		}
	}
	c.holder.Store(holder)
	return *holder, nil
}

// Require refuses a token that lacks a role. It is for what the engine would refuse only later, or answer with its secrets left out.
func (c *Client) Require(ctx context.Context, needed wire.Role) error {
	holder, err := c.Holder(ctx)
	if err != nil {
		return err
	}
	return holder.Require(needed)
}
