package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/store"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

const parallelSyncs = 16

// Staged is a backup that is unpacked inside a data directory, and has changed nothing there yet.
type Staged struct {
	wire.Backup
	Report wire.RestoreReport

	target, work datadir.Dir
	moves        wire.LocationMoves
	// loader is nil once all rows are loaded.
	loader *store.Loader
}

// Stage unpacks a backup, and readies its records for an engine. The caller holds the directory's engine lock.
func Stage(ctx context.Context, from io.Reader, dir datadir.Dir, moves wire.LocationMoves) (*Staged, error) {
	if err := checkEmpty(ctx, dir); err != nil {
		return nil, err
	}
	r, err := openArchive(interruptible{ctx, from})
	if err != nil {
		return nil, err
	}
	s := &Staged{Backup: r.Backup, target: dir, work: dir.Restoring(), moves: moves}
	RemoveAbandoned(dir)
	if err := s.unpack(ctx, r); err != nil {
		s.Discard()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, err
	}
	s.Backup = r.Backup
	return s, nil
}

// Discard drops what has not been installed.
func (s *Staged) Discard() {
	if s.loader != nil {
		_ = s.loader.Close() // Its file is removed next.
	}
	RemoveAbandoned(s.target)
}

// RemoveAbandoned removes what a killed restore had unpacked. The caller is the directory's engine, or holds the engine's lock.
func RemoveAbandoned(dir datadir.Dir) {
	_ = os.RemoveAll(string(dir.Restoring())) // Anything left behind makes the next Stage fail, and that reports why.
}

func (s *Staged) unpack(ctx context.Context, r *archiveReader) error {
	if err := os.Mkdir(string(s.work), 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(string(s.work))
	if err != nil {
		return err
	}
	defer root.Close()
	if s.loader, err = store.NewLoader(ctx, s.work.Database(), s.Schema); err != nil {
		return err
	}
	err = r.eachEntry(func(header *tar.Header, body io.Reader) (err error) {
		if strings.HasPrefix(header.Name, tablesFolder) {
			err = loadRows(ctx, s.loader, body)
		} else if err = s.finishRecords(ctx); err != nil { // An invalid move then fails before any file is copied.
			return err
		} else {
			err = s.extract(root, header, body)
		}
		if err != nil {
			return fmt.Errorf("restoring %.200q: %w", header.Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := s.finishRecords(ctx); err != nil {
		return err
	}
	return syncTree(root)
}

func (s *Staged) extract(root *os.Root, header *tar.Header, body io.Reader) error {
	parts := strings.SplitN(header.Name, "/", 3)
	name := path.Join(parts[0], s.moves.Of(parts[1]), parts[2])
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, body)
	return errors.Join(err, file.Close(), root.Chtimes(name, time.Time{}, header.ModTime))
}

// finishRecords commits the rows and prepares them for a new engine. Loading them as an engine would also proves that they are usable.
func (s *Staged) finishRecords(ctx context.Context) (err error) {
	loader := s.loader
	if loader == nil {
		return nil
	}
	s.loader = nil
	if err := loader.Finish(ctx); err != nil {
		return err
	}
	records, err := store.Open(ctx, s.work.Database())
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := records.Close(); err == nil {
			err = closeErr
		}
	}()
	state := batch.New(batch.Config{Archive: records}, s.Taken)
	if err := state.Restore(records); err != nil {
		return damaged(err)
	}
	if err := state.CheckItems(); err != nil {
		return damaged(err)
	}
	s.Report, err = state.AdaptBackup(s.moves, func(changes *batch.Changes) error { return records.Commit(ctx, changes, &hub.Changes{}) })
	return err
}

// syncTree syncs many files at once, so that they share the disk's flushes.
func syncTree(root *os.Root) error {
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	err := fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		syncs.Go(func() error { return syncFile(filepath.Join(root.Name(), name)) })
		return err
	})
	return errors.Join(err, syncs.Wait())
}

func syncFile(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
