package client

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const contentsPerCall = 5000

// MissingContents says which files an account has yet to be given. It keeps the others from being swept for a while.
func (c *Client) MissingContents(ctx context.Context, id wire.AccountID, shas []string) ([]string, error) {
	var missing []string
	for some := range slices.Chunk(shas, contentsPerCall) {
		r := request{method: http.MethodPost, path: accountPath(id, "contents", "missing"), body: wire.Contents{SHA256: some}}
		reply, err := receive[wire.Contents](ctx, c, r)
		if err != nil {
			return nil, err
		}
		missing = append(missing, reply.SHA256...)
	}
	return missing, nil
}

// PutContent uploads a file to an account. It fails with ContentMismatch unless the file has that SHA-256.
func (c *Client) PutContent(ctx context.Context, id wire.AccountID, sha string, body io.ReadSeeker) error {
	_, _, err := c.put(ctx, accountPath(id, "contents"), url.Values{}, sha, body)
	return err
}

// PutSmallContents uploads files by their SHA-256 in one call, whose body must stay within wire.BodyLimit.
func (c *Client) PutSmallContents(ctx context.Context, id wire.AccountID, files map[string][]byte) error {
	body, err := json.Marshal(wire.SmallContents{BySHA256: files})
	if err != nil {
		return err
	}
	// As an upload, it may take any time on a slow link, as long as it keeps moving.
	_, _, err = c.put(ctx, accountPath(id, "contents", "small"), url.Values{}, "", bytes.NewReader(body))
	if !wire.HasCode(err, wire.InvalidURI) {
		return err
	}
	for sha, content := range files { // Version 0.1.0 takes one at a time.
		if err := c.PutContent(ctx, id, sha, bytes.NewReader(content)); err != nil {
			return err
		}
	}
	return nil
}

// OpenContent reads an uploaded file, or fails with NoSuchBlob.
func (c *Client) OpenContent(ctx context.Context, id wire.AccountID, sha string) (io.ReadCloser, error) {
	return c.open(ctx, path("contents", id.Location, id.Name, sha), nil)
}
