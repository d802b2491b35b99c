package daemon

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
)

// inFlight counts the changes that are being served.
type inFlight struct {
	mu    sync.Mutex
	calls *sync.WaitGroup
}

func (f *inFlight) count(next http.Handler) http.Handler {
	f.calls = new(sync.WaitGroup)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if audit.IsChange(r) {
			f.mu.Lock()
			calls := f.calls
			calls.Add(1)
			f.mu.Unlock()
			defer calls.Done()
		}
		next.ServeHTTP(w, r)
	})
}

// takeBegun gives the changes that have begun, and starts a new count. Later ones are not waited for, so a busy engine can stop too.
func (f *inFlight) takeBegun() *sync.WaitGroup {
	f.mu.Lock()
	defer f.mu.Unlock()
	calls := f.calls
	f.calls = new(sync.WaitGroup)
	return calls
}

// returnsWithin reports whether wait returned in time.
func returnsWithin(timeout time.Duration, wait func()) bool {
	done := make(chan struct{})
	go func() {
		wait()
		close(done)
	}()
	select {
	case <-done:
		return true
	case <-time.After(timeout):
		return false
	}
}

// requestShutdown passes a client's request on to supervise, unless one is waiting already.
func (d *daemon) requestShutdown(request wire.Shutdown) {
	if d.Background {
		d.engine.RefuseCalls() // A launcher must not mistake it for an engine that stays.
	}
	select {
	case d.shutdowns <- request:
	default:
	}
}

// inFlightTimeout is how long calls in flight may hold up a stop. It is short for a background engine, which a launcher may be waiting to replace.
func (d *daemon) inFlightTimeout() time.Duration {
	if d.Background {
		return lastReplyTimeout
	}
	return d.ShutdownTimeout
}

// shutDown lets the changes in flight finish, and then ends the nodes or leaves them to the next engine.
func (d *daemon) shutDown(why string, keepTasks bool) error {
	d.Log.Info("answering the calls in flight")
	if !returnsWithin(d.inFlightTimeout(), d.inFlight.takeBegun().Wait) {
		d.Log.Warn("some calls take longer than --shutdown-timeout; their callers must try again")
	}
	if keepTasks {
		d.Log.Info("making way for another engine; tasks run on")
		return nil
	}
	return d.endNodes(why)
}

// stopServers lets the servers send their last replies, and stops them. A caller that is cut off tries again.
func (d *daemon) stopServers(ctx context.Context, s servers) {
	// A worker's stream never ends by itself, so this wait is short.
	returnsWithin(lastReplyTimeout, s.grpc.GracefulStop)
	s.grpc.Stop()
	lastReplies, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(d.inFlightTimeout(), lastReplyTimeout))
	defer cancel()
	_ = s.http.Shutdown(lastReplies)
}

// endNodes requeues the running tasks and waits for the agent to exit.
func (d *daemon) endNodes(why string) error {
	d.Log.Info("stopping, because " + why)
	d.engine.RefuseCalls()
	d.fleets.Stop()
	for deadline := time.Now().Add(windDownTimeout); d.local.Running(); time.Sleep(windDownInterval) {
		if time.Now().After(deadline) {
			d.Log.Warn("the agent has not exited; killing it")
			return d.local.Kill()
		}
		d.engine.StopLocalTasks()
	}
	return nil
}
