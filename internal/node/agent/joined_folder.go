package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
)

// The files of a joined machine's folder.
const (
	machineLockFile   = "machine.lock"
	credentialFile    = "credential"
	engineIDFile      = "engine"
	machineTrustFile  = "trust.pem"
	machineProgram    = "bin/batchhub"
	machineNodesDir   = "nodes"
	lockRetryInterval = 20 * time.Millisecond
)

// machineFolder holds all that a joined machine keeps. One process uses it at a time.
type machineFolder struct {
	dir  string
	lock *flock.Flock
}

// openMachineFolder refuses a folder with other files, since an agent deletes the nodes that it does not know.
func openMachineFolder(ctx context.Context, dir string) (*machineFolder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; name another folder with --dir", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("%w; name another folder with --dir", err)
	}
	isOurs := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == machineLockFile })
	if !isOurs && slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() != "lost+found" }) {
		return nil, fmt.Errorf("folder %s holds other files; give --dir an empty folder, or one that does not exist yet", dir)
	}
	f := &machineFolder{dir: dir}
	f.lock = flock.New(f.path(machineLockFile))
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	if _, err := f.lock.TryLockContext(ctx, lockRetryInterval); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another \"batchhub join\" runs in %s; stop that one, or name another folder with --dir", dir)
	} else if err != nil {
		return nil, fmt.Errorf("%w; name another folder with --dir", err)
	}
	return f, nil
}

func (f *machineFolder) path(name string) string { return filepath.Join(f.dir, name) }

// read gives "" for a file that is missing.
func (f *machineFolder) read(name string) (string, error) {
	text, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// save leaves a file that has the text alone, so that a machine with a full disk can still start.
func (f *machineFolder) save(name, text string) error {
	if saved, err := f.read(name); err == nil && saved == strings.TrimSpace(text) {
		return nil
	}
	return workdir.Replace(f.path(name), 0o600, func(file io.Writer) error {
		_, err := io.WriteString(file, text)
		return err
	})
}

func (f *machineFolder) close() {
	_ = f.lock.Close() // The lock goes with its file either way.
}
