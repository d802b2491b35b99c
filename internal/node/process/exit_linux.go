package process

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// awaitExit waits for a process in Go's poller, since os.Process.Wait would hold a thread for as long as a task runs, and Go
// allows 10,000. It returns at once if the kernel has no pidfd, or no descriptor is free.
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
