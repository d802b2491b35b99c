package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/settings"
)

// joinRetryTimeout rides out a lost reply or a takeover, and still tells a person soon that the address is wrong.
const joinRetryTimeout = 3 * time.Second

// Dismissal is the end of a machine that the same command would not bring back.
type Dismissal struct{ error }

var errRemoved = Dismissal{fmt.Errorf("the machine has been removed; to join again, set %s to the region's join_token", settings.JoinToken)}

// Join says how a machine joins a region.
type Join struct {
	// Engines lists the endpoints at which an engine may lead.
	Engines []string
	// Token is the region's join token. A machine that has a credential needs none.
	Token string
	// CA is the PEM to trust. The machine keeps it for the times when none is given.
	CA    []byte
	Dir   string
	Offer wire.MachineOffer
	// DrainTimeout, unless 0, is how long its tasks may keep a machine that is leaving.
	DrainTimeout time.Duration
	Executable   string
	// Args start the same command again, once the machine has all that it needs in Dir.
	Args []string
	Log  *slog.Logger
}

// member is a machine with its folder open.
type member struct {
	Join
	folder     *machineFolder
	credential string
	session    string
	// engineID is that of the engine that gave the credential.
	engineID string
	// firstHeartbeat is the count with which the machine was first refused for being connected, since it last was not.
	firstHeartbeat atomic.Pointer[int]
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
	if err == nil {
		m.engineID, err = m.folder.read(engineIDFile)
	}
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
	switch refused := errors.Is(err, errRemoved) || errors.Is(err, errOtherEngine); {
	case m.credential == "" && m.Token == "":
		return nil, fmt.Errorf("this machine has not joined from %s yet; set %s to the region's join_token", m.Dir, settings.JoinToken)
	case refused && m.Token != "" || m.credential == "":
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
	m.engineID = welcome.EngineID
	return welcome, errors.Join(m.folder.save(engineIDFile, m.engineID), m.folder.save(machineTrustFile, string(m.CA)))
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
		err = m.judge(err)
		if err == nil || ctx.Err() != nil || !mayPass(err) || errors.Is(err, errOtherEngine) && m.Token != "" {
			return welcome, err
		}
		obstacles.note(err)
		if err := pauses.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// errOtherEngine may pass, as it does when an empty engine is about to be restored from a backup.
var errOtherEngine = errors.New("that is not the engine that this machine joined; to join that one, set " + string(settings.JoinToken))

// judge tells the refusals of a check-in that are final from those that look the same and may pass.
func (m *member) judge(err error) error {
	refusal, refused := errors.AsType[*wire.Error](err)
	switch {
	case err == nil:
		m.firstHeartbeat.Store(nil)
	case !refused:
	case refusal.Code == wire.AuthenticationFailed && refusal.Value(wire.RefusedBy) != m.engineID:
		return errOtherEngine
	case refusal.Code == wire.AuthenticationFailed:
		return errRemoved
	case refusal.Code == wire.MachineConnected:
		// One heartbeat may have been on its way when the last agent ended. More come only from one that runs.
		count, _ := strconv.Atoi(refusal.Value(wire.Heartbeats))
		if first := m.firstHeartbeat.Load(); first == nil || count < *first {
			m.firstHeartbeat.Store(&count)
		} else if count > *first+1 {
			return Dismissal{fmt.Errorf("another machine is connected with the credential in %s, so one is a copy; join with a new --dir", m.Dir)}
		}
	}
	return err
}

// mayPass reports whether a check-in that failed is worth repeating unchanged.
func mayPass(err error) bool {
	if refusal, refused := errors.AsType[*wire.Error](err); refused {
		return refusal.Code == wire.MachineConnected || refusal.Code.Kind().Transient()
	}
	return client.MayPass(err) && !errors.As(err, new(Dismissal))
}
