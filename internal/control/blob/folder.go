package blob

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// folder keeps each object as a plain file, with a mark beside it. It syncs what it writes, and follows no links.
type folder struct {
	// base is the folder itself, or if inner is set, the data directory that holds that.
	base, inner string
	// work holds the marks, and the uploads under way.
	work string

	tidy sync.Once
	// tree keeps a file and its mark together, and a folder from going just before it is used.
	tree sync.RWMutex
}

// mark holds a file's hash, and shows who wrote it. It counts only while size and time match.
type mark struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	SHA256   string `json:"sha256"`
}

// private is true under the data directory, where every file is the storage account's own.
func (f *folder) private() bool { return f.inner != "" }

// root fails with errMissing for a private folder that has had no write yet, since only a write makes it.
func (f *folder) root() (*os.Root, error) {
	root, err := os.OpenRoot(filepath.Join(f.base, f.inner))
	if absent(err) && f.private() {
		return nil, errMissing
	}
	if err == nil {
		f.tidy.Do(func() { _ = root.RemoveAll(f.work + "uploads") }) // They are what a crash left, and do no harm.
	}
	return root, err
}

func (f *folder) markName(key string) string {
	return fmt.Sprintf("%smarks/%x", f.work, sha256.Sum256([]byte(key)))
}

func readMark(root *os.Root, name string) (m mark) {
	if text, err := root.ReadFile(name); err == nil {
		_ = json.Unmarshal(text, &m) // A torn mark matches no file.
	}
	return m
}

func (f *folder) writeMark(root *os.Root, o object) error {
	text, err := json.Marshal(mark{o.size, o.modified.UnixNano(), o.sha256})
	if err != nil {
		return err
	}
	if err := root.MkdirAll(f.work+"marks", 0o777); err != nil {
		return err
	}
	return root.WriteFile(f.markName(o.key), text, 0o666)
}

// reach refuses a key that leads through a link, even one that stays inside, since two keys would then name one file.
func reach(root *os.Root, key string) (info fs.FileInfo, err error) {
	for end := range len(key) + 1 {
		if end < len(key) && key[end] != '/' {
			continue
		}
		if info, err = root.Lstat(key[:end]); err != nil {
			return nil, err
		}
		if !info.IsDir() && !info.Mode().IsRegular() {
			return nil, wire.Errorf(wire.BlobNameConflict, "%.200q is a link or a device in the storage account's folder, and is not followed. Remove it, or use another name.", key[:end])
		}
	}
	return info, nil
}

// find is reach for a file that should be there.
func find(root *os.Root, key string) (fs.FileInfo, error) {
	info, err := reach(root, key)
	if absent(err) || err == nil && info.IsDir() || wire.HasCode(err, wire.BlobNameConflict) {
		return nil, errMissing
	}
	return info, err
}

func (f *folder) put(_ context.Context, key string, upload Upload, publish gate) (object, error) {
	if f.private() {
		if err := makeUnder(f.base, f.inner); err != nil {
			return object{}, err
		}
	}
	root, err := f.root()
	if err != nil {
		return object{}, err
	}
	defer root.Close()
	if err := makeWay(root, key); err != nil {
		return object{}, err
	}
	temporary, err := spool(root, f.work+"uploads", upload.Body)
	if err != nil {
		return object{}, err
	}
	defer func() { _ = root.Remove(temporary) }() // It is gone if all went well.
	var o object
	err = publish(func() (err error) {
		if o, err = f.place(root, temporary, key, upload.SHA256); err != nil {
			return err
		}
		if !f.private() { // There, a lost mark is made again.
			if err := errors.Join(syncPath(root, f.markName(key)), syncParents(root, f.markName(key))); err != nil {
				return err
			}
		}
		return syncParents(root, key)
	})
	return o, err
}

// makeWay refuses a key that a file system cannot hold beside the others.
func makeWay(root *os.Root, key string) error {
	info, err := reach(root, key)
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return wire.Errorf(wire.BlobNameConflict, "%.200q cannot be stored, because a blob has the name of one of its folders. Delete that blob, or use another name.", key)
	case err == nil && info.IsDir() && root.Remove(key) != nil:
		return wire.Errorf(wire.BlobNameConflict, "%.200q cannot be stored, because it names a folder of other blobs. Delete those, or use another name.", key)
	case absent(err):
		return nil
	}
	return err
}

func (f *folder) place(root *os.Root, temporary, key, sha string) (object, error) {
	f.tree.Lock()
	defer f.tree.Unlock()
	// The kernel's own clock is too coarse to tell two writes apart.
	if err := errors.Join(makeWay(root, key), root.Chtimes(temporary, time.Time{}, time.Now())); err != nil {
		return object{}, err
	}
	info, err := root.Stat(temporary)
	if err != nil {
		return object{}, err
	}
	o := object{key: key, size: info.Size(), modified: info.ModTime(), sha256: sha, own: true}
	if err := root.MkdirAll(path.Dir(key), 0o777); err != nil {
		return object{}, err
	}
	if err := f.writeMark(root, o); err != nil {
		return object{}, err
	}
	return o, root.Rename(temporary, key)
}

func (f *folder) open(_ context.Context, key string) (*Reader, error) {
	root, err := f.root()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f.tree.RLock()
	defer f.tree.RUnlock()
	info, err := find(root, key)
	if err != nil {
		return nil, err
	}
	file, err := root.Open(key)
	if err != nil {
		return nil, err
	}
	return &Reader{file, fmt.Sprintf("%x-%x", info.Size(), info.ModTime().UnixNano())}, nil
}

func (f *folder) stat(_ context.Context, key string) (object, error) {
	root, err := f.root()
	if err != nil {
		return object{}, err
	}
	defer root.Close()
	return f.describe(root, key)
}

func (f *folder) describe(root *os.Root, key string) (object, error) {
	f.tree.RLock()
	info, err := find(root, key)
	m := readMark(root, f.markName(key))
	f.tree.RUnlock()
	if err != nil {
		return object{}, err
	}
	if m.Size == info.Size() && m.Modified == info.ModTime().UnixNano() && m.SHA256 != "" {
		return object{key, info.Size(), info.ModTime(), m.SHA256, true}, nil
	}
	if f.private() {
		return f.markAgain(root, key)
	}
	return object{key: key, size: info.Size(), modified: info.ModTime()}, nil
}

// markAgain mends what a power cut or a copy of the data directory did to a mark.
func (f *folder) markAgain(root *os.Root, key string) (object, error) {
	file, err := root.Open(key)
	if absent(err) {
		return object{}, errMissing
	} else if err != nil {
		return object{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return object{}, err
	}
	o := object{key: key, size: info.Size(), modified: info.ModTime(), own: true}
	if o.sha256, err = hashOf(file); err == nil {
		_ = f.writeMark(root, o) // Without it, the file is only hashed again.
	}
	return o, err
}

func (f *folder) list(ctx context.Context, prefix, after string) (objects []object, next string, err error) {
	root, err := f.root()
	if errors.Is(err, errMissing) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	defer root.Close()
	err = walk(root, "", prefix, after, func(key string) error {
		if len(objects) == pageSize {
			next = objects[pageSize-1].key
			return fs.SkipAll
		}
		o, err := f.describe(root, key)
		if err == nil {
			objects = append(objects, o)
		} else if !errors.Is(err, errMissing) {
			return err
		}
		return ctx.Err()
	})
	if errors.Is(err, fs.SkipAll) {
		err = nil
	}
	return objects, next, err
}

// walk visits files in the order of their keys, which fs.WalkDir does not: "a.txt" comes before "a/b".
func walk(root *os.Root, dir, prefix, after string, visit func(key string) error) error {
	keys, err := keysIn(root, dir, prefix, after)
	if err != nil {
		return err
	}
	// waiting holds the folders whose turn has not come. The last is next.
	var waiting []string
	for len(keys)+len(waiting) > 0 {
		if last := len(waiting) - 1; last >= 0 && (len(keys) == 0 || waiting[last] < keys[0]) {
			if err := walk(root, waiting[last], prefix, after, visit); err != nil {
				return err
			}
			waiting = waiting[:last]
			continue
		}
		key := keys[0]
		keys = keys[1:]
		info, err := root.Lstat(key)
		switch {
		case absent(err):
		case err != nil:
			return err
		case info.IsDir() && mayHold(key+"/", prefix, after):
			waiting = append(waiting, key+"/")
		case !info.IsDir() && strings.HasPrefix(key, prefix) && key > after:
			if err := visit(key); err != nil {
				return err
			}
		}
	}
	return nil
}

// keysIn sorts the entries of a folder that a walk may want. It reads names alone, since
// ReadDir under a Root asks the system about every entry, and would do so again for each page.
func keysIn(root *os.Root, dir, prefix, after string) ([]string, error) {
	file, err := root.Open(path.Clean(dir))
	if absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	names, err := file.Readdirnames(-1)
	if err = errors.Join(err, file.Close()); err != nil && !absent(err) {
		return nil, err
	}
	var keys []string
	for _, name := range names {
		if strings.HasPrefix(dir+name, prefix) && dir+name > after || mayHold(dir+name+"/", prefix, after) {
			keys = append(keys, dir+name)
		}
	}
	slices.Sort(keys)
	return keys, nil
}

// mayHold reports whether a folder, given with its slash, can have keys that a walk wants.
func mayHold(dir, prefix, after string) bool {
	wanted := strings.HasPrefix(dir, prefix) && dir != ownPrefix || strings.HasPrefix(prefix, dir)
	return wanted && (dir > after || strings.HasPrefix(after, dir))
}

func (f *folder) remove(_ context.Context, key string) error {
	root, err := f.root()
	if errors.Is(err, errMissing) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	if err := f.unlink(root, key); errors.Is(err, errMissing) {
		return nil
	} else if err != nil {
		return err
	}
	return syncParents(root, key)
}

func (f *folder) unlink(root *os.Root, key string) error {
	f.tree.Lock()
	defer f.tree.Unlock()
	if _, err := find(root, key); err != nil {
		return err
	}
	if err := root.Remove(key); err != nil {
		return err
	}
	_ = root.Remove(f.markName(key)) // One that stays matches no file.
	prune(root, key)
	return nil
}

func (f *folder) clear(ctx context.Context) error {
	if f.private() {
		return removeUnder(f.base, f.inner)
	}
	err := each(ctx, f, "", func(o object) error {
		if o.own {
			return f.remove(ctx, o.key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return removeUnder(f.base, path.Clean(f.work))
}
