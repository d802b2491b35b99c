package blob

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// Lost picks the outputs that have gone from a storage account, or changed there. An output without a hash only has to exist.
func (s *Service) Lost(ctx context.Context, storage wire.StorageID, outputs []wire.TaskOutput) ([]wire.LostOutput, error) {
	return pick(ctx, outputs, func(ctx context.Context, output wire.TaskOutput) (*wire.LostOutput, error) {
		sum, err := s.hash(ctx, wire.BlobID{Storage: storage, Container: output.Container, Name: output.Name})
		switch {
		case wire.IsNotFound(err):
			return &wire.LostOutput{TaskOutput: output}, nil
		case err == nil && output.SHA256 != "" && output.SHA256 != sum:
			return &wire.LostOutput{TaskOutput: output, Changed: true}, nil
		}
		return nil, err
	})
}

// hash reads a blob only if no hash is stored with it, as when another program has written or copied it.
func (s *Service) hash(ctx context.Context, id wire.BlobID) (string, error) {
	blob, err := s.Stat(ctx, Caller{PastFaults: true}, id)
	if err != nil || blob.SHA256 != "" {
		return blob.SHA256, err
	}
	reader, err := s.Open(ctx, Caller{PastFaults: true}, id)
	if err != nil {
		return "", err
	}
	defer reader.Body.Close()
	return hashOf(reader.Body)
}

// Leftovers picks the blobs under a prefix that are still as deleted work left them.
func (s *Service) Leftovers(ctx context.Context, all []batch.Orphans, container, prefix string) (leftovers []wire.Leftover, _ error) {
	for _, orphans := range all {
		found, err := pick(ctx, orphans.Blobs, func(ctx context.Context, id wire.BlobID) (*wire.Leftover, error) {
			if id.Container != container || !strings.HasPrefix(id.Name, prefix) {
				return nil, nil
			}
			blob, err := s.Stat(ctx, Caller{PastFaults: true}, id)
			if wire.IsNotFound(err) || blob.Modified.After(orphans.Deleted) {
				return nil, nil
			}
			return &wire.Leftover{Name: id.Name, LeftBy: orphans.Name}, err
		})
		if err != nil {
			return nil, err
		}
		leftovers = append(leftovers, found...)
	}
	return leftovers, nil
}

// pick looks at a few items at a time, and gives in order what it finds.
func pick[T, Found any](ctx context.Context, items []T, look func(context.Context, T) (*Found, error)) (picked []Found, _ error) {
	found := make([]*Found, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for i, item := range items {
		group.Go(func() (err error) {
			found[i], err = look(ctx, item)
			return err
		})
	}
	err := group.Wait()
	for _, one := range slices.DeleteFunc(found, func(one *Found) bool { return one == nil }) {
		picked = append(picked, *one)
	}
	return picked, err
}
