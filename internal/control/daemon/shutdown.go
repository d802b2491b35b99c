package daemon

import (
	"context"
	"net/http"
	"sync"
	"time"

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

// soFar gives the changes that have begun. Later ones are not in it, so a busy engine can stop too.
func (f *inFlight) soFar() *sync.WaitGroup {
	f.mu.Lock()
	defer f.mu.Unlock()
	calls := f.calls
	f.calls = new(sync.WaitGroup)
	return calls
}

// within reports whether wait returned in time.
func within(patience time.Duration, wait func()) bool {
	done := make(chan struct{})
	go func() {
		wait()
		close(done)
	}()
	select {
	case <-done:
		return true
	case <-time.After(patience):
		return false
	}
}

// patience is how long calls in flight may hold up a stop. Someone is waiting for a background engine's place.
func (d *daemon) patience() time.Duration {
	if d.Background {
		return replyPatience
	}
	return d.ShutdownTimeout
}

// leave lets the changes in flight finish, and then ends the nodes or leaves them to the next engine.
func (d *daemon) leave(why string, keepTasks bool) error {
	d.Log.Info("answering the calls in flight")
	if !within(d.patience(), d.inFlight.soFar().Wait) {
		d.Log.Warn("some calls take longer than --shutdown-timeout; their callers must try again")
	}
	if keepTasks {
		d.Log.Info("making way for another engine; tasks run on")
		return nil
	}
	return d.endNodes(why)
}

// hangUp sends the last replies. A caller that is cut off tries again.
func (d *daemon) hangUp(ctx context.Context, s servers) {
	// A worker's stream never ends by itself, so this wait is short.
	within(replyPatience, s.grpc.GracefulStop)
	s.grpc.Stop()
	lastReplies, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(d.patience(), replyPatience))
	defer cancel()
	_ = s.http.Shutdown(lastReplies)
}

// endNodes requeues the running tasks and waits for the agent to exit.
func (d *daemon) endNodes(why string) error {
	d.Log.Info("stopping, because " + why)
	d.engine.RefuseCalls()
	for deadline := time.Now().Add(windDownPatience); d.fleet.Running(); time.Sleep(windDownInterval) {
		if time.Now().After(deadline) {
			d.Log.Warn("the agent has not exited; killing it")
			return d.fleet.Kill()
		}
		d.engine.WindDown()
	}
	return nil
}
