package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// script answers a client's requests in turn, and repeats its last answer. It uses no socket, so that time can be simulated.
type script struct {
	answers []answer
	asked   []time.Duration
	began   time.Time
}

type answer struct {
	status           int
	retryAfter, body string
}

var (
	fine        = answer{status: 200, body: `{"id": "e1"}`}
	busy        = answer{status: 503, body: `{"code": "ServerBusy", "message": {"value": "Later."}}`}
	unreachable = answer{}
	nowhere     = Target{Endpoint: "http://127.0.0.1:1", Token: "t"}
)

func (s *script) RoundTrip(*http.Request) (*http.Response, error) {
	a := s.answers[min(len(s.asked), len(s.answers)-1)]
	s.asked = append(s.asked, time.Since(s.began))
	if a == unreachable {
		return nil, syscall.ECONNREFUSED
	}
	header := http.Header{}
	if a.retryAfter != "" {
		header.Set("Retry-After", a.retryAfter)
	}
	return &http.Response{StatusCode: a.status, Status: http.StatusText(a.status), Header: header, Body: io.NopCloser(strings.NewReader(a.body))}, nil
}

// call gives the simulated times at which the client asked, and what it made of the answers.
func call(t *testing.T, locate Locator, answers ...answer) (asked []time.Duration, outcome string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c, s := New(locate, DefaultRetryTimeout), &script{answers: answers, began: time.Now()}
		c.http.Transport = s
		_, err := c.Engine(t.Context())
		asked, outcome = s.asked, fmt.Sprint(err)
	})
	return asked, outcome
}

func TestTransientFaultsAreRetriedWithGrowingPauses(t *testing.T) {
	t.Parallel()
	asked, outcome := call(t, Fixed(nowhere), unreachable, answer{status: 408}, answer{status: 429},
		answer{status: 500}, answer{status: 502}, busy, answer{status: 504}, fine)
	if outcome != "<nil>" || len(asked) != 8 {
		t.Fatalf("got %s after %d tries", outcome, len(asked))
	}
	for i, least := range []time.Duration{50, 100, 200, 400, 800, 1600, 3200} {
		if pause := asked[i+1] - asked[i]; pause < least*time.Millisecond || pause > 3*least*time.Millisecond {
			t.Errorf("pause %d is %s", i, pause)
		}
	}
}

func TestTwoClientsDoNotRetryInStep(t *testing.T) {
	t.Parallel()
	one, _ := call(t, Fixed(nowhere), busy, busy, busy, fine)
	if other, _ := call(t, Fixed(nowhere), busy, busy, busy, fine); slices.Equal(one, other) {
		t.Errorf("both asked at %v", one)
	}
}

func TestNoRetryComesBeforeRetryAfter(t *testing.T) {
	t.Parallel()
	for _, status := range []int{429, 503} {
		asked, outcome := call(t, Fixed(nowhere), answer{status: status, retryAfter: "40"}, fine)
		if outcome != "<nil>" || len(asked) != 2 || asked[1] < 40*time.Second || asked[1] > 61*time.Second {
			t.Errorf("status %d: got %s after asking at %v", status, outcome, asked)
		}
	}
}

func TestRetriesEndAfterFiveMinutesWithTheLastFault(t *testing.T) {
	t.Parallel()
	for fault, want := range map[answer]string{
		busy:        "Later. (ServerBusy)",
		unreachable: "cannot reach the engine at 127.0.0.1:1, after trying for 5m0s: connection refused",
	} {
		if asked, outcome := call(t, Fixed(nowhere), fault); outcome != want || asked[len(asked)-1] != 5*time.Minute {
			t.Errorf("got %q after asking at %v, want %q", outcome, asked, want)
		}
	}
}

func TestARefusalOrARedirectIsNotRetried(t *testing.T) {
	t.Parallel()
	for refusal, want := range map[answer]string{
		{status: 403, body: `{"code": "AuthenticationFailed", "message": {"value": "No."}}`}: "No. (AuthenticationFailed)",
		{status: 404, body: "<html>"}: "127.0.0.1:1 answered Not Found, and not as a batchhub engine would; check the endpoint",
		{status: 302}:                 "127.0.0.1:1 answered Found, and not as a batchhub engine would; check the endpoint",
	} {
		if asked, outcome := call(t, Fixed(nowhere), refusal, fine); outcome != want || len(asked) != 1 {
			t.Errorf("got %q after %d tries, want %q", outcome, len(asked), want)
		}
	}
}

func TestALocatorsErrorIsRetriedOnlyIfTransient(t *testing.T) {
	t.Parallel()
	absent := errors.New("no engine")
	for _, c := range []struct {
		err      error
		failures int
		want     string
	}{{absent, 1, "no engine"}, {Transient(absent), 3, "<nil>"}, {Transient(absent), 1e6, "no engine"}} {
		_, outcome := call(t, func(context.Context) (Target, error) {
			c.failures--
			if c.failures >= 0 {
				return Target{}, c.err
			}
			return nowhere, nil
		}, fine)
		if outcome != c.want {
			t.Errorf("got %q, want %q", outcome, c.want)
		}
	}
}

func TestCancellingEndsTheRetries(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c, cause := New(Fixed(nowhere), time.Hour), errors.New("interrupted")
		c.http.Transport = &script{answers: []answer{busy}}
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, cause)
		defer cancel()
		began := time.Now()
		if _, err := c.Engine(ctx); !errors.Is(err, cause) || time.Since(began) != time.Minute {
			t.Errorf("got %v after %s", err, time.Since(began))
		}
	})
}
