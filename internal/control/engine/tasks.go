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
	return untilCurrent(func() ([]wire.Task, error) { return e.readTasks(ctx, id, page) })
}

// readsWhileOutdated is far more than changes can cause, and ends the reading of items that the database has lost.
const readsWhileOutdated = 100

// untilCurrent repeats a read, made outside the engine's lock, that a change has outdated.
func untilCurrent[T any](read func() (T, error)) (value T, err error) {
	for range readsWhileOutdated {
		if value, err = read(); !errors.Is(err, batch.ErrPageOutdated) {
			return value, err
		}
	}
	return value, wire.Errorf(wire.ServerBusy, "The tasks kept changing while they were read. Try again. If that goes on, the database is damaged.")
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
	return e.taskViews(ctx, id, scope, found)
}

func (e *Engine) taskViews(ctx context.Context, id wire.JobID, scope batch.SearchScope, found []batch.Candidate) ([]wire.Task, error) {
	tasks, err := batch.DecodeCandidates(id, found)
	if err != nil {
		return nil, err
	}
	return Get(ctx, e.fullAccess(), func(s *batch.State) ([]wire.Task, error) { return s.TaskViews(id, scope, tasks) })
}
