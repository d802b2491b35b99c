package daemon

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
)

// A kept port lies below the range that systems give to outgoing connections,
// where one of those could take it while the engine is down.
const (
	lowestPort  = 20000
	highestPort = 32767
	portTries   = 100
)

// listen keeps the last port, since endpoints in Terraform state name it. An empty engine has none there, and may move.
func (d *daemon) listen(ctx context.Context, empty bool) (listener net.Listener, err error) {
	var system net.ListenConfig
	if d.Listen != "" {
		if listener, err = system.Listen(ctx, "tcp", d.Listen); err == nil {
			host, _, _ := net.SplitHostPort(d.Listen)
			_, port, _ := net.SplitHostPort(listener.Addr().String())
			d.Listen = net.JoinHostPort(host, port) // Port 0 must give the same port again, after a restore or once a standby leads.
		}
		return listener, err
	}
	last, lastErr := d.Dir.Address()
	kept := d.keptAddress(cmp.Or(last.Local, last.Endpoint))
	if lastErr == nil && !d.isCopy {
		listener, err = system.Listen(ctx, "tcp", kept)
		if err == nil {
			return listener, nil
		}
		if !empty {
			return nil, fmt.Errorf("the engine's port is taken (%w); free it, or move the engine with \"batchhub start --port PORT\"", err)
		}
	}
	for range portTries {
		address := fmt.Sprintf("127.0.0.1:%d", lowestPort+rand.IntN(highestPort-lowestPort))
		if address == kept {
			continue
		}
		if listener, err = system.Listen(ctx, "tcp", address); err == nil {
			break
		}
	}
	return listener, err
}
