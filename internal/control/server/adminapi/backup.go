package adminapi

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// backupWriteTimeout ends a backup whose client has stopped reading, since deletions wait for a backup to finish.
const backupWriteTimeout = time.Minute

// Backups backs up and restores the whole engine.
type Backups interface {
	Backup(ctx context.Context, to io.Writer) error
	Restore(ctx context.Context, from io.Reader, how wire.RestoreRequest) (wire.RestoreReport, error)
}

func (a api) serveBackup(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "application/gzip")
	w.Header().Set("Trailer", wire.FailureTrailer)
	stream := &deadlineWriter{ResponseWriter: w}
	defer func() { _ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) }() // The connection may serve other calls.
	err := a.Backups.Backup(r.Context(), stream)
	if err != nil && stream.begun {
		w.Header().Set(wire.FailureTrailer, err.Error())
		return nil
	}
	return err
}

// deadlineWriter gives each write a deadline, and remembers whether the reply has begun.
type deadlineWriter struct {
	http.ResponseWriter
	begun bool
}

func (w *deadlineWriter) Write(data []byte) (int, error) {
	w.begun = true
	if err := http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(backupWriteTimeout)); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(data)
}

func (a api) restore(r *http.Request) (any, error) {
	query := r.URL.Query()
	report, err := a.Backups.Restore(r.Context(), r.Body, wire.RestoreRequest{
		Locations: query["location"], KeepAddress: query.Get("stayPut") == "true",
	})
	_, _ = io.Copy(io.Discard, r.Body) // A client that is cut off while it sends never sees the error.
	return report, err
}
