//go:build unix

package process

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const freeze, thaw = syscall.SIGSTOP, syscall.SIGCONT

func inNewSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func inNewGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// kill signals a process, or with a negative id a group.
func kill(id int, signal syscall.Signal) error { return syscall.Kill(id, signal) }

func diskBlocks(state *os.ProcessState) (read, written int64) {
	usage := state.SysUsage().(*syscall.Rusage)
	return int64(usage.Inblock), int64(usage.Oublock) //nolint:unconvert // They have 32 bits on some systems.
}

// withholdInherited keeps the descriptors that this process was started with from the programs that it starts. A lock
// or a pipe of the user's shell would otherwise be held for as long as they run. Go does the same for its own files.
func withholdInherited() {
	list := "/dev/fd"
	if runtime.GOOS == "linux" {
		list = "/proc/self/fd"
	}
	entries, _ := os.ReadDir(list) // What could be read is the best there is.
	for _, entry := range entries {
		if descriptor, _ := strconv.Atoi(entry.Name()); descriptor > syscall.Stderr {
			syscall.CloseOnExec(descriptor)
		}
	}
}

// redirectOutput makes a file the standard output and error of this process.
func redirectOutput(file *os.File) error {
	descriptor := int(file.Fd())
	return errors.Join(unix.Dup2(descriptor, syscall.Stdout), unix.Dup2(descriptor, syscall.Stderr))
}
