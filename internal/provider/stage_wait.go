package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// rerunFailures has the failed tasks that a stage waits for run again, and with own those of the stage itself.
// It leaves out those that have failed during this apply, which has run them once already.
func (c *connection) rerunFailures(ctx context.Context, id wire.StageID, own bool) error {
	return c.RerunForStage(ctx, id, wire.StageRerun{FailedFor: new(wire.Duration(time.Since(c.configured))), Own: own})
}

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

// awaitWork is awaitStage for the work that an apply declares. If other work feeds that, what failed there before runs again.
func (c *connection) awaitWork(ctx context.Context, what string, id wire.StageID, fed bool) (*wire.StageStatus, error) {
	if fed {
		if err := c.rerunFailures(ctx, id, false); err != nil {
			return &wire.StageStatus{}, err
		}
	}
	return c.awaitStage(ctx, what, id)
}

// awaitStage waits until a task or an array has its final results, or nothing that feeds it can go on.
func (c *connection) awaitStage(ctx context.Context, what string, id wire.StageID) (*wire.StageStatus, error) {
	status := &wire.StageStatus{}
	err := awaitTasks(ctx, what, c.stageProgress(ctx, id, status))
	if _, obstructed := errors.AsType[*client.Obstructed](err); !obstructed || status.FailedUpstream == 0 {
		return status, err
	}
	failure, readErr := c.describeFirstFailure(ctx, id.Job.Account, status)
	if readErr != nil {
		return status, err
	}
	return status, fmt.Errorf("%s cannot finish, since %s that it needs failed. "+
		"The next apply runs only what failed again, and goes on from there.\n\n%s",
		what, wire.Count(status.FailedUpstream, "task"), failure)
}

func (c *connection) describeFirstFailure(ctx context.Context, account wire.AccountID, status *wire.StageStatus) (string, error) {
	first := orZero(status.FirstFailed)
	task, err := c.TaskWithOutput(ctx, wire.TaskID{Job: wire.JobID{Account: account, Name: first.Job}, Name: first.Task})
	if err != nil {
		return "", err
	}
	return describeFailure(task), nil
}
