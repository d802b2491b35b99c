package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/control/store"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

const (
	// DefaultLease is how long a standby waits for a leader that has gone silent.
	DefaultLease  = 10 * time.Second
	shortestLease = time.Second
)

// Shared says how an engine shares a PostgreSQL database with others. The zero value means SQLite.
type Shared struct {
	// Database is a URL, which may hold a password.
	Database string
	// Files holds uploads and blobs for all of the engines. Empty is the data directory.
	Files datadir.Dir
	// Lease is DefaultLease if it is 0.
	Lease time.Duration
}

func (c *Config) checkStore() error {
	switch shared := c.Shared; {
	case shared == Shared{}:
		return c.Dir.CheckSQLite()
	case shared.Database == "":
		return errors.New("--shared-dir and --lease are for engines that share a database; give --database too, or leave them out")
	case shared.Lease != 0 && shared.Lease < shortestLease:
		return fmt.Errorf("a lease of %s would run out between renewals; give --lease at least %s", shared.Lease, shortestLease)
	}
	return cmp.Or(c.Dir.CheckPostgres(), c.files().CheckPostgres())
}

func (c *Config) files() datadir.Dir {
	return cmp.Or(c.Shared.Files, c.Dir)
}

func (d *daemon) openStore(ctx context.Context) (*store.Store, error) {
	if d.lease != nil {
		return d.lease.Open(ctx)
	}
	return store.Open(ctx, d.Dir.Database())
}

// checkLease gives nil while no other engine can be in charge.
func (d *daemon) checkLease() error {
	if d.lease == nil {
		return nil
	}
	return d.lease.Check()
}

// whileLeading calls run once this engine is in charge. If it is deposed, it returns without waiting for run, for the process to exit.
func (d *daemon) whileLeading(ctx context.Context, run func(context.Context) error) error {
	if d.Shared.Database == "" {
		return run(ctx)
	}
	database, err := store.Connect(ctx, d.Shared.Database, d.Log)
	if err != nil {
		return err
	}
	defer database.Close()
	if err := d.claimFiles(ctx, database); err != nil {
		return err
	}
	if d.lease, err = d.standBy(ctx, database); d.lease == nil {
		return err
	}
	defer d.lease.Release()
	// The tokens are with the files, and are read only now, so that a takeover never undoes a rotation.
	if d.tokens, err = d.files().OpenTokens(d.Token); err != nil {
		return err
	}
	if err := d.tokens.CopyTo(d.Dir); err != nil {
		return err
	}
	d.Log.Info("leading", "database", database.String(), "fence", d.lease.Fence)

	ctx, d.stopLeading = context.WithCancel(ctx)
	defer d.stopLeading()
	ended := make(chan error, 1)
	go func() { ended <- run(ctx) }()
	checks := time.NewTicker(checkInterval)
	defer checks.Stop()
	for {
		select {
		case err := <-ended:
			return err
		case <-d.lease.Ended():
		case <-checks.C:
		}
		// A lapse is waited out, unless the engine is to stop. The nodes' results would have nowhere to go.
		if err := d.checkLease(); errors.Is(err, store.ErrLeaseLost) || err != nil && ctx.Err() != nil {
			return errors.Join(fmt.Errorf("stopping, with this machine's nodes, because %w; start this engine again to have it stand by", err), d.local.Kill())
		}
	}
}

func (d *daemon) claimFiles(ctx context.Context, database *store.Postgres) error {
	files := d.files()
	if err := files.Prepare(); err != nil {
		return fmt.Errorf("--shared-dir: %w", err)
	}
	if err := database.ClaimFolder(ctx, files.HoldFilesOf); err != nil {
		return err
	}
	return errors.Join(files.MarkPostgres(), d.Dir.MarkPostgres())
}
