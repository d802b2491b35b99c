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

	callPatience = 45 * time.Second
)

// bucket keeps objects at a cloud's storage service, with their hash and their writer in the metadata.
type bucket struct {
	url         *url.URL
	owner, work string

	mu     sync.Mutex
	opened *cloud.Bucket
}

// use makes calls to the service. What they return has no credential in it.
func (b *bucket) use(ctx context.Context, calls func(*cloud.Bucket) error) error {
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
	return cloudFault(err)
}

// call is use for what moves no blob, and so has no reason to take long.
func (b *bucket) call(ctx context.Context, calls func(context.Context, *cloud.Bucket) error) error {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	return b.use(ctx, func(opened *cloud.Bucket) error { return calls(ctx, opened) })
}

func (b *bucket) put(ctx context.Context, key string, upload Upload, publish gate) (object, error) {
	o := object{key: key, sha256: upload.SHA256, own: true}
	err := b.use(ctx, func(opened *cloud.Bucket) (err error) {
		o.size, err = opened.Upload(ctx, key, upload.Body, map[string]string{hashMetadata: upload.SHA256, ownerMetadata: b.owner}, publish)
		return err
	})
	o.modified = time.Now()
	return o, err
}

func (b *bucket) open(ctx context.Context, key string) (reader *Reader, err error) {
	err = b.use(ctx, func(opened *cloud.Bucket) error {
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
	if err != io.EOF { //nolint:errorlint // One that is wrapped is a broken connection.
		err = cloudFault(err)
	}
	return n, err
}

func (b *bucket) stat(ctx context.Context, key string) (o object, err error) {
	err = b.call(ctx, func(ctx context.Context, opened *cloud.Bucket) error {
		got, err := opened.Stat(ctx, key)
		if err == nil {
			o = object{key, got.Size, got.Modified, got.Metadata[hashMetadata], got.Metadata[ownerMetadata] == b.owner}
		}
		return err
	})
	return o, err
}

// list asks about each object, because a listing has no metadata.
func (b *bucket) list(ctx context.Context, prefix, token string) (objects []object, next string, err error) {
	var keys []string
	err = b.call(ctx, func(ctx context.Context, opened *cloud.Bucket) (err error) {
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
		if strings.HasPrefix(key, ownPrefix) == strings.HasPrefix(prefix, ownPrefix) {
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
	err := b.call(ctx, func(ctx context.Context, opened *cloud.Bucket) error { return opened.Delete(ctx, key) })
	if errors.Is(err, errMissing) {
		return nil
	}
	return err
}

func (b *bucket) clear(ctx context.Context) error {
	for _, prefix := range []string{"", b.work} {
		deletes, deleting := errgroup.WithContext(ctx)
		deletes.SetLimit(parallelism)
		listing := each(deleting, b, prefix, func(o object) error {
			if o.own {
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
