// Package launcher finds, starts and stops the engine of a data directory.
package launcher

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/certificate"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

const probeTimeout = 3 * time.Second

// ErrNotRunning says that a data directory has no engine.
var ErrNotRunning = errors.New("no engine is running")

var errNoAnswer = errors.New("does not answer")

// Found is an engine that has proved to be the data directory's own.
type Found struct {
	datadir.Address
	Token string
	// Closing is true while it shuts down and serves only its agent.
	Closing bool
}

// Target is how a client on this machine reaches the engine.
func (f Found) Target() client.Target {
	target := client.Target{Endpoint: cmp.Or(f.Local, f.Endpoint), Token: f.Token}
	if f.Certificate != "" {
		target.CA, target.ServerName = []byte(f.Certificate), certificate.OwnName
	}
	return target
}

// Find gives the engine that holds the directory's lock. A copy of a directory has the original's
// address and token, so the engine that answers to those need not be its own.
func Find(ctx context.Context, dir datadir.Dir) (Found, error) {
	pid, held := dir.Holder(datadir.Engine)
	if !held {
		return Found{}, fmt.Errorf("%w for data directory %s", ErrNotRunning, dir)
	}
	if err := dir.CheckOwnFiles(); err != nil {
		return Found{}, err
	}
	found, err := Challenge(ctx, dir)
	if _, isCopy := dir.Original(); err != nil || found.PID != pid || isCopy {
		return Found{}, fmt.Errorf("the engine of data directory %s, process %d, %w; it may be starting or stopping, so try again, or see %s",
			dir, pid, errNoAnswer, dir.EngineLog())
	}
	return found, nil
}

// Challenge has whatever holds the directory's last port prove that it knows the token, without sending that.
func Challenge(ctx context.Context, dir datadir.Dir) (Found, error) {
	address, addressErr := dir.Address()
	token, tokenErr := dir.Token()
	if addressErr == nil && tokenErr == nil {
		challenge := rand.Text()
		health, _ := Found{Address: address}.Target().Probe(ctx, probeTimeout, challenge) // A failed probe has no proof.
		// The answer may be from an engine that announced itself after the address was read.
		current, err := dir.Address()
		// The token may have been rotated too, before or after the answer.
		latest, _ := dir.Token()
		for _, token := range []string{latest, token} {
			if err == nil && token != "" && hmac.Equal([]byte(health.Proof), []byte(wire.Proof(token, current.Endpoint, challenge))) {
				return Found{Address: current, Token: cmp.Or(latest, token), Closing: !health.Leads}, nil
			}
		}
	}
	return Found{}, errNoAnswer
}
