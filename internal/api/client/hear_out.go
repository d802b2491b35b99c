package client

import (
	"context"
	"net/http"
	"time"
)

// answerGrace is how long a change that has been sent may still take to be answered, once its context has ended.
const answerGrace = 5 * time.Second

type hearingOut struct{}

// HearingOut makes calls that wait for the answer to a change that they have sent, even if ctx ends meanwhile.
// The caller would otherwise not know that the engine has made the change. Nothing is sent or retried after ctx has ended.
func HearingOut(ctx context.Context) context.Context {
	return context.WithValue(ctx, hearingOut{}, true)
}

// patientTransport carries out HearingOut.
type patientTransport struct{ next http.RoundTripper }

func (t patientTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if ctx.Value(hearingOut{}) == nil || request.Method == http.MethodGet || ctx.Err() != nil {
		return t.next.RoundTrip(request)
	}
	detached, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(answerGrace, func() { cancel(context.Cause(ctx)) }) })
	return t.next.RoundTrip(request.WithContext(detached))
}
