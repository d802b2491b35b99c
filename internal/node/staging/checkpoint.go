package staging

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	// lastSaveGrace is how long a run that was stopped may go on saving. An engine that shuts down waits longer than this.
	lastSaveGrace = 20 * time.Second
	// packTries is how often a folder that changes meanwhile is packed, before it is taken as it comes.
	packTries = 3
)

// checkpoint keeps a folder in one blob, so that a rerun gets the whole of one save.
type checkpoint struct {
	*Run
	store  linkedContainer
	folder string
	// saved is the fingerprint of the folder that is in storage, if that is known.
	saved fingerprint
	// stored is true if there may be a blob.
	stored    bool
	lastError string
}

func (c *checkpoint) restore(ctx context.Context) error {
	err := c.node.retry(ctx, func(ctx context.Context) error {
		if c.Checkpoint.Storage == (wire.StorageID{}) {
			return errUnlinked
		}
		err := c.node.fetchZip(ctx, c.Checkpoint, "", c.folder)
		c.stored = err == nil
		if causeOf(err) == noBlob {
			return os.MkdirAll(c.folder, 0o750)
		}
		return err
	})
	if err != nil {
		return fetching.explain(err, "The checkpoint %q in %s could not be restored (delete it to start afresh)", c.Checkpoint.Name, c.store)
	}
	if found, err := scan(c.folder); err == nil {
		c.saved = found.fingerprint
	}
	return nil
}

func (c *checkpoint) keepSaving(ctx context.Context) {
	for {
		select {
		case <-time.After(time.Duration(c.CheckpointInterval)):
			if causeOf(c.save(ctx)) == superseded {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

func (c *checkpoint) saveLast(ctx context.Context) {
	saving, cancel := c.withGrace(ctx)
	defer cancel()
	if c.save(saving) != nil && saving.Err() != nil {
		c.note(uploadErrors, "The task was stopped, and its checkpoint could not be saved in time.")
	}
}

// discard deletes the blob. A failure is only logged, since the task has succeeded either way.
func (c *checkpoint) discard(ctx context.Context) {
	if !c.stored {
		return
	}
	ctx, cancel := c.withGrace(ctx)
	defer cancel()
	if err := c.node.retry(ctx, func(ctx context.Context) error { return c.store.remove(ctx, c.Checkpoint.Name) }); err != nil {
		c.note(uploadErrors, "The checkpoint could not be deleted: %s.", reason(err))
	}
}

// withGrace gives a context that ends lastSaveGrace after ctx. If the node is cut off it ends with ctx, since a crashed node saves nothing.
func (c *checkpoint) withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() {
		if c.node.isCutOff() {
			cancel()
		} else {
			time.AfterFunc(lastSaveGrace, cancel)
		}
	})
	return longer, func() {
		unwatch()
		cancel()
	}
}

// save uploads the folder if it has changed. An error goes to the task's log, once, and does not fail the task, which may succeed without it.
func (c *checkpoint) save(ctx context.Context) error {
	if found, err := scan(c.folder); err == nil && found.fingerprint == c.saved {
		return nil
	}
	err := c.node.retry(ctx, func(ctx context.Context) error {
		file, err := c.node.scratchFile()
		if err != nil {
			return err
		}
		defer file.Close()
		packed, err := c.packConsistently(ctx, file)
		if err != nil {
			return err
		}
		c.saved = fingerprint{}
		c.stored = true
		if _, err = c.store.put(ctx, c.Checkpoint.Name, file, nil); err == nil {
			c.saved = packed
		}
		return err
	})
	if err != nil && ctx.Err() == nil && reason(err) != c.lastError {
		c.lastError = reason(err)
		c.note(uploadErrors, "The checkpoint could not be saved: %s.", c.lastError)
	}
	return err
}

// packConsistently packs the folder again if it changed meanwhile. It gives the fingerprint of what it packed, if it is sure of that.
func (c *checkpoint) packConsistently(ctx context.Context, file *os.File) (fingerprint, error) {
	for tries := 1; ; tries++ {
		before, err := scan(c.folder)
		if err == nil {
			_, err = file.Seek(0, io.SeekStart)
		}
		if err == nil {
			err = errors.Join(file.Truncate(0), before.pack(ctx, file))
		}
		after, _ := scan(c.folder) // A failed scan counts as a change.
		switch unchanged := err == nil && after.fingerprint == before.fingerprint; {
		case unchanged && !before.fresh:
			return before.fingerprint, nil
		case unchanged || tries == packTries || ctx.Err() != nil:
			return fingerprint{}, err
		}
	}
}
