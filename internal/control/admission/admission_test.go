package admission_test

import (
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/control/admission"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// fakeConn is a connection from a host of the test's choosing.
type fakeConn struct {
	net.Conn
	host   byte
	closed atomic.Bool
}

func (c *fakeConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, c.host)} }
func (c *fakeConn) LocalAddr() net.Addr  { return &net.TCPAddr{} }
func (c *fakeConn) Close() error {
	c.closed.Store(true)
	return nil
}

// fakeListener gives its faults, and then its next connection.
type fakeListener struct {
	net.Listener
	faults []error
	next   *fakeConn
}

func (l *fakeListener) Accept() (net.Conn, error) {
	if len(l.faults) == 0 {
		return l.next, nil
	}
	fault := l.faults[0]
	l.faults = l.faults[1:]
	return nil, fault
}

type port struct {
	net.Listener
	t     *testing.T
	inner *fakeListener
}

func newPort(t *testing.T, limits admission.Limits) port {
	inner := &fakeListener{}
	return port{admission.Listen(inner, limits, slog.New(slog.DiscardHandler)), t, inner}
}

func (p port) connect(host byte) (*fakeConn, net.Addr) {
	p.t.Helper()
	p.inner.next = &fakeConn{host: host}
	accepted, err := p.Accept()
	testbed.Must(p.t, err)
	p.t.Cleanup(func() { _ = accepted.Close() })
	return p.inner.next, accepted.LocalAddr()
}

func always() bool { return true }

func TestAFloodDisplacesOnlyItsOwnHostsAnonymousConnections(t *testing.T) {
	t.Parallel()
	p := newPort(t, admission.Limits{Timeout: time.Hour, Anonymous: 8})
	neighbour, _ := p.connect(2)
	known, address := p.connect(1)
	admission.Admit(address, nil, always)
	var flood []*fakeConn
	for range 20 {
		conn, _ := p.connect(1)
		flood = append(flood, conn)
	}
	for i, conn := range flood {
		if want := i < 13; conn.closed.Load() != want {
			t.Errorf("connection %d of the flood: closed is %t", i, !want)
		}
	}
	if neighbour.closed.Load() || known.closed.Load() {
		t.Error("the flood displaced another host's connection, or one with a credential")
	}
}

func TestOnlyClosingEndsAccept(t *testing.T) {
	t.Parallel()
	p := newPort(t, admission.Limits{Timeout: time.Hour, Interval: time.Millisecond})
	p.inner.faults = []error{syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM}
	anonymous, _ := p.connect(1)
	p.inner.faults = []error{net.ErrClosed}
	if _, err := p.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
	testbed.Eventually(t, "the anonymous connection no longer holds up the stop", anonymous.closed.Load)
}

func TestAConnectionLastsAsLongAsAnyOfItsCredentials(t *testing.T) {
	t.Parallel()
	var ended atomic.Bool
	var checks atomic.Int64
	conn, address := newPort(t, admission.Limits{Timeout: time.Hour, Interval: time.Millisecond}).connect(1)
	admission.Admit(address, "first hub", func() bool {
		checks.Add(1)
		return !ended.Load()
	})
	admission.Admit(address, "second hub", func() bool { return false })
	testbed.Eventually(t, "it has outlasted ten checks", func() bool { return checks.Load() > 10 })
	ended.Store(true)
	testbed.Eventually(t, "it is closed", conn.closed.Load)
}
