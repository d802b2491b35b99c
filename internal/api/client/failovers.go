package client

import (
	"context"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// AddFailover pairs two jobs. This must be the standby's engine.
func (c *Client) AddFailover(ctx context.Context, spec wire.FailoverSpec) error {
	return c.create(ctx, creation{
		request: request{method: http.MethodPost, path: "/failovers", body: &spec},
		id:      &spec.CreationID, exists: wire.FailoverExists,
		readID: func() (string, error) {
			failover, err := c.Failover(ctx, spec.Name)
			if err != nil {
				return "", err
			}
			return failover.CreationID, nil
		},
	})
}

// Failover reads a failover, with its keys.
func (c *Client) Failover(ctx context.Context, name string) (*wire.Failover, error) {
	return receive[wire.Failover](ctx, c, request{method: http.MethodGet, path: path("failovers", name)})
}

// Failovers lists the failovers, without their keys.
func (c *Client) Failovers(ctx context.Context) ([]wire.Failover, error) {
	return receiveAll[wire.Failover](ctx, c, request{method: http.MethodGet, path: "/failovers"})
}

// UpdateFailover replaces a failover's settings, and changes no sides.
func (c *Client) UpdateFailover(ctx context.Context, spec wire.FailoverSpec) error {
	return c.send(ctx, request{method: http.MethodPut, path: path("failovers", spec.Name), body: spec})
}

// SwitchFailover asks for a side. While Active is not that, Problem says why.
func (c *Client) SwitchFailover(ctx context.Context, name string, to wire.Side) (*wire.Failover, error) {
	return receive[wire.Failover](ctx, c, request{method: http.MethodPost, path: path("failovers", name, "switch"), body: wire.SwitchRequest{To: to}})
}

// CancelSwitch drops a switch that waits, and gives the failover as a fresh look at both sides leaves it.
func (c *Client) CancelSwitch(ctx context.Context, name string) (*wire.Failover, error) {
	return receive[wire.Failover](ctx, c, request{method: http.MethodDelete, path: path("failovers", name, "switch")})
}

// DeleteFailover unpairs the jobs. The active one goes on.
func (c *Client) DeleteFailover(ctx context.Context, name string) error {
	return deleted(c.send(ctx, request{method: http.MethodDelete, path: path("failovers", name)}))
}

// UnpairJob frees a job whose failover is gone with its engine.
func (c *Client) UnpairJob(ctx context.Context, id wire.JobID) error {
	return c.send(ctx, request{method: http.MethodDelete, path: accountPath(id.Account, "jobs", id.Name, "pairing")})
}
