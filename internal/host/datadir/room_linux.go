package datadir

import (
	"os"

	"golang.org/x/sys/unix"
)

// allocate takes blocks without writing them. Unless the file is to grow, they lie beyond its end.
func allocate(file *os.File, size int64, grow bool) error {
	mode := uint32(unix.FALLOC_FL_KEEP_SIZE)
	if grow {
		mode = 0
	}
	return unix.Fallocate(int(file.Fd()), mode, 0, size)
}
