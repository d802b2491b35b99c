package server

import (
	"crypto/hmac"
	"log/slog"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
)

// Standby serves HTTP for an engine that is not the leader. It has no records, and answers only health checks and a shutdown.
type Standby struct {
	Endpoint string
	Token    func() (string, error)
	Shutdown func(wire.Shutdown)
	Log      *slog.Logger
}

func (s Standby) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Connection", "close") // The next connection may find the leader.
	token, err := s.Token()
	switch {
	case err != nil:
		httpjson.Refuse(w, r, s.Log, err)
	case r.URL.Path == "/healthz":
		health := wire.Health{Standby: true}
		if challenge := r.URL.Query().Get("challenge"); challenge != "" {
			health.Proof = wire.Proof(token, s.Endpoint, challenge)
		}
		httpjson.Write(w, http.StatusServiceUnavailable, health)
	case r.Method == http.MethodPost && r.URL.Path == wire.AdminPrefix+"/engine/shutdown" &&
		hmac.Equal([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)):
		httpjson.Write(w, http.StatusAccepted, nil)
		s.Shutdown(wire.Shutdown{})
	default:
		httpjson.Refuse(w, r, s.Log, wire.Errorf(wire.ServerBusy,
			"The engine at %s does not lead: it is a standby, or cannot reach its database. List every engine in the endpoint, with commas.", s.Endpoint))
	}
}
