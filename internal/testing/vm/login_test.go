//go:build vm

package vm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// login is a user's SSH connection, which systemd puts in a session's scope as it does a terminal.
type login struct{ *ssh.Client }

func (g *guest) tryLogin(user string) (*login, error) {
	address := fmt.Sprint("127.0.0.1:", g.port)
	conn, err := new(net.Dialer).DialContext(g.t.Context(), "tcp", address)
	if err != nil {
		return nil, err
	}
	// QEMU takes a connection even while nothing in the guest listens.
	stalled := time.AfterFunc(20*time.Second, func() { _ = conn.Close() })
	defer stalled.Stop()
	secured, channels, requests, err := ssh.NewClientConn(conn, address, &ssh.ClientConfig{
		User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(g.key)}, HostKeyCallback: ssh.FixedHostKey(g.key.PublicKey()),
	})
	if err != nil {
		return nil, err
	}
	return &login{ssh.NewClient(secured, channels, requests)}, nil
}

func (g *guest) loginAsUser() *login {
	g.t.Helper()
	l, err := g.tryLogin("user")
	testbed.Must(g.t, err)
	return l
}

// try runs a script that stops at its first failure, and gives its output.
func (l *login) try(script string) (string, error) {
	session, err := l.NewSession()
	if err != nil {
		return "", err
	}
	defer session.Close()
	output, err := session.CombinedOutput("set -e\n" + script)
	return strings.TrimSpace(string(output)), err
}

func (l *login) run(t *testing.T, script string) string {
	t.Helper()
	output, err := l.try(script)
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output
}

// await repeats a script until it succeeds.
func (l *login) await(t *testing.T, script string) {
	t.Helper()
	testbed.Eventually(t, script, func() bool {
		_, err := l.try(script)
		return err == nil
	})
}

// forward gives an endpoint on the host's loopback that leads to one in the guest.
func (l *login) forward(t *testing.T, endpoint string) string {
	t.Helper()
	scheme, address, _ := strings.Cut(endpoint, "://")
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go relay(listener, func() (net.Conn, error) { return l.Dial("tcp", address) })
	return scheme + "://" + listener.Addr().String()
}

// expose lets the guest reach one server on the host's loopback, at the same address on its own.
func (l *login) expose(t *testing.T, address string) {
	t.Helper()
	listener, err := l.Listen("tcp", address)
	testbed.Must(t, err)
	go relay(listener, func() (net.Conn, error) { return new(net.Dialer).DialContext(t.Context(), "tcp", address) }) // It ends with the login.
}

func relay(listener net.Listener, dial func() (net.Conn, error)) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer near.Close()
			if far, err := dial(); err == nil {
				go func() {
					_, err := io.Copy(far, near)
					_ = errors.Join(err, far.Close()) // The caller sees its connection end.
				}()
				_, _ = io.Copy(near, far)
			}
		}()
	}
}

// userData is the data directory of the unprivileged user.
const userData = "/home/user/.batchhub"

// engine reaches the engine of userData until the guest next goes down. That needs no login of its user.
func (g *guest) engine(t *testing.T) *testbed.Site {
	t.Helper()
	g.root.await(t, "test -e "+userData+"/engine.json")
	var address datadir.Address
	testbed.Must(t, json.Unmarshal([]byte(g.root.run(t, "cat "+userData+"/engine.json")), &address))
	target := client.Target{Endpoint: g.root.forward(t, address.Endpoint), Token: g.root.run(t, "cat "+userData+"/token")}
	return testbed.RemoteSite(t, client.Fixed(target))
}

// installService follows the manual's "Starting at boot".
func (g *guest) installService(flags string) *login {
	g.t.Helper()
	user := g.loginAsUser()
	g.root.run(g.t, "loginctl enable-linger user")
	user.run(g.t, `mkdir -p ~/.config/systemd/user
		batchhub service `+flags+` > ~/.config/systemd/user/batchhub.service
		systemctl --user enable --now batchhub
		sync`)
	return user
}
