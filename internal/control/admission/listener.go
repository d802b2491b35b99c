// Package admission keeps a connection only for as long as it has a credential.
//
// A new connection is anonymous. It has a few seconds to show a credential, and is evicted if too many others are anonymous too.
// Once it has shown one it may be idle or slow for any time, and is closed when that credential ends.
package admission

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	defaultTimeout  = 10 * time.Second
	defaultInterval = time.Second
	maxAnonymous    = 1024
	// A new connection has a grace period, in which it is safe from eviction and later ones wait in the kernel's backlog.
	// With a low limit the period is shorter, so that a full backlog of 4,096 still clears in about two seconds.
	maxGracePeriod     = 100 * time.Millisecond
	gracePerConnection = 500 * time.Microsecond

	acceptPause     = 5 * time.Millisecond
	warningInterval = time.Minute
)

// Limits bound the connections that have no credential. A zero field takes its default.
type Limits struct {
	// Timeout is how long a connection, or a later HTTP request on it, has to show a credential.
	Timeout time.Duration
	// Interval is the time between checks of a connection. One whose credential has ended gets another interval to send its last reply.
	Interval time.Duration
	// Anonymous is how many connections may be open that have never shown a credential.
	Anonymous int
}

type listener struct {
	net.Listener
	Limits
	log *slog.Logger

	mu sync.Mutex
	// anonymous is in the order of arrival, and perHost counts it by remote host.
	anonymous []*conn
	perHost   map[string]int
	warned    map[string]time.Time
}

// Listen applies limits to the connections of inner. Its Accept fails only once inner is closed.
func Listen(inner net.Listener, limits Limits, log *slog.Logger) net.Listener {
	limits.Timeout = cmp.Or(limits.Timeout, defaultTimeout)
	limits.Interval = cmp.Or(limits.Interval, defaultInterval)
	limits.Anonymous = cmp.Or(limits.Anonymous, min(maxAnonymous, descriptorLimit()/4))
	return &listener{Listener: inner, Limits: limits, log: log, perHost: map[string]int{}, warned: map[string]time.Time{}}
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		switch {
		case err == nil:
			l.evictUntilBelowLimit()
			return l.track(accepted), nil
		case errors.Is(err, net.ErrClosed):
			l.expireAnonymousSoon()
			return nil, err
		}
		// File descriptors or memory have run out, which is temporary.
		l.warnRateLimited("cannot accept connections for now", "error", err)
		if oldest, _ := l.nextToEvict(); oldest != nil {
			_ = oldest.Close()
		}
		time.Sleep(acceptPause)
	}
}

// evictUntilBelowLimit closes anonymous connections until there may be one more.
func (l *listener) evictUntilBelowLimit() {
	for {
		switch oldest, anonymous := l.nextToEvict(); {
		case anonymous < l.Anonymous:
			return
		case oldest == nil:
			time.Sleep(acceptPause)
		default:
			l.warnRateLimited("too many connections have shown no credential; closing the oldest", "from", oldest.host, "limit", l.Anonymous)
			_ = oldest.Close()
		}
	}
}

// nextToEvict picks the oldest anonymous connection of the host that has the most, so that one host cannot displace another's.
// It returns nil while that connection is in its grace period.
func (l *listener) nextToEvict() (oldest *conn, anonymous int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.anonymous) == 0 {
		return nil, 0
	}
	oldest = slices.MaxFunc(l.anonymous, func(a, b *conn) int { return l.perHost[a.host] - l.perHost[b.host] })
	if time.Since(oldest.opened) < min(maxGracePeriod, time.Duration(l.Anonymous)*gracePerConnection) {
		oldest = nil
	}
	return oldest, len(l.anonymous)
}

func (l *listener) track(accepted net.Conn) *conn {
	c := &conn{Conn: accepted, listener: l, opened: time.Now(), anonymous: true, credentials: map[any]func() bool{}}
	c.host, _, _ = net.SplitHostPort(accepted.RemoteAddr().String()) // The address of a TCP connection always splits.
	l.mu.Lock()
	l.anonymous = append(l.anonymous, c)
	l.perHost[c.host]++
	l.mu.Unlock()

	c.mu.Lock()
	defer c.mu.Unlock()
	c.deadline = c.opened.Add(l.Timeout)
	c.timer = time.AfterFunc(l.Interval, c.check)
	return c
}

// untrack is called once for each connection, when it shows a credential or closes.
func (l *listener) untrack(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.anonymous = slices.DeleteFunc(l.anonymous, func(other *conn) bool { return other == c })
	l.perHost[c.host]--
	if l.perHost[c.host] == 0 {
		delete(l.perHost, c.host)
	}
}

// expireAnonymousSoon keeps anonymous connections from holding up a server that is stopping.
func (l *listener) expireAnonymousSoon() {
	l.mu.Lock()
	anonymous := slices.Clone(l.anonymous)
	l.mu.Unlock()
	for _, c := range anonymous {
		c.mu.Lock()
		if c.anonymous {
			c.expireIn(l.Interval)
		}
		c.mu.Unlock()
	}
}

// warnRateLimited logs each message at most once a minute, so that a flood of connections does not flood the log.
func (l *listener) warnRateLimited(message string, args ...any) {
	l.mu.Lock()
	due := time.Since(l.warned[message]) >= warningInterval
	if due {
		l.warned[message] = time.Now()
	}
	l.mu.Unlock()
	if due {
		l.log.Warn(message, args...)
	}
}
