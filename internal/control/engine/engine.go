// Package engine runs the rules of packages batch and hub against the clock, the store
// and the agent. Nothing is answered, and no command is sent, before the
// changes that led to it are on disk.
package engine

import (
	"context"
	"encoding/hex"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/mailbox"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/machine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

// residentTasks is how many queued tasks are kept whole in memory, about 60 MB. Each further one is read from the store when its turn comes.
const residentTasks = 50_000

// residentItemBytes holds the page that is next in each of several hundred arrays.
const (
	residentItemBytes = 64 << 20
	blocksPerArray    = 16
)

// Store is where the engine's records are kept.
type Store interface {
	batch.Source
	batch.Archive
	hub.Source
	hub.Archive
	Commit(ctx context.Context, changes *batch.Changes, hubs *hub.Changes) error
	IsDiskFull(commitErr error) bool
	Instances(ctx context.Context, query hub.Query, visit func(data []byte) (bool, error)) error
	Tasks(ctx context.Context, job int64, page batch.Page) ([][]byte, error)
	Candidates(ctx context.Context, job int64, result *wire.Result, page batch.Page) ([]batch.Candidate, error)
	CandidatesNamed(ctx context.Context, job int64, keys []string) ([]batch.Candidate, error)
	ListedItemPage(ctx context.Context, serial int64) ([]byte, error)
	Output(ctx context.Context, task int64) (*wire.Output, error)
	HistorySource(ctx context.Context) history.Source
}

// Config holds an engine's dependencies.
type Config struct {
	Store    Store
	Endpoint string
	Machine  wire.Machine
	Now      func() time.Time
	Log      *slog.Logger
	// Leads, if it is set, fails whenever another engine may be the leader of the store. It must not block.
	CheckLeader func() error
}

// Engine is safe for concurrent use.
type Engine struct {
	config Config
	rules  batch.Config

	mu    sync.Mutex
	state *batch.State
	// links holds the connected agents by host, and sessions holds the same by session id.
	links, sessions map[string]*Link
	hubs            *hub.State
	streams         map[*hub.Worker]*mailbox.Mailbox[*durabletask.WorkItem]
	waiters         map[hub.Ref][]chan struct{}
	pingedAt        time.Time
	// hubKeys maps the digest of each hub's key to a HubCaller. It needs no lock.
	hubKeys sync.Map
	// tokenLives has the named tokens that have been used, by folded name.
	tokenLives map[string]tokenLife
	// wakeAt is when the commit loop next wakes without being signalled.
	wakeAt time.Time
	// nextCommit is the commit that new changes join, and currentCommit the one that is being written.
	nextCommit, currentCommit *commit
	// storeErr is set while commits fail, and outOfSpace too if a full disk is the cause.
	storeErr   error
	outOfSpace bool
	// diskFull is set sooner than outOfSpace, while commits still succeed by using the reserved space.
	diskFull bool
	// closing is set under the lock, and may be read without it.
	closing atomic.Bool

	commitTimes commitTimes

	wake        chan struct{}
	agentWanted chan struct{}
	stop        context.CancelFunc
	stopped     chan struct{}
}

// Start loads the state from the store, and starts the commit loop.
func Start(config Config) (*Engine, error) {
	e := &Engine{
		config: config, nextCommit: newCommit(), links: map[string]*Link{}, sessions: map[string]*Link{},
		streams: map[*hub.Worker]*mailbox.Mailbox[*durabletask.WorkItem]{}, waiters: map[hub.Ref][]chan struct{}{},
		wake: make(chan struct{}, 1), agentWanted: make(chan struct{}, 1), stopped: make(chan struct{}), tokenLives: map[string]tokenLife{},
	}
	e.rules = batch.Config{
		Archive: config.Store, Endpoint: config.Endpoint, Random: rand.Float64,
		ResidentTasks: residentTasks, ResidentItemBytes: residentItemBytes, BlocksPerArray: blocksPerArray,
		SandboxObstacle: config.Machine.SandboxObstacle, Platform: machine.Platform,
	}
	e.state = batch.New(e.rules, e.now())
	if err := e.state.Restore(config.Store); err != nil {
		return nil, fmt.Errorf("restoring the engine's records: %w", err)
	}
	e.hubs = hub.New(hub.Config{Archive: config.Store, Host: e.state, NewID: newID}, e.now())
	e.pingedAt = e.now()
	e.declareHubs()
	if err := e.hubs.Restore(config.Store); err != nil {
		return nil, fmt.Errorf("restoring the engine's task hubs: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	e.stop = stop
	go e.commitLoop(ctx)
	return e, nil
}

func newID() string {
	id := uuid.New()
	return hex.EncodeToString(id[:])
}

// now has no monotonic reading, so that times compare the same before and after a restart.
func (e *Engine) now() time.Time {
	return e.config.Now().UTC().Round(0)
}

// Admit returns the error, if any, with which a staged fault refuses a call to an account.
func (e *Engine) Admit(id wire.AccountID) (err error) {
	e.mu.Lock()
	e.applyAndUnlock(func() { err = e.state.Admit(id) })
	return err
}

func (e *Engine) checkLeader() error {
	if e.config.CheckLeader == nil {
		return nil
	}
	return e.config.CheckLeader()
}

func errClosing() error {
	return wire.Errorf(wire.ServerBusy, "The engine is shutting down.")
}

// applyAndUnlock makes a change and unlocks mu. It returns the commit that will make the resulting state durable, or nil if it already is.
// A panic in the change must end the process: the state may be half changed, and must never be saved.
func (e *Engine) applyAndUnlock(change func()) *commit {
	defer func() {
		if cause := recover(); cause != nil {
			crash(cause)
		}
	}()
	now := e.now()
	e.state.Advance(now)
	e.hubs.Advance(now)
	e.pingWorkers(now)
	e.settle()
	change()
	e.settle()
	if e.state.WantsAgent() {
		signal(e.agentWanted)
	}
	if e.maySendEarlyCommands() {
		e.sendCommands(e.state.TakeEarlyCommands())
	}
	pending := e.currentCommit
	if e.hasChanges() {
		signal(e.wake)
		pending = e.nextCommit
	} else if e.nextDeadline(e.wakeAt).Before(e.wakeAt) {
		signal(e.wake)
	}
	e.mu.Unlock()
	return pending
}

func (e *Engine) settle() {
	e.state.Settle()
	e.declareHubs()
	e.hubs.FinishTasks(e.state.TakeTaskEnds())
	e.hubs.Settle()
}

func (e *Engine) hasChanges() bool {
	return e.state.HasChanges() || e.hubs.HasChanges()
}

// nextDeadline is when the rules next have something to do, but no later than latest.
func (e *Engine) nextDeadline(latest time.Time) time.Time {
	if at, ok := e.state.NextDeadline(); ok && at.Before(latest) {
		latest = at
	}
	if at, ok := e.hubs.NextDeadline(); ok && at.Before(latest) {
		latest = at
	}
	return latest
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
