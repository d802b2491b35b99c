// Package blob keeps bytes: the blobs of storage accounts, the zips of packages,
// and the local files that were uploaded to accounts. Their records are in package batch.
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

// Config is what a Service is made of.
type Config struct {
	Engine *engine.Engine
	Dir    datadir.Dir
	Log    *slog.Logger
}

// Service is safe for concurrent use.
type Service struct {
	config   Config
	contents *contents
	// backups counts those that are being taken.
	backups atomic.Int32

	mu     sync.Mutex
	stores map[wire.StorageID]*store

	// background ends with the Service, and workers are what runs in it.
	background context.Context
	stop       context.CancelFunc
	workers    sync.WaitGroup
}

// Start opens no bucket, so that one that is down cannot keep the engine from starting.
func Start(config Config) *Service {
	s := &Service{config: config, contents: newContents(config.Dir), stores: map[wire.StorageID]*store{}}
	s.background, s.stop = context.WithCancel(context.Background())
	s.workers.Go(s.keepHouse)
	return s
}

// Close ends the work in the background. The engine must have been closed.
func (s *Service) Close() {
	s.stop()
	s.workers.Wait()
	if engine.Peek(rules(s.config.Engine), func(state operations) bool { return state.Empty() && !state.HasChanges() }) {
		s.report("removing uploaded files", s.contents.dropAccounts(func(wire.AccountID) bool { return true }))
	}
}

func (s *Service) report(doing string, err error) {
	if err != nil && !errors.Is(err, context.Canceled) && !wire.HasCode(err, wire.ServerBusy) {
		s.config.Log.Warn(doing+" failed", "error", err)
	}
}

// record reads a storage account without waiting for a commit, unless the answer is that there is none.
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

// find gives a storage account's store. It reads the record under the lock, so that it never brings back one that was retired.
func (s *Service) find(ctx context.Context, id wire.StorageID) (*store, wire.Storage, error) {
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

// alter changes a storage account while no blob of it does. If the change reports
// that it has replaced the store, calls that were under way are told to try again.
func (s *Service) alter(ctx context.Context, id wire.StorageID, change func(context.Context, *store) (replaced bool, err error)) error {
	st, _, err := s.find(ctx, id)
	if err != nil {
		return err
	}
	st.life.Lock()
	defer st.life.Unlock()
	if st.retired {
		return errChanged(id)
	}
	// A caller that gives up must not leave it half done.
	replaced, err := change(s.background, st)
	if replaced {
		st.retired = true
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.stores, id)
	}
	return err
}

func (s *Service) check(ctx context.Context, spec *wire.StorageSpec) error {
	if err := first(validate.NormalizeStorage(spec)); err != nil {
		return err
	}
	return rules(s.config.Engine).Do(ctx, func(state operations) error { return first(validate.StorageRegion(spec, state.Catalog())) })
}

func first(problems validate.Problems) error {
	if len(problems) > 0 {
		return problems[0]
	}
	return nil
}

// AddStorage makes a storage account, once its bucket has shown that it works.
func (s *Service) AddStorage(ctx context.Context, spec wire.StorageSpec) error {
	if spec.CreationID == "" {
		spec.CreationID = rand.Text()
	}
	if err := s.check(ctx, &spec); err != nil {
		return err
	}
	if _, err := s.record(ctx, spec.ID()); err != nil { // Otherwise the name is what is refused.
		if err := newStore(s.config.Dir, spec).probe(ctx, s.config.Dir); err != nil {
			return err
		}
	}
	return rules(s.config.Engine).Do(ctx, func(state operations) error { return state.AddStorage(spec) })
}

// UpdateStorage replaces a storage account's settings. Its URL changes only while it holds no blob.
func (s *Service) UpdateStorage(ctx context.Context, spec wire.StorageSpec) error {
	if err := s.check(ctx, &spec); err != nil {
		return err
	}
	return s.alter(ctx, spec.ID(), func(ctx context.Context, st *store) (bool, error) {
		spec.CreationID, spec.Origin = st.spec.CreationID, st.spec.Origin
		moves, copies := spec.URL != st.spec.URL, spec.Replication == wire.GRS
		var err error
		switch {
		case moves:
			err = s.vacate(ctx, st, spec)
		case st.secondary != nil && !copies:
			err = st.dropSecondary(ctx)
		}
		if err != nil {
			return false, err
		}
		return moves || copies != (st.secondary != nil), rules(s.config.Engine).Do(ctx, func(state operations) error { return state.UpdateStorage(spec) })
	})
}

func (s *Service) vacate(ctx context.Context, st *store, next wire.StorageSpec) error {
	held, err := s.anyBlob(ctx, st)
	if err != nil {
		return err
	}
	if held != "" {
		return wire.Errorf(wire.StorageNotEmpty, "The url of storage account %s cannot change while it holds blobs, such as %.200q, since none would move. "+
			"Delete them first, or make another storage account and copy them there.", st.id, held).About("url")
	}
	if err := newStore(s.config.Dir, next).probe(ctx, s.config.Dir); err != nil {
		return err
	}
	return st.clear(ctx)
}

// DeleteStorage deletes the blobs first, so that a crash leaves none without a record.
func (s *Service) DeleteStorage(ctx context.Context, id wire.StorageID, force bool) error {
	return s.alter(ctx, id, func(ctx context.Context, st *store) (bool, error) {
		if !force {
			if held, err := s.anyBlob(ctx, st); err != nil {
				return false, err
			} else if held != "" {
				return false, wire.Errorf(wire.StorageNotEmpty, "Storage account %s still holds blobs, such as %.200q. "+
					"Delete them, or set force_destroy and apply that, to have them deleted with it.", id, held)
			}
		}
		if err := s.mayDelete(); err != nil {
			return false, err
		}
		if err := st.clear(ctx); err != nil {
			return false, err
		}
		return true, rules(s.config.Engine).Do(ctx, func(state operations) error { return state.DeleteStorage(id) })
	})
}

var errFound = errors.New("found")

// anyBlob names a blob that would be lost with a storage account, if there is one.
func (s *Service) anyBlob(ctx context.Context, st *store) (key string, err error) {
	err = each(ctx, st.backend, "", func(o object) error {
		if o.own && !s.staleZip(st.id, o.key) {
			key = o.key
			return errFound
		}
		return nil
	})
	if errors.Is(err, errFound) || absent(err) {
		return key, nil
	}
	return "", st.explain(err)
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
		if st, _, err := s.find(ctx, record.ID()); err == nil && st.secondary != nil {
			record.Secondary = st.secondary.status()
		}
	}
	return record
}
