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

	// mu is locked before the listener's mutex, never after it.
	mu                sync.Mutex
	anonymous, closed bool
	// credentials holds a validity check for each credential in use. The connection stays open while any of them passes.
	credentials map[any]func() bool
	// admissions counts the changes to credentials, so that check can tell whether its result is stale.
	admissions int
	// deadline is zero while the connection has a credential.
	deadline time.Time
	timer    *time.Timer
}

// localAddr lets a handler find its connection: both HTTP and gRPC hand it the local address, through any layers of TLS and multiplexing.
type localAddr struct {
	net.Addr
	conn *conn
}

func (c *conn) LocalAddr() net.Addr { return localAddr{c.Conn.LocalAddr(), c} }

// Admit keeps the connection that has this local address open for as long as valid returns true.
// It replaces an earlier check with the same key. Checks with other keys stay, since the streams of one gRPC channel may differ.
func Admit(local net.Addr, key any, valid func() bool) {
	address, ok := local.(localAddr)
	if !ok {
		return
	}
	c := address.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	c.credentials[key] = valid
	c.deadline = time.Time{}
	c.admissions++
	c.leaveAnonymousList()
}

// requireNewCredential forgets the connection's credentials, and gives it the usual time to show one again.
func (c *conn) requireNewCredential() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.credentials)
	c.admissions++
	if !c.anonymous {
		c.deadline = time.Now().Add(c.listener.Timeout)
	}
}

// expireIn sets the deadline, unless the connection already has an earlier one. The caller holds mu.
func (c *conn) expireIn(wait time.Duration) {
	if deadline := time.Now().Add(wait); c.deadline.IsZero() || deadline.Before(c.deadline) {
		c.deadline = deadline
	}
}

// leaveAnonymousList takes the connection off the listener's list of anonymous ones. The caller holds mu.
func (c *conn) leaveAnonymousList() {
	if c.anonymous {
		c.anonymous = false
		c.listener.untrack(c)
	}
}

// check runs on a timer, and closes the connection once it has been without a valid credential for too long.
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
	c.leaveAnonymousList()
	return err
}
