// Package blob stores content: the blobs of storage accounts, the zips of application packages,
// and the local files that were uploaded to accounts. The records that refer to it are in package batch.
package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// Config is what a Service needs.
type Config struct {
	Engine *engine.Engine
	Dir    datadir.Dir
	Log    *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	config   Config
	contents *contents
	// backups counts the backups in progress.
	backups atomic.Int32

	mu     sync.Mutex
	stores map[wire.StorageID]*store

	// background is cancelled when the Service closes, which then waits for the workers.
	background context.Context
	stop       context.CancelFunc
	workers    sync.WaitGroup
}

// Start begins the background work. It opens no bucket, so one that is down cannot keep the engine from starting.
func Start(config Config) *Service {
	s := &Service{config: config, contents: newContents(config.Dir), stores: map[wire.StorageID]*store{}}
	s.background, s.stop = context.WithCancel(context.Background())
	s.workers.Go(s.runJanitor)
	return s
}

// Close ends the work in the background. The engine must have been closed.
func (s *Service) Close() {
	s.stop()
	s.workers.Wait()
	if engine.Peek(rules(s.config.Engine), func(state operations) bool { return state.Empty() && !state.HasChanges() }) {
		s.logFailure("removing uploaded files", s.contents.dropAccounts(func(wire.AccountID) bool { return true }))
	}
}

func (s *Service) logFailure(doing string, err error) {
	if err != nil && !errors.Is(err, context.Canceled) && !wire.HasCode(err, wire.ServerBusy) {
		s.config.Log.Warn(doing+" failed", "error", err)
	}
}

// record reads a storage account without waiting for a commit.
// It does wait before it reports that there is none, since an uncommitted deletion could still be lost.
func (s *Service) record(ctx context.Context, id wire.StorageID) (record wire.Storage, err error) {
	read := func(state operations) error {
		record, err = state.Storage(id)
		return err
	}
	if engine.Peek(rules(s.config.Engine), read) != nil {
		err = rules(s.config.Engine).Do(ctx, read)
	}
	return record, err
}

// findStore gives a storage account's store, and makes it on first use.
// It reads the record again under the lock, so that it never makes a store from settings that have just been replaced.
func (s *Service) findStore(ctx context.Context, id wire.StorageID) (*store, wire.Storage, error) {
	if _, err := s.record(ctx, id); err != nil {
		return nil, wire.Storage{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	record := engine.Peek(rules(s.config.Engine), func(state operations) (record wire.Storage) {
		record, err = state.Storage(id)
		return record
	})
	if err != nil {
		return nil, record, errChanged(id)
	}
	if s.stores[id] == nil {
		s.stores[id] = newStore(s.config.Dir, record.StorageSpec)
	}
	return s.stores[id], record, nil
}

// changeStorage runs a change to a storage account, while no blob in it can change.
// If the change reports that it has replaced the store, requests in progress are told to try again.
func (s *Service) changeStorage(ctx context.Context, id wire.StorageID, change func(context.Context, *store) (replaced bool, err error)) error {
	st, _, err := s.findStore(ctx, id)
	if err != nil {
		return err
	}
	st.lifecycle.Lock()
	defer st.lifecycle.Unlock()
	if st.retired {
		return errChanged(id)
	}
	// It gets the Service's context, so that a caller who gives up cannot leave it half done.
	replaced, err := change(s.background, st)
	if replaced {
		st.retired = true
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.stores, id)
	}
	return err
}

// normalizeSpec puts a spec in its standard form, and validates it.
func (s *Service) normalizeSpec(ctx context.Context, spec *wire.StorageSpec) error {
	if err := firstProblem(validate.NormalizeStorage(spec)); err != nil {
		return err
	}
	return rules(s.config.Engine).Do(ctx, func(state operations) error { return firstProblem(validate.StorageRegion(spec, state.Catalog())) })
}

func firstProblem(problems validate.Problems) error {
	if len(problems) > 0 {
		return problems[0]
	}
	return nil
}

// AddStorage makes a storage account, after checking that its URL works.
func (s *Service) AddStorage(ctx context.Context, spec wire.StorageSpec, keptFor ...wire.AccountID) error {
	if spec.CreationID == "" {
		spec.CreationID = rand.Text()
	}
	if err := s.normalizeSpec(ctx, &spec); err != nil {
		return err
	}
	if _, err := s.record(ctx, spec.ID()); err != nil { // If the name is taken, that is the error to report.
		if err := newStore(s.config.Dir, spec).probe(ctx, s.config.Dir); err != nil {
			return err
		}
	}
	return rules(s.config.Engine).Do(ctx, func(state operations) error { return state.AddStorage(spec, keptFor...) })
}

// UpdateStorage replaces a storage account's settings. Its URL changes only while it holds no blob.
func (s *Service) UpdateStorage(ctx context.Context, spec wire.StorageSpec) error {
	if err := s.normalizeSpec(ctx, &spec); err != nil {
		return err
	}
	return s.changeStorage(ctx, spec.ID(), func(ctx context.Context, st *store) (bool, error) {
		spec.CreationID, spec.Origin = st.spec.CreationID, st.spec.Origin
		moves, copies := spec.URL != st.spec.URL, spec.Replication == wire.GRS
		var err error
		switch {
		case moves:
			err = s.prepareMove(ctx, st, spec)
		case st.secondary != nil && !copies:
			err = st.dropSecondary(ctx)
		}
		if err != nil {
			return false, err
		}
		replaced := moves || copies != (st.secondary != nil)
		return replaced, rules(s.config.Engine).Do(ctx, func(state operations) error { return state.UpdateStorage(spec) })
	})
}

// prepareMove checks that a store is empty and that its next URL works, and then clears the old place.
func (s *Service) prepareMove(ctx context.Context, st *store, next wire.StorageSpec) error {
	held, err := s.firstOwnedBlob(ctx, st)
	if err != nil {
		return err
	}
	if held != "" {
		return wire.Errorf(wire.StorageNotEmpty, "The url of storage account %s cannot change while it holds blobs, such as %.200q, "+
			"since none would move. Delete them first, or make another storage account and copy them there.", st.id, held).About("url")
	}
	if err := newStore(s.config.Dir, next).probe(ctx, s.config.Dir); err != nil {
		return err
	}
	return st.clear(ctx)
}

// DeleteStorage deletes a storage account. The blobs go first, so that a crash cannot leave them without a record.
func (s *Service) DeleteStorage(ctx context.Context, id wire.StorageID, force bool) error {
	return s.changeStorage(ctx, id, func(ctx context.Context, st *store) (bool, error) {
		if !force {
			if held, err := s.firstOwnedBlob(ctx, st); err != nil {
				return false, err
			} else if held != "" {
				return false, wire.Errorf(wire.StorageNotEmpty, "Storage account %s still holds blobs, such as %.200q. "+
					"Delete them, or set force_destroy and apply that, to have them deleted with it.", id, held)
			}
		}
		if err := s.checkNoBackup(); err != nil {
			return false, err
		}
		if err := st.clear(ctx); err != nil {
			return false, err
		}
		return true, rules(s.config.Engine).Do(ctx, func(state operations) error { return state.DeleteStorage(id) })
	})
}

var errFound = errors.New("found")

// firstOwnedBlob names a blob that would be lost with a storage account, if there is one.
func (s *Service) firstOwnedBlob(ctx context.Context, st *store) (key string, err error) {
	err = forEachObject(ctx, st.backend, "", func(o object) error {
		if o.owned && !s.staleZip(st.id, o.key) {
			key = o.key
			return errFound
		}
		return nil
	})
	if errors.Is(err, errFound) || isNotExist(err) {
		return key, nil
	}
	return "", st.clientError(err)
}

// Storage reads a storage account.
func (s *Service) Storage(ctx context.Context, id wire.StorageID) (wire.Storage, error) {
	record, err := engine.Get(ctx, rules(s.config.Engine), func(state operations) (wire.Storage, error) { return state.Storage(id) })
	return s.withLag(ctx, record), err
}

// Storages lists the storage accounts.
func (s *Service) Storages(ctx context.Context) ([]wire.Storage, error) {
	records, err := engine.Get(ctx, rules(s.config.Engine), func(state operations) ([]wire.Storage, error) { return state.Storages(), nil })
	for i := range records {
		records[i] = s.withLag(ctx, records[i])
	}
	return records, err
}

func (s *Service) withLag(ctx context.Context, record wire.Storage) wire.Storage {
	if record.Replication == wire.GRS {
		record.Secondary = &wire.Secondary{Comparing: true}
		if st, _, err := s.findStore(ctx, record.ID()); err == nil && st.secondary != nil {
			record.Secondary = st.secondary.status()
		}
	}
	return record
}
