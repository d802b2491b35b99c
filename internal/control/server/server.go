// Package server is the engine's HTTP API: Batch's routes at the root, batchhub's own under /admin, the dashboard and the metrics.
package server

import (
	"log/slog"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/blob"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/failover"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/adminapi"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/batchapi"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/dashboard"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/metrics"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/peerapi"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

// Config is what the routes need.
type Config struct {
	Engine    *engine.Engine
	Blobs     *blob.Service
	Backups   adminapi.Backups
	Failovers *failover.Service
	Program   adminapi.Program
	Retention adminapi.Retention
	Info      wire.Engine
	Tokens    *datadir.Tokens
	Audit     *audit.Log
	// Shutdown begins the engine's exit, and must not wait for it.
	Shutdown func(wire.Shutdown)
	Log      *slog.Logger
}

const metricsPath = "/metrics"

// IsMonitoringRequest reports whether a request is a metrics scrape or the dashboard's.
// These are automatic, so they do not keep an empty engine alive.
func IsMonitoringRequest(r *http.Request) bool {
	return r.URL.Path == metricsPath || strings.HasPrefix(r.URL.Path, wire.DashboardPath)
}

func newMounts(config Config) *mounts {
	bearers := access.NewBearers(config.Engine, config.Tokens)
	auth := authenticator{engine: config.Engine, failovers: config.Failovers, bearers: bearers}
	requireViewer := func(r *http.Request) error { return bearers.Require(r, wire.Viewer) }
	mux := &mounts{ServeMux: http.NewServeMux()}
	mux.mount("/", batchRoutes{batchapi.New(config.Engine, auth.authorize, config.Log), auth, config.Log})
	mux.mount(wire.PeerPrefix+"/", peerapi.New(peerapi.Config{
		Engine: config.Engine, Blobs: config.Blobs, Authenticate: auth.authorizeAccount, Log: config.Log,
	}))
	mux.mount(wire.AdminPrefix+"/", adminapi.New(adminapi.Config{
		Engine: config.Engine, Blobs: config.Blobs, Backups: config.Backups, Failovers: config.Failovers, Program: config.Program,
		Retention: config.Retention,
		Tokens:    config.Tokens, Audit: config.Audit,
		Info: config.Info, Authenticate: bearers.Authenticate, Admit: auth.checkFaults, Shutdown: config.Shutdown, Log: config.Log,
	}))
	mux.mount("GET "+metricsPath, metrics.New(metrics.Config{
		Engine: config.Engine, Blobs: config.Blobs, Failovers: config.Failovers, Info: config.Info, Authorize: requireViewer, Log: config.Log,
	}))
	ui := dashboard.New(dashboard.Config{
		Engine: config.Engine, Failovers: config.Failovers, Tokens: config.Tokens, Info: config.Info, Bearers: bearers, Log: config.Log,
	})
	mux.mount(wire.DashboardPath, ui)
	mux.mount(dashboard.PassPath, ui)
	mux.mount("GET /healthz", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		health, status := wire.Health{}, http.StatusOK
		if challenge := r.URL.Query().Get("challenge"); challenge != "" {
			health.Proof = wire.Proof(config.Tokens.Current(), config.Info.Endpoint, challenge)
		}
		if config.Engine.Closing() {
			status = http.StatusServiceUnavailable
		}
		httpjson.Write(w, status, health)
	}))
	return mux
}

// batchRoutes serves the Batch API, and passes on the calls that a failover's key has signed.
type batchRoutes struct {
	*httpjson.Router
	auth authenticator
	log  *slog.Logger
}

func (b batchRoutes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, signed := b.auth.signingFailover(r)
	if !signed {
		b.Router.ServeHTTP(w, r)
		return
	}
	audit.Identify(r, audit.FailoverKey, name)
	if err := b.auth.failovers.Forward(w, r, name); err != nil {
		httpjson.Refuse(w, r, b.log, err)
	}
}

// New makes the handler of every route.
func New(config Config) http.Handler {
	mux := newMounts(config)
	scheme, _, _ := strings.Cut(config.Info.Endpoint, "://")
	return access.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if given := r.Header.Get(wire.SchemeHeader); given != "http" && given != "https" {
			r.Header.Set(wire.SchemeHeader, scheme)
		}
		r = withIntent(r)
		w.Header().Set("request-id", uuid.NewString())
		if strings.EqualFold(r.Header.Get("return-client-request-id"), "true") {
			w.Header().Set("client-request-id", r.Header.Get("client-request-id"))
		}
		// AZ_BATCH_ACCOUNT_URL ends in a slash, to which scripts add another. The mux would redirect, and curl would report that as success.
		if strings.HasPrefix(r.URL.EscapedPath(), "//") {
			http.StripPrefix("/", mux).ServeHTTP(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	}))
}
