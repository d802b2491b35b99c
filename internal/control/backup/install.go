package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/store"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// portTimeout gives an engine whose data directory has just been deleted time to exit and free its port.
const portTimeout = 2 * time.Second

// ErrNotEmpty is the error for a restore into an engine that holds anything.
var ErrNotEmpty = errors.New("the engine is not empty, and a restore replaces nothing; " +
	"name a new data directory with --data-dir, or stop the engine and move its directory away")

// checkEmpty fails if the directory holds records or blobs. Blobs count even without a database, since they may be newer than any backup.
func checkEmpty(ctx context.Context, dir datadir.Dir) error {
	if _, err := os.Stat(dir.Database()); err == nil {
		records, err := store.Open(ctx, dir.Database())
		if err != nil {
			return fmt.Errorf("%w; move the data directory away, or name a new one with --data-dir", err)
		}
		defer records.Close()
		err = records.EachRecord(func(record batch.Record) error {
			if record.Disposable() {
				return nil
			}
			return ErrNotEmpty
		})
		if err != nil {
			return err
		}
	}
	err := filepath.WalkDir(dir.Storage(), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			return fmt.Errorf("the data directory holds blobs, such as %s, and a restore replaces nothing; "+
				"move the folder %s away, or name a new data directory with --data-dir", name, dir.Storage())
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Install puts the backup in place, while no engine has the directory open.
// The database comes last, so that a crash leaves no record without its blobs.
func (s *Staged) Install() error {
	return s.InstallWith(func(staged string) error {
		if err := os.Rename(staged, s.target.Database()); err != nil {
			return err
		}
		return syncFile(string(s.target))
	})
}

// InstallWith is Install for another kind of database: load copies the rows into it from the staged SQLite file.
func (s *Staged) InstallWith(load func(staged string) error) error {
	defer s.Discard()
	database := s.target.Database()
	for _, old := range []string{s.target.Storage(), s.target.Contents(), database, database + "-wal", database + "-shm"} {
		if err := os.RemoveAll(old); err != nil {
			return err
		}
	}
	for _, name := range []func(datadir.Dir) string{datadir.Dir.Storage, datadir.Dir.Contents} {
		if err := os.Rename(name(s.work), name(s.target)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := syncFile(string(s.target)); err != nil {
			return err
		}
	}
	return load(s.work.Database())
}

// ClaimPort has the restored engine listen on the backup's port, since Terraform state refers to it. It does nothing if the port is in use.
func (s *Staged) ClaimPort(ctx context.Context) (claimed bool, err error) {
	if s.Port == 0 {
		return false, nil
	}
	address := fmt.Sprintf("127.0.0.1:%d", s.Port)
	ctx, cancel := context.WithTimeout(ctx, portTimeout)
	defer cancel()
	_ = client.Poll(ctx, func() (bool, error) { // It fails only by running out of time.
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		claimed = err == nil && listener.Close() == nil
		return claimed, nil
	})
	if !claimed {
		return false, nil
	}
	return true, s.target.Announce(datadir.Address{Endpoint: "http://" + address})
}
