package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/settings"
)

// joinRetryTimeout rides out a lost reply or a takeover, and still tells a person soon that the address is wrong.
const joinRetryTimeout = 3 * time.Second

// ErrRemoved is the end of a machine whose credential is dead.
var ErrRemoved = errors.New("the engine does not know this machine's credential, so the machine has been removed, or that is another engine; " +
	"to join again, set " + string(settings.JoinToken) + " to the region's join_token")

// Join says how a machine joins a region.
type Join struct {
	// Engines lists the endpoints at which an engine may lead.
	Engines []string
	// Token is the region's join token. A machine that has a credential needs none.
	Token string
	// CA is the PEM to trust. The machine keeps it for the times when none is given.
	CA         []byte
	Dir        string
	Offer      wire.MachineOffer
	Executable string
	Log        *slog.Logger
}

// member is a machine with its folder open.
type member struct {
	Join
	folder     *machineFolder
	credential string
	session    string
}

// Enrol makes sure that the machine has a credential which the engine accepts, and runs nothing.
func (j Join) Enrol(ctx context.Context) error {
	m, err := j.open(ctx)
	if err != nil {
		return err
	}
	defer m.folder.close()
	_, err = m.arrive(ctx)
	return err
}

func (j Join) open(ctx context.Context) (_ *member, err error) {
	if j.Token != "" && wire.RegionOfJoinToken(j.Token) == "" {
		return nil, fmt.Errorf("%s is not a join token, which begins with %q; use the join_token of a batchhub_region that has machines = {}",
			settings.JoinToken, wire.JoinTokenPrefix)
	}
	m := &member{Join: j, session: rand.Text()}
	if m.folder, err = openMachineFolder(ctx, j.Dir); err != nil {
		return nil, err
	}
	m.credential, err = m.folder.read(credentialFile)
	if err == nil && m.CA == nil {
		var kept string
		kept, err = m.folder.read(machineTrustFile)
		m.CA = []byte(kept)
	}
	if err != nil {
		m.folder.close()
	}
	return m, err
}

// engine makes a client that calls the leader with a token.
func (m *member) engine(token string, retryTimeout time.Duration) *client.Client {
	target := client.Target{Endpoint: m.Engines[0], Token: token, CA: m.CA}
	if len(m.Engines) > 1 {
		target.Group = m.Engines
	}
	return client.New(client.Fixed(target), retryTimeout)
}

// arrive checks in, and first trades the join token if the machine has no credential that the engine knows.
func (m *member) arrive(ctx context.Context) (welcome *wire.MachineWelcome, err error) {
	if m.credential != "" {
		welcome, err = m.awaitWelcome(ctx)
	}
	switch refused := wire.HasCode(err, wire.AuthenticationFailed); {
	case m.credential == "" && m.Token == "":
		return nil, fmt.Errorf("this machine has not joined from %s yet; set %s to the region's join_token", m.Dir, settings.JoinToken)
	case refused && m.Token == "":
		return nil, ErrRemoved
	case refused || m.credential == "":
		if err = m.trade(ctx); err == nil {
			welcome, err = m.awaitWelcome(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	if wanted, has := wire.RegionOfJoinToken(m.Token), welcome.Machine; wanted != "" && wanted != has.Location {
		return nil, fmt.Errorf("from %s, this machine has joined region %s, and the token is for %s; run \"batchhub machine remove %s\" first, "+
			"or name another folder with --dir", m.Dir, has.Location, wanted, has.Name)
	}
	return welcome, m.folder.save(machineTrustFile, string(m.CA))
}

func (m *member) trade(ctx context.Context) error {
	credential := wire.MachineTokenPrefix + rand.Text()
	if err := m.engine(m.Token, joinRetryTimeout).Join(ctx, wire.MachineJoin{MachineOffer: m.Offer, Token: credential}); err != nil {
		return err
	}
	m.credential = credential
	return m.folder.save(credentialFile, credential)
}

// awaitWelcome checks in for as long as it takes, since after a loss of power the engine may come back later than the machine.
func (m *member) awaitWelcome(ctx context.Context) (*wire.MachineWelcome, error) {
	pauses, obstacles := redialBackoff(longestRemoteRedial), obstacleLog{log: m.Log}
	for engine := m.engine(m.credential, 0); ; {
		attempt, cancel := context.WithTimeout(ctx, dialTimeout)
		welcome, err := engine.CheckIn(attempt, wire.MachineCheckIn{MachineOffer: m.Offer, Session: m.session})
		cancel()
		if err == nil || ctx.Err() != nil || !mayPass(err) {
			return welcome, err
		}
		obstacles.note(err)
		if err := pauses.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// mayPass reports whether a check-in that failed is worth repeating unchanged.
func mayPass(err error) bool {
	if refusal, refused := errors.AsType[*wire.Error](err); refused {
		return refusal.Code == wire.MachineConnected || refusal.Code.Kind().Transient()
	}
	return client.MayPass(err)
}
