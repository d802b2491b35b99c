package blob

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// contents keeps uploaded files at LOCATION/ACCOUNT/SHA256. A file's time is when it was last asked about.
type contents struct {
	base, inner string

	// sweeping is held alone to delete, so that no file goes just after a caller was told that it is there.
	sweeping sync.RWMutex
	mu       sync.Mutex
	// accounts are those that have a folder.
	accounts map[wire.AccountID]bool
}

func newContents(dir datadir.Dir) *contents {
	c := &contents{base: string(dir), inner: filepath.Base(dir.Contents()), accounts: map[wire.AccountID]bool{}}
	folders, _ := fs.Glob(os.DirFS(dir.Contents()), "*/*") // Only a bad pattern fails.
	for _, folder := range folders {
		c.accounts[wire.AccountID{Location: path.Dir(folder), Name: path.Base(folder)}] = true
	}
	return c
}

func (c *contents) folder(id wire.AccountID) string { return path.Join(c.inner, id.Location, id.Name) }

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

func (c *contents) holders() []wire.AccountID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.accounts))
}

// dropAccounts removes the folders of the accounts that are gone.
func (c *contents) dropAccounts(gone func(wire.AccountID) bool) (err error) {
	for _, id := range c.holders() {
		if gone(id) {
			c.sweeping.Lock()
			if gone(id) { // A namesake may have come.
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

// sweep removes the files, and the remains of uploads, that are unused and were last touched before a time.
func (c *contents) sweep(id wire.AccountID, used map[string]bool, before time.Time) error {
	entries, err := os.ReadDir(c.file(id, ""))
	if absent(err) {
		return nil
	}
	for _, entry := range entries {
		if name := c.file(id, entry.Name()); !used[entry.Name()] {
			c.sweeping.Lock()
			if info, statErr := os.Stat(name); statErr == nil && info.ModTime().Before(before) {
				err = cmp.Or(err, os.Remove(name))
			}
			c.sweeping.Unlock()
		}
	}
	return err
}

// checkContents also makes sure that the account's name, which becomes a path, is a real one.
func (s *Service) checkContents(ctx context.Context, id wire.AccountID, shas ...string) error {
	for _, sha := range shas {
		if err := first(validate.SHA256("sha256", sha)); err != nil {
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
		if err := os.Chtimes(s.contents.file(id, sha), time.Time{}, time.Now()); absent(err) {
			missing = append(missing, sha)
		} else if err != nil {
			return nil, s.explainDisk(err)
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

// withSpooled lends a verified upload as a file in an account's folder.
func (s *Service) withSpooled(ctx context.Context, id wire.AccountID, upload Upload, use func(root *os.Root, name string) error) error {
	if err := s.checkContents(ctx, id, upload.SHA256); err != nil {
		return err
	}
	root, err := s.contents.root(id)
	if err != nil {
		return s.explainDisk(err)
	}
	defer root.Close()
	name, err := spool(root, ".", upload.verified().Body)
	if err != nil {
		return s.explainDisk(err)
	}
	defer func() { _ = root.Remove(name) }() // What stays is swept.
	return s.explainDisk(use(root, name))
}

// OpenContent reads a file that was uploaded to an account.
func (s *Service) OpenContent(ctx context.Context, id wire.AccountID, sha string) (*Reader, error) {
	if err := s.checkContents(ctx, id, sha); err != nil {
		return nil, err
	}
	file, err := os.Open(s.contents.file(id, sha))
	if absent(err) {
		return nil, wire.Errorf(wire.NoSuchBlob, "Account %s has no uploaded file with SHA-256 %s. Upload it again.", id, sha)
	} else if err != nil {
		return nil, s.explainDisk(err)
	}
	return &Reader{file, sha}, nil
}

func (s *Service) explainDisk(err error) error {
	if _, refused := errors.AsType[*wire.Error](err); err == nil || refused {
		return err
	}
	return wire.Errorf(wire.ServerBusy, "The engine cannot keep files in %s: %v. Check for a full disk, and the folder's permissions.", s.config.Dir.Contents(), err)
}
