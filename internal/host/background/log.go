package background

import (
	"errors"
	"io"
	"os"
	"sync"
)

// LogLimit is the size, in bytes, at which a background process's log moves to NAME.1, in place of the one before.
const LogLimit = 10 << 20

// RotatingStderr writes to standard error. While that is the file at path, as it is after Detach, it also rotates the file.
// Standard error itself moves to each new file, so that a panic lands there too.
func RotatingStderr(path string, limit int64) io.Writer {
	r := &rotatingStderr{path: path, limit: limit}
	r.rotateIfFull() // A process that fails to start may write nothing else.
	return r
}

type rotatingStderr struct {
	path  string
	limit int64
	mu    sync.Mutex
}

func (r *rotatingStderr) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rotateIfFull()
	return os.Stderr.Write(line)
}

func (r *rotatingStderr) rotateIfFull() {
	if current, err := os.Stderr.Stat(); err == nil && current.Size() >= r.limit {
		if named, err := os.Lstat(r.path); err == nil && os.SameFile(current, named) {
			_ = r.rotate() // The line then goes to the old file, and the next one tries again.
		}
	}
}

// rotate makes the new file first, so that a full disk leaves the old one where it is.
func (r *rotatingStderr) rotate() error {
	next, err := openLog(r.path + ".next")
	if err != nil {
		return err
	}
	defer next.Close()
	if err := os.Rename(r.path, r.path+".1"); err != nil {
		return errors.Join(err, os.Remove(next.Name()))
	}
	if err := os.Rename(next.Name(), r.path); err != nil {
		return errors.Join(err, os.Rename(r.path+".1", r.path))
	}
	return redirectOutput(next)
}

func openLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
