package blob

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const (
	// The janitor looks for itself, so that the scheduler has nobody to tell.
	lookInterval  = 100 * time.Millisecond
	sweepInterval = 10 * time.Minute
	// grace is how long an upload may wait for the task or package that names it.
	grace = time.Hour

	longestPause = 30 * time.Second
	parallelism  = 8
)

// janitor runs each chore apart from the others, so that a bucket that is down holds up only its own.
type janitor struct {
	*Service
	running sync.Map
}

func (s *Service) keepHouse() {
	j := &janitor{Service: s}
	looks := time.NewTicker(lookInterval)
	defer looks.Stop()
	var swept time.Time
	for {
		sweep := time.Since(swept) > sweepInterval
		if sweep {
			swept = time.Now()
			j.start("sweeping uploaded files", j.sweepContents)
		}
		j.look(sweep)
		select {
		case <-looks.C:
		case <-s.background.Done():
			return
		}
	}
}

// start runs a chore until it succeeds, unless it is running.
func (j *janitor) start(name string, chore func(context.Context) error) {
	if _, running := j.running.LoadOrStore(name, true); running {
		return
	}
	j.workers.Go(func() {
		defer j.running.Delete(name)
		for pause := lookInterval; ; pause = min(2*pause, longestPause) {
			err := chore(j.background)
			if err == nil {
				return
			}
			if pause == lookInterval {
				j.report(name, err)
			}
			select {
			case <-time.After(pause):
			case <-j.background.Done():
				return
			}
		}
	})
}

// startOn is start for the chore of a storage account. One that has gone needs nothing.
func (j *janitor) startOn(id wire.StorageID, what string, chore func(context.Context, *store) error) {
	j.start(fmt.Sprintf("%s of storage account %s", what, id), func(ctx context.Context) error {
		st, _, err := j.find(ctx, id)
		if wire.IsNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		return chore(ctx, st)
	})
}

func (j *janitor) look(sweep bool) {
	holders, orphans := j.contents.holders(), false
	var storages []wire.Storage
	purges := engine.Peek(rules(j.config.Engine), func(state operations) map[int64][]wire.BlobID {
		for _, id := range holders {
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
				return j.sweepZips(ctx, st, wire.PackageContainer+"/", time.Now().Add(-grace))
			})
		}
	}
}

// purgeAll carries out the purges that begin in one storage account, once they are durably due.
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
	if len(validate.Container("", id.Container))+len(validate.BlobName("", id.Name)) > 0 { // No blob ever had this name.
		return nil
	}
	st, _, err := j.find(ctx, id.Storage)
	if wire.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return j.remove(ctx, st, keyOf(id), func() error {
		// The job may have gone, and a namesake written the blob anew.
		if !engine.Peek(rules(j.config.Engine), func(state operations) bool { return state.PurgeDue(serial) }) {
			return errChanged(id.Storage)
		}
		return cmp.Or(j.mayDelete(), ctx.Err())
	})
}

func (j *janitor) dropContents(ctx context.Context) error {
	return j.contents.dropAccounts(func(id wire.AccountID) bool {
		exists, err := engine.Get(ctx, rules(j.config.Engine), func(state operations) (bool, error) { return state.HasAccount(id), nil })
		return err == nil && !exists && j.mayDelete() == nil
	})
}

func (j *janitor) sweepContents(ctx context.Context) error {
	holders, before := j.contents.holders(), time.Now().Add(-grace)
	if len(holders) == 0 {
		return nil
	}
	used, err := engine.Get(ctx, rules(j.config.Engine), func(state operations) (map[wire.AccountID]map[string]bool, error) {
		return state.ContentsInUse(), nil
	})
	err = cmp.Or(err, j.mayDelete())
	for _, id := range holders {
		if err == nil {
			err = j.contents.sweep(id, used[id], before)
		}
	}
	return err
}
