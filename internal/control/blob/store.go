package blob

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
)

const (
	keyLocks     = 256
	probeTimeout = 20 * time.Second
)

// store is one storage account's content. A new store replaces it when the URL changes, or the GRS copy is added or dropped.
type store struct {
	id      wire.StorageID
	spec    wire.StorageSpec
	backend backend
	// workPrefix begins the keys of its internal files. With a URL it includes an id, since storage accounts may share a bucket.
	workPrefix string
	// secondary is nil unless it is GRS.
	secondary *secondary

	// lifecycle is locked for reading to change a blob, and for writing to change the storage account.
	lifecycle sync.RWMutex
	// retired is set once the store has been replaced or deleted.
	retired bool
	keys    [keyLocks]sync.Mutex
}

func newStore(dir datadir.Dir, spec wire.StorageSpec) *store {
	st := &store{id: spec.ID(), spec: spec, workPrefix: internalPrefix}
	if spec.URL == "" {
		subdir := path.Join(filepath.Base(dir.Storage()), st.id.Location, st.id.Name)
		st.backend = &folder{base: string(dir), subdir: subdir, workPrefix: st.workPrefix}
	} else {
		owner := fmt.Sprintf("%.8x", sha256.Sum256([]byte(cmp.Or(spec.Origin, st.id).String()+" "+spec.CreationID)))
		st.workPrefix += owner + "/"
		st.backend = openURL(spec.URL, owner, st.workPrefix)
	}
	if spec.Replication == wire.GRS {
		st.secondary = &secondary{prefix: st.workPrefix + "secondary/", pending: map[string]change{}}
	}
	return st
}

func errChanged(id wire.StorageID) error {
	return wire.Errorf(wire.ServerBusy, "Storage account %s was changed during the call. Try again.", id)
}

func lockOf(key string) uint32 { return crc32.ChecksumIEEE([]byte(key)) % keyLocks }

// guard gives the writeGuard of one key. The key stays locked from the check to the end of the change,
// so a write that has passed its check cannot overwrite a later one.
func (st *store) guard(key string, check func() error) writeGuard {
	return func(change func() error) error {
		st.lifecycle.RLock()
		defer st.lifecycle.RUnlock()
		lock := &st.keys[lockOf(key)]
		lock.Lock()
		defer lock.Unlock()
		if st.retired {
			return errChanged(st.id)
		}
		if err := check(); err != nil {
			return err
		}
		if st.secondary != nil && !strings.HasPrefix(key, internalPrefix) {
			end := st.secondary.begin(key, time.Now())
			defer end() // Even a change that fails may have taken effect.
		}
		return change()
	}
}

func noCheck() error { return nil }

func (st *store) put(ctx context.Context, key string, upload Upload, check func() error) (object, error) {
	o, err := st.backend.put(ctx, key, upload, st.guard(key, check))
	return o, st.clientError(err)
}

func (st *store) remove(ctx context.Context, key string, check func() error) error {
	err := st.guard(key, check)(func() error { return st.backend.remove(ctx, key) })
	if isNotExist(err) { // The whole bucket or folder has been deleted.
		return nil
	}
	return st.clientError(err)
}

func (st *store) clear(ctx context.Context) error {
	if err := st.backend.clear(ctx); !isNotExist(err) {
		return st.clientError(err)
	}
	return nil
}

// probe writes, lists and deletes an object, which is the only way to learn that all three are allowed.
func (st *store) probe(ctx context.Context, dir datadir.Dir) error {
	if st.spec.URL == "" {
		return nil
	}
	if f, ok := st.backend.(*folder); ok && within(string(dir), f.base) {
		return wire.Errorf(wire.InvalidPropertyValue,
			"The url of storage account %s is inside the data directory. Leave it out, or name a folder elsewhere.", st.id).About("url")
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	key := st.workPrefix + "probe"
	_, err := st.backend.put(ctx, key, Upload{strings.NewReader(""), fmt.Sprintf("%x", sha256.Sum256(nil))}, st.guard(key, noCheck))
	if err == nil {
		_, _, err = st.backend.list(ctx, key, "")
		err = errors.Join(err, st.backend.remove(ctx, key))
	}
	if err != nil {
		return wire.Errorf(wire.InvalidPropertyValue,
			"The url of storage account %s cannot be used: %v. %s", st.id, err, troubleshootingHint(st.spec.URL)).About("url")
	}
	return nil
}

// clientError turns a backend's failure into StorageUnavailable, which clients retry.
func (st *store) clientError(err error) error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal
	}
	switch {
	case err == nil || errors.Is(err, errMissing) || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return wire.Errorf(wire.StorageUnavailable, "The disk of storage account %s is full. Make room on it.", st.id).RetryAfter(1)
	}
	return wire.Errorf(wire.StorageUnavailable,
		"Storage account %s cannot be reached: %v. %s", st.id, err, troubleshootingHint(st.spec.URL)).RetryAfter(1)
}
