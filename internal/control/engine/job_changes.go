package engine

import (
	"context"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// Changes returns a page of a paired job's changes for a failover to copy. The tasks' output is read outside the engine's lock.
func (e *Engine) Changes(ctx context.Context, id wire.JobID, cursor wire.Cursor, copied time.Time) (*wire.Mirror, error) {
	var outputs map[*wire.Outcome]int64
	mirror, err := Get(ctx, e.fullAccess(), func(s *batch.State) (mirror *wire.Mirror, err error) {
		mirror, outputs, err = s.MirrorPage(id, cursor, copied)
		return mirror, err
	})
	for outcome, serial := range outputs {
		if err == nil {
			outcome.Output, err = e.config.Store.Output(ctx, serial)
		}
	}
	return mirror, err
}
