//go:build unix

package process

import (
	"cmp"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const freeze, thaw = syscall.SIGSTOP, syscall.SIGCONT

func inNewGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// kill signals a process, or with a negative id a group.
func kill(id int, signal syscall.Signal) error { return syscall.Kill(id, signal) }

// signalName falls back on "signal 34" for one that has no name.
func signalName(signal syscall.Signal) string {
	return cmp.Or(unix.SignalName(signal), signal.String())
}

func diskBlocks(state *os.ProcessState) (read, written int64) {
	usage := state.SysUsage().(*syscall.Rusage)
	return int64(usage.Inblock), int64(usage.Oublock) //nolint:unconvert // They have 32 bits on some systems.
}
