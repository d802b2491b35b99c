package agent

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
)

// listing is one page in the making. Each of its steps starts from an open directory, so that depth costs nothing.
type listing struct {
	top       *os.Root
	wide      *wideFolders
	recursive bool
	size      int
	found     []agentwire.FileInfo
}

// listFiles gives one page of a folder, each directory before what it holds. It lists a link as what
// that leads to, if that is inside, and never descends through one. What vanishes meanwhile is left out.
func listFiles(root *os.Root, wide *wideFolders, folder string, recursive bool, page *agentwire.FilePage) ([]agentwire.FileInfo, error) {
	prefix := folder + "/"
	if folder == "." {
		prefix = ""
	}
	after, inside := strings.CutPrefix(page.After, prefix)
	if !inside && walkOrder(page.After) > walkOrder(prefix) {
		return nil, nil
	} else if !inside {
		after = ""
	}
	l := &listing{top: root, wide: wide, recursive: recursive, size: page.Size}
	err := l.walk(root, folder, prefix, after)
	return l.found, err
}

// walkOrder makes a path sort as a walk meets it: "a/b" before "a.txt".
func walkOrder(name string) string {
	return strings.ReplaceAll(name, "/", "\x00")
}

// walk lists a folder of parent, from the path in it that follows after. Its entries' names begin with prefix.
func (l *listing) walk(parent *os.Root, folder, prefix, after string) error {
	// With the dot, only a directory can be opened. Opening a named pipe would block.
	root, err := parent.OpenRoot(folder + "/.")
	if err != nil {
		return onlyLackOfRoom(err)
	}
	defer root.Close()
	dir, err := root.Open(".")
	if err != nil {
		return onlyLackOfRoom(err)
	}
	defer dir.Close()
	names, err := l.wide.names(dir, l.top.Name()+"/"+prefix, after != "")
	if lacksRoom(err) {
		return err
	}

	listed, afterInside, _ := strings.Cut(after, "/")
	first, _ := slices.BinarySearch(names, listed)
	for _, name := range names[first:] {
		if len(l.found) == l.size {
			break
		}
		info, err := root.Lstat(name)
		if err != nil {
			continue
		}
		if name != listed {
			l.add(dir, prefix, info)
			afterInside = ""
		}
		if l.recursive && info.IsDir() {
			if err := l.walk(root, name, prefix+name+"/", afterInside); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *listing) add(dir *os.File, prefix string, info fs.FileInfo) {
	name := info.Name()
	if info.Mode()&fs.ModeSymlink != 0 {
		var err error
		if info, err = l.top.Stat(prefix + name); err != nil {
			return
		}
	}
	if info.IsDir() || info.Mode().IsRegular() {
		l.found = append(l.found, describe(prefix+name, info, creationTime(dir, name, info)))
	}
}

func onlyLackOfRoom(err error) error {
	if lacksRoom(err) {
		return err
	}
	return nil
}

const (
	// wideFolderSize is how many names make a folder wide.
	wideFolderSize  = 200
	mostWideFolders = 32
	// wideFolderLife is how long a folder's names are kept for the next page.
	wideFolderLife = time.Minute
)

// wideFolders keeps the sorted names of wide folders from one page to the next, which would
// otherwise read them all again. A listing then shows the names that a folder had when it got there.
type wideFolders struct {
	mu     sync.Mutex
	byPath map[string]*wideFolder
}

type wideFolder struct {
	names []string
	used  time.Time
}

// names lists a folder, sorted. It leaves out names that are not UTF-8, which neither JSON nor a cursor could carry.
func (w *wideFolders) names(dir *os.File, path string, resuming bool) ([]string, error) {
	if names := w.cached(path); resuming && names != nil {
		return names, nil
	}
	names, err := dir.Readdirnames(-1)
	names = slices.DeleteFunc(names, func(name string) bool { return !utf8.ValidString(name) })
	slices.Sort(names)
	if err == nil {
		w.store(path, names)
	}
	return names, err
}

func (w *wideFolders) cached(path string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	folder := w.byPath[path]
	if folder == nil {
		return nil
	}
	folder.used = time.Now()
	return folder.names
}

func (w *wideFolders) store(path string, names []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.byPath, path)
	if len(names) < wideFolderSize {
		return
	}
	if w.byPath == nil {
		w.byPath = map[string]*wideFolder{}
	}
	if len(w.byPath) == mostWideFolders {
		paths := slices.Collect(maps.Keys(w.byPath))
		delete(w.byPath, slices.MinFunc(paths, func(a, b string) int { return w.byPath[a].used.Compare(w.byPath[b].used) }))
	}
	w.byPath[path] = &wideFolder{names, time.Now()}
}

func (w *wideFolders) expire(now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.byPath, func(_ string, folder *wideFolder) bool { return now.Sub(folder.used) > wideFolderLife })
}
