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
	// ownPrefix begins the keys that are not blobs. No container has such a name.
	ownPrefix = ".batchhub-storage/"
	pageSize  = 1000
)

var errMissing = errors.New("no such object")

// backend keeps objects by key. A blob's key is CONTAINER/NAME.
type backend interface {
	// put reads all of an upload, and has publish decide whether to make it visible.
	put(ctx context.Context, key string, upload Upload, publish gate) (object, error)
	// open and stat fail with errMissing.
	open(ctx context.Context, key string) (*Reader, error)
	stat(ctx context.Context, key string) (object, error)
	// list gives a page in the order of keys. It may be empty and yet have a next.
	// Keys under ownPrefix come only if the prefix asks for them.
	list(ctx context.Context, prefix, token string) (objects []object, next string, err error)
	// remove accepts a key that is not there.
	remove(ctx context.Context, key string) error
	// clear removes all that this storage account wrote.
	clear(ctx context.Context) error
}

// gate runs a change, or refuses it.
type gate func(change func() error) error

type object struct {
	key      string
	size     int64
	modified time.Time
	sha256   string
	// own is false of what reached a bucket by another way.
	own bool
}

// Upload is bytes on their way in.
type Upload struct {
	Body io.Reader
	// SHA256 is what they must hash to. It comes first because a bucket takes metadata first.
	SHA256 string
}

// Reader is bytes on their way out.
type Reader struct {
	Body io.ReadSeekCloser
	// Version changes when they do.
	Version string
}

// verified gives a body that ends in an error unless it has the hash, so that no backend keeps it.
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
		err = wire.Errorf(wire.ContentMismatch, "What was sent has SHA-256 %x, not %s. The file changed after it was hashed; try again once it is at rest.",
			v.hash.Sum(nil), v.upload.SHA256)
	}
	return n, err
}

func hashOf(r io.Reader) (string, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, r)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// each visits the objects under a prefix.
func each(ctx context.Context, b backend, prefix string, visit func(object) error) error {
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
