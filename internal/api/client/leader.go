package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	probeTimeout = 5 * time.Second
	// followInterval is how often a client with several endpoints looks for a new leader while it gets no answer.
	followInterval = 500 * time.Millisecond
)

// newGroup is NewTarget for a list.
func newGroup(list, token string) (group Target, err error) {
	var endpoints []string
	for endpoint := range strings.SplitSeq(list, ",") {
		if group, err = NewTarget(endpoint, token); err != nil {
			return Target{}, fmt.Errorf("entry %d of the list: %w", len(endpoints)+1, err)
		}
		endpoints = append(endpoints, group.Endpoint)
	}
	group.Endpoint, group.Group = endpoints[0], endpoints
	return group, nil
}

// leader asks the whole group at once, so that an engine that hangs delays nothing.
func (t Target) leader(ctx context.Context) (Target, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		from string
		err  error
	}
	answers, faults := make(chan answer), map[string]error{}
	for _, endpoint := range t.Group {
		faults[endpoint] = nil
		go func() {
			for ; ctx.Err() == nil; time.Sleep(followInterval / 2) {
				select {
				case answers <- answer{endpoint, t.probe(ctx, endpoint)}:
				case <-ctx.Done():
				}
			}
		}()
	}
	for silent := len(faults); silent > 0; {
		select {
		case a := <-answers:
			if a.err == nil {
				t.Endpoint = a.from
				return t, nil
			} else if faults[a.from] == nil {
				silent--
			}
			faults[a.from] = a.err
		case <-ctx.Done():
			return Target{}, ctx.Err()
		}
	}
	return Target{}, t.leaderless(faults)
}

// probe is nil for an engine that leads. It sends no token.
func (t Target) probe(ctx context.Context, endpoint string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+"/healthz", nil)
	if err != nil {
		return err
	}
	t.Endpoint, t.Group, request.Close = endpoint, nil, true
	response, err := New(Fixed(t), 0).http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answers %s", response.Status)
	}
	return nil
}

func (t Target) leaderless(faults map[string]error) error {
	var reasons []string
	mayPass := false
	for _, endpoint := range t.Group {
		fault := faults[endpoint]
		mayPass = mayPass || isTransient(nil, fault)
		if _, unreached := errors.AsType[*url.Error](fault); unreached {
			reasons = append(reasons, explainFault(fault, endpoint, 0).Error())
		} else {
			reasons = append(reasons, fmt.Sprintf("%s does not lead: %v", endpoint, fault))
		}
	}
	err := fmt.Errorf("no engine leads (%s); check that the engines and their database run", strings.Join(reasons, "; "))
	if mayPass {
		return Transient(err)
	}
	return err
}

// longestPause between attempts is short for a group, where a takeover ends the fault.
func (c *Client) longestPause() time.Duration {
	if target := c.target.Load(); target != nil && target.Group != nil {
		return followInterval
	}
	return longestBackoff
}

// following is a connection to a leader. It closes itself if that goes silent
// and another leads, since a frozen engine would never end it.
type following struct {
	net.Conn
	target Target

	mu sync.Mutex
	// silence is set from a write until the next read.
	silence *time.Timer
}

func (t Target) follow(conn net.Conn) net.Conn {
	if t.Group == nil {
		return conn
	}
	return &following{Conn: conn, target: t}
}

func (f *following) Write(data []byte) (int, error) {
	f.mu.Lock()
	if f.silence == nil {
		f.silence = time.AfterFunc(followInterval, f.check)
	}
	f.mu.Unlock()
	n, err := f.Conn.Write(data)
	if err != nil {
		f.settle()
	}
	return n, err
}

func (f *following) Read(data []byte) (int, error) {
	defer f.settle()
	return f.Conn.Read(data)
}

func (f *following) Close() error {
	defer f.settle()
	return f.Conn.Close()
}

func (f *following) settle() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.silence != nil {
		f.silence.Stop()
		f.silence = nil
	}
}

func (f *following) check() {
	// Two addresses may lead to one engine, so its own is asked before it is given up.
	leader, err := f.target.leader(context.Background())
	if err == nil && leader.Endpoint != f.target.Endpoint && !f.stillLeads() {
		_ = f.Close() // Its user gets an error, and dials again.
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.silence != nil {
		f.silence.Reset(followInterval)
	}
}

func (f *following) stillLeads() bool {
	ctx, cancel := context.WithTimeout(context.Background(), followInterval)
	defer cancel()
	return f.target.probe(ctx, f.target.Endpoint) == nil
}
