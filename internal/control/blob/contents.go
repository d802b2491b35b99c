package blob

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// contents keeps the local files that were uploaded to accounts, at LOCATION/ACCOUNT/SHA256.
// A file's modification time is when it was last uploaded or asked about.
type contents struct {
	base, subdir string

	// sweeping is locked for writing to delete, so that a file is not deleted just after a caller was told that it exists.
	sweeping sync.RWMutex
	mu       sync.Mutex
	// accounts are those that have a folder.
	accounts map[wire.AccountID]bool
}

func newContents(dir datadir.Dir) *contents {
	c := &contents{base: string(dir), subdir: filepath.Base(dir.Contents()), accounts: map[wire.AccountID]bool{}}
	folders, _ := fs.Glob(os.DirFS(dir.Contents()), "*/*") // Only a bad pattern fails.
	for _, folder := range folders {
		c.accounts[wire.AccountID{Location: path.Dir(folder), Name: path.Base(folder)}] = true
	}
	return c
}

func (c *contents) folder(id wire.AccountID) string { return path.Join(c.subdir, id.Location, id.Name) }

func (c *contents) file(id wire.AccountID, name string) string {
	return filepath.Join(c.base, c.folder(id), name)
}

func (c *contents) root(id wire.AccountID) (*os.Root, error) {
	c.sweeping.RLock()
	defer c.sweeping.RUnlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.accounts[id] = true
	if err := makeUnder(c.base, c.folder(id)); err != nil {
		return nil, err
	}
	return os.OpenRoot(c.file(id, ""))
}

func (c *contents) accountIDs() []wire.AccountID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.accounts))
}

// dropAccounts removes the folders of the accounts that are gone.
func (c *contents) dropAccounts(gone func(wire.AccountID) bool) (err error) {
	for _, id := range c.accountIDs() {
		if gone(id) {
			c.sweeping.Lock()
			if gone(id) { // An account of the same name may have been made while we waited for the lock.
				err = errors.Join(err, removeUnder(c.base, c.folder(id)))
				c.mu.Lock()
				delete(c.accounts, id)
				c.mu.Unlock()
			}
			c.sweeping.Unlock()
		}
	}
	return err
}

// sweep removes the unused files and broken uploads that were last touched before a time.
func (c *contents) sweep(id wire.AccountID, used map[string]bool, before time.Time) error {
	entries, err := os.ReadDir(c.file(id, ""))
	if isNotExist(err) {
		return nil
	}
	for _, entry := range entries {
		if !used[entry.Name()] {
			name := c.file(id, entry.Name())
			c.sweeping.Lock()
			if info, statErr := os.Stat(name); statErr == nil && info.ModTime().Before(before) {
				err = cmp.Or(err, os.Remove(name))
			}
			c.sweeping.Unlock()
		}
	}
	return err
}

// checkContents makes sure that the hashes are well formed and that the account exists, since both become parts of a path.
func (s *Service) checkContents(ctx context.Context, id wire.AccountID, shas ...string) error {
	for _, sha := range shas {
		if err := firstProblem(validate.SHA256("sha256", sha)); err != nil {
			return err
		}
	}
	if engine.Peek(rules(s.config.Engine), func(state operations) bool { return state.HasAccount(id) }) {
		return nil
	}
	_, err := engine.Get(ctx, rules(s.config.Engine), func(state operations) (wire.Account, error) { return state.Account(id) })
	return err
}

// MissingContents says which files an account lacks, and gives the others a new grace period.
func (s *Service) MissingContents(ctx context.Context, id wire.AccountID, shas []string) ([]string, error) {
	if err := s.checkContents(ctx, id, shas...); err != nil {
		return nil, err
	}
	s.contents.sweeping.RLock()
	defer s.contents.sweeping.RUnlock()
	missing := []string{}
	for _, sha := range shas {
		if err := os.Chtimes(s.contents.file(id, sha), time.Time{}, time.Now()); isNotExist(err) {
			missing = append(missing, sha)
		} else if err != nil {
			return nil, s.diskError(err)
		}
	}
	return missing, nil
}

// PutContent keeps a file for an account.
func (s *Service) PutContent(ctx context.Context, id wire.AccountID, upload Upload) error {
	return s.withSpooled(ctx, id, upload, func(root *os.Root, name string) error {
		if err := root.Rename(name, upload.SHA256); err != nil {
			return err
		}
		return syncPath(root, ".")
	})
}

// parallelSyncs is how many files are synced at a time, so that they share the disk's flushes.
const parallelSyncs = 16

// PutSmallContents keeps several files for an account, by their hashes. It keeps none if a hash is wrong.
// All are written before any is synced, which takes half as long as one after the other.
func (s *Service) PutSmallContents(ctx context.Context, id wire.AccountID, files map[string][]byte) error {
	if len(files) > wire.SmallContentsLimit {
		return wire.Errorf(wire.InvalidPropertyValue, "The call has %d files, and the limit is %d. Send them in several calls.",
			len(files), wire.SmallContentsLimit)
	}
	if err := s.checkContents(ctx, id, slices.Collect(maps.Keys(files))...); err != nil {
		return err
	}
	for sha, content := range files {
		upload := Upload{bytes.NewReader(content), sha}
		if _, err := io.Copy(io.Discard, upload.verified().Body); err != nil {
			return err
		}
	}
	root, err := s.contents.root(id)
	if err != nil {
		return s.diskError(err)
	}
	defer root.Close()
	return s.diskError(writeAll(root, files))
}

// writeAll gives each file its name in the root only once it is on disk.
func writeAll(root *os.Root, files map[string][]byte) error {
	spooled := make(map[string]string, len(files))
	defer func() {
		for _, temporary := range spooled {
			_ = root.Remove(temporary) // If this fails, a later sweep removes it.
		}
	}()
	for name, content := range files {
		spooled[name] = rand.Text()
		if err := root.WriteFile(spooled[name], content, 0o666); err != nil {
			return err
		}
	}
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	for _, temporary := range spooled {
		syncs.Go(func() error {
			file, err := root.OpenFile(temporary, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			return errors.Join(file.Sync(), file.Close())
		})
	}
	if err := syncs.Wait(); err != nil {
		return err
	}
	for name, temporary := range spooled {
		if err := root.Rename(temporary, name); err != nil {
			return err
		}
		delete(spooled, name)
	}
	return syncPath(root, ".")
}

// withSpooled writes an upload to a temporary file in an account's folder, checks its hash, and passes the file to use.
func (s *Service) withSpooled(ctx context.Context, id wire.AccountID, upload Upload, use func(root *os.Root, name string) error) error {
	if err := s.checkContents(ctx, id, upload.SHA256); err != nil {
		return err
	}
	root, err := s.contents.root(id)
	if err != nil {
		return s.diskError(err)
	}
	defer root.Close()
	name, err := spool(root, ".", upload.verified().Body)
	if err != nil {
		return s.diskError(err)
	}
	defer func() { _ = root.Remove(name) }() // If this fails, a later sweep removes it.
	return s.diskError(use(root, name))
}

// OpenContent reads a file that was uploaded to an account.
func (s *Service) OpenContent(ctx context.Context, id wire.AccountID, sha string) (*Reader, error) {
	if err := s.checkContents(ctx, id, sha); err != nil {
		return nil, err
	}
	file, err := os.Open(s.contents.file(id, sha))
	if isNotExist(err) {
		return nil, wire.Errorf(wire.NoSuchBlob, "Account %s has no uploaded file with SHA-256 %s. Upload it again.", id, sha)
	} else if err != nil {
		return nil, s.diskError(err)
	}
	return &Reader{file, sha}, nil
}

func (s *Service) diskError(err error) error {
	if _, refused := errors.AsType[*wire.Error](err); err == nil || refused {
		return err
	}
	return wire.Errorf(wire.ServerBusy, "The engine cannot keep files in %s: %v. Check for a full disk, and the folder's permissions.",
		s.config.Dir.Contents(), err)
}
