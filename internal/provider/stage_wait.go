package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// stageProgress keeps its latest reading in last.
func (c *connection) stageProgress(ctx context.Context, id wire.StageID, last *wire.StageStatus) func() (wire.Progress, error) {
	return func() (wire.Progress, error) {
		status, err := c.Stage(ctx, id)
		if err == nil {
			*last = *status
		}
		return last.Progress, err
	}
}

// awaitWork waits for a task or an array that the apply declares.
func (c *connection) awaitWork(ctx context.Context, what string, id wire.StageID, fed bool) (*wire.StageStatus, error) {
	if fed {
		return c.awaitPipeline(ctx, what, id, false)
	}
	status := &wire.StageStatus{}
	return status, awaitTasks(ctx, what, c.stageProgress(ctx, id, status))
}

// awaitPipeline runs again what has failed before a stage, and with own in it too. It then waits until the stage has its final results,
// or nothing that it needs can go on.
func (c *connection) awaitPipeline(ctx context.Context, what string, id wire.StageID, own bool) (*wire.StageStatus, error) {
	status := &wire.StageStatus{}
	// Tasks that have failed during this apply have had their run.
	err := c.RerunForStage(ctx, id, wire.StageRerun{FailedFor: new(wire.Duration(time.Since(c.configured))), Own: own})
	if err == nil {
		err = awaitTasks(ctx, what, c.stageProgress(ctx, id, status))
	}
	if _, obstructed := errors.AsType[*client.Obstructed](err); !obstructed || status.FailedUpstream == 0 {
		return status, err
	}
	summary := fmt.Sprintf("%s cannot finish, since %s that it needs failed", what, wire.Count(status.FailedUpstream, "task"))
	return status, c.failureOf(ctx, id.Job.Account, status, summary)
}

// failureOf follows a summary with the remedy, and with how the first task failed.
func (c *connection) failureOf(ctx context.Context, account wire.AccountID, status *wire.StageStatus, summary string) error {
	remedy, first := "The next apply runs only what failed again, and goes on from there.", orZero(status.FirstFailed)
	if status.EndedJob != "" {
		remedy = jobHasEnded(wire.JobID{Name: status.EndedJob}).Message.Value
	}
	task, err := c.TaskWithOutput(ctx, wire.TaskID{Job: wire.JobID{Account: account, Name: first.Job}, Name: first.Task})
	if err != nil {
		return fmt.Errorf("%s. %s", summary, remedy)
	}
	return fmt.Errorf("%s. %s\n\n%s", summary, remedy, describeFailure(task))
}
