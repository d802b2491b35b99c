package process

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// awaitExit waits in Go's poller. The wait that follows it would hold a thread for as long as a task runs, and Go allows 10,000.
// It gives up quietly where the kernel has no such descriptor, or none is left.
func awaitExit(pid int) {
	descriptor, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return
	}
	file := os.NewFile(uintptr(descriptor), "pidfd")
	defer file.Close()
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) bool {
			return !errors.Is(unix.Waitid(unix.P_PIDFD, descriptor, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EAGAIN)
		})
	}
}
