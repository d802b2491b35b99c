//go:build unix

package agent

import (
	"errors"
	"syscall"
)

// readNow reads from a pipe that does not block. It gives no bytes if the pipe is empty, and ended once it has no writer either.
func readNow(descriptor uintptr, buffer []byte) (n int, ended bool) {
	n, err := syscall.Read(int(descriptor), buffer)
	return n, n <= 0 && !errors.Is(err, syscall.EAGAIN)
}
