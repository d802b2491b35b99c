package blob

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// internalPrefix begins the keys of batchhub's own files. No container can have such a name, so they never clash with blobs.
	internalPrefix = ".batchhub-storage/"
	pageSize       = 1000
)

var errMissing = errors.New("no such object")

// backend keeps objects by key. A blob's key is CONTAINER/NAME.
type backend interface {
	// put reads all of an upload, and then makes it visible if guard allows.
	put(ctx context.Context, key string, upload Upload, guard writeGuard) (object, error)
	// open and stat fail with errMissing if there is no such object.
	open(ctx context.Context, key string) (*Reader, error)
	stat(ctx context.Context, key string) (object, error)
	// list gives a page of objects in key order, and the token of the next page. An empty page need not be the last.
	// It leaves out the keys under internalPrefix, unless the prefix is there.
	list(ctx context.Context, prefix, token string) (objects []object, next string, err error)
	// remove succeeds even if there is no such object.
	remove(ctx context.Context, key string) error
	// clear removes all that this storage account wrote.
	clear(ctx context.Context) error
}

// writeGuard runs a change to an object under its locks, or refuses the change.
type writeGuard func(change func() error) error

type object struct {
	key      string
	size     int64
	modified time.Time
	sha256   string
	// owned is true if this storage account wrote it, rather than another program that shares the bucket or folder.
	owned bool
}

// Upload is content to be stored.
type Upload struct {
	Body io.Reader
	// SHA256 is the hash that Body must have. It is needed in advance, because a bucket takes the metadata before the content.
	SHA256 string
}

// Reader is stored content that is open for reading.
type Reader struct {
	Body io.ReadSeekCloser
	// Version changes whenever the content does. It serves as an ETag.
	Version string
}

// verified makes the body end in an error if its hash is wrong, so that no backend stores it.
func (u Upload) verified() Upload {
	return Upload{&verifier{u, sha256.New()}, u.SHA256}
}

type verifier struct {
	upload Upload
	hash   hash.Hash
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.upload.Body.Read(p)
	v.hash.Write(p[:n])
	switch {
	case err == nil:
	case !errors.Is(err, io.EOF):
		err = wire.Errorf(wire.ServerBusy, "The upload broke off (%v). Send it again.", err)
	case hex.EncodeToString(v.hash.Sum(nil)) != v.upload.SHA256:
		err = wire.Errorf(wire.ContentMismatch, "What was sent has SHA-256 %x, not %s. "+
			"The file changed after it was hashed; try again once it is at rest.", v.hash.Sum(nil), v.upload.SHA256)
	}
	return n, err
}

func hashOf(r io.Reader) (string, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, r)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// forEachObject visits the objects under a prefix, page by page.
func forEachObject(ctx context.Context, b backend, prefix string, visit func(object) error) error {
	for token := ""; ; {
		objects, next, err := b.list(ctx, prefix, token)
		if err != nil {
			return err
		}
		for _, o := range objects {
			if err := visit(o); err != nil {
				return err
			}
		}
		if token = next; token == "" {
			return nil
		}
	}
}
