package cloud

import (
	"context"
	"errors"
	"io"
)

var errReplaced = errors.New("the object was replaced while it was being read")

// Reader reads one version of an object. If the object is replaced, a read may fail, but it never mixes the two.
type Reader struct {
	Properties
	download func(offset int64) (io.ReadCloser, Properties, error)

	body io.ReadCloser
	// offset is where the next read begins. After a seek it differs from bodyOffset, and that read makes a new request.
	offset, bodyOffset int64
}

// Download begins to read an object. The context applies until the Reader is closed.
func (b *Bucket) Download(ctx context.Context, key string) (*Reader, error) {
	r := &Reader{download: func(offset int64) (io.ReadCloser, Properties, error) {
		return b.service.download(ctx, b.storedKey(key), offset)
	}}
	var err error
	if r.body, r.Properties, err = r.download(0); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reader) Read(p []byte) (int, error) {
	if r.offset != r.bodyOffset {
		if r.offset >= r.Size { // The services refuse a range that begins at the end.
			return 0, io.EOF
		}
		if err := r.reopen(); err != nil {
			return 0, err
		}
	}
	n, err := r.body.Read(p)
	r.offset += int64(n)
	r.bodyOffset = r.offset
	return n, err
}

func (r *Reader) reopen() error {
	body, rest, err := r.download(r.offset)
	if err != nil {
		return err
	}
	if rest.ETag != r.ETag || rest.Size != r.Size-r.offset {
		_ = body.Close()
		return errReplaced
	}
	_ = r.body.Close()
	r.body, r.bodyOffset = body, r.offset
	return nil
}

// Seek makes no request, so finding the size by seeking to the end and back costs nothing.
func (r *Reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.Size
	}
	if offset < 0 {
		return 0, errors.New("cannot seek to before the start of an object")
	}
	r.offset = offset
	return offset, nil
}

// Close ends the request that is under way.
func (r *Reader) Close() error { return r.body.Close() }
