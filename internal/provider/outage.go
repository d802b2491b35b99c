package provider

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// silencePatience is how long an engine at an endpoint has to answer a run's first call.
	silencePatience = 5 * time.Second
	// silenceMemory spares the other resources that wait, and yet lets a long run find the engine again.
	silenceMemory = time.Minute

	uncheckedSummary = "A planned change is out of reach"
)

// outages is what one run has learnt of what is down.
type outages struct {
	// warned holds the causes that have had their warning.
	warned sync.Map
	// outlasted is set once a change has waited in vain, so that a thousand more do not.
	outlasted atomic.Bool

	probing     sync.Mutex
	silentUntil time.Time
}

// silentEngine is the error of an engine that does not answer at its endpoint.
type silentEngine struct{ endpoint string }

func (e silentEngine) Error() string {
	return fmt.Sprintf("The engine at %s does not answer. Check the endpoint, and that the engine runs.", e.endpoint)
}

// reach makes a run's first call. Once that is answered, later ones have the whole retry_timeout.
func (c *connection) reach(ctx context.Context) (*wire.Engine, error) {
	if c.endpoint == "" {
		return c.Engine(ctx)
	}
	c.outages.probing.Lock()
	defer c.outages.probing.Unlock()
	silent := silentEngine{c.endpoint}
	if time.Now().Before(c.outages.silentUntil) {
		return nil, silent
	}
	ctx, cancel := context.WithTimeoutCause(ctx, silencePatience, silent)
	defer cancel()
	engine, err := c.Engine(ctx)
	if refused, ok := errors.AsType[*net.OpError](err); errors.Is(err, silent) || ok && refused.Op == "dial" {
		c.outages.silentUntil = time.Now().Add(silenceMemory)
		return nil, silent
	}
	return engine, err
}

// answers fails if the engine is at an endpoint, and silent. It does not start the bundled one.
func (c *connection) answers(ctx context.Context) (err error) {
	if c.endpoint != "" {
		_, err = c.identify(ctx)
	}
	return err
}

// usable is answers for a caller that cannot wait for the provider's settings to be known.
func (c *connection) usable(ctx context.Context) error {
	if !c.ready() {
		return errors.New("the provider's settings are not known yet; apply what they come from first")
	}
	return c.answers(ctx)
}

// impatient gives an outage just long enough for the rest of the apply to end it.
func (c *connection) impatient(ctx context.Context) context.Context {
	if c.outages.outlasted.Load() {
		return client.ReportingOutages(ctx)
	}
	return client.WaitingOutOutages(ctx, stallPatience)
}

// patient is for work that has been accepted, and goes on when its region returns.
func patient(ctx context.Context) context.Context {
	return client.WaitingOutOutages(ctx, time.Duration(wire.Unlimited))
}

func (c *connection) noteFailure(err error) {
	if outage(err) != "" {
		c.outages.outlasted.Store(true)
	}
}

// warnOfOutage says once for each region or engine that the state is kept. id is that of the resource that met it.
func (c *connection) warnOfOutage(ctx context.Context, report reporter, id string, err error) {
	if wire.HasCode(err, wire.StorageUnavailable) {
		location, _, _ := strings.Cut(id, "/")
		faults, _ := c.Faults(ctx) // Without them, the storage account gets a warning of its own.
		if slices.ContainsFunc(faults, func(f wire.Fault) bool { return f.InForce && f.Kind == wire.RegionFault && f.Location == location }) {
			err = wire.Errorf(wire.RegionUnavailable, "Region %s is down.", location).With(wire.DownLocation, location)
		}
	}
	if _, repeated := c.outages.warned.LoadOrStore(outage(err), true); !repeated {
		report.AddWarning(outageSummary(err), outage(err)+"\n\nThe state of all that it holds is kept as it was last read. Changes elsewhere can be applied.")
	}
}

// outageSummary differs between regions and engines, since Terraform folds warnings that share one.
func outageSummary(err error) string {
	if silent, ok := errors.AsType[silentEngine](err); ok {
		return "The engine at " + silent.endpoint + " is unavailable"
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.RegionUnavailable {
		return "Region " + refusal.Value(wire.DownLocation) + " is unavailable"
	}
	return "A storage account is unavailable"
}

// outage gives the cause if an error is that of an engine, a region or a storage account that is down, and else "".
func outage(err error) string {
	if silent, ok := errors.AsType[silentEngine](err); ok {
		return silent.Error()
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code.Kind() == wire.KindOutage {
		return refusal.Message.Value
	}
	return ""
}
