package client

import (
	"context"
	"io"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Join adds a machine. The client's token must be a region's join token.
func (c *Client) Join(ctx context.Context, join wire.MachineJoin) error {
	return c.send(ctx, request{method: http.MethodPost, path: "/machines", body: join})
}

// CheckIn tells the engine of the machine whose credential the client has.
func (c *Client) CheckIn(ctx context.Context, checkIn wire.MachineCheckIn) (*wire.MachineWelcome, error) {
	return receive[wire.MachineWelcome](ctx, c, request{method: http.MethodPut, path: "/machine", body: checkIn})
}

// OpenProgram reads the engine's own program.
func (c *Client) OpenProgram(ctx context.Context) (io.ReadCloser, error) {
	return c.open(ctx, "/program", nil)
}

// Machines lists the joined machines.
func (c *Client) Machines(ctx context.Context) ([]wire.JoinedMachine, error) {
	return receiveAll[wire.JoinedMachine](ctx, c, request{method: http.MethodGet, path: "/machines"})
}

// DrainMachine has a machine's nodes finish their tasks and leave. It takes no more until ResumeMachine.
func (c *Client) DrainMachine(ctx context.Context, machine string) error {
	return c.send(ctx, request{method: http.MethodPost, path: path("machines", machine, "drain")})
}

// ResumeMachine undoes DrainMachine.
func (c *Client) ResumeMachine(ctx context.Context, machine string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: path("machines", machine, "drain")})
}

// RemoveMachine ends a machine's credential, and queues its tasks again.
func (c *Client) RemoveMachine(ctx context.Context, machine string) error {
	return deleted(c.send(ctx, request{method: http.MethodDelete, path: path("machines", machine)}))
}
