package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func poolRequest(method string, id wire.PoolID, body any, more ...string) request {
	return request{method: method, account: &id.Account, path: path("pools", id.Name) + path(more...), body: body}
}

// AddPool makes a pool, and does not wait for its nodes.
func (c *Client) AddPool(ctx context.Context, account wire.AccountID, spec wire.PoolSpec) error {
	return c.create(ctx, creation{
		request: request{method: http.MethodPost, account: &account, path: "/pools", body: &spec},
		id:      &spec.Declared.CreationID, exists: wire.PoolExists, beingDeleted: wire.PoolBeingDeleted,
		readID: func() (string, error) {
			pool, err := c.Pool(ctx, wire.PoolID{Account: account, Name: spec.ID})
			if err != nil {
				return "", err
			}
			return pool.Extra.CreationID, nil
		},
	})
}

// Pool reads a pool.
func (c *Client) Pool(ctx context.Context, id wire.PoolID) (*wire.Pool, error) {
	return receive[wire.Pool](ctx, c, poolRequest(http.MethodGet, id, nil))
}

// Pools lists an account's pools.
func (c *Client) Pools(ctx context.Context, account wire.AccountID) ([]wire.Pool, error) {
	return receiveAll[wire.Pool](ctx, c, request{method: http.MethodGet, account: &account, path: "/pools"})
}

// PatchPool changes a pool's settings.
func (c *Client) PatchPool(ctx context.Context, id wire.PoolID, patch wire.PoolPatch) error {
	return c.send(ctx, poolRequest(http.MethodPatch, id, patch))
}

// ResizePool sets a pool's targets, calling off any resize that is under way.
func (c *Client) ResizePool(ctx context.Context, id wire.PoolID, resize wire.PoolResize) error {
	return c.onceSteady(ctx, id, poolRequest(http.MethodPost, id, resize, "resize"))
}

// EnableAutoScale sets a pool's formula, calling off any resize that is in its way.
func (c *Client) EnableAutoScale(ctx context.Context, id wire.PoolID, settings wire.AutoScale) error {
	return c.onceSteady(ctx, id, poolRequest(http.MethodPost, id, settings, "enableautoscale"))
}

// DisableAutoScale leaves a pool at the targets that its formula last set.
func (c *Client) DisableAutoScale(ctx context.Context, id wire.PoolID) error {
	return c.send(ctx, poolRequest(http.MethodPost, id, nil, "disableautoscale"))
}

func (c *Client) onceSteady(ctx context.Context, id wire.PoolID, r request) error {
	return Poll(ctx, func() (bool, error) {
		err := c.send(ctx, r)
		if !wire.HasCode(err, wire.PoolBeingResized) {
			return true, err
		}
		return false, ignore(c.send(ctx, poolRequest(http.MethodPost, id, nil, "stopresize")), wire.OperationInvalidForCurrentState)
	})
}

// DeletePool begins to drain and delete a pool. An empty option requeues its running tasks.
func (c *Client) DeletePool(ctx context.Context, id wire.PoolID, option wire.Deallocation) error {
	r := poolRequest(http.MethodDelete, id, nil)
	r.query = url.Values{"nodeDeallocationOption": {string(option)}}
	return deleted(c.send(ctx, r))
}
