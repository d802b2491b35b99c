package workdir

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"
)

// unlockedMaxAge is how long a partial file of version 0.1.0, which took no lock, must be untouched to count as abandoned.
const unlockedMaxAge = 24 * time.Hour

var (
	partialName  = regexp.MustCompile(`^\.batchhub-partial-[A-Z2-7]{26}$`)
	unlockedName = regexp.MustCompile(`^\.batchhub-([A-Z2-7]{26}|download-[A-Z2-7]{26}\.part)$`)
)

// Files is what a Partial needs of an *os.Root.
type Files interface {
	OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error)
	Lstat(name string) (fs.FileInfo, error)
	Rename(from, to string) error
	Remove(name string) error
}

// Partial is a file that gets its name once it is whole. It is locked until then,
// which is how RemoveAbandoned tells it from one whose writer was killed.
type Partial struct {
	*os.File
	files Files
	name  string
	// lock has a descriptor of its own, so that the file can be closed before it is renamed.
	lock *os.File
}

// CreatePartial makes a Partial in a folder. The caller defers Discard.
func CreatePartial(files Files, dir string, mode fs.FileMode) (*Partial, error) {
	for {
		name := filepath.Join(dir, ".batchhub-partial-"+rand.Text()[:26])
		file, err := files.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return nil, err
		}
		p := &Partial{File: file, files: files, name: name}
		p.lock, err = lockPartial(file.Name())
		if err == nil {
			_, err = files.Lstat(name)
		}
		if err == nil {
			return p, nil
		}
		p.Discard()
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		// Another process took it for abandoned in the moment before it was locked.
	}
}

// Stat works on a closed file too, whose time is then final.
func (p *Partial) Stat() (fs.FileInfo, error) { return p.files.Lstat(p.name) }

// Publish gives the file, which must have been closed, its name.
func (p *Partial) Publish(name string) error {
	if lockPreventsRename {
		_ = p.lock.Close() // Nothing is written through it.
	}
	return p.files.Rename(p.name, name)
}

// Discard removes the file, unless it has been published.
func (p *Partial) Discard() {
	_ = p.Close()
	_ = p.lock.Close()
	_ = p.files.Remove(p.name) // What stays is abandoned.
}

// RemoveAbandoned removes the partial files of killed writers from the folders that hold these names.
// It lists each folder once. What it cannot remove waits for the next call.
func RemoveAbandoned(files Files, names ...string) {
	dirs := map[string]bool{}
	for _, name := range names {
		dirs[filepath.Dir(name)] = true
	}
	for dir := range dirs {
		removeAbandonedIn(files, dir)
	}
}

func removeAbandonedIn(files Files, dir string) {
	folder, err := files.OpenFile(dir, os.O_RDONLY|syscall.O_NONBLOCK, 0) // A pipe in its place must not hold this up.
	if err != nil {
		return
	}
	defer folder.Close()
	entries, _ := folder.Readdirnames(0)
	for _, entry := range entries {
		locks := partialName.MatchString(entry)
		if !locks && !unlockedName.MatchString(entry) {
			continue
		}
		name := filepath.Join(dir, entry)
		if info, err := files.Lstat(name); err == nil && info.Mode().IsRegular() && (locks || time.Since(info.ModTime()) > unlockedMaxAge) {
			removeUnlessLocked(files, name)
		}
	}
}
