package admission

import (
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

type conn struct {
	net.Conn
	listener *listener
	host     string
	opened   time.Time

	// mu is taken before the listener's.
	mu                sync.Mutex
	anonymous, closed bool
	// credentials holds a check for each one in use, and any that passes keeps the connection.
	credentials map[any]func() bool
	// admissions tells check whether credentials has changed meanwhile.
	admissions int
	// deadline is zero while the connection has a credential.
	deadline time.Time
	timer    *time.Timer
}

// localAddr leads back to its connection. Both HTTP and gRPC give a handler the address, through any layers of TLS and multiplexing.
type localAddr struct {
	net.Addr
	conn *conn
}

func (c *conn) LocalAddr() net.Addr { return localAddr{c.Conn.LocalAddr(), c} }

// Admit keeps the connection with a local address for as long as valid holds.
// It replaces an earlier check with that key. Those with other keys stay, as for the streams of one gRPC channel.
func Admit(local net.Addr, key any, valid func() bool) {
	address, ok := local.(localAddr)
	if !ok {
		return
	}
	c := address.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	c.credentials[key], c.deadline = valid, time.Time{}
	c.admissions++
	c.endAnonymity()
}

// demandCredential makes the connection show one again.
func (c *conn) demandCredential() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.credentials)
	c.admissions++
	if !c.anonymous {
		c.deadline = time.Now().Add(c.listener.Timeout)
	}
}

// expireIn never puts a deadline off. The caller holds mu.
func (c *conn) expireIn(wait time.Duration) {
	if deadline := time.Now().Add(wait); c.deadline.IsZero() || deadline.Before(c.deadline) {
		c.deadline = deadline
	}
}

// endAnonymity needs mu to be held.
func (c *conn) endAnonymity() {
	if c.anonymous {
		c.anonymous = false
		c.listener.untrack(c)
	}
}

func (c *conn) check() {
	c.mu.Lock()
	checks, admissions := slices.Collect(maps.Values(c.credentials)), c.admissions
	c.mu.Unlock()
	// A check may wait for the engine's lock, so it runs outside of ours.
	ended := len(checks) > 0 && !slices.ContainsFunc(checks, func(valid func() bool) bool { return valid() })

	c.mu.Lock()
	if ended && admissions == c.admissions {
		c.expireIn(c.listener.Interval)
	}
	expired := !c.deadline.IsZero() && !time.Now().Before(c.deadline)
	if !expired && !c.closed {
		c.timer.Reset(c.listener.Interval)
	}
	c.mu.Unlock()
	if expired {
		_ = c.Close()
	}
}

func (c *conn) Close() error {
	err := c.Conn.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.timer.Stop()
	c.endAnonymity()
	return err
}
