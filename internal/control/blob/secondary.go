package blob

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// copyDelay is the minimum replication lag. It is there so that a staged outage can catch the copy behind.
const copyDelay = time.Second

var errPaused = errors.New("a side is down")

// secondary tracks the changes that a GRS storage account's copy does not have yet.
// They are not stored: when the engine starts, it finds them again by comparing the two sides.
type secondary struct {
	prefix string

	// copying lets one copy of a key run at a time, so that an older version cannot overwrite a newer.
	copying [keyLocks]sync.Mutex

	mu       sync.Mutex
	compared bool
	// Changes made up to expediteUntil are copied without the delay.
	expediteUntil time.Time
	pending       map[string]change
}

// change sums up the changes to one key that have not been copied.
type change struct {
	// since and last are when the first and the latest of them were made.
	since, last time.Time
	// count tells whether the key changed again while it was being copied.
	count int
	// inProgress counts those that have begun and not ended.
	inProgress int
}

// markPending records a change that has already ended.
func (c *secondary) markPending(key string, at time.Time) { c.begin(key, at)() }

// begin records a change before it is made, since readers may see the new blob while the change still waits for the disk.
func (c *secondary) begin(key string, at time.Time) (end func()) {
	step := func(inProgress int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		last := c.pending[key]
		c.pending[key] = change{since: cmp.Or(last.since, at), last: at, count: last.count + 1, inProgress: last.inProgress + inProgress}
	}
	step(1)
	return func() { step(-1) }
}

func (c *secondary) status() *wire.Secondary {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := &wire.Secondary{Pending: len(c.pending), Comparing: !c.compared}
	for _, change := range c.pending {
		status.LagSeconds = max(status.LagSeconds, time.Since(change.since).Round(time.Millisecond).Seconds())
	}
	return status
}

// lags reports whether the copy may lack a change to a key that matches.
// cutOff is such a key if its change came before the failover, and so cannot be copied until the region returns.
func (c *secondary) lags(matches func(key string) bool, failedOver time.Time) (lags bool, cutOff string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, change := range c.pending {
		if !matches(key) {
			continue
		}
		lags = true
		if change.last.Before(failedOver) {
			return true, key
		}
	}
	return lags || !c.compared, ""
}

// due lists the keys to copy, oldest first.
func (c *secondary) due(failedOver time.Time) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(c.pending)), func(key string) bool {
		change := c.pending[key]
		return change.last.Before(failedOver) || time.Since(change.since) < copyDelay && change.since.After(c.expediteUntil)
	})
	slices.SortFunc(keys, func(a, b string) int { return c.pending[a].since.Compare(c.pending[b].since) })
	return keys
}

// copyPending runs the copy of one key if that is pending. The key stays pending if it changed meanwhile, or is still changing.
func (c *secondary) copyPending(key string, run func() error) error {
	lock := &c.copying[lockOf(key)]
	lock.Lock()
	defer lock.Unlock()
	c.mu.Lock()
	before, began := c.pending[key], time.Now()
	c.mu.Unlock()
	if before.count == 0 {
		return nil
	}
	if err := run(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := c.pending[key]; now.count == before.count && now.inProgress == 0 {
		delete(c.pending, key)
	} else {
		now.since = began
		c.pending[key] = now
	}
	return nil
}

// compare lists both sides to find what the copy lacks. It does nothing once that has succeeded.
func (st *store) compare(ctx context.Context) error {
	c := st.secondary
	if !c.status().Comparing {
		return nil
	}
	copies := map[string]object{}
	err := forEachObject(ctx, st.backend, c.prefix, func(o object) error {
		copies[strings.TrimPrefix(o.key, c.prefix)] = o
		return nil
	})
	if err != nil {
		return err
	}
	err = forEachObject(ctx, st.backend, "", func(o object) error {
		copied, exists := copies[o.key]
		delete(copies, o.key)
		same := exists && o.size == copied.size && (o.sha256 == copied.sha256 || o.sha256 == "" && !o.modified.After(copied.modified))
		if _, isBlob := toBlob(o, ""); isBlob && !same {
			c.markPending(o.key, o.modified)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for key := range copies {
		c.markPending(key, time.Now())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.compared = true
	return nil
}

// replicate brings the copy up to date. It stops early if an outage pauses replication, or a failover begins or ends.
func (s *Service) replicate(ctx context.Context, st *store) error {
	if st.secondary == nil {
		return nil
	}
	if err := st.compare(ctx); err != nil {
		return st.clientError(err)
	}
	before, err := s.record(ctx, st.id)
	if err != nil {
		return err
	}
	checkReplicating := func() error {
		if record, err := s.record(ctx, st.id); err != nil || paused(record) || !record.FailedOver.Equal(before.FailedOver) {
			return errPaused
		}
		return nil
	}
	var copies errgroup.Group // It has no context, since one blob's failure must not hold up the rest.
	copies.SetLimit(parallelism)
	for _, key := range st.secondary.due(before.FailedOver) {
		if checkReplicating() != nil || ctx.Err() != nil {
			break
		}
		copies.Go(func() error {
			err := st.secondary.copyPending(key, func() error { return st.copy(ctx, key, checkReplicating) })
			// A later pass resolves these: replication is paused, a conflicting delete is still pending, or the blob changed meanwhile.
			if errors.Is(err, errPaused) || wire.HasCode(err, wire.BlobNameConflict, wire.ContentMismatch) {
				return nil
			}
			return err
		})
	}
	return st.clientError(copies.Wait())
}

func (st *store) copy(ctx context.Context, key string, check func() error) error {
	target := st.secondary.prefix + key
	o, err := st.backend.stat(ctx, key)
	var reader *Reader
	if err == nil {
		reader, err = st.backend.open(ctx, key)
	}
	if errors.Is(err, errMissing) {
		return st.guard(target, check)(func() error { return st.backend.remove(ctx, target) })
	} else if err != nil {
		return err
	}
	defer reader.Body.Close()
	if o.sha256 == "" {
		if o.sha256, err = hashOf(reader.Body); err != nil {
			return err
		}
		if _, err := reader.Body.Seek(0, io.SeekStart); err != nil {
			return err
		}
	}
	if copied, err := st.backend.stat(ctx, target); err == nil && copied.sha256 == o.sha256 {
		return nil
	}
	_, err = st.backend.put(ctx, target, Upload{interruptible{ctx, reader.Body}, o.sha256}.verified(), st.guard(target, check))
	return err
}

// interruptible keeps a large copy from holding up the engine's exit.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// dropSecondary deletes the copy. If the update then fails and the storage account stays GRS, the copy is rebuilt.
func (st *store) dropSecondary(ctx context.Context) error {
	st.secondary.mu.Lock()
	st.secondary.compared = false
	st.secondary.mu.Unlock()
	return st.clientError(forEachObject(ctx, st.backend, st.secondary.prefix, func(o object) error { return st.backend.remove(ctx, o.key) }))
}
