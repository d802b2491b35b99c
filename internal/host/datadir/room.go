package datadir

import (
	"errors"
	"os"
	"syscall"
)

const (
	// The reserve is a file that takes up room, to be given up a part at a time when the disk is full.
	reserveSize = 16 << 20
	reservePart = 4 << 20
	// leastFree is the room below which a disk counts as full.
	leastFree = 1 << 20
)

func (d Dir) reserve() string { return d.path("reserve") }

// IsFull reports whether an error is that of a full disk, or of a quota.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// Room keeps disk space that only the engine can use. It is not safe for concurrent use.
type Room struct {
	dir Dir
	// logSize is what to set aside for SQLite's write-ahead log, in which commits then go on when the disk is full.
	logSize int64
}

// Room gives the directory's Room, which sets nothing aside before Keep. logSize is 0 with PostgreSQL.
func (d Dir) Room(logSize int64) Room { return Room{d, logSize} }

// Keep sets aside what is missing, and reports whether the disk has room beyond that.
func (r Room) Keep() bool {
	whole := r.logSize == 0 || r.dir.setAside(r.dir.Database()+"-wal", r.logSize, false)
	return whole && r.dir.setAside(r.dir.reserve(), reserveSize, true) && freeBytes(r.dir) >= leastFree
}

// setAside allocates size bytes to a file. It reports false only for lack of room. Without create, the file's length stays as it is.
func (d Dir) setAside(path string, size int64, create bool) bool {
	missing, flags := size-allocatedBytes(path), os.O_WRONLY
	if missing <= 0 {
		return true
	}
	if freeBytes(d) < missing+leastFree {
		return false
	}
	if create {
		flags |= os.O_CREATE
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return !IsFull(err)
	}
	defer file.Close()
	return !IsFull(allocate(file, size, create))
}

// SpendReserve gives up a part of the reserve, if any is left.
func (d Dir) SpendReserve() {
	if info, err := os.Stat(d.reserve()); err == nil {
		_ = os.Truncate(d.reserve(), max(0, info.Size()-reservePart)) // The next write says if that was not enough.
	}
}
