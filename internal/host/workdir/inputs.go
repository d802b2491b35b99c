package workdir

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// ShortestKey is the room that a key needs for its digest, which tells apart the paths that read alike.
const ShortestKey = 10

// File is a local file and its content's SHA-256.
type File struct {
	// Name is the path from the folder that was scanned, with slashes.
	Name         string
	Path, SHA256 string
}

// ValidPattern reports whether Scan takes a pattern.
func ValidPattern(pattern string) bool {
	return doublestar.ValidatePattern(pattern) && fs.ValidPath(path.Clean(pattern))
}

// Scan hashes up to limit files of a folder that match a pattern. A link to a file counts as that file.
func (h *Hasher) Scan(ctx context.Context, dir, pattern string, limit int) ([]File, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, unreadable(dir, err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%q is not a folder. Give its folder as dir, and its name as pattern", dir)
	}
	var files []File
	err := doublestar.GlobWalk(os.DirFS(dir), path.Clean(pattern), func(name string, entry fs.DirEntry) error {
		file := File{Name: name, Path: filepath.Join(dir, name)}
		switch {
		case leadsToFolder(file.Path, entry):
			return nil
		case !utf8.ValidString(name):
			return fmt.Errorf("the name of %q is not UTF-8. Rename the file", file.Path)
		case len(files) == limit:
			return fmt.Errorf("more than %d files of %q match. Narrow the pattern, and split them over several arrays", limit, dir)
		}
		files = append(files, file)
		return context.Cause(ctx)
	}, doublestar.WithFilesOnly(), doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, err
	}
	// Alternatives in a pattern may match a file twice.
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	files = slices.Compact(files)
	return files, Each(ctx, files, func(ctx context.Context, file *File) (err error) {
		file.SHA256, err = h.File(ctx, file.Path)
		return err
	})
}

func leadsToFolder(path string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

var (
	accents  = regexp.MustCompile(`\p{Mn}`)
	unusable = regexp.MustCompile(`[^A-Za-z0-9_]+`)
)

// Key names a file's task in at most room characters. It depends on no other file, so that it never changes.
func Key(name string, room int) string { return KeyFrom(name, name, room) }

// KeyFrom makes a key of at most room characters, which reads like label and is unique to identity.
func KeyFrom(label, identity string, room int) string {
	readable := unusable.ReplaceAllString(accents.ReplaceAllString(norm.NFD.String(label), ""), "-")
	readable = readable[len(readable)-min(len(readable), max(0, room-ShortestKey-1)):]
	return strings.TrimPrefix(strings.Trim(readable, "-")+"-"+Sum(identity)[:ShortestKey], "-")
}
