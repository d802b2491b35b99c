package batchapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const (
	maxCollectionSize = 100
	terminateTimeout  = 10 * time.Second
)

func taskID(task wire.Task) string { return task.ID }

func (c *call) readTask(s operations) (wire.Task, error) {
	task, _, err := s.Task(c.task())
	return task, err
}

func (c *call) taskStamp(s operations) (wire.Stamp, string, error) {
	task, err := c.readTask(s)
	return task.Stamp, task.URL, err
}

func (c *call) changeTask(status int, body any, operation func(operations) error) error {
	return c.change(status, body, c.withNewETag(c.taskStamp, operation))
}

func addTask(c *call) error {
	spec := wire.NewTaskSpec()
	return c.change(http.StatusCreated, &spec, func(s operations) error {
		stamp, url, err := s.AddTask(c.job(), spec)
		if err == nil {
			c.setObjectHeaders(stamp, url)
		}
		return err
	})
}

// addTaskCollection gives each task a result of its own, so that an invalid one does not stop the others.
func addTaskCollection(c *call) error {
	var collection struct {
		Value []json.RawMessage `json:"value"`
	}
	if err := c.read(&collection); err != nil {
		return err
	}
	if size := len(collection.Value); size > maxCollectionSize {
		return wire.Errorf(wire.RequestBodyTooLarge, "The collection has %d tasks, and the limit is %d. Send fewer at a time.", size, maxCollectionSize)
	}
	specs, errs := make([]wire.TaskSpec, len(collection.Value)), make([]error, len(collection.Value))
	for i, body := range collection.Value {
		specs[i] = wire.NewTaskSpec()
		errs[i] = decode(body, &specs[i])
		if errs[i] != nil {
			specs[i].ID = idOf(body)
		}
	}
	return show(c, func(s operations) (wire.List[wire.TaskAddResult], error) {
		results := wire.List[wire.TaskAddResult]{Value: make([]wire.TaskAddResult, len(specs))}
		if err := s.CheckJobNotEnded(c.job()); err != nil {
			return results, err
		}
		for i, spec := range specs {
			result := wire.TaskAddResult{Status: wire.TaskAdded, TaskID: spec.ID}
			if errs[i] == nil {
				var stamp wire.Stamp
				stamp, result.Location, errs[i] = s.AddTask(c.job(), spec)
				result.ETag, result.LastModified = stamp.ETag, stamp.LastModified
			}
			if errors.As(errs[i], &result.Error) {
				result.Status = wire.TaskRefused
			}
			results.Value[i] = result
		}
		return results, nil
	})
}

// idOf extracts the id of a task that failed to decode, since the decoder may have stopped before it.
func idOf(task []byte) string {
	var named struct {
		ID string `json:"id"`
	}
	_ = json.Unmarshal(task, &named) // Without a valid id, the task's result has an empty one.
	return named.ID
}

func (c *call) tasksOf(job wire.JobID) func(batch.Page) ([]wire.Task, error) {
	return func(page batch.Page) ([]wire.Task, error) { return c.engine.Tasks(c.r.Context(), job, page) }
}

func listTasks(c *call) error {
	return list(c, maxPageSize, taskID, c.tasksOf(c.job()), c.expandTaskStats)
}

func getTask(c *call) error {
	fetch := func() (wire.Task, error) { return c.engine.Task(c.r.Context(), c.task(), c.expands(expandOutput)) }
	return showFetched(c, fetch, func(task *wire.Task) error { return c.applyReadConditions(task.Stamp, task.URL) }, c.expandTaskStats)
}

// listSubtasks needs no second page, as a task has at most a hundred instances.
func listSubtasks(c *call) error {
	return list(c, maxPageSize, func(subtask wire.Subtask) string { return strconv.Itoa(subtask.ID) },
		fromState(c, c.task(), func(s operations, id wire.TaskID, _ batch.Page) ([]wire.Subtask, error) { return s.Subtasks(id) }))
}

func updateTask(c *call) error {
	update := wire.TaskUpdate{Constraints: wire.NewTaskConstraints()}
	if err := readUpdate(c, &update, c.readTask); err != nil {
		return err
	}
	return c.changeTask(http.StatusOK, nil, func(s operations) error { return s.UpdateTask(c.task(), update.Constraints) })
}

func deleteTask(c *call) error {
	return c.change(http.StatusOK, nil, c.withConditions(c.taskStamp, func(s operations) error { return s.DeleteTask(c.task()) }))
}

// terminateTask answers once the task reads as completed, as callers expect, unless its node is slow to confirm.
func terminateTask(c *call) error {
	terminate := c.withNewETag(c.taskStamp, func(s operations) error { return s.TerminateTask(c.task()) })
	if err := rules(c.engine).Do(c.r.Context(), terminate); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.r.Context(), terminateTimeout)
	defer cancel()
	_ = rules(c.engine).Await(ctx, func(s operations) bool {
		task, _, err := s.Task(c.task())
		return err != nil || task.State != wire.TaskRunning && task.State != wire.TaskPreparing
	})
	httpjson.Write(c.w, http.StatusNoContent, nil)
	return nil
}

func reactivateTask(c *call) error {
	return c.changeTask(http.StatusNoContent, nil, func(s operations) error { return s.ReactivateTask(c.task()) })
}
