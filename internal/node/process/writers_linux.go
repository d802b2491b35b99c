package process

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// HasWriter reports whether any process can write to a file, which the caller has open only for reading.
// It asks for a read lease, which Linux then refuses. It says no where the file system has no leases.
func HasWriter(reader *os.File) bool {
	_, err := unix.FcntlInt(reader.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(reader.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // It fails only if the lease has gone.
	}
	return errors.Is(err, unix.EAGAIN)
}
