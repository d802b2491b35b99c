package staging

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// The limits of a package, and of a checkpoint.
const (
	maxUnpackedSize = 16 << 30
	maxEntries      = 100_000
	// maxIndexSize bounds a zip's list of entries, which is read into memory.
	maxIndexSize  = 32 << 20
	maxLinkLength = 4096
)

var (
	errTooLarge = fmt.Errorf("it holds more than the limit of %d GiB. Split it up", maxUnpackedSize>>30)
	errTooMany  = fmt.Errorf("it holds more than the limit of %d entries. Split it up", maxEntries)
)

// scratchFile has no name, so that it goes when it is closed, however the agent ends.
func (n *Node) scratchFile() (*os.File, error) {
	file, err := os.CreateTemp(filepath.Join(n.root, "volatile"), "zip")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// limitedReaderAt fails once more than left bytes have been asked of it.
type limitedReaderAt struct {
	io.ReaderAt
	left int64
}

func (r *limitedReaderAt) ReadAt(data []byte, offset int64) (int, error) {
	r.left -= int64(len(data))
	if r.left < 0 {
		return 0, fmt.Errorf("its list of entries is over the limit of %d MiB. Split it up", maxIndexSize>>20)
	}
	return r.ReaderAt.ReadAt(data, offset)
}

// contextReader ends a long copy with its context.
type contextReader struct {
	io.Reader
	ctx context.Context
}

func (r contextReader) Read(data []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(data)
}

// openZip checks a zip's limits and names by its index alone. No entry can then hold more than the index says: archive/zip sees to that.
func openZip(file io.ReaderAt, size int64) (*zip.Reader, error) {
	source := &limitedReaderAt{file, maxIndexSize}
	archive, err := zip.NewReader(source, size)
	source.left = math.MaxInt64 // The limit is for the index alone.
	switch {
	case errors.Is(err, zip.ErrFormat):
		return nil, errors.New("it is not a zip file")
	case err != nil && !errors.Is(err, zip.ErrInsecurePath):
		return nil, err
	case len(archive.File) > maxEntries:
		return nil, errTooMany
	}
	var total uint64
	for _, entry := range archive.File {
		total += min(entry.UncompressedSize64, maxUnpackedSize+1)
		if total > maxUnpackedSize {
			return nil, errTooLarge
		}
		if !filepath.IsLocal(entry.Name) {
			return nil, fmt.Errorf("its entry %.100q leads outside its folder. Zip it with relative names", entry.Name)
		}
	}
	return archive, nil
}

// unpack makes dir afresh, and leaves none if it fails.
func unpack(ctx context.Context, file io.ReaderAt, size int64, dir string) (err error) {
	archive, err := openZip(file, size)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o750)); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir) // The first error is the one to report.
		}
	}()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, entry := range archive.File {
		if err := unpackEntry(ctx, root, entry); err != nil {
			return &transferError{text: fmt.Sprintf("its entry %.100q cannot be unpacked: %s", entry.Name, reason(err)), from: err}
		}
	}
	// Links can lead through each other, so they are checked once all are there.
	for _, entry := range archive.File {
		if entry.Mode().Type() == fs.ModeSymlink && !linkStaysInside(root, path.Clean(entry.Name)) {
			return fmt.Errorf("its link %.100q leads outside its folder. Put the file itself there", entry.Name)
		}
	}
	return nil
}

func unpackEntry(ctx context.Context, root *os.Root, entry *zip.File) error {
	name, mode := path.Clean(entry.Name), entry.Mode()
	if mode.IsDir() {
		return root.MkdirAll(name, 0o750)
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	switch mode.Type() {
	case 0:
		// No one but the owner may write, whatever the zip says, and a zip from Windows says that all may.
		if err := writeFile(root, name, contextReader{content, ctx}, mode.Perm()&0o755|0o400); err != nil {
			return err
		}
		return root.Chtimes(name, entry.Modified, entry.Modified)
	case fs.ModeSymlink:
		target, err := io.ReadAll(io.LimitReader(content, maxLinkLength))
		if err = errors.Join(err, root.MkdirAll(path.Dir(name), 0o750)); err != nil {
			return err
		}
		return root.Symlink(string(target), name)
	}
	return errors.New("it is neither a file, a folder nor a link")
}

// linkStaysInside allows a link to something that does not exist, as long as that would be inside.
func linkStaysInside(root *os.Root, name string) bool {
	target, err := root.Readlink(name)
	if err != nil || strings.HasPrefix(target, "/") {
		return false
	}
	_, err = root.Stat(name)
	return err == nil || errors.Is(err, fs.ErrNotExist) && filepath.IsLocal(path.Join(path.Dir(name), target))
}

// writeFile replaces a file, and leaves no part of it if it fails.
func writeFile(root *os.Root, name string, content io.Reader, mode fs.FileMode) error {
	if err := root.MkdirAll(path.Dir(name), 0o750); err != nil {
		return err
	}
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	file, err := root.OpenFile(name, flags, 0o600)
	if errors.Is(err, fs.ErrExist) && root.Remove(name) == nil {
		file, err = root.OpenFile(name, flags, 0o600)
	}
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.Chmod(mode)
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		_ = root.Remove(name) // The first error is the one to report.
	}
	return err
}
