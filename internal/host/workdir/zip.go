package workdir

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// packedAt is the time of every entry.
var packedAt = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// Pack writes a package's zip, and gives its SHA-256. A zip is copied as it is.
// That of a folder depends only on the names, contents and executable bits in it.
// A link stays one if it leads inside, and becomes a copy if it leads to a file outside.
func Pack(ctx context.Context, to io.Writer, source string) (string, error) {
	if info, err := os.Stat(source); err != nil {
		return "", unreadable(source, err)
	} else if !info.IsDir() {
		return copyZip(ctx, to, source)
	}
	root, err := os.OpenRoot(source)
	if err != nil {
		return "", unreadable(source, err)
	}
	defer root.Close()
	hash, files := sha256.New(), 0
	archive := zip.NewWriter(io.MultiWriter(hash, to))
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(source, name)
		switch {
		case err != nil:
			return unreadable(path, err)
		case name == ".":
			return nil
		case entry.IsDir():
			_, err = archive.CreateHeader(header(name+"/", fs.ModeDir|0o755))
			return err
		case entry.Type() == fs.ModeSymlink && staysInside(root, name):
			return packLink(root, archive, name)
		case leadsToFolder(path, entry):
			return fmt.Errorf("%q is a link to a folder outside the package. Put a copy in its place", path)
		}
		files++
		return packFile(ctx, archive, name, path)
	})
	if err != nil {
		return "", err
	}
	if files == 0 {
		return "", fmt.Errorf("%q holds no file. Build the program before the plan is made", source)
	}
	err = archive.Close()
	return hex.EncodeToString(hash.Sum(nil)), err
}

// header asks for no compression, since compressed bytes may differ from one build of this program to the next.
func header(name string, mode fs.FileMode) *zip.FileHeader {
	h := &zip.FileHeader{Name: name, Method: zip.Store, Modified: packedAt}
	h.SetMode(mode)
	return h
}

func staysInside(root *os.Root, link string) bool {
	_, err := root.Stat(link)
	return err == nil
}

func packLink(root *os.Root, archive *zip.Writer, name string) error {
	target, err := root.Readlink(name)
	if err != nil {
		return err
	}
	entry, err := archive.CreateHeader(header(name, fs.ModeSymlink|0o777))
	if err == nil {
		_, err = io.WriteString(entry, target)
	}
	return err
}

func packFile(ctx context.Context, archive *zip.Writer, name, path string) error {
	info, err := statRegular(path)
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if info.Mode()&0o100 != 0 {
		mode = 0o755
	}
	file, err := os.Open(path)
	if err != nil {
		return unreadable(path, err)
	}
	defer file.Close()
	entry, err := archive.CreateHeader(header(name, mode))
	if err == nil {
		_, err = io.Copy(entry, contextReader{ctx, file})
	}
	return err
}

func copyZip(ctx context.Context, to io.Writer, path string) (string, error) {
	info, err := statRegular(path)
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", unreadable(path, err)
	}
	defer file.Close()
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		return "", fmt.Errorf("%q is neither a folder nor a zip. Put the program in a folder, and name that", path)
	}
	for _, entry := range archive.File {
		if !filepath.IsLocal(entry.Name) {
			return "", fmt.Errorf("the entry %.100q of %q leads outside the package. Make the zip with relative paths", entry.Name, path)
		}
	}
	return Copy(ctx, to, file)
}
