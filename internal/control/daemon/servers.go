package daemon

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/soheilhy/cmux"
	"google.golang.org/grpc"

	"github.com/batchhub/terraform-provider-batchhub/internal/control/admission"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/hubrpc"
)

const (
	readHeaderTimeout = 10 * time.Second
	lastReplyTimeout  = time.Second
)

// servers share the engine's port, so that a hub's endpoint lasts as the engine's does.
type servers struct {
	http *http.Server
	grpc *grpc.Server
}

// newHTTPServer has no limit on the time of a body, a reply or a pause, since a caller with a credential may need any.
// Callers without one are timed by the listener that wrapListener gives.
func newHTTPServer(handler http.Handler) *http.Server {
	return &http.Server{ReadHeaderTimeout: readHeaderTimeout, Handler: admission.Handler(handler)}
}

// wrapListener adds TLS, and a bound on the connections that have no credential. That lies beneath TLS, so that handshakes count too.
func (d *daemon) wrapListener(ctx context.Context, listener net.Listener, endpoint string) net.Listener {
	return d.withTLS(ctx, admission.Listen(listener, d.Connections, d.Log), endpoint)
}

func (d *daemon) newServers(routes http.Handler, auditLog *audit.Log, endpoint string) servers {
	routes = d.refuseIfLeaseLapsed(d.inFlight.count(auditLog.Handler(routes)), endpoint)
	d.lastCall.Store(time.Now().UnixNano())
	httpServer := newHTTPServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !server.IsMonitoringRequest(r) {
			d.lastCall.Store(time.Now().UnixNano())
		}
		routes.ServeHTTP(w, r)
	}))
	return servers{http: httpServer, grpc: hubrpc.New(d.engine, auditLog, d.tokens)}
}

// accept serves the listener's connections in the background. The channel tells of a server that has ended.
func (d *daemon) accept(ctx context.Context, listener net.Listener, s servers, endpoint string) <-chan error {
	port, failed := cmux.New(d.wrapListener(ctx, listener, endpoint)), make(chan error, 3)
	hubCalls, httpCalls := port.Match(cmux.HTTP2()), port.Match(cmux.Any()) // Only gRPC begins with HTTP/2.
	go func() { failed <- s.grpc.Serve(hubCalls) }()
	go func() { failed <- s.http.Serve(httpCalls) }()
	go func() { failed <- port.Serve() }()
	return failed
}
