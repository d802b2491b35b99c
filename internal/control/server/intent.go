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

// freeing lists the operations, beside deletes, that end work or remove its files.
var freeing = []string{"terminate", "disable", "disablescheduling", "reimage", "removenodes"}

// withIntent tells the engine how to treat a request on a full disk.
func withIntent(r *http.Request) *http.Request {
	intent, operation := engine.Adding, path.Base(r.URL.Path)
	isBlob := strings.HasPrefix(r.URL.Path, wire.AdminPrefix+"/storage/") && operation == "blob" && r.URL.Query().Has("container")
	switch {
	case strings.HasPrefix(r.URL.Path, wire.PeerPrefix+"/"): // A failover takes a side that refuses it for down, and moves the work.
	case !audit.IsChange(r) || isBlob || r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/nodes/") && strings.Contains(r.URL.Path, "/files/"):
		intent = engine.Reading // Blobs and nodes' files are not records.
	case r.Method == http.MethodDelete || r.Method == http.MethodPost && slices.Contains(freeing, operation):
		intent = engine.Freeing
	}
	return r.WithContext(engine.WithIntent(r.Context(), intent))
}
