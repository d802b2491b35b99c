package client

import (
	"context"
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

// OpenContent reads an uploaded file, or fails with NoSuchBlob.
func (c *Client) OpenContent(ctx context.Context, id wire.AccountID, sha string) (io.ReadCloser, error) {
	return c.open(ctx, path("contents", id.Location, id.Name, sha), nil)
}
