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

// syncEvery bounds what the last sync has to write, during which a sender sees nothing move.
const syncEvery = 64 << 20

// layout keeps a folder from being used before it is durable, and a shared parent from going while another is made in it.
var layout sync.Mutex

// absent reports whether a path leads to nothing, or through a file.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// makeUnder makes a folder in the data directory, but never that itself, whose deletion is what stops an engine.
func makeUnder(base, name string) error {
	root, err := os.OpenRoot(base)
	if err != nil {
		return err
	}
	defer root.Close()
	layout.Lock()
	defer layout.Unlock()
	if _, err := root.Stat(name); !absent(err) {
		return err
	}
	if err := root.MkdirAll(name, 0o700); err != nil {
		return err
	}
	return syncParents(root, name)
}

// spool writes a body to a new file in a folder, and syncs it. The caller renames or removes that.
func spool(root *os.Root, dir string, body io.Reader) (name string, err error) {
	if err := root.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	name = path.Join(dir, rand.Text())
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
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
		_ = root.Remove(name) // What stays is removed at the next start.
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

// syncParents makes it last that a name is there, or is not. A folder with no change costs next to nothing.
func syncParents(root *os.Root, name string) error {
	for name != "." {
		name = path.Dir(name)
		if err := syncPath(root, name); err != nil && !absent(err) {
			return err
		}
	}
	return nil
}

// prune removes the folders that a removal has left empty.
func prune(root *os.Root, name string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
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
	layout.Lock()
	defer layout.Unlock()
	prune(root, name)
	return syncParents(root, name)
}
