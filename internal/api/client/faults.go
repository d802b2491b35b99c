package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

type (
	pastFaults    struct{}
	outageTimeout struct{}
)

// PastFaults makes calls that no staged outage or throttle refuses.
func PastFaults(ctx context.Context) context.Context {
	return context.WithValue(ctx, pastFaults{}, true)
}

// ReportingOutages makes calls that fail at once with RegionUnavailable or StorageUnavailable, rather than wait.
func ReportingOutages(ctx context.Context) context.Context {
	return WaitingOutOutages(ctx, 0)
}

// WaitingOutOutages makes calls that wait no longer than that for an outage to end.
func WaitingOutOutages(ctx context.Context, timeout time.Duration) context.Context {
	return context.WithValue(ctx, outageTimeout{}, timeout)
}

// outageTimedOut reports whether a reply is that of an outage for which a call has waited long enough.
func outageTimedOut(ctx context.Context, response *http.Response, began time.Time) bool {
	timeout, limited := ctx.Value(outageTimeout{}).(time.Duration)
	return limited && response != nil && response.Header.Get(wire.OutageHeader) != "" && time.Since(began) >= timeout
}

// StageFault puts a fault in force, and names it unless it has a name.
func (c *Client) StageFault(ctx context.Context, spec wire.FaultSpec) (*wire.Fault, error) {
	spec.ID = cmp.Or(spec.ID, wire.Fold(string(spec.Kind)+"-"+rand.Text()[:8]))
	return receive[wire.Fault](ctx, c, request{method: http.MethodPost, path: "/faults", body: spec})
}

// Fault reads a fault.
func (c *Client) Fault(ctx context.Context, id string) (*wire.Fault, error) {
	return receive[wire.Fault](ctx, c, request{method: http.MethodGet, path: path("faults", id)})
}

// Faults lists the faults, also those that have expired and are kept.
func (c *Client) Faults(ctx context.Context) ([]wire.Fault, error) {
	return receiveAll[wire.Fault](ctx, c, request{method: http.MethodGet, path: "/faults"})
}

// DeleteFault ends a fault.
func (c *Client) DeleteFault(ctx context.Context, id string) error {
	return deleted(c.send(ctx, request{method: http.MethodDelete, path: path("faults", id)}))
}
