// Package peerapi serves the routes that a failover calls on each of its two accounts. They accept the account's key, or an owner's token.
package peerapi

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/blob"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/access"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
)

const mirrorBodyLimit = 256 << 20

// Config is what the routes need.
type Config struct {
	Engine *engine.Engine
	Blobs  *blob.Service
	// Authenticate sets a request's principal, and says which account a request may act on.
	Authenticate func(*http.Request) (wire.AccountID, error)
	Log          *slog.Logger
}

type call struct {
	*Config
	w   http.ResponseWriter
	r   *http.Request
	job wire.JobID
}

// New makes the handler.
func New(config Config) http.Handler {
	router := httpjson.NewRouter(config.Log)
	route := func(pattern string, needed wire.Role, serve func(call) error) {
		router.Handle(strings.Replace(pattern, " ", " "+wire.PeerPrefix, 1), func(w http.ResponseWriter, r *http.Request) error {
			account, err := config.Authenticate(r)
			if err == nil {
				err = access.PrincipalOf(r.Context()).RequireIn(account, needed)
			}
			if err != nil {
				return err
			}
			return serve(call{&config, w, r, wire.JobID{Account: account, Name: r.PathValue("job")}})
		})
	}
	route("POST /jobs/{job}/pair", wire.Owner, jsonRoute(wire.BodyLimit, pair))
	route("POST /jobs/{job}/changes", wire.Owner, jsonRoute(wire.BodyLimit, changes))
	route("POST /jobs/{job}/merge", wire.Owner, jsonRoute(mirrorBodyLimit, merge))
	route("POST /contents/missing", wire.Owner, jsonRoute(wire.BodyLimit, missingContents))
	route("GET /contents/sha256/{sha256}", wire.Owner, getContent)
	route("PUT /contents/sha256/{sha256}", wire.Owner, putContent)
	return router
}

// jsonRoute adapts a function from a decoded request to a reply into a route's handler.
func jsonRoute[T any](limit int64, serve func(call, *T) (any, error)) func(call) error {
	return func(c call) error {
		request := new(T)
		if err := httpjson.Read(c.r, limit, request); err != nil {
			return err
		}
		reply, err := serve(c, request)
		if err == nil {
			httpjson.Write(c.w, http.StatusOK, reply)
		}
		return err
	}
}

func pair(c call, request *wire.Pairing) (any, error) {
	return engine.Get(c.r.Context(), rules(c.Engine), func(s operations) (wire.PairedJob, error) { return s.Pair(c.job, *request) })
}

func changes(c call, cursor *wire.Cursor) (any, error) {
	mirror, err := c.Engine.Changes(c.r.Context(), c.job, *cursor, c.catchUpStorage())
	if err == nil && !c.r.URL.Query().Has(wire.TemplatesParameter) {
		mirror.Expand()
	}
	return mirror, err
}

// catchUpStorage has the account's storage copy its recent changes to its second region.
// It returns the time before which every change is there, or zero if there is nothing to wait for.
func (c call) catchUpStorage() time.Time {
	id := engine.Peek(rules(c.Engine), func(s operations) wire.StorageID {
		id, _ := s.PackageStorage(c.job.Account) // An account without storage has nothing to wait for.
		return id
	})
	if id == (wire.StorageID{}) {
		return time.Time{}
	}
	return c.Blobs.CatchUp(c.r.Context(), id, c.job.Account.Location)
}

func merge(c call, mirror *wire.Mirror) (any, error) {
	return struct{}{}, rules(c.Engine).Do(c.r.Context(), func(s operations) error { return s.Merge(c.job, mirror) })
}

func missingContents(c call, asked *wire.Contents) (any, error) {
	missing, err := c.Blobs.MissingContents(c.r.Context(), c.job.Account, asked.SHA256)
	return wire.Contents{SHA256: missing}, err
}

func getContent(c call) error {
	reader, err := c.Blobs.OpenContent(c.r.Context(), c.job.Account, c.r.PathValue("sha256"))
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(c.w, c.r, "", time.Time{}, reader.Body)
	return reader.Body.Close()
}

func putContent(c call) error {
	return c.Blobs.PutContent(c.r.Context(), c.job.Account, blob.Upload{Body: c.r.Body, SHA256: c.r.PathValue("sha256")})
}
