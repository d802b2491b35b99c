package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

type (
	forRun        struct{}
	fromSecondary struct{}
)

// ForRun makes calls whose writes and deletes fail with RunSuperseded once the run is not its task's current one.
func ForRun(ctx context.Context, run int64) context.Context {
	return context.WithValue(ctx, forRun{}, run)
}

// ConfirmRun fails with RunSuperseded unless the run is its task's current one.
func (c *Client) ConfirmRun(ctx context.Context, run int64) error {
	return c.send(ctx, request{method: http.MethodGet, path: path("runs", strconv.FormatInt(run, 10))})
}

// FromSecondary makes calls that read blobs from the copy of a GRS storage account.
func FromSecondary(ctx context.Context) context.Context {
	return context.WithValue(ctx, fromSecondary{}, true)
}

func setStorageHeaders(ctx context.Context, header http.Header) {
	if run, ok := ctx.Value(forRun{}).(int64); ok {
		header.Set(wire.RunHeader, strconv.FormatInt(run, 10))
	}
	if ctx.Value(fromSecondary{}) != nil {
		header.Set(wire.SecondaryHeader, "true")
	}
}

func storagePath(id wire.StorageID, more ...string) string {
	return path("storage", id.Location, id.Name) + path(more...)
}

// AddStorage makes a storage account.
func (c *Client) AddStorage(ctx context.Context, spec wire.StorageSpec) error {
	return c.create(ctx, creation{
		request: request{method: http.MethodPost, path: "/storage", body: &spec},
		id:      &spec.CreationID, exists: wire.StorageExists,
		readID: func() (string, error) {
			storage, err := c.Storage(ctx, spec.ID())
			if err != nil {
				return "", err
			}
			return storage.CreationID, nil
		},
	})
}

// Storage reads a storage account, also during its outage.
func (c *Client) Storage(ctx context.Context, id wire.StorageID) (*wire.Storage, error) {
	return receive[wire.Storage](ctx, c, request{method: http.MethodGet, path: storagePath(id)})
}

// Storages lists the storage accounts.
func (c *Client) Storages(ctx context.Context) ([]wire.Storage, error) {
	return receiveAll[wire.Storage](ctx, c, request{method: http.MethodGet, path: "/storage"})
}

// UpdateStorage replaces a storage account's settings.
func (c *Client) UpdateStorage(ctx context.Context, spec wire.StorageSpec) error {
	return c.send(ctx, request{method: http.MethodPut, path: storagePath(spec.ID()), body: spec})
}

// DeleteStorage deletes a storage account, and with force its blobs too.
func (c *Client) DeleteStorage(ctx context.Context, id wire.StorageID, force bool) error {
	return deleted(c.send(ctx, request{method: http.MethodDelete, path: storagePath(id), query: url.Values{"force": {strconv.FormatBool(force)}}}))
}

// blobQuery carries the name in the query, since a proxy or a router may clean up a path.
func blobQuery(id wire.BlobID) url.Values {
	return url.Values{"container": {id.Container}, "name": {id.Name}}
}

// PutBlob writes a blob, from the body's start to where it ends at the time of the call.
func (c *Client) PutBlob(ctx context.Context, id wire.BlobID, body io.ReadSeeker) (*wire.Blob, error) {
	reply, _, err := c.put(ctx, storagePath(id.Storage, "blob"), blobQuery(id), "", body)
	if err != nil {
		return nil, err
	}
	var blob wire.Blob
	return &blob, json.Unmarshal(reply, &blob)
}

// OpenBlob reads a blob's bytes. A broken connection is resumed, or fails with BlobChanged.
func (c *Client) OpenBlob(ctx context.Context, id wire.BlobID) (io.ReadCloser, error) {
	return c.open(ctx, storagePath(id.Storage, "blob", "bytes"), blobQuery(id))
}

// Blob describes a blob.
func (c *Client) Blob(ctx context.Context, id wire.BlobID) (*wire.Blob, error) {
	return receive[wire.Blob](ctx, c, request{method: http.MethodGet, path: storagePath(id.Storage, "blob"), query: blobQuery(id)})
}

// Blobs lists the blobs whose names begin with a prefix, in order. With no container it lists those of all.
func (c *Client) Blobs(ctx context.Context, id wire.StorageID, container, prefix string) ([]wire.Blob, error) {
	query := url.Values{"container": {container}, "prefix": {prefix}}
	return receiveAll[wire.Blob](ctx, c, request{method: http.MethodGet, path: storagePath(id, "blobs"), query: query})
}

// DeleteBlob deletes a blob, if it exists.
func (c *Client) DeleteBlob(ctx context.Context, id wire.BlobID) error {
	return deleted(c.send(ctx, request{method: http.MethodDelete, path: storagePath(id.Storage, "blob"), query: blobQuery(id)}))
}
