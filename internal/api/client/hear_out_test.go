package client

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// slowScript takes its time over each answer.
type slowScript struct {
	script
	takes time.Duration
}

func (s *slowScript) RoundTrip(request *http.Request) (*http.Response, error) {
	select {
	case <-request.Context().Done():
		return nil, request.Context().Err()
	case <-time.After(s.takes):
		return s.script.RoundTrip(request)
	}
}

func TestAChangeThatHasBeenSentIsHeardOut(t *testing.T) {
	for name, test := range map[string]struct {
		method       string
		limit, takes time.Duration
		answer       answer
		want         string
	}{
		"a change":          {http.MethodPut, time.Second, 3 * time.Second, fine, "<nil> after 3s and 1 answers"},
		"one that hangs":    {http.MethodPut, time.Second, time.Hour, fine, "context deadline exceeded after 6s and 0 answers"},
		"one to be retried": {http.MethodPut, time.Second, 3 * time.Second, busy, "context deadline exceeded after 3s and 1 answers"},
		"one not yet sent":  {http.MethodPut, 0, 3 * time.Second, fine, "context deadline exceeded after 0s and 0 answers"},
		"a read":            {http.MethodGet, time.Second, 3 * time.Second, fine, "context deadline exceeded after 1s and 0 answers"},
	} {
		synctest.Test(t, func(t *testing.T) {
			c, s := New(Fixed(nowhere), DefaultRetryTimeout), &slowScript{script{answers: []answer{test.answer}, began: time.Now()}, test.takes}
			c.http.Transport = patientTransport{s}
			ctx, cancel := context.WithTimeout(HearingOut(t.Context()), test.limit)
			defer cancel()
			err := c.send(ctx, request{method: test.method})
			if got := fmt.Sprintf("%v after %s and %d answers", err, time.Since(s.began), len(s.asked)); got != test.want {
				t.Errorf("%s gives %s, not %s", name, got, test.want)
			}
		})
	}
}
