package failover

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// stallInterval is how long a call may move no data before its side is asked whether it is still there.
const stallInterval = time.Second

// watchedRoundTrip is roundTrip for a call that may rightly take long. It gives up once the call has stalled and the side answers
// nothing else either, since no round probes or switches while a copy waits. The watch lasts until the request's context ends.
func (r *remote) watchedRoundTrip(request *http.Request) (*http.Response, error) {
	ctx, abandon := context.WithCancel(request.Context())
	var moved atomic.Bool
	go func() {
		defer abandon()
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(stallInterval):
			}
			// Data that moves during the probe counts too, since a copy that fills a slow link can starve the probe.
			if !moved.Swap(false) && !r.answers(ctx) && !moved.Load() {
				return
			}
		}
	}()
	request = request.WithContext(ctx)
	if request.Body != http.NoBody {
		request.Body = watchedBody{request.Body, &moved}
	}
	response, err := r.roundTrip(request)
	if err == nil {
		response.Body = watchedBody{response.Body, &moved}
	}
	return response, err
}

// answers reports whether the side's engine gives any reply on its health route, which does not wait for the engine's other work.
func (r *remote) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.endpoint+"/healthz", nil)
	if err != nil {
		return false
	}
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return false
	}
	_ = response.Body.Close() // The reply itself is the answer.
	return true
}

type watchedBody struct {
	io.ReadCloser
	moved *atomic.Bool
}

func (b watchedBody) Read(p []byte) (int, error) {
	defer b.moved.Store(true)
	return b.ReadCloser.Read(p)
}
