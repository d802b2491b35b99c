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
	// catchUpPatience is how old a change may get before nobody waits for its copy any more.
	catchUpPatience = 3 * time.Second
	catchUpPause    = 10 * time.Millisecond
)

// refusesWrites is true in any outage but one in which the copy has taken over.
func refusesWrites(record wire.Storage) bool {
	return record.Outage != "" && record.FailedOver.IsZero()
}

// paused is true while nothing reaches the copy.
func paused(record wire.Storage) bool { return refusesWrites(record) || record.CopyOutage != "" }

// writeThrough puts a change in the copy before it is acknowledged, if that has taken over or the change is to a package.
//
// Both sets of files are on one backend, so the change has been made to the primary's too, where
// the outage hides it. That is how it flows back: no crash can lose it on the way, or put it on top of a newer one.
func (s *Service) writeThrough(ctx context.Context, st *store, key string) error {
	if st.secondary == nil {
		return nil
	}
	record, err := s.record(ctx, st.id)
	if err != nil || paused(record) || record.FailedOver.IsZero() && !strings.HasPrefix(key, wire.PackageContainer+"/") {
		return err
	}
	for _, key := range append(st.secondary.inTheWayOf(key), key) {
		err = st.secondary.attempt(key, func() error { return st.copy(ctx, key, unchecked) })
	}
	if wire.HasCode(err, wire.ContentMismatch, wire.BlobNameConflict) { // Another change came between.
		return errChanged(st.id)
	}
	return st.explain(err)
}

// inTheWayOf lists the changed keys that a folder cannot hold beside one. The copy has yet to delete those.
func (c *secondary) inTheWayOf(key string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(c.pending)), func(other string) bool {
		return !strings.HasPrefix(key, other+"/") && !strings.HasPrefix(other, key+"/")
	})
}

// remove deletes a blob wherever it would be read.
func (s *Service) remove(ctx context.Context, st *store, key string, check func() error) error {
	if err := st.remove(ctx, key, check); err != nil {
		return err
	}
	return s.writeThrough(ctx, st, key)
}

// CatchUp has recent changes copied at once, so that the tasks which a failover copies next find their inputs.
// It gives the time before which no change can be lost with a reader's region, or zero if there is nothing to wait for.
func (s *Service) CatchUp(ctx context.Context, id wire.StorageID, location string) time.Time {
	asked := time.Now()
	for {
		st, record, err := s.find(ctx, id)
		if err != nil || st.secondary == nil || !record.FailedOver.IsZero() && location != record.Location {
			return time.Time{}
		}
		copied, soon := st.secondary.await(asked)
		if !soon || paused(record) || !record.FailedOver.IsZero() || ctx.Err() != nil {
			return copied
		}
		time.Sleep(catchUpPause)
	}
}

// await gives up to when the copy has all, and whether more of what came before a time is worth waiting for.
func (c *secondary) await(before time.Time) (copied time.Time, soon bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if copied = before; before.After(c.awaited) {
		c.awaited = before
	}
	if !c.compared {
		return time.Unix(0, 0), false
	}
	for _, change := range c.pending {
		if change.since.Before(copied) {
			copied = change.since
		}
		soon = soon || change.since.Before(before) && time.Since(change.since) < catchUpPatience
	}
	return copied, soon
}
