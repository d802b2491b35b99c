package datadir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"time"

	"github.com/gofrs/flock"
)

// Role is something that one process at a time may be to a data directory.
type Role string

// The roles.
const (
	Engine   Role = "engine"
	Agent    Role = "agent"
	Launcher Role = "launcher"
)

const lockRetryInterval = 5 * time.Millisecond

// Lock is a role, held until it is released or its process ends.
type Lock struct {
	flock *flock.Flock
	file  os.FileInfo
}

func (d Dir) lockFile(role Role) string { return d.path(string(role) + ".lock") }

// Acquire waits for a role until ctx ends.
func (d Dir) Acquire(ctx context.Context, role Role) (*Lock, error) {
	lock := &Lock{flock: flock.New(d.lockFile(role))}
	if _, err := lock.flock.TryLockContext(ctx, lockRetryInterval); err != nil {
		if ctx.Err() == nil {
			err = d.unwritable(err)
		}
		return nil, err
	}
	err := os.WriteFile(d.lockFile(role), []byte(strconv.Itoa(os.Getpid())), 0o600)
	// On a full disk an agent must still start, to make room. Only the engine has to be found by its process id.
	if err == nil || IsFull(err) && role != Engine {
		lock.file, err = os.Stat(d.lockFile(role))
	}
	if err != nil {
		lock.Release()
		return nil, d.unwritable(err)
	}
	return lock, nil
}

// Holder gives the process that holds a role. Its id is 0 in the instant before it has written it.
func (d Dir) Holder(role Role) (pid int, held bool) {
	probe := flock.New(d.lockFile(role), flock.SetFlag(os.O_RDONLY))
	if free, err := probe.TryRLock(); free || err != nil {
		_ = probe.Close()
		return 0, false
	}
	text, _ := os.ReadFile(d.lockFile(role))
	pid, _ = strconv.Atoi(string(text))
	return pid, true
}

// ForgetHolder clears the id that a role's last holder left, unless it is held. Holder would
// give that for the next one, in the instant before that has written its own.
func (d Dir) ForgetHolder(role Role) {
	lock := flock.New(d.lockFile(role))
	if locked, _ := lock.TryLock(); locked {
		_ = os.Truncate(d.lockFile(role), 0) // The next holder says what is wrong with the file.
	}
	_ = lock.Close()
}

// Orphaned reports whether the data directory has been deleted or replaced under the lock.
func (l *Lock) Orphaned() bool {
	now, err := os.Stat(l.flock.Path())
	return errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, l.file)
}

// Release gives the role up.
func (l *Lock) Release() {
	_ = l.flock.Close() // The lock goes with its file either way.
}
