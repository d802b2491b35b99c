//go:build linux || darwin

package datadir

import (
	"math"

	"golang.org/x/sys/unix"
)

// freeBytes is what this user may still write. A file system that does not say counts as having no limit.
func freeBytes(d Dir) int64 {
	var stat unix.Statfs_t
	if unix.Statfs(string(d), &stat) != nil || stat.Blocks == 0 {
		return math.MaxInt64
	}
	if stat.Files > 0 && stat.Ffree == 0 {
		return 0
	}
	return int64(min(float64(stat.Bavail)*float64(stat.Bsize), 1<<62))
}

func allocatedBytes(path string) int64 {
	const blockSize = 512
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return 0
	}
	return stat.Blocks * blockSize
}
