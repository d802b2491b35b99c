// Package cloud reads and writes the objects of an S3 bucket or an Azure Blob Storage container.
//
// Azure is reached through its SDK. S3 is reached by a few REST calls, since its SDK client is over 100,000 lines to compile;
// the AWS SDK still provides the settings, credentials, signatures and retry policy.
package cloud

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	contentType = "application/octet-stream"

	// An upload holds a few parts in memory, whatever its size.
	partSize    = 8 << 20
	partsAtOnce = 2
)

var (
	errNoCredentials = errors.New("the engine has no credentials for it")
	errAbandoned     = errors.New("the upload was abandoned")
)

// Properties describe an object.
type Properties struct {
	Size     int64
	Modified time.Time
	ETag     string
	// Metadata has its names in lower case.
	Metadata map[string]string
}

// service is what S3 and Azure each implement. Its keys are as they are stored: escaped, and with the bucket's folder in front.
type service interface {
	stat(ctx context.Context, key string) (Properties, error)
	// download reads from an offset to the end. The size that it gives is what remains.
	download(ctx context.Context, key string, offset int64) (io.ReadCloser, Properties, error)
	// upload makes the object visible only once body has given io.EOF.
	upload(ctx context.Context, key string, body io.Reader, metadata map[string]string) error
	list(ctx context.Context, prefix, token string, limit int32) (keys []string, next string, err error)
	remove(ctx context.Context, key string) error
}

// Bucket is a bucket or container, or a folder in one. It is safe for concurrent use.
// Its errors come from the SDKs, and may quote a signed URL.
type Bucket struct {
	service service
	// folder is empty, or ends in a slash.
	folder string
	// reserved are the characters that this service needs escaped, besides those that both do.
	reserved string
}

// Open reads an s3:// or azblob:// URL and the environment. It makes no request to the service.
func Open(ctx context.Context, address *url.URL) (b *Bucket, err error) {
	b = &Bucket{}
	if folder := strings.Trim(address.Path, "/"); folder != "" {
		b.folder = folder + "/"
	}
	if address.Scheme == "azblob" {
		b.reserved = azureReserved
		b.service, err = openAzure(address.Host, address.Query())
	} else {
		b.service, err = openS3(ctx, address.Host, address.Query())
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (b *Bucket) storedKey(key string) string { return escape(b.folder+key, b.reserved) }

// Stat describes an object.
func (b *Bucket) Stat(ctx context.Context, key string) (Properties, error) {
	return b.service.stat(ctx, b.storedKey(key))
}

// Delete removes an object, and fails if there is none.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	return b.service.remove(ctx, b.storedKey(key))
}

// List gives a page of the keys that begin with a prefix, and the token of the next page if there is one.
// A page that is short, or empty, need not be the last.
func (b *Bucket) List(ctx context.Context, prefix, token string, limit int32) (keys []string, next string, err error) {
	keys, next, err = b.service.list(ctx, b.storedKey(prefix), token, limit)
	for i, key := range keys {
		keys[i] = strings.TrimPrefix(unescape(key), b.folder)
	}
	return keys, next, err
}

// Upload reads all of body and then calls decide. The object appears only if decide calls commit.
// The metadata is sent as it is, so it must be letters and digits.
func (b *Bucket) Upload(
	ctx context.Context, key string, body io.Reader, metadata map[string]string, decide func(commit func() error) error,
) (size int64, err error) {
	ctx, cancel := context.WithCancel(ctx)
	source, sink := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := b.service.upload(ctx, b.storedKey(key), source, metadata)
		_ = source.CloseWithError(err) // Closing a pipe never fails.
		ended <- err
	}()
	wait := sync.OnceValue(func() error { return <-ended })
	defer func() { // After a commit, this changes nothing.
		_ = sink.CloseWithError(errAbandoned)
		cancel()
		_ = wait()
	}()
	if size, err = io.Copy(sink, body); err != nil {
		return size, err
	}
	return size, decide(func() error {
		_ = sink.Close()
		return wait()
	})
}
