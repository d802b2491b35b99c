package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/batchhub/terraform-provider-batchhub/internal/control/blob/cloud"
)

const (
	hashMetadata  = "batchhubsha256"
	ownerMetadata = "batchhubowner"

	callTimeout = 45 * time.Second
)

// bucket is the backend for S3 and Azure. Each object's metadata holds its hash, and the id of the storage account that wrote it.
type bucket struct {
	url               *url.URL
	owner, workPrefix string

	mu     sync.Mutex
	opened *cloud.Bucket
}

// withClient opens the bucket on first use, runs calls, and removes any credential from their error.
func (b *bucket) withClient(ctx context.Context, calls func(*cloud.Bucket) error) error {
	b.mu.Lock()
	var err error
	if b.opened == nil {
		b.opened, err = cloud.Open(ctx, b.url)
	}
	opened := b.opened
	b.mu.Unlock()
	if err == nil {
		err = calls(opened)
	}
	return redactCloudError(err)
}

// withTimeout is withClient for calls that transfer no blob's content, and so should be quick.
func (b *bucket) withTimeout(ctx context.Context, calls func(context.Context, *cloud.Bucket) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return b.withClient(ctx, func(opened *cloud.Bucket) error { return calls(ctx, opened) })
}

func (b *bucket) put(ctx context.Context, key string, upload Upload, guard writeGuard) (object, error) {
	o := object{key: key, sha256: upload.SHA256, owned: true}
	err := b.withClient(ctx, func(opened *cloud.Bucket) (err error) {
		o.size, err = opened.Upload(ctx, key, upload.Body, map[string]string{hashMetadata: upload.SHA256, ownerMetadata: b.owner}, guard)
		return err
	})
	o.modified = time.Now()
	return o, err
}

func (b *bucket) open(ctx context.Context, key string) (reader *Reader, err error) {
	err = b.withClient(ctx, func(opened *cloud.Bucket) error {
		body, err := opened.Download(ctx, key)
		if err == nil {
			reader = &Reader{cloudBody{body}, fmt.Sprintf("%x-%x", body.ETag, body.Modified.Unix())}
		}
		return err
	})
	return reader, err
}

// cloudBody keeps credentials out of the errors of a read.
type cloudBody struct{ io.ReadSeekCloser }

func (b cloudBody) Read(p []byte) (int, error) {
	n, err := b.ReadSeekCloser.Read(p)
	if err != io.EOF { //nolint:errorlint // A wrapped EOF means that the connection broke.
		err = redactCloudError(err)
	}
	return n, err
}

func (b *bucket) stat(ctx context.Context, key string) (o object, err error) {
	err = b.withTimeout(ctx, func(ctx context.Context, opened *cloud.Bucket) error {
		got, err := opened.Stat(ctx, key)
		if err == nil {
			o = object{key, got.Size, got.Modified, got.Metadata[hashMetadata], got.Metadata[ownerMetadata] == b.owner}
		}
		return err
	})
	return o, err
}

// list makes a request for each object, because a listing has no metadata.
func (b *bucket) list(ctx context.Context, prefix, token string) (objects []object, next string, err error) {
	var keys []string
	err = b.withTimeout(ctx, func(ctx context.Context, opened *cloud.Bucket) (err error) {
		keys, next, err = opened.List(ctx, prefix, token, pageSize)
		return err
	})
	if err != nil {
		return nil, "", err
	}
	objects = make([]object, len(keys))
	stats, ctx := errgroup.WithContext(ctx)
	stats.SetLimit(parallelism)
	for i, key := range keys {
		if strings.HasPrefix(key, internalPrefix) == strings.HasPrefix(prefix, internalPrefix) {
			stats.Go(func() (err error) {
				if objects[i], err = b.stat(ctx, key); errors.Is(err, errMissing) {
					return nil
				}
				return err
			})
		}
	}
	err = stats.Wait()
	return slices.DeleteFunc(objects, func(o object) bool { return o.key == "" }), next, err
}

func (b *bucket) remove(ctx context.Context, key string) error {
	err := b.withTimeout(ctx, func(ctx context.Context, opened *cloud.Bucket) error { return opened.Delete(ctx, key) })
	if errors.Is(err, errMissing) {
		return nil
	}
	return err
}

func (b *bucket) clear(ctx context.Context) error {
	for _, prefix := range []string{"", b.workPrefix} {
		deletes, deleting := errgroup.WithContext(ctx)
		deletes.SetLimit(parallelism)
		listing := forEachObject(deleting, b, prefix, func(o object) error {
			if o.owned {
				deletes.Go(func() error { return b.remove(deleting, o.key) })
			}
			return nil
		})
		if err := cmp.Or(deletes.Wait(), listing); err != nil {
			return err
		}
	}
	return nil
}
