package failover

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// forwardPatience stays under the 30 s after which Batch's clients give up on a call.
	forwardPatience = 25 * time.Second
	forwardPause    = 50 * time.Millisecond
	// forwardLimit is over that of any route, which then refuses in its own words.
	forwardLimit = 34 << 20
)

// Key is what a call to a failover's endpoint is signed with, or "" if there is no failover of that name.
func (s *Service) Key(name string) string {
	record, _ := s.peek(name) // Most callers name an account.
	return record.Key
}

// Forward passes a Batch call to the active side. While that is out of reach the
// call waits for a failover, and a change is answered only once the other side has it too.
func (s *Service) Forward(w http.ResponseWriter, r *http.Request, name string) error {
	body, err := io.ReadAll(io.LimitReader(r.Body, forwardLimit))
	if err != nil {
		return wire.Errorf(wire.InvalidRequestBody, "The request body could not be read: %v.", err)
	}
	for deadline, repeated := time.Now().Add(forwardPatience), false; ; {
		record, err := s.peek(name)
		if err != nil {
			return err
		}
		response, taken, err := s.attempt(r, body, &record)
		if err == nil {
			defer response.Body.Close()
			relay(w, r, response, repeated)
			return nil
		}
		if repeated = repeated || taken; !unreachable(err) || r.Context().Err() != nil {
			return err
		}
		if time.Now().After(deadline) {
			return wire.Errorf(wire.ServerBusy, "The %s of failover %s is out of reach: %v.", record.Active, name, err).RetryAfter(1)
		}
		time.Sleep(forwardPause)
	}
}

// attempt reports whether the side may have taken the call, even though it fails.
func (s *Service) attempt(r *http.Request, body []byte, record *wire.Failover) (response *http.Response, taken bool, err error) {
	side, segments := s.dial(record, record.Active), strings.Split(r.URL.EscapedPath(), "/")
	paired := len(segments) > 2 && segments[1] == "jobs" && (namesJob(segments[2], record, wire.Primary) || namesJob(segments[2], record, wire.Standby))
	if paired {
		segments[2] = url.PathEscape(side.job.Name)
	}
	ctx, answered := s.untilLost(r.Context(), record)
	defer answered()
	request, err := http.NewRequestWithContext(ctx, r.Method, side.endpoint+strings.Join(segments, "/")+"?"+r.URL.RawQuery, bytes.NewReader(body)) // The host is the record's; the caller gives only what follows its slash.
	if err != nil {
		return nil, false, err
	}
	request.Header, request.Host = r.Header.Clone(), r.Host // So that the link to a next page leads back here.
	request.Header.Del("Expect")
	response, err = side.roundTrip(request)
	if err != nil || !paired || r.Method == http.MethodGet || r.Method == http.MethodHead {
		return response, !errors.As(err, new(untaken)), err
	}
	if runner := s.runnerOf(record.Name); runner != nil {
		if err := runner.with(func(p *Pair) error { return p.Flush(r.Context(), record.Active) }); err != nil {
			_ = response.Body.Close() // Nothing more is wanted of it.
			return nil, response.StatusCode < http.StatusBadRequest, err
		}
	}
	return response, true, nil
}

// untilLost ends a call to a side that hangs, once the failover has given that side up.
func (s *Service) untilLost(parent context.Context, record *wire.Failover) (ctx context.Context, answered func()) {
	ctx, abandon := context.WithCancel(parent)
	watching, answered := context.WithCancel(parent)
	go func() {
		for {
			select {
			case <-watching.Done():
				return
			case <-time.After(probeInterval):
			}
			if now, err := s.peek(record.Name); err == nil && now.Active != record.Active && len(now.Switches) > 0 && now.Switches[len(now.Switches)-1].Forced {
				abandon()
			}
		}
	}()
	return ctx, answered
}

func namesJob(segment string, record *wire.Failover, side wire.Side) bool {
	name, _ := url.PathUnescape(segment) // It was escaped by the server.
	return strings.EqualFold(name, record.Job(side).Name)
}

// relay takes a name that a repeated add finds taken as the doing of its own first try.
func relay(w http.ResponseWriter, r *http.Request, response *http.Response, repeated bool) {
	maps.Copy(w.Header(), response.Header)
	var body io.Reader = response.Body
	status := response.StatusCode
	if repeated && r.Method == http.MethodPost {
		reply, _ := io.ReadAll(response.Body) // One that broke off is passed on as it is.
		var refusal wire.Error
		var results wire.List[wire.TaskAddResult]
		if json.Unmarshal(reply, &refusal) == nil && refusal.Code == wire.TaskExists {
			status, reply = http.StatusCreated, nil
		} else if strings.HasSuffix(r.URL.Path, "/addtaskcollection") && status == http.StatusOK && json.Unmarshal(reply, &results) == nil {
			for i, result := range results.Value {
				if result.Error != nil && result.Error.Code == wire.TaskExists {
					results.Value[i] = wire.TaskAddResult{Status: wire.TaskAdded, TaskID: result.TaskID}
				}
			}
			reply, _ = json.Marshal(results) // It has just been decoded.
		}
		w.Header().Del("Content-Length")
		body = bytes.NewReader(reply)
	}
	w.WriteHeader(status)
	_, _ = io.Copy(w, body) // Only a caller or a side that has gone makes this fail.
}
