package process

import (
	"errors"

	"golang.org/x/sys/unix"
)

// openForWriting asks for a read lease, which Linux refuses on a file that any process has open for writing.
// It says no where the file system has no leases.
func openForWriting(path string) bool {
	descriptor, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(descriptor)
	_, err = unix.FcntlInt(uintptr(descriptor), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
