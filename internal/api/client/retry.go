package client

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	shortestBackoff = 50 * time.Millisecond
	longestBackoff  = 10 * time.Second
)

type locateError struct{ error }

func (e locateError) Unwrap() error { return e.error }

type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// Transient marks a Locator's error as worth retrying.
func Transient(err error) error {
	return transientError{err}
}

type retryReporter struct{}

// ReportingRetries makes calls that pass on each refusal that they wait out, so that a person can be told why.
func ReportingRetries(ctx context.Context, report func(*wire.Error)) context.Context {
	return context.WithValue(ctx, retryReporter{}, report)
}

// reportRetry passes on an attempt that is about to be retried. It reads the body of the response, if one came.
func reportRetry(ctx context.Context, t *trace, response *http.Response, err error) {
	var refusal wire.Error
	report, reporting := ctx.Value(retryReporter{}).(func(*wire.Error))
	refused := err == nil && (reporting || t != nil) && json.NewDecoder(response.Body).Decode(&refusal) == nil && refusal.Code != ""
	if refused && reporting {
		report(&refusal)
	}
	t.retrying(refusal.Code)
}

// retrier is the retry policy of one call. The retry timeout counts from now or, since
// a transfer may well take longer than that, from the end of a transfer's first attempt.
func (c *Client) retrier(transfer bool, t *trace) *retryablehttp.Client {
	sender, deadline := c.http, time.Now().Add(c.retryTimeout)
	if transfer {
		sender, deadline = c.transfers, time.Time{}
	}
	began := time.Now()
	return &retryablehttp.Client{
		HTTPClient: sender, RetryMax: math.MaxInt, RetryWaitMin: shortestBackoff, RetryWaitMax: c.longestPause(),
		ErrorHandler: retryablehttp.PassthroughErrorHandler, PrepareRetry: c.renewToken,
		CheckRetry: func(ctx context.Context, response *http.Response, err error) (bool, error) {
			t.attempted(response)
			if outageTimedOut(ctx, response, began) {
				return false, nil
			}
			if c.followsRotation(ctx, response) {
				t.retrying("")
				return true, nil
			}
			if deadline.IsZero() {
				deadline = time.Now().Add(c.retryTimeout)
			}
			again := ctx.Err() == nil && time.Now().Before(deadline) && isTransient(response, err)
			if again {
				reportRetry(ctx, t, response, err)
			}
			return again, nil
		},
		Backoff: func(shortest, longest time.Duration, attempt int, response *http.Response) time.Duration {
			// Jitter is only ever added, so that no retry comes before Retry-After.
			wait := retryablehttp.DefaultBackoff(shortest, longest, attempt, response)
			return min(wait+rand.N(wait/2+shortest), time.Until(deadline))
		},
	}
}

// MayPass reports whether a call that got no answer from an engine might get one later. It might not if TLS is set up wrongly.
func MayPass(err error) bool { return isTransient(nil, err) && !errors.As(err, new(noLeaderForGood)) }

func isTransient(response *http.Response, err error) bool {
	if err != nil {
		_, fromLocator := errors.AsType[locateError](err)
		_, marked := errors.AsType[transientError](err)
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return marked || !fromLocator && !untrusted && !errors.Is(err, http.ErrSchemeMismatch)
	}
	switch response.StatusCode {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

func explainUnreachable(err error, host string, tried time.Duration) error {
	if located, ok := errors.AsType[locateError](err); ok {
		return located.error
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if tried == 0 || !isTransient(nil, err) {
		return fmt.Errorf("cannot reach the engine at %s: %w%s", host, err, tlsRemedy(err))
	}
	return fmt.Errorf("cannot reach the engine at %s, after trying for %s: %w", host, tried, err)
}
