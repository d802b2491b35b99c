package daemon

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/store"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

// standBy turns callers away until this engine has the lease. It gives none if it was told to stop first.
func (d *daemon) standBy(ctx context.Context, database *store.Postgres) (*store.Lease, error) {
	listener, err := d.listen(ctx, false)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	endpoint := d.endpoint(listener.Addr())
	address := datadir.Address{
		Endpoint: endpoint, Local: d.localEndpoint(listener.Addr()), Certificate: string(d.ownTrust), PID: os.Getpid(), Version: version.Number,
	}
	if err := d.Dir.Announce(address); err != nil {
		return nil, err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	refusingServer := newHTTPServer(d.standbyHandler(endpoint, stop))
	refusingServer.ErrorLog = slog.NewLogLogger(d.Log.Handler(), slog.LevelDebug)     // Anyone can cause a failed handshake.
	go func() { _ = refusingServer.Serve(d.wrapListener(ctx, listener, endpoint)) }() // It ends with the listener.
	defer func() {
		lastReplies, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastReplyTimeout)
		defer cancel()
		_ = refusingServer.Shutdown(lastReplies) // A caller that is cut off tries again.
	}()

	machine, _ := os.Hostname() // It is only for the logs of the others.
	d.Log.Info("waiting for the lease", "database", database.String(), "endpoint", endpoint)
	lease, err := database.AcquireLease(ctx, endpoint+" on "+machine, cmp.Or(d.Shared.Lease, DefaultLease), func(leader string) {
		d.Log.Info("standing by", "leader", leader)
		// An agent from when this engine led still runs tasks that the leader has queued again.
		d.killAgent()
	})
	if errors.Is(err, context.Canceled) {
		return nil, nil
	}
	return lease, err
}

func (d *daemon) standbyHandler(endpoint string, stop func()) http.Handler {
	return server.Standby{Endpoint: endpoint, Token: d.Dir.Token, Shutdown: func(wire.Shutdown) { stop() }, Log: d.Log}
}

// refuseIfLeaseLapsed answers as a standby while the engine's lease has run out, without waiting for the engine's lock.
func (d *daemon) refuseIfLeaseLapsed(routes http.Handler, endpoint string) http.Handler {
	standby := d.standbyHandler(endpoint, d.stopLeading)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if d.checkLease() == nil {
			routes.ServeHTTP(w, r)
		} else {
			standby.ServeHTTP(w, r)
		}
	})
}

func (d *daemon) killAgent() {
	if err := d.local.Kill(); err != nil {
		d.Log.Error("cannot end the agent", "error", err)
	}
}
