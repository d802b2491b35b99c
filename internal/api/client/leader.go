package client

import (
	"context"
	"errors"
	"fmt"
	"net"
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

// leader is the Locator of a group.
func (t Target) leader(ctx context.Context) (Target, error) {
	endpoint, err := t.FindLeader(ctx, probeTimeout)
	if err != nil {
		return Target{}, err
	}
	t.Endpoint = endpoint
	return t, nil
}

// FindLeader gives the endpoint of the Group that leads, or fails once each has failed a probe. It asks all at once, so
// that an engine that hangs delays nothing, and meanwhile asks the others again, since one of them may take over.
func (t Target) FindLeader(ctx context.Context, timeoutPerProbe time.Duration) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		from string
		err  error
	}
	answers, errs := make(chan answer), map[string]error{}
	for _, endpoint := range t.Group {
		errs[endpoint] = nil
		go func() {
			for ; ctx.Err() == nil; time.Sleep(followInterval / 2) {
				select {
				case answers <- answer{endpoint, t.checkLeads(ctx, endpoint, timeoutPerProbe)}:
				case <-ctx.Done():
				}
			}
		}()
	}
	for unanswered := len(errs); unanswered > 0; {
		select {
		case a := <-answers:
			if a.err == nil {
				return a.from, nil
			} else if errs[a.from] == nil {
				unanswered--
			}
			errs[a.from] = a.err
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	return "", t.noLeaderError(errs)
}

// checkLeads gives nil if the engine at endpoint leads.
func (t Target) checkLeads(ctx context.Context, endpoint string, timeout time.Duration) error {
	t.Endpoint = endpoint
	reply, err := t.Probe(ctx, timeout, "")
	if err == nil && !reply.Leads {
		return fmt.Errorf("it answers %s", reply.Status)
	}
	return err
}

// noLeaderError lists what each endpoint's probe found. It is transient if any of that may pass.
func (t Target) noLeaderError(errs map[string]error) error {
	var reasons []string
	mayPass := false
	for _, endpoint := range t.Group {
		err := errs[endpoint]
		mayPass = mayPass || isTransient(nil, err)
		if _, unreached := errors.AsType[*url.Error](err); unreached {
			reasons = append(reasons, explainUnreachable(err, endpoint, 0).Error())
		} else {
			reasons = append(reasons, fmt.Sprintf("%s does not lead: %v", endpoint, err))
		}
	}
	err := fmt.Errorf("no engine leads (%s); check that the engines and their database run", strings.Join(reasons, "; "))
	if mayPass {
		return Transient(err)
	}
	return noLeaderForGood{err}
}

type noLeaderForGood struct{ error }

// longestPause bounds the pause between attempts. It is short for a group, where a standby may take over at any moment.
func (c *Client) longestPause() time.Duration {
	if target := c.target.Load(); target != nil && target.Group != nil {
		return followInterval
	}
	return longestBackoff
}

// leaderConn is a connection to a leader. It closes itself if that engine goes silent
// and another leads, since a frozen engine would never end it.
type leaderConn struct {
	net.Conn
	target Target

	mu sync.Mutex
	// silence runs from a write until the next read.
	silence *time.Timer
}

func (t Target) follow(conn net.Conn) net.Conn {
	if t.Group == nil {
		return conn
	}
	return &leaderConn{Conn: conn, target: t}
}

func (l *leaderConn) Write(data []byte) (int, error) {
	l.mu.Lock()
	if l.silence == nil {
		l.silence = time.AfterFunc(followInterval, l.closeIfDeposed)
	}
	l.mu.Unlock()
	n, err := l.Conn.Write(data)
	if err != nil {
		l.stopTimer()
	}
	return n, err
}

func (l *leaderConn) Read(data []byte) (int, error) {
	defer l.stopTimer()
	return l.Conn.Read(data)
}

func (l *leaderConn) Close() error {
	defer l.stopTimer()
	return l.Conn.Close()
}

func (l *leaderConn) stopTimer() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.silence != nil {
		l.silence.Stop()
		l.silence = nil
	}
}

func (l *leaderConn) closeIfDeposed() {
	// Two addresses may lead to one engine, so the connection's own address is asked before it is given up.
	leader, err := l.target.leader(context.Background())
	if err == nil && leader.Endpoint != l.target.Endpoint && !l.stillLeads() {
		_ = l.Close() // Its user gets an error, and dials again.
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.silence != nil {
		l.silence.Reset(followInterval)
	}
}

func (l *leaderConn) stillLeads() bool {
	return l.target.checkLeads(context.Background(), l.target.Endpoint, followInterval) == nil
}
