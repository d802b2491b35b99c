package dashboard

import (
	"context"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// sortedJobSize is the most tasks that are read at once, to put t-2 before t-10. A larger job is paged in the store's order of bytes.
const sortedJobSize = 1000

// pageOfTasks is findTasks in the order that people expect, where the job is small enough.
func (d dashboard) pageOfTasks(ctx context.Context, id wire.JobID, counts wire.TaskCounts, state string, search batch.Search) ([]wire.Task, error) {
	if counts.Total() > sortedJobSize {
		return d.findTasks(ctx, id, counts, state, search)
	}
	after := search.After
	search.Page = batch.Page{Size: sortedJobSize}
	tasks, err := d.findTasks(ctx, id, counts, state, search)
	tasks = slices.DeleteFunc(tasks, func(task wire.Task) bool { return wire.CompareNames(wire.Fold(task.ID), after) <= 0 })
	wire.SortByName(tasks, func(task wire.Task) string { return task.ID })
	return tasks, err
}

// findTasks returns at least a page of the tasks in a state, if there are so many. The counts avoid a search that would find nothing.
func (d dashboard) findTasks(ctx context.Context, id wire.JobID, counts wire.TaskCounts, state string, search batch.Search) ([]wire.Task, error) {
	count, known := map[string]int{
		"": counts.Total(), "queued": counts.Active, "running": counts.Running, "succeeded": counts.Succeeded, "failed": counts.Failed,
	}[state]
	if !known {
		return nil, wire.Errorf(wire.InvalidQueryParameterValue, "The parameter state takes queued, running, succeeded or failed.")
	}
	if count == 0 {
		return nil, nil
	}
	search.Size = min(search.Size, count)
	switch state {
	case "running":
		return d.runningTasks(ctx, id, search)
	case "queued":
		return d.queuedTasks(ctx, id, search)
	case "succeeded":
		search.Result = new(wire.Success)
	case "failed":
		search.Result = new(wire.Failure)
	}
	return d.Engine.FindTasks(ctx, id, search)
}

func (d dashboard) runningTasks(ctx context.Context, id wire.JobID, search batch.Search) ([]wire.Task, error) {
	return engine.Get(ctx, rules(d.Engine), func(s operations) (tasks []wire.Task, err error) {
		keys, err := s.RunningTasks(id)
		for _, key := range keys {
			if key > search.After && strings.HasPrefix(key, search.Prefix) && len(tasks) < search.Size {
				task, _, _ := s.Task(wire.TaskID{Job: id, Name: key}) // A running task is in memory, so this cannot fail.
				tasks = append(tasks, task)
			}
		}
		return tasks, err
	})
}

// queuedTasks filters out the running tasks, since the store knows only that a task is unfinished.
func (d dashboard) queuedTasks(ctx context.Context, id wire.JobID, search batch.Search) (queued []wire.Task, err error) {
	wanted := search.Size
	for search.Result = new(wire.Result); len(queued) < wanted; search.Size = pageSize {
		unfinished, err := d.Engine.FindTasks(ctx, id, search)
		if err != nil || len(unfinished) == 0 {
			return queued, err
		}
		search.After = wire.Fold(unfinished[len(unfinished)-1].ID)
		queued = append(queued, slices.DeleteFunc(unfinished, func(task wire.Task) bool { return task.State != wire.TaskActive })...)
	}
	return queued, nil
}
