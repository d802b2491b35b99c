package failover

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/sharedkey"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// probeTimeout is how long a side may take to answer before it counts as out of reach.
	probeTimeout = 3 * time.Second
	pageTimeout  = 20 * time.Second
	fileTimeout  = 30 * time.Minute

	// throttlePause matches the one-second window in which a throttle counts calls.
	throttlePause = time.Second

	contentsPerCall = 5000
)

// remote is a Job that is reached through the peer routes. It retries only a throttled call; the next round retries the rest.
type remote struct {
	transport http.RoundTripper
	endpoint  string
	job       wire.JobID
	// A job on this engine is called with the engine's token, and one on another engine with its account's key.
	token, key string
}

type ignoreFaultsKey struct{}

// notApplied marks the error of a call that cannot have had any effect.
type notApplied struct{ error }

func (u notApplied) Unwrap() error { return u.error }

// retryThrottled waits out a throttle. A round makes several calls, and would otherwise use up each second's quota on its first.
func retryThrottled(ctx context.Context, try func() error) error {
	for {
		err := try()
		if deadline, _ := ctx.Deadline(); !busy(err) || time.Until(deadline) < 2*throttlePause {
			return err
		}
		select {
		case <-time.After(throttlePause):
		case <-ctx.Done():
			return err
		}
	}
}

func (r *remote) authorize(request *http.Request) {
	if r.token == "" {
		sharedkey.Sign(request, r.job.Account.Name, r.key, time.Now())
		return
	}
	request.Header.Set("Authorization", "Bearer "+r.token)
	request.Header.Set(wire.AccountHeader, r.job.Account.String())
	request.Header.Del(wire.PastFaultsHeader)
	if request.Context().Value(ignoreFaultsKey{}) != nil {
		request.Header.Set(wire.PastFaultsHeader, "true")
	}
}

// roundTrip returns the side's response, or an Unreachable error if the side is down. A throttled side does not count as down.
func (r *remote) roundTrip(request *http.Request) (*http.Response, error) {
	r.authorize(request)
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
			return nil, Unreachable{notApplied{connectionError(r.endpoint, err)}}
		}
		return nil, Unreachable{connectionError(r.endpoint, err)}
	}
	down := response.Header.Get(wire.OutageHeader) != "" || response.Header.Get("Retry-After") == ""
	if response.StatusCode > http.StatusNotImplemented && down {
		refusal := decodeError(response)
		if response.Header.Get(wire.OutageHeader) != "" {
			refusal = notApplied{refusal}
		}
		return nil, Unreachable{refusal}
	}
	return response, nil
}

func decodeError(response *http.Response) error {
	defer response.Body.Close()
	refusal := &wire.Error{}
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(refusal) != nil || refusal.Code == "" {
		return fmt.Errorf("it answers %s, and not as a batchhub engine would", response.Status)
	}
	return refusal
}

func (r *remote) send(ctx context.Context, method, path string, body io.Reader, length int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.endpoint+wire.PeerPrefix+path, body) // The host comes from the record.
	if err != nil {
		return nil, err
	}
	request.ContentLength = length
	if length == 0 {
		request.Body = http.NoBody
	}
	response, err := r.watchedRoundTrip(request)
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, decodeError(response)
	}
	return response, err
}

func call[T any](ctx context.Context, r *remote, timeout time.Duration, path string, body any) (*T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	reply := new(T)
	return reply, retryThrottled(ctx, func() error {
		response, err := r.send(ctx, http.MethodPost, path, bytes.NewReader(encoded), int64(len(encoded)))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if err := json.NewDecoder(response.Body).Decode(reply); err != nil {
			return Unreachable{fmt.Errorf("the answer of %s broke off", r.endpoint)}
		}
		return nil
	})
}

func (r *remote) jobPath(operation string) string {
	return "/jobs/" + url.PathEscape(r.job.Name) + "/" + operation
}

func (r *remote) Pair(ctx context.Context, request wire.Pairing) (*wire.PairedJob, error) {
	return call[wire.PairedJob](ctx, r, probeTimeout, r.jobPath("pair"), request)
}

func (r *remote) Changes(ctx context.Context, cursor wire.Cursor) (*wire.Mirror, error) {
	return call[wire.Mirror](ctx, r, pageTimeout, r.jobPath("changes")+"?"+wire.TemplatesParameter+"=true", cursor)
}

func (r *remote) Merge(ctx context.Context, mirror *wire.Mirror) error {
	_, err := call[struct{}](ctx, r, pageTimeout, r.jobPath("merge"), mirror)
	return err
}

func (r *remote) Fetch(ctx context.Context, from Job, contents []string) error {
	source, ok := from.(*remote)
	if !ok {
		return errors.ErrUnsupported
	}
	for asked := range slices.Chunk(contents, contentsPerCall) {
		missing, err := call[wire.Contents](ctx, r, pageTimeout, "/contents/missing", wire.Contents{SHA256: asked})
		if err != nil {
			return err
		}
		for _, sha := range missing.SHA256 {
			// If the source lacks the file too, its task fails on either side, and that must not hold up the rest.
			if err := r.copyFile(ctx, source, "/contents/sha256/"+url.PathEscape(sha)); err != nil && !wire.IsNotFound(err) {
				return err
			}
		}
	}
	return nil
}

func (r *remote) copyFile(ctx context.Context, source *remote, path string) error {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	return retryThrottled(ctx, func() error { return r.copyFileOnce(ctx, source, path) })
}

func (r *remote) copyFileOnce(ctx context.Context, source *remote, path string) error {
	file, err := source.send(ctx, http.MethodGet, path, nil, 0)
	if err != nil {
		return err
	}
	defer file.Body.Close()
	stored, err := r.send(ctx, http.MethodPut, path, file.Body, file.ContentLength)
	if err != nil {
		return err
	}
	return stored.Body.Close()
}
