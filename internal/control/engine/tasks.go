package engine

import (
	"context"
	"errors"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// Task reads a task, with the saved end of its output if asked.
func (e *Engine) Task(ctx context.Context, id wire.TaskID, withOutput bool) (wire.Task, error) {
	var serial int64
	task, err := Get(ctx, e.whole(), func(s *batch.State) (task wire.Task, err error) {
		task, serial, err = s.Task(id)
		return task, err
	})
	if err == nil && withOutput {
		task.Extra.Output, err = e.config.Store.Output(ctx, serial)
	}
	return task, err
}

// Tasks lists a job's tasks. The page is read and decoded without holding up the scheduler.
func (e *Engine) Tasks(ctx context.Context, id wire.JobID, page batch.Page) ([]wire.Task, error) {
	return e.storedTasks(ctx, id, func(job int64) ([][]byte, error) { return e.config.Store.Tasks(ctx, job, page) })
}

// FindTasks is Tasks for those that match a search.
func (e *Engine) FindTasks(ctx context.Context, id wire.JobID, search batch.Search) ([]wire.Task, error) {
	return e.storedTasks(ctx, id, func(job int64) ([][]byte, error) { return e.config.Store.FindTasks(ctx, job, search) })
}

func (e *Engine) storedTasks(ctx context.Context, id wire.JobID, read func(job int64) ([][]byte, error)) ([]wire.Task, error) {
	for {
		if tasks, err := e.readTasks(ctx, id, read); !errors.Is(err, batch.ErrPageOutdated) {
			return tasks, err
		}
	}
}

func (e *Engine) readTasks(ctx context.Context, id wire.JobID, read func(job int64) ([][]byte, error)) ([]wire.Task, error) {
	serial, err := Get(ctx, e.whole(), func(s *batch.State) (int64, error) { return s.JobSerial(id) })
	if err != nil {
		return nil, err
	}
	records, err := read(serial)
	if err != nil {
		return nil, err
	}
	tasks, err := batch.DecodeTasks(id, records)
	if err != nil {
		return nil, err
	}
	return Get(ctx, e.whole(), func(s *batch.State) ([]wire.Task, error) { return s.PresentTasks(id, tasks) })
}
