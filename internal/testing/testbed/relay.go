package testbed

import (
	"bytes"
	"context"
	"net"
	"sync"
	"testing"
	"time"
)

const (
	relayReadSize = 64 << 10
	// relayBacklog is how many reads may be on their way in one direction.
	relayBacklog = 1 << 14
)

// Relay gives a loopback address that leads to target. Bytes take the delay to pass it in each direction, however many there are.
func Relay(tb testing.TB, target string, delay time.Duration) string {
	tb.Helper()
	listener, err := listenOn(FreePort(tb))
	Must(tb, err)
	// The test's context ends before its cleanups, in which a machine still talks to its engine.
	ctx, cancel := context.WithCancel(context.Background())
	var relaying sync.WaitGroup
	relaying.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			relaying.Go(func() { relayConnection(ctx, near, target, delay) })
		}
	})
	tb.Cleanup(func() {
		_ = listener.Close()
		cancel()
		relaying.Wait()
	})
	return listener.Addr().String()
}

func relayConnection(ctx context.Context, near net.Conn, target string, delay time.Duration) {
	defer near.Close()
	time.Sleep(2 * delay) // Over a real link, the handshake takes a round trip.
	far, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	hangUp := func() { _, _ = near.Close(), far.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	var directions sync.WaitGroup
	for from, to := range map[net.Conn]net.Conn{near: far, far: near} {
		directions.Go(func() {
			copyDelayed(to, from, delay)
			hangUp()
		})
	}
	directions.Wait()
}

// copyDelayed returns once from has ended, and all that it sent is due.
func copyDelayed(to, from net.Conn, delay time.Duration) {
	type segment struct {
		data []byte
		due  time.Time
	}
	onTheWay := make(chan segment, relayBacklog)
	go func() {
		defer close(onTheWay)
		buffer := make([]byte, relayReadSize)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			onTheWay <- segment{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for next := range onTheWay {
		time.Sleep(time.Until(next.due))
		_, _ = to.Write(next.data) // If to has ended, the other direction hangs up.
	}
}
