package client

import (
	"context"
	"crypto/rand"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// AddToken makes a named token, and returns its secret. An account with no location stands for the one account that has its name.
func (c *Client) AddToken(ctx context.Context, principal wire.Principal) (string, error) {
	spec := wire.NewToken{Principal: principal, Token: wire.NamedTokenPrefix + rand.Text()}
	if err := c.send(ctx, request{method: http.MethodPost, path: "/tokens", body: spec}); err != nil {
		return "", err
	}
	return spec.Token, nil
}

// Tokens lists the named tokens that have not been revoked, expired ones included.
func (c *Client) Tokens(ctx context.Context) ([]wire.NamedToken, error) {
	return receiveAll[wire.NamedToken](ctx, c, request{method: http.MethodGet, path: "/tokens"})
}

// RevokeToken ends a named token. An unknown name is an error, so that a misspelt one does not pass for a revocation.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: path("tokens", name)})
}

// Principal says whose token the client has, and what it may do.
func (c *Client) Principal(ctx context.Context) (*wire.Principal, error) {
	return receive[wire.Principal](ctx, c, request{method: http.MethodGet, path: "/principal"})
}

// RotateToken replaces the engine's token.
func (c *Client) RotateToken(ctx context.Context, rotation wire.TokenRotation) error {
	return c.send(ctx, request{method: http.MethodPost, path: "/engine/token", body: rotation})
}

// followsRotation reports whether a call was refused a token that the locator has since replaced.
func (c *Client) followsRotation(ctx context.Context, response *http.Response) bool {
	if response == nil || response.Request == nil || response.StatusCode != http.StatusForbidden {
		return false
	}
	target, err := c.locate(ctx)
	if err != nil {
		return false
	}
	c.target.Store(&target)
	return response.Request.Header.Get("Authorization") != "Bearer "+target.Token
}

// renewToken gives a retry the latest token.
func (c *Client) renewToken(retry *http.Request) error {
	if target := c.target.Load(); target != nil {
		retry.Header = retry.Header.Clone() // The transport may still be reading the last attempt's.
		retry.Header.Set("Authorization", "Bearer "+target.Token)
	}
	return nil
}
