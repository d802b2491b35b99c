package blob

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// smallBlob is the size up to which a blob in the data directory has no sidecar: hashing it takes no longer than reading one.
	smallBlob = 16 << 10
	// maxDurableDirs bounds a folder's durableDirs.
	maxDurableDirs = 1000
)

// folder is the backend that keeps each object as a plain file, with a sidecar file for its hash. It follows no links.
type folder struct {
	// base is the user's folder. If subdir is set, base is the data directory, and subdir is the folder in it.
	base, subdir string
	// workPrefix is the subfolder that holds sidecars, in marks/, and uploads in progress, in uploads/.
	workPrefix string

	removeOldUploads sync.Once
	// made is set once a folder in the data directory is on disk.
	made atomic.Bool
	// treeMu makes a file and its sidecar change together, and keeps a subfolder from being pruned just before it is used.
	treeMu sync.RWMutex
	// durableDirs has subfolders whose whole path is known to be on disk. It is guarded by treeMu.
	durableDirs map[string]bool
}

// sidecar holds a file's hash, and shows that this storage account wrote the file. It is valid only while the size and time match.
type sidecar struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	SHA256   string `json:"sha256"`
}

// inDataDir is true if the folder is the engine's, so that every file in it belongs to the storage account.
func (f *folder) inDataDir() bool { return f.subdir != "" }

// root opens the folder. One in the data directory is made by its first write, and gives errMissing until then.
func (f *folder) root() (*os.Root, error) {
	root, err := os.OpenRoot(filepath.Join(f.base, f.subdir))
	if isNotExist(err) && f.inDataDir() {
		return nil, errMissing
	}
	if err == nil {
		f.removeOldUploads.Do(func() { _ = root.RemoveAll(f.workPrefix + "uploads") }) // A crash left them. If they stay, they do no harm.
	}
	return root, err
}

func (f *folder) sidecarName(key string) string {
	return fmt.Sprintf("%smarks/%x", f.workPrefix, sha256.Sum256([]byte(key)))
}

func readSidecar(root *os.Root, name string) (saved sidecar) {
	if text, err := root.ReadFile(name); err == nil {
		_ = json.Unmarshal(text, &saved) // A half-written sidecar matches no file.
	}
	return saved
}

func (f *folder) hasSidecar(size int64) bool { return !f.inDataDir() || size > smallBlob }

// writeSidecar leaves alone the sidecar of a larger file that a small one replaces, since its size does not match.
func (f *folder) writeSidecar(root *os.Root, o object) error {
	if !f.hasSidecar(o.size) {
		return nil
	}
	text, err := json.Marshal(sidecar{o.size, o.modified.UnixNano(), o.sha256})
	if err != nil {
		return err
	}
	if err := root.MkdirAll(f.workPrefix+"marks", 0o777); err != nil {
		return err
	}
	return root.WriteFile(f.sidecarName(o.key), text, 0o666)
}

// statWithoutLinks refuses a key with a link anywhere in its path. Even a link within the folder would give one file two keys.
func statWithoutLinks(root *os.Root, key string) (info fs.FileInfo, err error) {
	for end := range len(key) + 1 {
		if end < len(key) && key[end] != '/' {
			continue
		}
		if info, err = root.Lstat(key[:end]); err != nil {
			return nil, err
		}
		if !info.IsDir() && !info.Mode().IsRegular() {
			return nil, wire.Errorf(wire.BlobNameConflict, "%.200q is a link or a device in the storage account's folder, and is not followed. "+
				"Remove it, or use another name.", key[:end])
		}
	}
	return info, nil
}

// findFile gives errMissing unless the key names a regular file, with no link in its path.
func findFile(root *os.Root, key string) (fs.FileInfo, error) {
	info, err := statWithoutLinks(root, key)
	if isNotExist(err) || err == nil && info.IsDir() || wire.HasCode(err, wire.BlobNameConflict) {
		return nil, errMissing
	}
	return info, err
}

// rootForWriting is root, after making a folder in the data directory if need be.
func (f *folder) rootForWriting() (*os.Root, error) {
	if !f.inDataDir() {
		return f.root()
	}
	if f.made.Load() {
		if root, err := f.root(); !errors.Is(err, errMissing) {
			return root, err
		}
		f.made.Store(false)
	}
	if err := makeUnder(f.base, f.subdir); err != nil {
		return nil, err
	}
	f.made.Store(true)
	return f.root()
}

func (f *folder) put(_ context.Context, key string, upload Upload, guard writeGuard) (object, error) {
	root, err := f.rootForWriting()
	if err != nil {
		return object{}, err
	}
	defer root.Close()
	if err := makeRoomFor(root, key); err != nil {
		return object{}, err
	}
	temporary, err := spool(root, f.workPrefix+"uploads", upload.Body)
	if err != nil {
		return object{}, err
	}
	var o object
	err = guard(func() (err error) {
		if o, err = f.moveIntoPlace(root, temporary, key, upload.SHA256); err != nil {
			return err
		}
		if f.inDataDir() { // There a lost sidecar is rebuilt, so it needs no sync.
			return f.syncEntry(root, key)
		}
		return errors.Join(syncPath(root, f.sidecarName(key)), syncParents(root, f.sidecarName(key)), syncParents(root, key))
	})
	if err != nil {
		_ = root.Remove(temporary) // If this fails, the file is removed when the engine next starts.
	}
	return o, err
}

// syncEntry is syncParents, which syncs the folders further up only for the first file of a subfolder. Each sync flushes the disk.
// It is for the data directory, where nobody else makes subfolders, and needs the key's lock, so that its subfolder is not pruned.
func (f *folder) syncEntry(root *os.Root, key string) error {
	dir := path.Dir(key)
	f.treeMu.RLock()
	durable := f.durableDirs[dir]
	f.treeMu.RUnlock()
	if durable {
		return syncPath(root, dir)
	}
	if err := syncParents(root, key); err != nil {
		return err
	}
	f.treeMu.Lock()
	defer f.treeMu.Unlock()
	if f.durableDirs == nil || len(f.durableDirs) == maxDurableDirs {
		f.durableDirs = map[string]bool{}
	}
	f.durableDirs[dir] = true
	return nil
}

// makeRoomFor removes an empty folder that has the key's name. It refuses a key that clashes with other blobs, as a does with a/b.
func makeRoomFor(root *os.Root, key string) error {
	info, err := statWithoutLinks(root, key)
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return wire.Errorf(wire.BlobNameConflict, "%.200q cannot be stored, because a blob has the name of one of its folders. "+
			"Delete that blob, or use another name.", key)
	case err == nil && info.IsDir():
		if err := root.Remove(key); err != nil {
			return wire.Errorf(wire.BlobNameConflict, "%.200q cannot be stored, because it names a folder of other blobs. "+
				"Delete those, or use another name.", key)
		}
	case isNotExist(err):
		return nil
	}
	return err
}

func (f *folder) moveIntoPlace(root *os.Root, temporary, key, sha string) (object, error) {
	f.treeMu.Lock()
	defer f.treeMu.Unlock()
	// The time is set here because the kernel's file times are too coarse to tell two quick writes apart.
	if err := errors.Join(makeRoomFor(root, key), root.Chtimes(temporary, time.Time{}, time.Now())); err != nil {
		return object{}, err
	}
	info, err := root.Stat(temporary)
	if err != nil {
		return object{}, err
	}
	o := object{key: key, size: info.Size(), modified: info.ModTime(), sha256: sha, owned: true}
	if err := f.writeSidecar(root, o); err != nil {
		return object{}, err
	}
	if err := root.Rename(temporary, key); !errors.Is(err, fs.ErrNotExist) {
		return o, err
	}
	f.durableDirs = nil // Any folder of the key's path may have been pruned, and is now made anew.
	if err := root.MkdirAll(path.Dir(key), 0o777); err != nil {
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
	f.treeMu.RLock()
	defer f.treeMu.RUnlock()
	info, err := findFile(root, key)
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
	f.treeMu.RLock()
	info, err := findFile(root, key)
	var saved sidecar
	if err == nil && f.hasSidecar(info.Size()) {
		saved = readSidecar(root, f.sidecarName(key))
	}
	f.treeMu.RUnlock()
	if err != nil {
		return object{}, err
	}
	if saved.Size == info.Size() && saved.Modified == info.ModTime().UnixNano() && saved.SHA256 != "" {
		return object{key, info.Size(), info.ModTime(), saved.SHA256, true}, nil
	}
	if f.inDataDir() {
		return f.hashAnew(root, key)
	}
	return object{key: key, size: info.Size(), modified: info.ModTime()}, nil
}

// hashAnew is for a small file, and one whose sidecar is lost or out of date, as after a power cut or a copy of the data directory.
func (f *folder) hashAnew(root *os.Root, key string) (object, error) {
	file, err := root.Open(key)
	if isNotExist(err) {
		return object{}, errMissing
	} else if err != nil {
		return object{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return object{}, err
	}
	o := object{key: key, size: info.Size(), modified: info.ModTime(), owned: true}
	if o.sha256, err = hashOf(io.LimitReader(file, o.size)); err == nil {
		_ = f.writeSidecar(root, o) // If this fails, the file is hashed again next time.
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

// walk visits the files whose keys have a prefix and come after a given key.
// It goes in key order, which fs.WalkDir does not: "a.txt" comes before "a/b".
func walk(root *os.Root, dir, prefix, after string, visit func(key string) error) error {
	keys, err := keysIn(root, dir, prefix, after)
	if err != nil {
		return err
	}
	// waiting is a stack of the subfolders that have been seen, but whose keys sort after the next entry.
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
		case isNotExist(err):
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

// keysIn gives, sorted, the entries of a folder that a walk may need.
// It reads only their names, since ReadDir under a Root would stat every entry, and again for each page.
func keysIn(root *os.Root, dir, prefix, after string) ([]string, error) {
	file, err := root.Open(path.Clean(dir))
	if isNotExist(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	names, err := file.Readdirnames(-1)
	if err = errors.Join(err, file.Close()); err != nil && !isNotExist(err) {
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
	wanted := strings.HasPrefix(dir, prefix) && dir != internalPrefix || strings.HasPrefix(prefix, dir)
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
	f.treeMu.Lock()
	defer f.treeMu.Unlock()
	if _, err := findFile(root, key); err != nil {
		return err
	}
	if err := root.Remove(key); err != nil {
		return err
	}
	_ = root.Remove(f.sidecarName(key)) // A sidecar that is left behind matches no file.
	prune(root, key)
	return nil
}

func (f *folder) clear(ctx context.Context) error {
	if f.inDataDir() {
		return removeUnder(f.base, f.subdir)
	}
	err := forEachObject(ctx, f, "", func(o object) error {
		if o.owned {
			return f.remove(ctx, o.key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return removeUnder(f.base, path.Clean(f.workPrefix))
}
