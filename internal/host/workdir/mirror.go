package workdir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Mirror keeps a folder like a set of blobs. It changes only the files that it
// wrote and that still hold what it wrote.
type Mirror struct {
	Dir string
	// Source names the set, so that several can share a folder.
	Source string
	// Adopts lets it also replace a file that another mirror wrote and nobody has edited, for a source whose name changes with its makeup.
	Adopts bool
	// Blobs is by path in the folder.
	Blobs map[string]wire.Blob
}

// Difference is what a Sync has to do, by path in the folder.
type Difference struct {
	Fetch, Remove []string
	// Skipped says of each file that is left unlike its blob why that is.
	Skipped []string
}

// Compare says what a Sync would do, and changes nothing.
func (m *Mirror) Compare(ctx context.Context) (Difference, error) {
	f, err := openFolder(m.Dir, m.Source)
	if errors.Is(err, fs.ErrNotExist) {
		f, err = &folder{}, nil
	}
	if err != nil {
		return Difference{}, err
	}
	defer f.close()
	return m.compare(ctx, f)
}

func (m *Mirror) compare(ctx context.Context, f *folder) (Difference, error) {
	var d Difference
	for _, name := range slices.Sorted(maps.Keys(f.written)) {
		if _, wanted := m.Blobs[name]; !wanted && f.wrote(name, f.sum(ctx, name)) {
			d.Remove = append(d.Remove, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Blobs)) {
		switch fetch, obstacle := m.needsFetch(ctx, f, name); {
		case obstacle != "":
			d.Skipped = append(d.Skipped, fmt.Sprintf("%q %s", name, obstacle))
		case fetch:
			d.Fetch = append(d.Fetch, name)
		}
	}
	return d, context.Cause(ctx)
}

// needsFetch says whether to fetch a blob, or why its file cannot be written.
func (m *Mirror) needsFetch(ctx context.Context, f *folder, name string) (fetch bool, obstacle string) {
	if !fs.ValidPath(name) || name == "." || strings.HasPrefix(wire.Fold(path.Base(name)), ownPrefix) || partialName.MatchString(path.Base(name)) {
		return false, "cannot name a file in the folder"
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, taken := m.Blobs[dir]; taken {
			return false, fmt.Sprintf("needs a folder where blob %q is", dir)
		}
	}
	if f.root == nil {
		return true, ""
	}
	blob := m.Blobs[name]
	switch info, err := f.root.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return true, ""
	case err != nil:
		return false, fmt.Sprintf("cannot be written (%v)", errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return false, "is a folder or a link here"
	case f.isUpToDate(name, versionOf(blob), info):
		return false, ""
	}
	switch sum := f.sum(ctx, name); {
	case sum != "" && (sum == blob.SHA256 || f.wroteVersion(name, versionOf(blob), sum)):
		return false, ""
	case f.wrote(name, sum) || m.Adopts && f.anyMirrorWrote(name, sum):
		return true, ""
	case f.knows(name):
		return false, "has been edited"
	default:
		return false, "was not written by this download"
	}
}

// versionOf changes with a blob's content. A blob that reached its bucket by another way has no hash.
func versionOf(blob wire.Blob) string {
	if blob.SHA256 != "" {
		return blob.SHA256
	}
	return fmt.Sprint(blob.Size, "@", blob.Modified.UnixNano())
}

// Opener reads a blob.
type Opener func(context.Context, wire.Blob) (io.ReadCloser, error)

// Sync removes and fetches, and says what it did.
func (m *Mirror) Sync(ctx context.Context, open Opener) (Difference, error) {
	if err := os.MkdirAll(m.Dir, folderMode); err != nil {
		return Difference{}, err
	}
	f, err := openFolder(m.Dir, m.Source)
	if err != nil {
		return Difference{}, err
	}
	defer f.close()
	RemoveAbandoned(f.root, slices.Concat([]string{f.ledgerName}, slices.Collect(maps.Keys(m.Blobs)), slices.Collect(maps.Keys(f.written)))...)
	d, err := m.compare(ctx, f)
	if err != nil {
		return d, err
	}
	if removed := d.Remove; len(removed) > 0 {
		// A file that goes may have been in the way of one that comes.
		if err := f.remove(removed); err != nil {
			return d, err
		}
		if d, err = m.compare(ctx, f); err != nil {
			return d, err
		}
		d.Remove = removed
	}
	if err := f.rewriteLedger(m.Blobs); err != nil {
		return d, err
	}
	err = Each(ctx, d.Fetch, func(ctx context.Context, name *string) error {
		content, err := open(ctx, m.Blobs[*name])
		if err != nil {
			return err
		}
		defer content.Close()
		return m.fetch(ctx, f, *name, content)
	})
	return d, errors.Join(err, f.rewriteLedger(m.Blobs))
}

// fetch renames a whole file into place, so that no reader sees part of one.
func (m *Mirror) fetch(ctx context.Context, f *folder, name string, content io.Reader) error {
	if err := f.root.MkdirAll(path.Dir(name), folderMode); err != nil {
		return err
	}
	file, err := CreatePartial(f.root, path.Dir(name), fileMode)
	if err != nil {
		return err
	}
	defer file.Discard()
	sum, err := Copy(ctx, file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("fetching %q: %w", name, err)
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if wanted, _ := m.needsFetch(ctx, f, name); !wanted {
		return context.Cause(ctx) // Someone has written the file meanwhile.
	}
	version := versionOf(m.Blobs[name])
	if m.Blobs[name].SHA256 != "" {
		version = sum // The blob may have changed since it was listed.
	}
	if err := f.appendRecord(record{name, version, sum, info.Size(), info.ModTime().UnixNano()}); err != nil {
		return err
	}
	return file.Publish(name)
}
