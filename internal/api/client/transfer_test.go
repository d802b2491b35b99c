package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// over makes a client whose transfers meet a function, in simulated time.
func over(serve roundTripper) *Client {
	c := New(Fixed(nowhere), DefaultRetryTimeout)
	c.transfers.Transport = stallGuard{serve, attemptTimeout}
	return c
}

// trickle gives one byte at a time, after most of an attempt's time.
type trickle struct {
	request *http.Request
	io.Reader
}

func (r trickle) Read(p []byte) (int, error) {
	select {
	case <-time.After(attemptTimeout * 3 / 4):
		return r.Reader.Read(p[:1])
	case <-r.request.Context().Done():
		return 0, r.request.Context().Err()
	}
}

func reply(body io.Reader) *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(body)}
}

const slowText = "it takes longer than the retries do"

func TestAnUploadThatMovesIsNeverCutOffAndIsStillRetried(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var got []string
		_, err := over(func(r *http.Request) (*http.Response, error) {
			text := make([]byte, r.ContentLength)
			if _, err := io.ReadFull(trickle{r, r.Body}, text); err != nil {
				return nil, err
			}
			if got = append(got, string(text)); len(got) == 1 {
				return nil, syscall.ECONNRESET
			}
			return reply(strings.NewReader("{}")), nil
		}).PutBlob(t.Context(), wire.BlobID{}, strings.NewReader(slowText))
		if err != nil || len(got) != 2 || got[1] != slowText {
			t.Errorf("sent %q (%v)", got, err)
		}
	})
}

func TestADownloadIsCutOffNeitherWhileItMovesNorWhileItsReaderPauses(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		body, err := over(func(r *http.Request) (*http.Response, error) {
			calls++
			return reply(trickle{r, strings.NewReader(slowText)}), nil
		}).OpenBlob(t.Context(), wire.BlobID{})
		if err != nil {
			t.Fatal(err)
		}
		defer body.Close()
		<-time.After(time.Hour)
		if text, err := io.ReadAll(body); err != nil || string(text) != slowText || calls != 1 {
			t.Errorf("read %q in %d calls (%v)", text, calls, err)
		}
	})
}

func TestATransferThatStandsStillIsGivenUp(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		_, err := over(func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, context.Cause(r.Context())
		}).PutBlob(t.Context(), wire.BlobID{}, strings.NewReader(slowText))
		if err == nil || !strings.Contains(err.Error(), "nothing has moved for 1m0s") {
			t.Errorf("got %v", err)
		}
	})
}

type unreadable struct{ io.Seeker }

func (unreadable) Read([]byte) (int, error) { return 0, syscall.EIO }

func TestABodyThatCannotBeReadIsNotRetried(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err := over(func(r *http.Request) (*http.Response, error) {
			_, err := io.ReadAll(r.Body)
			return nil, err
		}).PutContent(t.Context(), wire.AccountID{}, "given", unreadable{strings.NewReader(slowText)})
		if !errors.Is(err, syscall.EIO) || time.Since(began) > 0 {
			t.Errorf("got %v after %s", err, time.Since(began))
		}
	})
}
