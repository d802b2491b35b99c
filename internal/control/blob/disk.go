package blob

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"
	"syscall"
)

// syncEvery keeps an upload's last sync short. The sender sees no progress during that, and might time out.
const syncEvery = 64 << 20

// layoutMu is held to make or prune folders. So none is used before it is durable, and no parent is pruned while a child is being made.
var layoutMu sync.Mutex

// isNotExist reports whether an error says that a path does not exist, or has a file where a folder should be.
func isNotExist(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// makeUnder makes a folder in the data directory. It never recreates the data directory, since deleting that is how an engine is stopped.
func makeUnder(base, name string) error {
	root, err := os.OpenRoot(base)
	if err != nil {
		return err
	}
	defer root.Close()
	layoutMu.Lock()
	defer layoutMu.Unlock()
	if _, err := root.Stat(name); !isNotExist(err) {
		return err
	}
	if err := root.MkdirAll(name, 0o700); err != nil {
		return err
	}
	return syncParents(root, name)
}

// spool writes a body to a new file in a folder, and syncs it. The caller must rename or remove the file.
func spool(root *os.Root, dir string, body io.Reader) (name string, err error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	name = path.Join(dir, rand.Text())
	file, err := root.OpenFile(name, flags, 0o666)
	if isNotExist(err) {
		if err = root.MkdirAll(dir, 0o777); err == nil {
			file, err = root.OpenFile(name, flags, 0o666)
		}
	}
	if err != nil {
		return "", err
	}
	for written := int64(syncEvery); err == nil && written == syncEvery; {
		// Unlike CopyN, Copy reports an error that comes with the last bytes.
		if written, err = io.Copy(file, io.LimitReader(body, syncEvery)); err == nil {
			err = file.Sync()
		}
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = root.Remove(name) // If this fails, the file is removed when the engine next starts.
	}
	return name, err
}

func syncPath(root *os.Root, name string) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// syncParents makes a file's creation or removal durable, by syncing each folder above it.
func syncParents(root *os.Root, name string) error {
	for name != "." {
		name = path.Dir(name)
		if err := syncPath(root, name); err != nil && !isNotExist(err) {
			return err
		}
	}
	return nil
}

// prune removes the folders that a removal has left empty.
func prune(root *os.Root, name string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
			return
		}
		if err := root.Remove(dir); err != nil { // It is not empty.
			return
		}
	}
}

// removeUnder removes a folder, and the parents that it leaves empty.
func removeUnder(base, name string) error {
	root, err := os.OpenRoot(base)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	layoutMu.Lock()
	defer layoutMu.Unlock()
	prune(root, name)
	return syncParents(root, name)
}
