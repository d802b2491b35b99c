package engine

import (
	"context"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// PutArray makes a job's tasks match an array. The items are checked, sorted and encoded outside the engine's lock.
func (e *Engine) PutArray(ctx context.Context, id wire.JobID, put wire.ArrayPut) (wire.ArrayChange, error) {
	prepared := e.rules.PrepareArray(put)
	return Get(ctx, e.fullAccess(), func(s *batch.State) (wire.ArrayChange, error) { return s.PutArray(id, prepared) })
}

// ContentsInUse gives, for every account, the SHA-256 of each uploaded file that something may yet ask for.
// The items of arrays are read outside the engine's lock, and again if an array changed meanwhile.
func (e *Engine) ContentsInUse(ctx context.Context) (map[wire.AccountID]map[string]bool, error) {
	return untilCurrent(func() (map[wire.AccountID]map[string]bool, error) {
		contents, err := Get(ctx, e.fullAccess(), func(s *batch.State) (batch.UsedContents, error) { return s.ContentsInUse(), nil })
		if err != nil {
			return nil, err
		}
		return contents.Read(itemReader(ctx, e.config.Store))
	})
}

func itemReader(ctx context.Context, store Store) func(serial int64) ([]byte, error) {
	return func(serial int64) ([]byte, error) { return store.ListedItemPage(ctx, serial) }
}
