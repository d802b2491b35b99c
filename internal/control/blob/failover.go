package blob

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// catchUpLimit is the age at which CatchUp stops waiting for a change to be copied.
	catchUpLimit = 3 * time.Second
	catchUpPause = 10 * time.Millisecond
)

// refusesWrites is true during an outage, unless the storage account has failed over to its GRS copy.
func refusesWrites(record wire.Storage) bool {
	return record.Outage != "" && record.FailedOver.IsZero()
}

// paused is true while an outage of either side stops replication.
func paused(record wire.Storage) bool { return refusesWrites(record) || record.CopyOutage != "" }

// writeThrough replicates a change before it is acknowledged. It does so after a failover, and always for a package.
//
// The outage is only staged and both sides are on one backend, so the change has already been made to the primary's files.
// Nothing needs copying back when the region returns, so no crash can lose the change or put it over a newer one.
func (s *Service) writeThrough(ctx context.Context, st *store, key string) error {
	if st.secondary == nil {
		return nil
	}
	record, err := s.record(ctx, st.id)
	if err != nil || paused(record) || record.FailedOver.IsZero() && !strings.HasPrefix(key, wire.PackageContainer+"/") {
		return err
	}
	for _, key := range append(st.secondary.conflictingKeys(key), key) {
		err = st.secondary.copyPending(key, func() error { return st.copy(ctx, key, noCheck) })
	}
	if wire.HasCode(err, wire.ContentMismatch, wire.BlobNameConflict) { // The blob was changed again meanwhile.
		return errChanged(st.id)
	}
	return st.clientError(err)
}

// conflictingKeys lists the pending keys that a file system cannot hold beside this one, such as a beside a/b.
// Their deletion must be replicated first.
func (c *secondary) conflictingKeys(key string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(c.pending)), func(other string) bool {
		return !strings.HasPrefix(key, other+"/") && !strings.HasPrefix(other, key+"/")
	})
}

// remove deletes a blob, and at once from the GRS copy too if writeThrough applies.
func (s *Service) remove(ctx context.Context, st *store, key string, check func() error) error {
	if err := st.remove(ctx, key, check); err != nil {
		return err
	}
	return s.writeThrough(ctx, st, key)
}

// CatchUp replicates recent changes without the usual delay, so that the tasks which a failover copies next find their inputs.
// It gives a time before which all changes are in the GRS copy, and so would survive the loss of the caller's location.
// It gives zero if there is nothing to wait for: there is no copy, or the caller's location already writes straight to it.
func (s *Service) CatchUp(ctx context.Context, id wire.StorageID, location string) time.Time {
	asked := time.Now()
	for {
		st, record, err := s.findStore(ctx, id)
		if err != nil || st.secondary == nil || !record.FailedOver.IsZero() && location != record.Location {
			return time.Time{}
		}
		copied, soon := st.secondary.expedite(asked)
		if !soon || paused(record) || !record.FailedOver.IsZero() || ctx.Err() != nil {
			return copied
		}
		time.Sleep(catchUpPause)
	}
}

// expedite lifts the delay from the changes made before a time.
// It gives the time up to which the copy is complete, and whether any of those changes is pending and recent enough to wait for.
func (c *secondary) expedite(before time.Time) (copied time.Time, soon bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	copied = before
	if before.After(c.expediteUntil) {
		c.expediteUntil = before
	}
	if !c.compared {
		return time.Unix(0, 0), false
	}
	for _, change := range c.pending {
		if change.since.Before(copied) {
			copied = change.since
		}
		soon = soon || change.since.Before(before) && time.Since(change.since) < catchUpLimit
	}
	return copied, soon
}
