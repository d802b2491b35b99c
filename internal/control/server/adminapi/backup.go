package adminapi

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// stallPatience ends a backup whose reader has stopped, as deletions wait for it.
const stallPatience = time.Minute

// Backups copies the whole engine, and replaces it.
type Backups interface {
	Backup(ctx context.Context, to io.Writer) error
	Restore(ctx context.Context, from io.Reader, how wire.RestoreRequest) (wire.Revival, error)
}

func (a api) serveBackup(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "application/gzip")
	w.Header().Set("Trailer", wire.FailureTrailer)
	stream := &impatientWriter{ResponseWriter: w}
	defer func() { _ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) }() // The connection may serve other calls.
	err := a.Backups.Backup(r.Context(), stream)
	if err != nil && stream.begun {
		w.Header().Set(wire.FailureTrailer, err.Error())
		return nil
	}
	return err
}

type impatientWriter struct {
	http.ResponseWriter
	begun bool
}

func (w *impatientWriter) Write(data []byte) (int, error) {
	w.begun = true
	if err := http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(stallPatience)); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(data)
}

func (a api) restore(r *http.Request) (any, error) {
	query := r.URL.Query()
	revival, err := a.Backups.Restore(r.Context(), r.Body, wire.RestoreRequest{Locations: query["location"], StayPut: query.Get("stayPut") == "true"})
	_, _ = io.Copy(io.Discard, r.Body) // A sender that is cut off never sees why.
	return revival, err
}
