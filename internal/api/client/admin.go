package client

import (
	"context"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Engine describes the engine.
func (c *Client) Engine(ctx context.Context) (*wire.Engine, error) {
	return receive[wire.Engine](ctx, c, request{method: http.MethodGet, path: "/engine"})
}

// Shutdown asks the engine to exit, and does not wait for it.
func (c *Client) Shutdown(ctx context.Context, how wire.Shutdown) error {
	return c.send(ctx, request{method: http.MethodPost, path: "/engine/shutdown", body: how})
}

func accountPath(id wire.AccountID, more ...string) string {
	return path("accounts", id.Location, id.Name) + path(more...)
}

// AddAccount makes an account.
func (c *Client) AddAccount(ctx context.Context, spec wire.AccountSpec) error {
	return c.create(ctx, creation{
		request: request{method: http.MethodPost, path: "/accounts", body: &spec},
		id:      &spec.CreationID, exists: wire.AccountExists, beingDeleted: wire.AccountBeingDeleted,
		readID: func() (string, error) {
			account, err := c.Account(ctx, spec.ID())
			if err != nil {
				return "", err
			}
			return account.CreationID, nil
		},
	})
}

// Account reads an account, with its keys.
func (c *Client) Account(ctx context.Context, id wire.AccountID) (*wire.Account, error) {
	return receive[wire.Account](ctx, c, request{method: http.MethodGet, path: accountPath(id)})
}

// Accounts lists the accounts, without their keys.
func (c *Client) Accounts(ctx context.Context) ([]wire.Account, error) {
	return receiveAll[wire.Account](ctx, c, request{method: http.MethodGet, path: "/accounts"})
}

// Findings lists what would keep an account's work from riding out a failure.
func (c *Client) Findings(ctx context.Context, id wire.AccountID) ([]wire.Finding, error) {
	return receiveAll[wire.Finding](ctx, c, request{method: http.MethodGet, path: accountPath(id, "resilience")})
}

// UpdateAccount replaces an account's settings.
func (c *Client) UpdateAccount(ctx context.Context, spec wire.AccountSpec) error {
	return c.send(ctx, request{method: http.MethodPut, path: accountPath(spec.ID()), body: spec})
}

// RenewKey replaces one of an account's keys.
func (c *Client) RenewKey(ctx context.Context, id wire.AccountID, key wire.KeyName) error {
	return c.send(ctx, request{method: http.MethodPost, path: accountPath(id, "renewkey"), body: wire.KeyRenewal{KeyName: key}})
}

// DeleteAccount begins to delete an account and all that it owns.
func (c *Client) DeleteAccount(ctx context.Context, id wire.AccountID) error {
	return deleted(c.send(ctx, request{method: http.MethodDelete, path: accountPath(id)}))
}

// Audit reads the record of changes.
func (c *Client) Audit(ctx context.Context, query wire.AuditQuery) ([]wire.AuditEntry, error) {
	return receiveAll[wire.AuditEntry](ctx, c, request{method: http.MethodPost, path: "/audit/query", body: query})
}
