package workdir

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// parallelFiles keeps a disk or a connection busy, and stays far below any limit on open files.
const parallelFiles = 8

// Each calls do for a few files at a time, and stops at the first error.
func Each[T any](ctx context.Context, files []T, do func(context.Context, *T) error) error {
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(parallelFiles)
	for i := 0; i < len(files) && inner.Err() == nil; i++ {
		group.Go(func() error { return do(inner, &files[i]) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
