//go:build unix

package workdir

import (
	"errors"
	"os"
	"syscall"
)

const lockPreventsRename = false

// lockPartial takes a shared lock, the only kind that NFS gives to a reader.
// A file system with no locks refuses those of removeUnlessLocked too, so its error is passed over.
func lockPartial(name string) (*os.File, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	for {
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH); !errors.Is(err, syscall.EINTR) {
			return file, nil
		}
	}
}

func removeUnlessLocked(files Files, name string) {
	file, err := files.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer file.Close()
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		_ = files.Remove(name)
	}
}
