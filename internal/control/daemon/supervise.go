package daemon

import (
	"context"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
)

const (
	checkInterval = 250 * time.Millisecond
	// emptyLinger is how long an empty background engine waits for another call.
	emptyLinger      = 2 * time.Second
	windDownTimeout  = 30 * time.Second
	windDownInterval = 10 * time.Millisecond
)

// supervise returns when the engine should exit.
func (d *daemon) supervise(ctx context.Context, serverFailed <-chan error) error {
	var expired <-chan time.Time
	if d.MaxLifetime > 0 {
		expired = time.After(d.MaxLifetime)
	}
	checks := time.NewTicker(checkInterval)
	defer checks.Stop()
	for {
		select {
		case err := <-serverFailed:
			return err
		case <-ctx.Done():
			return d.shutDown("a signal came", d.KeepTasks)
		case <-expired:
			return d.shutDown("its lifetime is over", false)
		case request := <-d.shutdowns:
			return d.shutDown("it was asked to", request.KeepNodes)
		case r := <-d.pendingRestores:
			d.restored = &r
			return d.endNodes("a backup takes its place")
		case <-checks.C:
			if d.lock.Orphaned() {
				return nil // The agent notices too, and ends its tasks.
			}
			if d.closeIfIdle() {
				return d.endNodes("it is empty")
			}
		}
	}
}

// closeIfIdle closes a background engine to calls if it has nothing left to do, and reports whether it did.
func (d *daemon) closeIfIdle() bool {
	awaitingUse := d.AwaitFirstUse && !engine.Peek(rules(d.engine), operations.Used)
	idle := time.Since(time.Unix(0, d.lastCall.Load())) > emptyLinger
	return d.Background && !awaitingUse && idle && !d.restoring.Load() && !d.fleets.Removing() && d.engine.RefuseCallsIfEmpty()
}
