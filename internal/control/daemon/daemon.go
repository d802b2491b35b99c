// Package daemon is the engine's process: it puts the store, the engine, the
// server and the fleets together, and decides when to exit.
package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/admission"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/audit"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/backup"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/blob"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/failover"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/fleet"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/fleet/local"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/store"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/certificate"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/machine"
)

const lockTimeout = time.Second

// Config says how to serve.
type Config struct {
	Dir datadir.Dir
	// Executable is the binary that the local agent runs from.
	Executable string
	// Listen is HOST:PORT. Empty keeps the data directory's port, or picks one.
	Listen string
	// Advertise is the HOST or HOST:PORT given to clients and agents. Empty is where the engine listens.
	Advertise string
	TLS       certificate.Files
	Shared    Shared
	// Token, unless empty, replaces the data directory's.
	Token string
	// MaxLifetime, unless 0, is when to stop.
	MaxLifetime time.Duration
	AllowFaults bool
	// KeepTasks leaves tasks running for the next engine when a signal comes.
	KeepTasks bool
	// ShutdownTimeout is how long a stop waits for calls in flight.
	ShutdownTimeout time.Duration
	// Connections bounds the connections that have no credential.
	Connections admission.Limits
	// AuditMegabytes, unless 0, bounds the record of changes.
	AuditMegabytes int
	// Retention changes the limits of the history that are not zero.
	Retention wire.Retention
	// Background is the bundled engine. It allows faults, and exits once it is empty.
	Background bool
	// AwaitFirstUse keeps a background engine from exiting before it has held anything.
	AwaitFirstUse bool
	Log           *slog.Logger
}

type daemon struct {
	Config
	lock      *datadir.Lock
	engine    *engine.Engine
	local     *local.Fleet
	fleets    *fleet.Reconciler
	shutdowns chan wire.Shutdown
	// lastCall is when a request last came, in Unix nanoseconds.
	lastCall atomic.Int64
	inFlight inFlight
	tokens   *datadir.Tokens
	// isCopy is set if the data directory's last port is that of the original.
	isCopy bool
	// restoring is set from when a backup begins to arrive, and restored once the engine is to make way for it.
	restoring       atomic.Bool
	pendingRestores chan pendingRestore
	restored        *pendingRestore

	// trust is the PEM that agents should trust, as of the start. It is nil without TLS, or if the system's authorities do.
	trust  []byte
	served atomic.Pointer[certificate.Served]
	// own is the certificate for the users of the data directory, who find ownTrust there.
	own      *tls.Certificate
	ownTrust []byte

	// lease is nil with SQLite. stopLeading stops an engine whose lease has lapsed.
	lease       *store.Lease
	stopLeading context.CancelFunc
}

// Serve runs an engine until it is told to stop, ctx ends, or it has no more reason to run.
func Serve(ctx context.Context, config Config) error {
	d := &daemon{Config: config, shutdowns: make(chan wire.Shutdown, 1), pendingRestores: make(chan pendingRestore, 1)}
	if err := cmp.Or(config.CheckAddresses(), config.checkStore()); err != nil {
		return err
	}
	if err := d.loadCertificate(); err != nil {
		return err
	}
	if err := d.claimDir(ctx); err != nil {
		return err
	}
	defer d.lock.Release()
	d.local = local.New(d.Dir, d.lock, d.Executable)
	return d.whileLeading(ctx, d.runEach)
}

// runEach runs the engine, and then any that a restore puts in its place.
func (d *daemon) runEach(ctx context.Context) error {
	backup.RemoveAbandoned(d.files())
	for {
		if err := d.run(ctx); err != nil || d.restored == nil {
			return err
		}
		if err := d.install(ctx, d.restored); err != nil {
			return err
		}
		d.restored = nil
		d.restoring.Store(false)
	}
}

// run is the life of one engine, from opening its store to closing it.
func (d *daemon) run(ctx context.Context) (err error) {
	records, err := d.openStore(ctx)
	if original, isCopy := d.Dir.Original(); err != nil && isCopy {
		return d.damagedCopy(string(original), err)
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, records.Close()) }()
	empty, err := records.Empty(ctx)
	if err != nil {
		return err
	}
	if d.isCopy, err = d.separateFromOriginal(ctx, records); err != nil {
		return err
	}
	if err := records.SetRetention(ctx, d.Retention); err != nil {
		return err
	}
	listener, err := d.listen(ctx, empty)
	if err != nil {
		return err
	}
	defer listener.Close()

	info := wire.Engine{
		ID: records.EngineID(), Version: version.Number, PID: os.Getpid(), Endpoint: d.endpoint(listener.Addr()),
		AllowsFaults: d.AllowFaults || d.Background, Machine: machine.DescribeForEngine(),
	}
	d.engine, err = engine.Start(engine.Config{
		Store: records, Endpoint: info.Endpoint, Machine: info.Machine, Now: time.Now, Log: d.Log, CheckLeader: d.checkLease,
	})
	if err != nil {
		return err
	}
	return d.serve(ctx, listener, info, records)
}

func (d *daemon) claimDir(ctx context.Context) (err error) {
	if err := d.Dir.Prepare(); err != nil {
		return err
	}
	locking, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	if d.lock, err = d.Dir.Acquire(locking, datadir.Engine); errors.Is(err, context.DeadlineExceeded) {
		pid, _ := d.Dir.Holder(datadir.Engine)
		return fmt.Errorf("data directory %s is in use by the engine with process id %d; run \"batchhub stop\" first, or name another directory",
			d.Dir, pid)
	} else if err != nil {
		return err
	}
	if err = d.Dir.MarkCurrent(); err == nil {
		d.tokens, err = d.Dir.OpenTokens(d.Token)
	}
	if err == nil && d.Token != "" && d.Token != d.tokens.Current() {
		d.Log.Warn("BATCHHUB_TOKEN has been rotated out, and is passed over; the token is the one in the data directory")
	}
	if err != nil {
		d.lock.Release()
	}
	return err
}

func (d *daemon) serve(ctx context.Context, listener net.Listener, info wire.Engine, records *store.Store) error {
	program, err := fleet.OpenProgram(d.Executable)
	if err != nil {
		return err
	}
	defer program.Close()
	auditLog, err := audit.Open(d.Dir.Audit(), d.AuditMegabytes, d.Log)
	if err != nil {
		return err
	}
	defer auditLog.Close()
	blobs := blob.Start(blob.Config{Engine: d.engine, Dir: d.files(), Log: d.Log})
	defer blobs.Close()
	address := datadir.Address{
		Endpoint: info.Endpoint, Local: d.localEndpoint(listener.Addr()), Certificate: string(d.ownTrust),
		PID: info.PID, Version: info.Version, Background: d.Background, MaxLifetime: d.MaxLifetime, EngineID: info.ID,
	}
	self := launcher.Found{Address: address}.Target()
	failovers := failover.Start(d.engine, failover.LocalEngine{Endpoint: self.Endpoint, TLS: self.TLS(), Token: d.tokens.Current, Trust: d.trust})
	defer failovers.Close()
	routes := server.New(server.Config{
		Engine: d.engine, Blobs: blobs, Backups: backups{d, blobs}, Failovers: failovers, Program: program, Retention: records,
		Info: info, Tokens: d.tokens, Audit: auditLog, Log: d.Log, Shutdown: d.requestShutdown,
	})
	servers := d.newServers(routes, auditLog, info.Endpoint)
	defer func() {
		d.engine.Close()
		d.stopServers(ctx, servers)
	}()

	if err := errors.Join(d.Dir.SetTrust(d.trust), d.Dir.Announce(address)); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer d.watchRoom(ctx, records)()
	failed := d.accept(ctx, listener, servers, info.Endpoint)
	d.startFleets(fleet.Home{EngineID: info.ID, Endpoint: info.Endpoint, Trust: d.trust, Program: program})
	defer d.fleets.Close()
	d.Log.Info("serving", "endpoint", info.Endpoint, "data_dir", d.Dir, "version", info.Version, "pid", info.PID)
	return d.supervise(ctx, failed)
}
