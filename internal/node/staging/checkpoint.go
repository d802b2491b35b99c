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
	// saved is the state of the folder that is in storage, if that is known.
	saved state
	// stored is true if there may be a blob.
	stored    bool
	lastFault string
}

func (c *checkpoint) restore(ctx context.Context) error {
	err := c.node.try(ctx, func(ctx context.Context) error {
		if c.Checkpoint.Storage == (wire.StorageID{}) {
			return errUnlinked
		}
		err := c.node.fetchZip(ctx, c.Checkpoint, "", c.folder)
		if c.stored = err == nil; causeOf(err) == noBlob {
			return os.MkdirAll(c.folder, 0o750)
		}
		return err
	})
	if err != nil {
		return fetching.explain(err, "The checkpoint %q in %s could not be restored (delete it to start afresh)", c.Checkpoint.Name, c.store)
	}
	if found, err := scan(c.folder); err == nil {
		c.saved = found.state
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
	saving, cancel := c.grace(ctx)
	defer cancel()
	if c.save(saving) != nil && saving.Err() != nil {
		c.note(uploadErrors, "The task was stopped, and its checkpoint could not be saved in time.")
	}
}

// discard leaves the blob if it must: the task has succeeded either way.
func (c *checkpoint) discard(ctx context.Context) {
	if !c.stored {
		return
	}
	ctx, cancel := c.grace(ctx)
	defer cancel()
	if err := c.node.try(ctx, func(ctx context.Context) error { return c.store.remove(ctx, c.Checkpoint.Name) }); err != nil {
		c.note(uploadErrors, "The checkpoint could not be deleted: %s.", reason(err))
	}
}

// grace outlasts a stop for a time, unless the node is cut off then: one that has crashed saves nothing.
func (c *checkpoint) grace(ctx context.Context) (context.Context, context.CancelFunc) {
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

// save notes a fault in the task's log, once, and fails nothing: the task may well succeed without it.
func (c *checkpoint) save(ctx context.Context) error {
	if found, err := scan(c.folder); err == nil && found.state == c.saved {
		return nil
	}
	err := c.node.try(ctx, func(ctx context.Context) error {
		file, err := c.node.scratchFile()
		if err != nil {
			return err
		}
		defer file.Close()
		packed, err := c.packSteady(ctx, file)
		if err != nil {
			return err
		}
		c.saved, c.stored = state{}, true
		if err = c.store.put(ctx, c.Checkpoint.Name, file, nil); err == nil {
			c.saved = packed
		}
		return err
	})
	if err != nil && ctx.Err() == nil && reason(err) != c.lastFault {
		c.lastFault = reason(err)
		c.note(uploadErrors, "The checkpoint could not be saved: %s.", c.lastFault)
	}
	return err
}

// packSteady packs the folder again if it changed meanwhile. It gives the state that it packed, if it is sure of that.
func (c *checkpoint) packSteady(ctx context.Context, file *os.File) (state, error) {
	for tries := 1; ; tries++ {
		before, err := scan(c.folder)
		if err == nil {
			_, err = file.Seek(0, io.SeekStart)
		}
		if err == nil {
			err = errors.Join(file.Truncate(0), before.pack(ctx, file))
		}
		after, _ := scan(c.folder) // One that fails differs.
		switch steady := err == nil && after.state == before.state; {
		case steady && !before.fresh:
			return before.state, nil
		case steady || tries == packTries || ctx.Err() != nil:
			return state{}, err
		}
	}
}
