package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Backup streams a backup of the engine. One that breaks off is not resumed, as the next would be of another moment.
func (c *Client) Backup(ctx context.Context, to io.Writer) (err error) {
	prepared, err := c.prepare(ctx, request{method: http.MethodGet, path: "/engine/backup"})
	if err != nil {
		return err
	}
	t := startTrace(ctx, prepared.Method, prepared.URL.Path)
	defer func() { t.end(err) }()
	response, err := c.retrier(true, t).Do(prepared)
	if err != nil {
		return explainUnreachable(err, prepared.URL.Host, c.retryTimeout)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(response.Body, refusalLimit)) // If the body is cut short, the status is reported.
		return refusalIn(prepared.URL.Host, response.Status, body)
	}
	if _, err = io.Copy(to, response.Body); err == nil && response.Trailer.Get(wire.FailureTrailer) != "" {
		err = errors.New(response.Trailer.Get(wire.FailureTrailer))
	}
	if err != nil {
		return fmt.Errorf("the backup broke off: %w", err)
	}
	return nil
}

// Restore hands a backup to an empty engine. After this returns, the engine refuses calls until it has loaded the backup.
func (c *Client) Restore(ctx context.Context, backup io.ReadSeeker, how wire.RestoreRequest) (_ *wire.RestoreReport, err error) {
	u := &upload{body: backup}
	ctx, u.fail = context.WithCancelCause(ctx)
	defer u.release()
	if u.size, err = backup.Seek(0, io.SeekEnd); err != nil {
		return nil, err
	}
	query := url.Values{"location": how.Locations, "stayPut": {strconv.FormatBool(how.KeepAddress)}}
	return receive[wire.RestoreReport](ctx, c, request{method: http.MethodPost, path: "/engine/restore", query: query, upload: u})
}
