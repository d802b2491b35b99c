package daemon

import (
	"context"
	"io"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/backup"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/blob"
)

// pendingRestore is a backup that takes the place of the engine once that has closed.
type pendingRestore struct {
	*backup.Staged
	stayPut bool
}

// backups implements adminapi.Backups.
type backups struct {
	*daemon
	blobs *blob.Service
}

func (b backups) Backup(ctx context.Context, to io.Writer) error {
	defer b.blobs.Preserve()()
	if b.lease == nil {
		return backup.Write(ctx, to, b.Dir)
	}
	snapshot, err := b.lease.OpenSnapshot(ctx)
	if err != nil {
		return err
	}
	return backup.WriteSnapshot(ctx, to, snapshot, b.Dir, b.files())
}

func (b backups) Restore(ctx context.Context, from io.Reader, how wire.RestoreRequest) (wire.RestoreReport, error) {
	moves, err := wire.ParseLocationMoves(how.Locations)
	if err != nil {
		return wire.RestoreReport{}, wire.Errorf(wire.InvalidQueryParameterValue, "The locations cannot be used: %v.", err)
	}
	if !b.restoring.CompareAndSwap(false, true) {
		return wire.RestoreReport{}, wire.Errorf(wire.OperationInvalidForCurrentState, "The engine is restoring another backup.")
	}
	staged, err := backup.Stage(ctx, from, b.files(), moves)
	if err == nil && !b.engine.RefuseCallsIfRestorable() { // Something was made meanwhile.
		staged.Discard()
		err = backup.ErrNotEmpty
	}
	if err != nil {
		b.restoring.Store(false)
		return wire.RestoreReport{}, wire.Errorf(wire.OperationInvalidForCurrentState, "Nothing was restored: %v", err)
	}
	b.pendingRestores <- pendingRestore{staged, how.KeepAddress}
	return staged.Report, nil
}

// install puts a staged backup in place. It runs after one engine has closed, and before the next one starts.
func (d *daemon) install(ctx context.Context, r *pendingRestore) error {
	d.Log.Info("restoring a backup", "engine", r.EngineID, "taken", r.Taken)
	if d.lease != nil { // It stays at the address that its clients list.
		return r.InstallWith(func(staged string) error { return d.lease.Replace(ctx, staged) })
	}
	if err := r.Install(); err != nil {
		return err
	}
	if d.Listen != "" || r.stayPut {
		return nil
	}
	_, err := r.ClaimPort(ctx)
	return err
}
