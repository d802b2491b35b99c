package failover

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
)

const (
	// probeInterval is how often both sides are asked whether they are there, unless changes are copied more often.
	probeInterval = 250 * time.Millisecond
	maxRoundGap   = 5 * time.Second
)

// Service runs the failovers that one engine keeps.
type Service struct {
	engine    *engine.Engine
	home      LocalEngine
	transport *http.Transport
	// remoteTransports maps a PEM of certificate authorities to the transport that trusts them.
	remoteTransports sync.Map

	mu      sync.Mutex
	runners map[string]*runner
}

// runner runs the rounds of one failover.
type runner struct {
	mu   sync.Mutex
	pair *Pair
	stop context.CancelFunc
	// synced is a copy of the pair's, which can be read without waiting for a round to end.
	synced atomic.Pointer[time.Time]
}

// Start runs the engine's failovers. They call their own engine over HTTP, as they do any other.
func Start(e *engine.Engine, home LocalEngine) *Service {
	transport := &http.Transport{MaxIdleConnsPerHost: idleConnections, TLSClientConfig: home.TLS}
	s := &Service{engine: e, home: home, transport: transport, runners: map[string]*runner{}}
	for _, listed := range engine.Peek(rules(e), operations.Failovers) {
		s.ensureRunner(listed.Name)
	}
	return s
}

// Close stops the rounds. Each job stays as it is.
func (s *Service) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.runners {
		r.stop()
	}
	s.transport.CloseIdleConnections()
}

func (s *Service) peekRecord(name string) (record wire.Failover, err error) {
	err = engine.Peek(rules(s.engine), func(state operations) error {
		record, err = state.Failover(name)
		return err
	})
	return record, err
}

func (s *Service) dial(record *wire.Failover, side wire.Side) *remote {
	if side == wire.Primary && record.PrimaryEndpoint != "" {
		return &remote{
			transport: s.transportTrusting(record.PrimaryCA), endpoint: record.PrimaryEndpoint,
			job: record.Job(side), key: record.PrimaryAccessKey,
		}
	}
	return &remote{transport: s.transport, endpoint: s.home.Endpoint, job: record.Job(side), token: s.home.Token()}
}

// ensureRunner returns a failover's runner, and starts it if need be. It returns nil for a failover that does not exist.
func (s *Service) ensureRunner(name string) *runner {
	s.mu.Lock()
	defer s.mu.Unlock()
	record, err := s.peekRecord(name)
	if r := s.runners[wire.Fold(name)]; r != nil || err != nil {
		return r
	}
	ctx, stop := context.WithCancel(context.Background())
	digest := sha256.Sum256([]byte(record.Key)) // The digest tells failovers of one name apart, without revealing the key.
	r := &runner{stop: stop, pair: &Pair{
		ID: fmt.Sprintf("%s-%x", record.Name, digest[:8]), Record: engineRecord{s.engine, name}, Now: func() time.Time { return time.Now().Round(0) },
		Dial: func(record *wire.Failover, side wire.Side) Job { return s.dial(record, side) },
	}}
	s.runners[wire.Fold(name)] = r
	go func() {
		for ctx.Err() == nil {
			_ = r.withPair(func(p *Pair) error { return p.Round(ctx) }) // A round fails only if the record cannot be read or written; the next retries.
			pause := probeInterval
			if record, err := s.peekRecord(name); err == nil {
				pause = min(pause, time.Duration(record.SyncInterval))
			}
			time.Sleep(pause)
		}
	}()
	return r
}

func (r *runner) withPair(use func(*Pair) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() { r.synced.Store(new(r.pair.synced)) }()
	return use(r.pair)
}

// runRound runs a round at once, and returns the failover as that round left it.
func (s *Service) runRound(ctx context.Context, name string) (wire.Failover, error) {
	if r := s.ensureRunner(name); r != nil {
		if err := r.withPair(func(p *Pair) error { return p.Round(context.WithoutCancel(ctx)) }); err != nil {
			return wire.Failover{}, err
		}
	}
	return engineRecord{s.engine, name}.Read(ctx)
}

// Add creates a failover. If its jobs cannot both be paired at once, it leaves nothing behind.
func (s *Service) Add(ctx context.Context, spec wire.FailoverSpec, key string) error {
	ctx = context.WithoutCancel(ctx)
	if err := rules(s.engine).Do(ctx, func(state operations) error { return state.AddFailover(spec, key) }); err != nil {
		return err
	}
	record, err := s.runRound(ctx, spec.Name)
	if err != nil || record.Established {
		return err
	}
	if err := s.Delete(ctx, spec.Name); err != nil {
		return err
	}
	return wire.Errorf(wire.OperationInvalidForCurrentState, "The jobs cannot be paired, as %s.", record.Problem)
}

// Switch asks for a side to become active. If that cannot happen at once, the failover says why and keeps trying.
func (s *Service) Switch(ctx context.Context, name string, to wire.Side) (wire.Failover, error) {
	if to != wire.Primary && to != wire.Standby {
		return wire.Failover{}, wire.Errorf(wire.InvalidPropertyValue, "%.100q is not one of: primary, standby.", to).About("to")
	}
	if err := (engineRecord{s.engine, name}).Change(ctx, func(status *wire.FailoverStatus) { status.Wanted = to }); err != nil {
		return wire.Failover{}, err
	}
	return s.runRound(ctx, name)
}

// CancelSwitch drops a pending switch. Unlike asking for the other side, it cannot undo a switch that has just been made.
func (s *Service) CancelSwitch(ctx context.Context, name string) (wire.Failover, error) {
	if err := (engineRecord{s.engine, name}).Change(ctx, func(status *wire.FailoverStatus) { status.Wanted = status.Active }); err != nil {
		return wire.Failover{}, err
	}
	return s.runRound(ctx, name)
}

// Delete unpairs the jobs, ignoring any staged fault, and removes the failover.
func (s *Service) Delete(ctx context.Context, name string) error {
	ctx = context.WithValue(context.WithoutCancel(ctx), ignoreFaultsKey{}, true)
	remove := func(state operations) error { return state.DeleteFailover(name) }
	r := s.ensureRunner(name)
	if r == nil {
		return rules(s.engine).Do(ctx, remove)
	}
	return r.withPair(func(p *Pair) error {
		err := p.Unpair(ctx)
		if err == nil {
			err = rules(s.engine).Do(ctx, remove)
		}
		if err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			r.stop()
			delete(s.runners, wire.Fold(name))
		}
		return err
	})
}

// engineRecord keeps a failover's record in the engine's state.
type engineRecord struct {
	engine *engine.Engine
	name   string
}

func (l engineRecord) Read(ctx context.Context) (wire.Failover, error) {
	return engine.Get(ctx, rules(l.engine), func(state operations) (wire.Failover, error) { return state.Failover(l.name) })
}

func (l engineRecord) Change(ctx context.Context, change func(*wire.FailoverStatus)) error {
	return rules(l.engine).Do(ctx, func(state operations) error { return state.ChangeFailoverStatus(l.name, change) })
}
