package daemon_test

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/admission"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/daemon"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/certificate"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

const http2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

var shortLimits = admission.Limits{Timeout: 2 * time.Second, Interval: 100 * time.Millisecond}

// port is where an engine listens, for tests that need to see single connections.
type port struct {
	t *testing.T
	client.Target
}

// serveInProcess runs a site's engine with TLS and shortLimits.
func serveInProcess(t *testing.T, site *testbed.Site, shared daemon.Shared) port {
	t.Helper()
	ca := testbed.NewAuthority(t)
	cert, key := ca.Issue(site.Dir, "127.0.0.1")
	ended := make(chan error, 1)
	config := daemon.Config{
		Dir: site.Data, Executable: testbed.Binary(t), Listen: "127.0.0.1:0", TLS: certificate.Files{Cert: cert, Key: key, CA: ca.File},
		Shared: shared, Connections: shortLimits, Log: slog.New(slog.DiscardHandler),
	}
	go func() { ended <- daemon.Serve(t.Context(), config) }()
	t.Cleanup(func() { testbed.Must(t, <-ended) })
	return findPort(t, site)
}

func findPort(t *testing.T, site *testbed.Site) port {
	t.Helper()
	var found launcher.Found
	testbed.Eventually(t, "the engine answers", func() bool {
		var err error
		found, err = launcher.Find(t.Context(), site.Data)
		return err == nil
	})
	return port{t, found.Target()}
}

func (p port) address() string {
	endpoint, _ := url.Parse(p.Endpoint) // The engine wrote it.
	return endpoint.Host
}

// send opens a connection, with TLS for a protocol unless that is "", and says no more than text.
func (p port) send(protocol, text string) net.Conn {
	p.t.Helper()
	conn, err := new(net.Dialer).DialContext(p.t.Context(), "tcp", p.address())
	testbed.Must(p.t, err)
	p.t.Cleanup(func() { _ = conn.Close() })
	if protocol != "" {
		config := p.TLS()
		config.NextProtos = []string{protocol}
		conn = tls.Client(conn, config)
	}
	_, err = io.WriteString(conn, text)
	testbed.Must(p.t, err)
	return conn
}

// anonymousConnections stall at each stage that a caller with no credential can reach.
func (p port) anonymousConnections() map[string]net.Conn {
	const unfinished = "POST /jobs HTTP/1.1\r\nHost: a\r\nContent-Length: 100\r\n\r\n{"
	return map[string]net.Conn{
		"silence":                          p.send("", ""),
		"half a TLS handshake":             p.send("", "\x16\x03\x01\x02\x00\x01"),
		"an unfinished body in the clear":  p.send("", unfinished),
		"silence after the handshake":      p.send("http/1.1", ""),
		"silence after /healthz":           p.send("http/1.1", "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"),
		"an unfinished body":               p.send("http/1.1", unfinished),
		"a bare HTTP/2 preface":            p.send("h2", http2Preface),
		"an HTTP/2 channel with no stream": p.send("h2", http2Preface+"\x00\x00\x00\x04\x00\x00\x00\x00\x00"),
	}
}

// upload is a call whose body the test has begun, and can finish.
type upload struct {
	body   *io.PipeWriter
	result chan error
}

// beginUpload makes one attempt, and returns once the engine has accepted the credential that sign adds.
func (p port) beginUpload(method, path string, sign func(*http.Request)) upload {
	p.t.Helper()
	reader, writer := io.Pipe()
	p.t.Cleanup(func() { _ = writer.Close() })
	request, err := http.NewRequestWithContext(p.t.Context(), method, p.Endpoint+path, reader)
	testbed.Must(p.t, err)
	request.Header.Set("Expect", "100-continue")
	sign(request)
	u := upload{writer, make(chan error, 1)}
	go func() {
		response, err := (&http.Transport{TLSClientConfig: p.TLS(), ExpectContinueTimeout: time.Hour}).RoundTrip(request)
		if err == nil && response.Body.Close() == nil && response.StatusCode >= http.StatusBadRequest {
			err = errors.New(response.Status)
		}
		u.result <- err
	}()
	_, err = io.WriteString(writer, "{")
	testbed.Must(p.t, err)
	return u
}

func (u upload) finish(rest string) error {
	_, _ = io.WriteString(u.body, rest) // The result tells.
	_ = u.body.Close()
	return <-u.result
}

func TestConnectionsWithNoCredentialTimeOutAndThoseWithOneDoNot(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	p := serveInProcess(t, site, daemon.Shared{})
	account := site.NewAccount("main")
	hub := addHub(t, site, account)
	worker, err := hub.GetWorkItems(t.Context(), &durabletask.WorkerHello{})
	testbed.Must(t, err)
	slow := p.beginUpload(http.MethodPost, wire.AdminPrefix+"/accounts", testbed.Bearer(p.Token))
	question := "GET " + wire.AdminPrefix + "/engine HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer " + p.Token + "\r\n"
	idle := p.send("http/1.1", question+"\r\n")

	anonymous := p.anonymousConnections()
	anonymous["an unfinished body after another's call"] = p.send("http/1.1", question+"\r\nPOST /jobs HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n")
	testbed.AwaitClosed(t, anonymous)

	testbed.Must(t, slow.finish(`"name": "slow", "location": "westeurope"}`))
	_, err = io.WriteString(idle, question+"Connection: close\r\n\r\n")
	testbed.Must(t, err)
	if replies, _ := io.ReadAll(idle); strings.Count(string(replies), "200 OK") != 2 {
		t.Errorf("the idle connection was cut:\n%s", replies)
	}
	_, err = hub.StartInstance(t.Context(), &durabletask.StartRequest{InstanceId: "one", Name: "order"})
	testbed.Must(t, err)
	if _, err := worker.Recv(); err != nil {
		t.Errorf("the worker's stream was cut: %v", err)
	}
}

func TestRepliesThatAreNeverReadDoNotKeepAConnection(t *testing.T) {
	t.Parallel()
	conn := serveInProcess(t, testbed.NewSite(t), daemon.Shared{}).send("http/1.1", "")
	testbed.Must(t, conn.SetWriteDeadline(time.Now().Add(time.Minute)))
	var err error
	for err == nil {
		_, err = io.WriteString(conn, strings.Repeat("GET "+wire.DashboardPath+" HTTP/1.1\r\nHost: a\r\n\r\n", 1000))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the engine keeps the connection")
	}
}

func TestAFloodOfConnectionsLeavesDescriptorsForCallersAndTasks(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	engine := testbed.Start(t, site.Dir, nil, "sh", "-c", `ulimit -n 128 && exec "$0" serve`, testbed.Binary(t))
	p := findPort(t, site)

	ctx, stop := context.WithCancel(t.Context())
	var flood sync.WaitGroup
	defer flood.Wait()
	defer stop()
	for range 200 {
		flood.Go(func() {
			for ctx.Err() == nil {
				conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.address())
				if err != nil {
					continue
				}
				release := context.AfterFunc(ctx, func() { _ = conn.Close() })
				_, _ = io.WriteString(conn, http2Preface) // It may have been closed already.
				_, _ = io.Copy(io.Discard, conn)
				release()
				_ = conn.Close()
			}
		})
	}
	testbed.Eventually(t, "the engine notices", func() bool { return strings.Contains(engine.Output(), "shown no credential") })
	site.Client = client.New(client.Fixed(p.Target), time.Minute)
	account := site.NewAccount("main")
	testbed.Must(t, site.PutContent(t.Context(), account, fmt.Sprintf("%x", sha256.Sum256([]byte("a"))), strings.NewReader("a")))
	if strings.Contains(engine.Output(), "too many open files") {
		t.Errorf("the descriptors ran out:\n%s", engine.Output())
	}

	// Callers with a credential can use them up, which the engine outlasts.
	stop()
	var held []net.Conn
	hold := func() {
		held = append(held, p.send("", "GET "+wire.AdminPrefix+"/engine HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer "+p.Token+"\r\n\r\n"))
	}
	for range 128 {
		hold()
	}
	testbed.Eventually(t, "the descriptors run out", func() bool {
		hold() // A busy engine may evict some connections before it has read their credential.
		return strings.Contains(engine.Output(), "cannot accept connections")
	})
	for _, conn := range held {
		testbed.Must(t, conn.Close())
	}
	findPort(t, site)
}
