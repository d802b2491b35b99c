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
	// forwardTimeout stays under the 30 s after which Batch's clients give up on a call.
	forwardTimeout       = 25 * time.Second
	forwardRetryInterval = 50 * time.Millisecond
	// forwardBodyLimit is above the body limit of every route, so that an oversized call gets that route's own error.
	forwardBodyLimit = 34 << 20
)

// Key returns the key that signs calls to a failover's endpoint, or "" if there is no failover of that name.
func (s *Service) Key(name string) string {
	record, _ := s.peekRecord(name) // Usually the name is an account's, so not finding it is no error.
	return record.Key
}

// Forward passes a Batch call to the active side. While that is out of reach the
// call waits for a failover, and a change is answered only once the other side has it too.
func (s *Service) Forward(w http.ResponseWriter, r *http.Request, name string) error {
	body, err := io.ReadAll(io.LimitReader(r.Body, forwardBodyLimit))
	if err != nil {
		return wire.Errorf(wire.InvalidRequestBody, "The request body could not be read: %v.", err)
	}
	for deadline, repeated := time.Now().Add(forwardTimeout), false; ; {
		record, err := s.peekRecord(name)
		if err != nil {
			return err
		}
		response, maybeApplied, err := s.forwardOnce(r, body, &record, deadline)
		if err == nil {
			defer response.Body.Close()
			relay(w, r, response, repeated)
			return nil
		}
		repeated = repeated || maybeApplied
		if !unreachable(err) || r.Context().Err() != nil {
			return err
		}
		if time.Now().After(deadline) {
			return wire.Errorf(wire.ServerBusy, "The %s of failover %s is out of reach: %v.", record.Active, name, err).RetryAfter(1)
		}
		time.Sleep(forwardRetryInterval)
	}
}

// forwardOnce sends the call to the active side. With an error, maybeApplied says whether the call may have taken effect all the same.
func (s *Service) forwardOnce(
	r *http.Request, body []byte, record *wire.Failover, deadline time.Time,
) (_ *http.Response, maybeApplied bool, _ error) {
	side, segments := s.dial(record, record.Active), strings.Split(r.URL.EscapedPath(), "/")
	paired := len(segments) > 2 && segments[1] == "jobs" &&
		(namesJob(segments[2], record, wire.Primary) || namesJob(segments[2], record, wire.Standby))
	if paired {
		segments[2] = url.PathEscape(side.job.Name)
	}
	ctx, stopWatching := s.cancelOnLoss(r.Context(), record, deadline)
	defer stopWatching()
	// The host comes from the record. The caller controls only the path and the query.
	target := side.endpoint + strings.Join(segments, "/") + "?" + r.URL.RawQuery
	request, err := http.NewRequestWithContext(ctx, r.Method, target, bytes.NewReader(body))
	if err != nil {
		return nil, false, err
	}
	request.Header = r.Header.Clone()
	request.Host = r.Host // So that the link to a next page leads back here.
	request.Header.Del("Expect")
	response, err := side.roundTrip(request)
	if err != nil || !paired || r.Method == http.MethodGet || r.Method == http.MethodHead {
		return response, !errors.As(err, new(notApplied)), err
	}
	if runner := s.ensureRunner(record.Name); runner != nil {
		if err := runner.withPair(func(p *Pair) error { return p.Flush(r.Context(), record.Active) }); err != nil {
			_ = response.Body.Close() // The reply is discarded.
			return nil, response.StatusCode < http.StatusBadRequest, err
		}
	}
	return response, true, nil
}

// cancelOnLoss returns a context under which a call to the active side cannot hang. It ends once the failover is forced away
// from that side, or once that side is an unreachable primary and the deadline has passed.
func (s *Service) cancelOnLoss(parent context.Context, record *wire.Failover, deadline time.Time) (ctx context.Context, stopWatching func()) {
	ctx, abandon := context.WithCancel(parent)
	watching, stopWatching := context.WithCancel(parent)
	go func() {
		for {
			select {
			case <-watching.Done():
				return
			case <-time.After(probeInterval):
			}
			current, err := s.peekRecord(record.Name)
			forced := current.Active != record.Active && len(current.Switches) > 0 && current.Switches[len(current.Switches)-1].Forced
			overdue := record.Active == wire.Primary && !current.PrimaryReachable && time.Now().After(deadline)
			if err == nil && (forced || overdue) {
				abandon()
			}
		}
	}()
	return ctx, stopWatching
}

func namesJob(segment string, record *wire.Failover, side wire.Side) bool {
	name, _ := url.PathUnescape(segment) // It was escaped by the server.
	return strings.EqualFold(name, record.Job(side).Name)
}

// relay copies a side's response to the caller. If the call was repeated, TaskExists is turned into success, since the first try added the task.
func relay(w http.ResponseWriter, r *http.Request, response *http.Response, repeated bool) {
	maps.Copy(w.Header(), response.Header)
	var body io.Reader = response.Body
	status := response.StatusCode
	if repeated && r.Method == http.MethodPost {
		reply, _ := io.ReadAll(response.Body) // A truncated reply is passed on as it is.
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
	_, _ = io.Copy(w, body) // This fails only if the caller or the side has disconnected.
}
