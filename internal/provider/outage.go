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
	// firstCallTimeout is how long an engine at an endpoint has to answer a run's first call.
	firstCallTimeout = 5 * time.Second
	// unreachableTTL is how long other calls fail at once after that. It is finite, so that a long run can find the engine again.
	unreachableTTL = time.Minute

	uncheckedSummary = "A planned change is out of reach"
)

// outages is what one run has learnt of what is down.
type outages struct {
	// warned holds the causes that have had their warning.
	warned sync.Map
	// timedOut is set once a change has given up on an outage, so that later changes fail without waiting.
	timedOut atomic.Bool

	probing          sync.Mutex
	unreachableUntil time.Time
}

// unreachableError is the error of an engine that does not answer at its endpoint.
type unreachableError struct{ endpoint string }

func (e unreachableError) Error() string {
	return fmt.Sprintf("The engine at %s does not answer. Check the endpoint, and that the engine runs.", e.endpoint)
}

// firstCall makes a run's first call. Once that is answered, later ones have the whole retry_timeout.
func (c *connection) firstCall(ctx context.Context) (*wire.Engine, error) {
	if c.endpoint == "" {
		return c.Engine(ctx)
	}
	c.outages.probing.Lock()
	defer c.outages.probing.Unlock()
	unreachable := unreachableError{c.endpoint}
	if time.Now().Before(c.outages.unreachableUntil) {
		return nil, unreachable
	}
	ctx, cancel := context.WithTimeoutCause(ctx, firstCallTimeout, unreachable)
	defer cancel()
	engine, err := c.Engine(ctx)
	if refused, ok := errors.AsType[*net.OpError](err); errors.Is(err, unreachable) || ok && refused.Op == "dial" {
		c.outages.unreachableUntil = time.Now().Add(unreachableTTL)
		return nil, unreachable
	}
	return engine, err
}

// checkReachable fails if the engine is at an endpoint, and does not answer. It does not start the bundled one.
func (c *connection) checkReachable(ctx context.Context) (err error) {
	if c.endpoint != "" {
		_, err = c.identify(ctx)
	}
	return err
}

// checkReady is checkReachable for a caller that cannot wait for the provider's settings to be known.
func (c *connection) checkReady(ctx context.Context) error {
	if !c.ready() {
		return errors.New("the provider's settings are not known yet; apply what they come from first")
	}
	return c.checkReachable(ctx)
}

// withShortOutageWait makes calls wait briefly for an outage to end, since the same apply may be about to end it.
func (c *connection) withShortOutageWait(ctx context.Context) context.Context {
	if c.outages.timedOut.Load() {
		return client.ReportingOutages(ctx)
	}
	return client.WaitingOutOutages(ctx, stallTimeout)
}

// withEndlessOutageWait makes calls wait out any outage. It is for work that has been accepted, which goes on when its region returns.
func withEndlessOutageWait(ctx context.Context) context.Context {
	return client.WaitingOutOutages(ctx, time.Duration(wire.Unlimited))
}

func (c *connection) noteFailure(err error) {
	if outageCause(err) != "" {
		c.outages.timedOut.Store(true)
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
	if _, repeated := c.outages.warned.LoadOrStore(outageCause(err), true); !repeated {
		report.AddWarning(outageSummary(err),
			outageCause(err)+"\n\nThe state of all that it holds is kept as it was last read. Changes elsewhere can be applied.")
	}
}

// outageSummary differs between regions and engines, since Terraform folds warnings that share one.
func outageSummary(err error) string {
	if unreachable, ok := errors.AsType[unreachableError](err); ok {
		return "The engine at " + unreachable.endpoint + " is unavailable"
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.RegionUnavailable {
		return "Region " + refusal.Value(wire.DownLocation) + " is unavailable"
	}
	return "A storage account is unavailable"
}

// outageCause gives the cause if an error is that of an engine, a region or a storage account that is down, and else "".
func outageCause(err error) string {
	if unreachable, ok := errors.AsType[unreachableError](err); ok {
		return unreachable.Error()
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code.Kind() == wire.KindOutage {
		return refusal.Message.Value
	}
	return ""
}
