//go:build unix

package background

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// InNewSession keeps a program from the signals that its starter's terminal and process group get.
func InNewSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// WithholdInherited keeps the descriptors that this process was started with from the programs that it starts. A lock
// or a pipe of the user's shell would otherwise be held for as long as they run. Go does the same for its own files.
func WithholdInherited() {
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
