// Package admission keeps a connection only for as long as it has a credential.
//
// A new connection is anonymous. It has a few seconds to show a credential, and makes way when too many others are anonymous too.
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
	mostAnonymous   = 1024
	// A new connection has a head start, in which it is safe from eviction and later ones wait in the system's queue.
	// With few places it is shorter, so that a full queue of 4,096 still passes in about two seconds.
	longestHeadStart  = 100 * time.Millisecond
	headStartPerPlace = 500 * time.Microsecond

	acceptPause     = 5 * time.Millisecond
	warningInterval = time.Minute
)

// Limits bound the connections that have no credential. A zero field takes its default.
type Limits struct {
	// Timeout is how long a connection, or a later HTTP request on it, has to show a credential.
	Timeout time.Duration
	// Interval is the time between checks of a connection. One whose credential has ended gets one more, for its last reply.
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
	limits.Anonymous = cmp.Or(limits.Anonymous, min(mostAnonymous, descriptorLimit()/4))
	return &listener{Listener: inner, Limits: limits, log: log, perHost: map[string]int{}, warned: map[string]time.Time{}}
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		switch {
		case err == nil:
			l.makeRoom()
			return l.track(accepted), nil
		case errors.Is(err, net.ErrClosed):
			l.hurryAnonymous()
			return nil, err
		}
		// Descriptors or memory have run out, which passes.
		l.warn("cannot accept connections for now", "error", err)
		if victim, _ := l.nextVictim(); victim != nil {
			_ = victim.Close()
		}
		time.Sleep(acceptPause)
	}
}

func (l *listener) makeRoom() {
	for {
		switch victim, anonymous := l.nextVictim(); {
		case anonymous < l.Anonymous:
			return
		case victim == nil:
			time.Sleep(acceptPause)
		default:
			l.warn("too many connections have shown no credential; closing the oldest", "from", victim.host, "limit", l.Anonymous)
			_ = victim.Close()
		}
	}
}

// nextVictim is the oldest anonymous connection of the host that has most, so that one host cannot displace another's.
// It is nil while that connection has its head start.
func (l *listener) nextVictim() (victim *conn, anonymous int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.anonymous) == 0 {
		return nil, 0
	}
	victim = slices.MaxFunc(l.anonymous, func(a, b *conn) int { return l.perHost[a.host] - l.perHost[b.host] })
	if time.Since(victim.opened) < min(longestHeadStart, time.Duration(l.Anonymous)*headStartPerPlace) {
		victim = nil
	}
	return victim, len(l.anonymous)
}

func (l *listener) track(accepted net.Conn) *conn {
	c := &conn{Conn: accepted, listener: l, opened: time.Now(), anonymous: true, credentials: map[any]func() bool{}}
	c.host, _, _ = net.SplitHostPort(accepted.RemoteAddr().String()) // The system wrote it.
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

// hurryAnonymous keeps them from holding up a server that stops.
func (l *listener) hurryAnonymous() {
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

// warn logs each message now and then, so that a flood of connections does not become one of lines.
func (l *listener) warn(message string, args ...any) {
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
