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
	keyLocks      = 256
	probePatience = 20 * time.Second
)

// store is the bytes of one storage account, for as long as they stay in one place.
type store struct {
	id      wire.StorageID
	spec    wire.StorageSpec
	backend backend
	// work begins the keys that it keeps for itself. A bucket may serve other storage accounts too.
	work string
	// secondary is nil unless it is GRS.
	secondary *secondary

	// life is shared by changes to blobs, and held alone by a change to the storage account.
	life    sync.RWMutex
	retired bool
	keys    [keyLocks]sync.Mutex
}

func newStore(dir datadir.Dir, spec wire.StorageSpec) *store {
	st := &store{id: spec.ID(), spec: spec, work: ownPrefix}
	if spec.URL == "" {
		st.backend = &folder{base: string(dir), inner: path.Join(filepath.Base(dir.Storage()), st.id.Location, st.id.Name), work: st.work}
	} else {
		owner := fmt.Sprintf("%.8x", sha256.Sum256([]byte(cmp.Or(spec.Origin, st.id).String()+" "+spec.CreationID)))
		st.work += owner + "/"
		st.backend = openURL(spec.URL, owner, st.work)
	}
	if spec.Replication == wire.GRS {
		st.secondary = &secondary{prefix: st.work + "secondary/", pending: map[string]change{}}
	}
	return st
}

func errChanged(id wire.StorageID) error {
	return wire.Errorf(wire.ServerBusy, "Storage account %s was changed during the call. Try again.", id)
}

func lockOf(key string) uint32 { return crc32.ChecksumIEEE([]byte(key)) % keyLocks }

// hold gives the gate of one key. Nothing else changes that key between the check and the change,
// so what a check lets through cannot land on top of what came after it.
func (st *store) hold(key string, check func() error) gate {
	return func(change func() error) error {
		st.life.RLock()
		defer st.life.RUnlock()
		lock := &st.keys[lockOf(key)]
		lock.Lock()
		defer lock.Unlock()
		if st.retired {
			return errChanged(st.id)
		}
		if err := check(); err != nil {
			return err
		}
		if st.secondary != nil && !strings.HasPrefix(key, ownPrefix) {
			end := st.secondary.begin(key, time.Now())
			defer end() // Even a change that fails may have taken effect.
		}
		return change()
	}
}

func unchecked() error { return nil }

func (st *store) put(ctx context.Context, key string, upload Upload, check func() error) (object, error) {
	o, err := st.backend.put(ctx, key, upload, st.hold(key, check))
	return o, st.explain(err)
}

func (st *store) remove(ctx context.Context, key string, check func() error) error {
	err := st.hold(key, check)(func() error { return st.backend.remove(ctx, key) })
	if absent(err) { // The whole bucket has gone.
		return nil
	}
	return st.explain(err)
}

func (st *store) clear(ctx context.Context) error {
	if err := st.backend.clear(ctx); !absent(err) {
		return st.explain(err)
	}
	return nil
}

// probe writes and deletes an object, which is the only way to learn that both are allowed.
func (st *store) probe(ctx context.Context, dir datadir.Dir) error {
	if st.spec.URL == "" {
		return nil
	}
	if f, ok := st.backend.(*folder); ok && within(string(dir), f.base) {
		return wire.Errorf(wire.InvalidPropertyValue, "The url of storage account %s is inside the data directory. Leave it out, or name a folder elsewhere.", st.id).About("url")
	}
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	key := st.work + "probe"
	_, err := st.backend.put(ctx, key, Upload{strings.NewReader(""), fmt.Sprintf("%x", sha256.Sum256(nil))}, st.hold(key, unchecked))
	if err == nil {
		_, _, err = st.backend.list(ctx, key, "")
		err = errors.Join(err, st.backend.remove(ctx, key))
	}
	if err != nil {
		return wire.Errorf(wire.InvalidPropertyValue, "The url of storage account %s cannot be used: %v. %s", st.id, err, remedy(st.spec.URL)).About("url")
	}
	return nil
}

// explain turns the fault of a backend into a refusal that a client waits out.
func (st *store) explain(err error) error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal
	}
	switch {
	case err == nil || errors.Is(err, errMissing) || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return wire.Errorf(wire.StorageUnavailable, "The disk of storage account %s is full. Make room on it.", st.id).RetryAfter(1)
	}
	return wire.Errorf(wire.StorageUnavailable, "Storage account %s cannot be reached: %v. %s", st.id, err, remedy(st.spec.URL)).RetryAfter(1)
}
