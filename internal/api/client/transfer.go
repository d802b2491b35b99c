package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// expectContinueSize is the size from which an upload waits for "100 Continue", since a sender that is cut off never sees the error.
	expectContinueSize = 128 << 10
	refusalLimit       = 1 << 20
)

// stallGuard ends an attempt when no data has moved for its timeout. A transfer that keeps moving may take any time.
type stallGuard struct {
	next    http.RoundTripper
	timeout time.Duration
}

func (g stallGuard) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(r.Context())
	timer := time.AfterFunc(g.timeout, func() { cancel(fmt.Errorf("nothing has moved for %s", g.timeout)) })
	defer timer.Stop()
	start, stop := func() { timer.Reset(g.timeout) }, func() { timer.Stop() }
	r = r.WithContext(ctx)
	if r.Body != nil {
		r.Body = watchedBody{ReadCloser: r.Body, before: stop, after: start, closed: func() {}}
	}
	response, err := g.next.RoundTrip(r)
	if err != nil {
		cancel(err)
		return nil, err
	}
	response.Body = watchedBody{ReadCloser: response.Body, before: start, after: stop, closed: func() { cancel(nil) }}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	before, after, closed func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.before()
	defer b.after()
	return b.ReadCloser.Read(p)
}

func (b watchedBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}

// upload gives each attempt its own view of a body, because the transport may still be reading for the last.
type upload struct {
	size int64
	// fail ends the call. No retry mends a body that cannot be read.
	fail context.CancelCauseFunc

	mu   sync.Mutex
	body io.ReadSeeker
}

func (u *upload) ReadAt(p []byte, offset int64) (n int, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.body == nil {
		return 0, io.ErrClosedPipe
	}
	if _, err = u.body.Seek(offset, io.SeekStart); err == nil {
		n, err = io.ReadFull(u.body, p)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it shrank meanwhile")
	}
	if err != nil {
		err = fmt.Errorf("reading the file to upload: %w", err)
		u.fail(err)
	}
	return n, err
}

func (u *upload) reader() (io.Reader, error) { return io.NewSectionReader(u, 0, u.size), nil }

func (u *upload) release() {
	u.fail(nil)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.body = nil
}

func (u *upload) attach(r *retryablehttp.Request) error {
	err := r.SetBody(retryablehttp.ReaderFunc(u.reader))
	r.ContentLength = u.size
	r.Header.Set("Content-Type", "application/octet-stream")
	if u.size >= expectContinueSize {
		r.Header.Set("Expect", "100-continue")
	}
	return err
}

// put sends a body from its start to where it ends now, with the SHA-256 that
// the engine checks it against. Given none, it works that out, and returns it.
func (c *Client) put(ctx context.Context, path string, query url.Values, sha string, body io.ReadSeeker) (reply []byte, _ string, err error) {
	u := &upload{body: body}
	ctx, u.fail = context.WithCancelCause(ctx)
	defer u.release()
	if u.size, err = body.Seek(0, io.SeekEnd); err != nil {
		return nil, "", fmt.Errorf("measuring the file to upload: %w", err)
	}
	if sha == "" {
		hash := sha256.New()
		for whole := io.NewSectionReader(u, 0, u.size); err == nil; {
			_, err = io.CopyN(hash, whole, 1<<20)
			if ctx.Err() != nil {
				return nil, "", context.Cause(ctx)
			}
		}
		sha = hex.EncodeToString(hash.Sum(nil))
	}
	query.Set("sha256", sha)
	reply, err = c.fetch(ctx, request{method: http.MethodPut, path: path, query: query, upload: u})
	return reply, sha, err
}

// download reads a reply, and asks for the rest whenever that breaks off.
type download struct {
	ctx     context.Context
	client  *Client
	request request

	body    io.ReadCloser
	version string
	offset  int64
}

func (c *Client) open(ctx context.Context, path string, query url.Values) (io.ReadCloser, error) {
	d := &download{ctx: ctx, client: c, request: request{method: http.MethodGet, path: path, query: query}}
	if err := d.connect(); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *download) connect() (err error) {
	prepared, err := d.client.prepare(d.ctx, d.request)
	if err != nil {
		return err
	}
	if d.offset > 0 {
		prepared.Header.Set("Range", fmt.Sprintf("bytes=%d-", d.offset))
		prepared.Header.Set("If-Range", d.version)
	}
	t := startTrace(d.ctx, prepared.Method, prepared.URL.Path)
	defer func() { t.end(err) }()
	response, err := d.client.retrier(true, t).Do(prepared)
	switch {
	case err != nil && d.ctx.Err() != nil:
		return context.Cause(d.ctx)
	case err != nil:
		return explainUnreachable(err, prepared.URL.Host, d.client.retryTimeout)
	case response.StatusCode == http.StatusPartialContent || response.StatusCode == http.StatusOK && d.offset == 0:
		d.body, d.version = response.Body, response.Header.Get("ETag")
		return nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return wire.Errorf(wire.BlobChanged, "The blob was replaced while it was being read. Read it again.")
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, refusalLimit)) // If the body is cut short, the status is reported.
	return refusalIn(prepared.URL.Host, response.Status, body)
}

func (d *download) Read(p []byte) (n int, err error) {
	n, err = d.read(p)
	if n > 0 || err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	giveUp := time.Now().Add(d.client.retryTimeout)
	failure := Poll(d.ctx, func() (bool, error) {
		if d.ctx.Err() != nil {
			return true, context.Cause(d.ctx)
		}
		if !time.Now().Before(giveUp) {
			return true, fmt.Errorf("the download broke off after %d bytes: %w", d.offset, err)
		}
		_ = d.body.Close() // It is broken already.
		if err := d.connect(); err != nil {
			return true, err
		}
		n, err = d.read(p)
		return n > 0 || err == nil || errors.Is(err, io.EOF), nil
	})
	if failure != nil {
		return 0, failure
	}
	return n, err
}

// read holds an error back until the bytes before it have been returned. The next read of the body gives it again.
func (d *download) read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	d.offset += int64(n)
	if n > 0 && !errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func (d *download) Close() error { return d.body.Close() }
