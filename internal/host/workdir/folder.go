package workdir

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"sync"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// ownPrefix begins the name of a mirror's ledger.
	ownPrefix = ".batchhub-download-"
	// The umask narrows these, as for any file that the user makes.
	folderMode, fileMode = 0o777, 0o666
)

// record is one line of a ledger: a file as a mirror wrote it.
type record struct {
	Name     string `json:"name"`
	Version  string `json:"version"`
	SHA256   string `json:"sha256"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
}

// folder is a mirror's folder, out of which no name or link leads, with the
// ledger of what it wrote there. The ledger lives beside the files, so that it
// outlasts a destroy. A line is added before its file is in place, so after a
// crash a file may hold either of two.
type folder struct {
	// root is nil for a folder that does not exist yet.
	root       *os.Root
	ledgerName string

	mu      sync.Mutex
	written map[string][]record
	// byAll is written for all the folder's mirrors. It is read when it is first needed.
	byAll map[string][]record
}

func ledgerName(source string) string { return ownPrefix + Sum(source)[:12] }

func openFolder(dir, source string) (*folder, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{root: root, ledgerName: ledgerName(source), written: map[string][]record{}}
	if err := f.readLedger(f.ledgerName, f.written); err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *folder) readLedger(name string, into map[string][]record) error {
	ledger, err := f.root.ReadFile(name)
	for line := range bytes.Lines(ledger) {
		// A line that a crash cut short is that of a file that never came.
		if r := (record{}); json.Unmarshal(line, &r) == nil {
			into[r.Name] = append(into[r.Name], r)
		}
	}
	return err
}

func (f *folder) anyMirrorWrote(name, sum string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byAll == nil {
		f.byAll = map[string][]record{}
		ledgers, _ := fs.Glob(f.root.FS(), ownPrefix+"*") // Only a bad pattern fails.
		for _, ledger := range ledgers {
			_ = f.readLedger(ledger, f.byAll) // Without it, its files are left alone.
		}
	}
	return sum != "" && slices.ContainsFunc(f.byAll[name], func(r record) bool { return r.SHA256 == sum })
}

// TakeOver makes the files that were written for another source this mirror's own.
func (m *Mirror) TakeOver(source string) error {
	err := os.Rename(path.Join(m.Dir, ledgerName(source)), path.Join(m.Dir, ledgerName(m.Source)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (f *folder) close() {
	if f.root != nil {
		_ = f.root.Close() // Nothing is written through the handle itself.
	}
}

func (f *folder) recorded(name string, matches func(record) bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.written[name], matches)
}

func (f *folder) knows(name string) bool {
	return f.recorded(name, func(record) bool { return true })
}

func (f *folder) wrote(name, sum string) bool {
	return sum != "" && f.recorded(name, func(r record) bool { return r.SHA256 == sum })
}

func (f *folder) wroteVersion(name, version, sum string) bool {
	return f.recorded(name, func(r record) bool { return r.Version == version && r.SHA256 == sum })
}

// isUpToDate reports, from its size and time alone, whether a file is up to date. A file that is to be changed is always read first.
func (f *folder) isUpToDate(name, version string, info fs.FileInfo) bool {
	return f.recorded(name, func(r record) bool { return r.Version == version && r.describes(info) })
}

func (r record) describes(info fs.FileInfo) bool {
	return r.Size == info.Size() && r.Modified == info.ModTime().UnixNano()
}

// sum gives a file's SHA-256, or "" unless it is a regular file that can be read.
func (f *folder) sum(ctx context.Context, name string) string {
	if info, err := f.root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := f.root.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum, err := Copy(ctx, io.Discard, file)
	if err != nil {
		return ""
	}
	return sum
}

// remove deletes files, and the folders that this leaves empty.
func (f *folder) remove(names []string) error {
	for _, name := range names {
		if err := f.root.Remove(name); err != nil {
			return err
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if info, err := f.root.Lstat(dir); err != nil || !info.IsDir() || f.root.Remove(dir) != nil {
				break
			}
		}
	}
	return nil
}

func (f *folder) appendRecord(r record) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	ledger, err := f.root.OpenFile(f.ledgerName, os.O_WRONLY|os.O_CREATE|os.O_APPEND, fileMode)
	if err != nil {
		return err
	}
	f.written[r.Name] = append(f.written[r.Name], r)
	return errors.Join(json.NewEncoder(ledger).Encode(r), ledger.Close())
}

// rewriteLedger drops the lines of files that no blob has. Of the others it keeps the last line if that matches the file, and otherwise all.
func (f *folder) rewriteLedger(blobs map[string]wire.Blob) error {
	var ledger bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(f.written)) {
		if _, wanted := blobs[name]; !wanted {
			continue
		}
		records := f.written[name]
		if info, err := f.root.Lstat(name); err == nil && records[len(records)-1].describes(info) {
			records = records[len(records)-1:]
		}
		for _, r := range records {
			_ = json.NewEncoder(&ledger).Encode(r) // Plain data always encodes.
		}
	}
	if err := f.root.WriteFile(f.ledgerName+".part", ledger.Bytes(), fileMode); err != nil {
		return err
	}
	return f.root.Rename(f.ledgerName+".part", f.ledgerName)
}
