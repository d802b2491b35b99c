// Package joined is the fleet of the machines that have joined. Their owners start their agents, and the rules place nodes on them.
// All that the engine holds of such an agent is its connection.
package joined

import (
	"context"
	"errors"

	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// Fleet is the connections of every region's machines.
type Fleet struct{ Engine *engine.Engine }

var errStartsItself = errors.New("a machine's agent is started on that machine, with \"batchhub join\"")

// List names the machines that are connected.
func (f Fleet) List(context.Context) ([]string, error) { return f.Engine.ConnectedMachines(), nil }

// Start fails, since the engine has no way into a machine.
func (f Fleet) Start(context.Context, batch.Agent) error { return errStartsItself }

// Diagnose finds nothing, since a machine that is listed has connected.
func (f Fleet) Diagnose(context.Context, batch.Agent) (batch.Hosting, error) {
	return batch.Hosting{}, nil
}

// Stop hangs up on a machine. One that was cut off would otherwise seem connected until TCP gave up, and be sent commands all that time.
func (f Fleet) Stop(_ context.Context, host string) error {
	f.Engine.HangUp(host)
	return nil
}
