package blob

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/backoff"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const (
	// The janitor polls for work, so that the scheduler need not notify it.
	pollInterval = 100 * time.Millisecond
	// A job starts no task while a purge is due, and a pipeline that runs again makes one after another. So they are looked for more often for a while.
	busyPollInterval = 5 * time.Millisecond
	busyTime         = time.Second
	sweepInterval    = 10 * time.Minute
	// gracePeriod is how long an upload is kept while no task or package refers to it.
	gracePeriod = time.Hour

	longestPause = 30 * time.Second
	parallelism  = 8
)

// janitor does the background work: replication and deletion.
// Each piece runs in a goroutine of its own, so that a bucket that is down delays nothing else.
type janitor struct {
	*Service
	running sync.Map
}

func (s *Service) runJanitor() {
	j := &janitor{Service: s}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var swept, purged time.Time
	for {
		sweep := time.Since(swept) > sweepInterval
		if sweep {
			swept = time.Now()
			j.start("sweeping uploaded files", j.sweepContents)
		}
		if purging := j.poll(sweep); purging {
			purged = time.Now()
			ticker.Reset(busyPollInterval)
		} else if time.Since(purged) > busyTime {
			ticker.Reset(pollInterval)
		}
		select {
		case <-ticker.C:
		case <-s.background.Done():
			return
		}
	}
}

// start retries work in the background until it succeeds. It does nothing if work of that name is already running.
func (j *janitor) start(name string, work func(context.Context) error) {
	if _, running := j.running.LoadOrStore(name, true); running {
		return
	}
	j.workers.Go(func() {
		defer j.running.Delete(name)
		err := work(j.background)
		if err != nil {
			j.logFailure(name, err)
		}
		pauses := backoff.Backoff{Shortest: pollInterval, Longest: longestPause}
		for err != nil && pauses.Wait(j.background) == nil {
			err = work(j.background)
		}
	})
}

// startOn is start for work on a storage account. The work is dropped if the storage account has been deleted.
func (j *janitor) startOn(id wire.StorageID, what string, work func(context.Context, *store) error) {
	j.start(fmt.Sprintf("%s of storage account %s", what, id), func(ctx context.Context) error {
		st, _, err := j.findStore(ctx, id)
		if wire.IsNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		return work(ctx, st)
	})
}

// poll starts the work that is due, and reports whether a purge is.
func (j *janitor) poll(sweep bool) (purging bool) {
	accountIDs, orphans := j.contents.accountIDs(), false
	var storages []wire.Storage
	purges := engine.Peek(rules(j.config.Engine), func(state operations) map[int64][]wire.BlobID {
		for _, id := range accountIDs {
			orphans = orphans || !state.HasAccount(id)
		}
		storages = state.Storages()
		return state.DuePurges()
	})
	for _, blobs := range purges {
		id := blobs[0].Storage
		j.start("deleting old outputs from storage account "+id.String(), func(ctx context.Context) error { return j.purgeAll(ctx, id) })
	}
	if orphans {
		j.start("removing uploaded files", j.dropContents)
	}
	for _, record := range storages {
		if record.Replication == wire.GRS {
			j.startOn(record.ID(), "updating the secondary", j.replicate)
		}
		if sweep {
			j.startOn(record.ID(), "sweeping the packages", func(ctx context.Context, st *store) error {
				return j.sweepZips(ctx, st, wire.PackageContainer+"/", time.Now().Add(-gracePeriod))
			})
		}
	}
	return len(purges) > 0
}

// purgeAll deletes the old outputs of replaced tasks, for each purge whose first blob is in this storage account.
// It acts only on purges that have been committed to the database.
func (j *janitor) purgeAll(ctx context.Context, storage wire.StorageID) error {
	purges, err := engine.Get(ctx, rules(j.config.Engine), func(state operations) (map[int64][]wire.BlobID, error) { return state.DuePurges(), nil })
	if err != nil {
		return err
	}
	var done []int64
	deletes, deleting := errgroup.WithContext(ctx)
	deletes.SetLimit(parallelism)
	for serial, blobs := range purges {
		if blobs[0].Storage == storage {
			done = append(done, serial)
			for _, id := range blobs {
				deletes.Go(func() error { return j.purge(deleting, serial, id) })
			}
		}
	}
	if err := deletes.Wait(); err != nil {
		return err
	}
	return rules(j.config.Engine).Do(ctx, func(state operations) error {
		for _, serial := range done {
			state.Purged(serial)
		}
		return nil
	})
}

func (j *janitor) purge(ctx context.Context, serial int64, id wire.BlobID) error {
	if len(validate.Container("", id.Container))+len(validate.BlobName("", id.Name)) > 0 { // No blob can have an invalid name.
		return nil
	}
	st, _, err := j.findStore(ctx, id.Storage)
	if wire.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return j.remove(ctx, st, keyOf(id), func() error {
		// The job may have been deleted since, and a new one of the same name may have written the blob.
		if !engine.Peek(rules(j.config.Engine), func(state operations) bool { return state.PurgeDue(serial) }) {
			return errChanged(id.Storage)
		}
		return cmp.Or(j.checkNoBackup(), ctx.Err())
	})
}

func (j *janitor) dropContents(ctx context.Context) error {
	return j.contents.dropAccounts(func(id wire.AccountID) bool {
		exists, err := engine.Get(ctx, rules(j.config.Engine), func(state operations) (bool, error) { return state.HasAccount(id), nil })
		return err == nil && !exists && j.checkNoBackup() == nil
	})
}

func (j *janitor) sweepContents(ctx context.Context) error {
	accountIDs, before := j.contents.accountIDs(), time.Now().Add(-gracePeriod)
	if len(accountIDs) == 0 {
		return nil
	}
	used, err := j.config.Engine.ContentsInUse(ctx)
	err = cmp.Or(err, j.checkNoBackup())
	for _, id := range accountIDs {
		if err == nil {
			err = j.contents.sweep(id, used[id], before)
		}
	}
	return err
}
