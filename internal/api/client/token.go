package client

import (
	"context"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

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
