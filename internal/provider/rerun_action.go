package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type rerunModel struct {
	JobID             string `tfsdk:"job_id"`
	WaitForCompletion bool   `tfsdk:"wait_for_completion"`
}

var rerunAction = &actionType[rerunModel]{
	name: "rerun_failed_tasks",
	role: wire.Submitter,
	description: "Queues a job's failed tasks again, with all their retries, whoever added them. " +
		"A failure that a task's `exit_conditions` tolerate stands. With OpenTofu, run `batchhub rerun`.",
	attributes: tfschema.Attributes{
		"job_id": {Type: types.StringType, Required: true, Spelling: jobID, Description: "The id of the job. Under a failover, its active side is meant."},
		"wait_for_completion": {Type: types.BoolType,
			Description: "Whether to wait until all the job's tasks have completed, and fail if any has failed. Default: `false`."},
	},
	invoke: rerunFailedTasks,
}

func rerunFailedTasks(ctx context.Context, c *connection, m *rerunModel, sendProgress func(string, ...any)) error {
	id := ignoreError(wire.ParseJobID(m.JobID))
	err := c.OnActiveSide(ctx, id, func(ctx context.Context, side wire.JobID) error {
		count, err := c.RerunFailed(ctx, side)
		if err == nil {
			sendProgress("Queued %s of job %s again.", wire.Count(count, "failed task"), side)
		}
		return err
	})
	if err != nil || !m.WaitForCompletion {
		return err
	}
	var progress wire.Progress
	err = c.OnActiveSide(ctx, id, func(ctx context.Context, side wire.JobID) error {
		return awaitTasks(ctx, "the tasks of job "+side.Name, func() (wire.Progress, error) {
			job, err := c.Job(withEndlessOutageWait(ctx), side)
			progress = orZero(job).Extra.Progress
			return progress, err
		})
	})
	if failed := progress.TaskCounts.Failed - progress.Tolerated; err == nil && failed > 0 {
		return fmt.Errorf("%s failed; \"batchhub why %s\" says how", wire.Count(failed, "task"), id)
	}
	return explainWait(ctx, err, "the tasks of job %s, which go on", id)
}
