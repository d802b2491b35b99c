package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/backup"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
)

const (
	// settleTimeout bounds the wait for an engine that is starting or stopping.
	settleTimeout      = 2 * time.Minute
	lockAttemptTimeout = 50 * time.Millisecond
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Copy all that the engine holds to a file, while it runs or not", Args: arguments(1, 1),
		Long: "Copy the engine's records, history, task hubs, blobs, packages and uploaded files to FILE, or with - to standard output.\n\n" +
			"The file holds keys and tasks' environments, unencrypted.",
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := a.dir()
			if err != nil {
				return err
			}
			if _, err := os.Stat(dir.Database()); a.endpoint() == "" && errors.Is(err, fs.ErrNotExist) && dir.CheckSQLite() == nil {
				return fmt.Errorf("%s holds no engine's data; name the data directory with --data-dir", dir)
			}
			var taken *wire.Backup
			take := func(to io.Writer) (err error) {
				taken, err = a.takeBackup(cmd.Context(), dir, to)
				return err
			}
			name := args[0]
			switch {
			case name != "-":
				err = writeBackupFile(name, dir, take)
			case term.IsTerminal(int(os.Stdout.Fd())):
				err = errors.New("a backup is no text for a terminal; name a file, or redirect the output")
			default:
				name = "standard output"
				err = take(os.Stdout)
				cmd.SetOut(cmd.ErrOrStderr())
			}
			if err == nil {
				cmd.Printf("Backed up engine %s to %s: %s.\n", taken.EngineID, name, describeBackup(taken))
				printExternalStorage(cmd, taken, "They are not in the backup.")
			}
			return err
		},
	}
}

// takeBackup verifies the backup as it writes it, so that it never reports success for one that a restore would refuse.
func (a *app) takeBackup(ctx context.Context, dir datadir.Dir, to io.Writer) (*wire.Backup, error) {
	engine, lock, err := a.engineOrLock(ctx, dir)
	if err != nil {
		return nil, err
	}
	stream, sink := io.Pipe()
	written := make(chan error, 1)
	go func() {
		defer sink.Close()
		if engine != nil {
			written <- engine.Backup(ctx, io.MultiWriter(to, sink))
			return
		}
		defer lock.Release()
		written <- backup.Write(ctx, io.MultiWriter(to, sink), dir)
	}()
	taken, refusal := backup.Verify(ctx, stream)
	_ = stream.Close() // It cannot fail.
	if err := <-written; err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return nil, err
	}
	return taken, refusal
}

// engineOrLock gives the running engine, or else the lock that keeps one from starting.
func (a *app) engineOrLock(ctx context.Context, dir datadir.Dir) (engine *client.Client, lock *datadir.Lock, err error) {
	if a.endpoint() != "" {
		engine, err = a.connect()
		return engine, nil, err
	}
	if err := dir.Prepare(); err != nil {
		return nil, nil, err
	}
	for deadline := time.Now().Add(settleTimeout); time.Now().Before(deadline); {
		if found, err := launcher.Find(ctx, dir); err == nil && !found.Closing {
			engine, err = a.connect()
			return engine, nil, err
		}
		if dir.CheckSQLite() != nil {
			return nil, nil, fmt.Errorf("data directory %s belongs to an engine with PostgreSQL, which does not lead now; "+
				"start it with \"batchhub serve --database URL\", or name the leader in BATCHHUB_ENDPOINT", dir)
		}
		try, cancel := context.WithTimeout(ctx, lockAttemptTimeout)
		lock, err = dir.Acquire(try, datadir.Engine)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return nil, lock, err
		}
	}
	pid, _ := dir.Holder(datadir.Engine)
	return nil, nil, fmt.Errorf("data directory %s is in use by process %d, which does not answer; end that process if it hangs", dir, pid)
}

// writeBackupFile replaces nothing but an earlier backup, and that only with a whole one.
func writeBackupFile(name string, dir datadir.Dir, write func(io.Writer) error) error {
	if absolute, err := filepath.Abs(name); err == nil && strings.HasPrefix(absolute, string(dir)+string(filepath.Separator)) {
		return fmt.Errorf("%s is in the data directory, and would be lost with it; name a file elsewhere", name)
	}
	if info, err := os.Stat(name); err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && !isBackup(name)) {
		return fmt.Errorf("%s exists and is not a backup; name a new file, or - for standard output", name)
	}
	opened := false
	err := workdir.Replace(name, 0o600, func(file io.Writer) error {
		opened = true
		return write(file)
	})
	switch {
	case err == nil:
		return nil
	case opened:
		return fmt.Errorf("%s was not written: %w", name, err)
	default:
		return fmt.Errorf("cannot write %s (%w); name a file in a folder that exists and is writable", name, err)
	}
}

func isBackup(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	return backup.HasHeader(file)
}

func describeBackup(b *wire.Backup) string {
	count := func(n int64, noun string) string { return wire.Count(int(n), noun) }
	return fmt.Sprintf("%s, %s, %s, and %s of %s", count(b.Rows["records"], "record"), count(b.Rows["tasks"]+b.UnstartedTasks, "task"),
		count(b.Rows["hub_instances"], "hub instance"), count(b.Files, "file"), sizeText(b.FileBytes))
}

func printExternalStorage(cmd *cobra.Command, b *wire.Backup, consequence string) {
	for _, id := range slices.Sorted(maps.Keys(b.External)) {
		cmd.Printf("Storage account %s keeps its blobs at %s. %s\n", id, b.External[id], consequence)
	}
}
