package client

import (
	"context"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Dashboard gives the address of the engine's dashboard, and a pass for it.
func (c *Client) Dashboard(ctx context.Context) (address string, pass *wire.Pass, err error) {
	info, err := c.Engine(ctx)
	if err != nil {
		return "", nil, err
	}
	if pass, err = receive[wire.Pass](ctx, c, request{method: http.MethodPost, path: "/passes"}); err != nil {
		return "", nil, err
	}
	target := c.target.Load()
	if target.ServerName != "" { // A browser would not ask for that name, so it needs the public endpoint.
		return info.Endpoint + wire.DashboardPath, pass, nil
	}
	return target.Endpoint + wire.DashboardPath, pass, nil
}
