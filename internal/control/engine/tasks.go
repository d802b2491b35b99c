package engine

import (
	"context"
	"errors"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// Task reads a task, with the saved tail of its output if withOutput is set.
func (e *Engine) Task(ctx context.Context, id wire.TaskID, withOutput bool) (wire.Task, error) {
	var serial int64
	task, err := Get(ctx, e.fullAccess(), func(s *batch.State) (task wire.Task, err error) {
		task, serial, err = s.Task(id)
		return task, err
	})
	if err == nil && withOutput {
		task.Extra.Output, err = e.config.Store.Output(ctx, serial)
	}
	return task, err
}

// Tasks lists one page of a job's tasks. The page is read and decoded outside the engine's lock, and again if it became outdated meanwhile.
func (e *Engine) Tasks(ctx context.Context, id wire.JobID, page batch.Page) ([]wire.Task, error) {
	for {
		if tasks, err := e.readTasks(ctx, id, page); !errors.Is(err, batch.ErrPageOutdated) {
			return tasks, err
		}
	}
}

func (e *Engine) readTasks(ctx context.Context, id wire.JobID, page batch.Page) ([]wire.Task, error) {
	scope, err := Get(ctx, e.fullAccess(), func(s *batch.State) (batch.SearchScope, error) { return s.SearchScope(id) })
	if err != nil {
		return nil, err
	}
	scan := taskScan{store: e.config.Store, scope: scope}
	found, _, err := scan.read(ctx, page)
	if err != nil {
		return nil, err
	}
	return e.taskViews(ctx, id, found)
}

func (e *Engine) taskViews(ctx context.Context, id wire.JobID, found []batch.Candidate) ([]wire.Task, error) {
	tasks, err := batch.DecodeCandidates(id, found)
	if err != nil {
		return nil, err
	}
	return Get(ctx, e.fullAccess(), func(s *batch.State) ([]wire.Task, error) { return s.TaskViews(id, tasks) })
}
