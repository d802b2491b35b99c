package testbed

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"time"
)

// Hold makes a GET without TLS, with the credential that sign adds, and returns its connection. The engine must keep that open.
func Hold(tb testing.TB, url string, sign func(*http.Request)) net.Conn {
	tb.Helper()
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodGet, url, nil)
	Must(tb, err)
	sign(request)
	conn, err := new(net.Dialer).DialContext(tb.Context(), "tcp", request.URL.Host)
	Must(tb, err)
	tb.Cleanup(func() { _ = conn.Close() })
	Must(tb, request.Write(conn))
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	Must(tb, err)
	Must(tb, response.Body.Close())
	if response.Close {
		tb.Fatalf("the engine answered %s with %s, and does not keep the connection", url, response.Status)
	}
	return conn
}

// Bearer signs with a token.
func Bearer(token string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+token) }
}

// AwaitClosed waits until the other end has closed each connection. The keys describe their credentials, for the failure's message.
func AwaitClosed(tb testing.TB, conns map[string]net.Conn) {
	tb.Helper()
	deadline := time.Now().Add(waitTimeout)
	for name, conn := range conns {
		Must(tb, conn.SetReadDeadline(deadline))
		if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
			tb.Fatalf("the engine keeps a connection with %s", name)
		}
	}
}
