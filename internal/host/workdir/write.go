package workdir

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// osFiles is the whole file system. Unlike an os.Root, it can write to a folder that it may not list.
type osFiles struct{}

func (osFiles) OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, mode)
}
func (osFiles) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(name) }
func (osFiles) Rename(from, to string) error           { return os.Rename(from, to) }
func (osFiles) Remove(name string) error               { return os.Remove(name) }

// Replace puts a file in place in one step, once it is whole and on disk. It first removes what killed writers left in that folder.
func Replace(name string, mode fs.FileMode, write func(io.Writer) error) error {
	RemoveAbandoned(osFiles{}, name)
	file, err := CreatePartial(osFiles{}, filepath.Dir(name), 0o600)
	if err != nil {
		return err
	}
	defer file.Discard()
	if err = write(file); err == nil {
		err = errors.Join(file.Chmod(mode), file.Sync())
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return file.Publish(name)
}

// Scratch is a temporary file that is gone once it is closed.
type Scratch struct {
	*os.File
	unlinked bool
}

// NewScratch removes the file's name at once where the system allows, so that even a kill leaves nothing.
func NewScratch() (*Scratch, error) {
	file, err := os.CreateTemp("", "batchhub-")
	if err != nil {
		return nil, err
	}
	return &Scratch{file, os.Remove(file.Name()) == nil}, nil
}

// Close discards the file.
func (s *Scratch) Close() error {
	err := s.File.Close()
	if !s.unlinked {
		err = errors.Join(err, os.Remove(s.Name()))
	}
	return err
}
