package server

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
)

// freeingOperations lists the operations, besides deletes, that end work or remove its files, and the claim that makes a prune safe.
var freeingOperations = []string{"claim", "terminate", "disable", "disablescheduling", "reimage", "deallocate", "removenodes", "prune", "drain"}

// withIntent tells the engine how to treat a request on a full disk.
func withIntent(r *http.Request) *http.Request {
	intent, operation := engine.Adding, path.Base(r.URL.Path)
	isBlob := strings.HasPrefix(r.URL.Path, wire.AdminPrefix+"/storage/") && operation == "blob" && r.URL.Query().Has("container")
	isNodeFile := strings.Contains(r.URL.Path, "/nodes/") && strings.Contains(r.URL.Path, "/files/")
	switch {
	case strings.HasPrefix(r.URL.Path, wire.PeerPrefix+"/"):
		// These stay Adding: a failover then treats the side that refuses them as down, and moves the work.
	case !audit.IsChange(r) || isBlob || r.Method == http.MethodDelete && isNodeFile:
		intent = engine.Reading // Blobs and nodes' files are not records.
	case r.Method == http.MethodDelete || r.Method == http.MethodPost && slices.Contains(freeingOperations, operation):
		intent = engine.Freeing
	}
	return r.WithContext(engine.WithIntent(r.Context(), intent))
}
