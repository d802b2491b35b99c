package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

type jobStatusModel struct {
	jobModel
	WaitForTasks    bool               `tfsdk:"wait_for_tasks"`
	State           wire.JobState      `tfsdk:"state"`
	TerminateReason *string            `tfsdk:"terminate_reason"`
	TaskCounts      taskCountsModel    `tfsdk:"task_counts"`
	Tasks           []taskSummaryModel `tfsdk:"tasks"`
}

type taskCountsModel struct {
	Active    int `tfsdk:"active"`
	Running   int `tfsdk:"running"`
	Completed int `tfsdk:"completed"`
	Succeeded int `tfsdk:"succeeded"`
	Failed    int `tfsdk:"failed"`
}

var taskCounts = attribute{doc: "How many tasks are in each state.", object: attributes{
	"active":    {of: types.Int64Type, doc: "Queued."},
	"running":   {of: types.Int64Type, doc: "Running."},
	"completed": {of: types.Int64Type, doc: "Succeeded or failed."},
	"succeeded": {of: types.Int64Type, doc: "Completed with exit code 0."},
	"failed":    {of: types.Int64Type, doc: "Completed in any other way."},
}}

var jobDataSource = &dataSourceType[jobStatusModel]{
	name: "job",
	doc:  "A job and its tasks as they are now. Of a job in a failover, the tasks are those of the active side.",
	attributes: jobAttributes.with(attributes{
		"state":            {of: types.StringType, doc: "`active`, `disabling`, `disabled`, `terminating`, `completed` or `deleting`."},
		"terminate_reason": {of: types.StringType, doc: "Why the job ended, such as `AllTasksComplete`."},
		"task_counts":      taskCounts,
		"tasks":            {list: taskSummaryAttributes, doc: "The tasks, in order of name."},
	}).asOutputs().with(lookUpBy(jobID, "job")).with(attributes{
		"wait_for_tasks": {of: types.BoolType,
			doc: "Wait until every task has completed, well or badly. It fails if a task cannot start. Use `depends_on`, so that the tasks are added first."},
	}),
	waits: true,
	read:  readJobStatus,
}

func readJobStatus(ctx context.Context, c *connection, m *jobStatusModel) error {
	id := m.id()
	var tasks []wire.Task
	err := c.OnActiveSide(ctx, id, func(ctx context.Context, side wire.JobID) error {
		_, err := c.Job(ctx, side)
		if err == nil && m.WaitForTasks {
			err = awaitTasks(ctx, "the tasks of job "+side.Name, func() (wire.Progress, error) {
				job, err := c.Job(ctx, side)
				return orZero(job).Extra.Progress, err
			})
		}
		if err == nil {
			tasks, err = c.TaskStates(ctx, side)
		}
		return err
	})
	if err != nil {
		return whileWaiting(ctx, err, "the tasks of job %s", id.Name)
	}
	job, err := c.Job(ctx, id)
	if err != nil {
		return err
	}
	m.fill(job)
	m.State, m.TerminateReason, m.Tasks = job.State, orNull(job.ExecutionInfo.TerminateReason), []taskSummaryModel{}
	// Counting the list keeps the two true to each other while tasks run.
	var counts wire.TaskCounts
	for _, task := range tasks {
		m.Tasks = append(m.Tasks, summarize(&task))
		counts = counts.Plus(task.Progress().TaskCounts)
	}
	m.TaskCounts = taskCountsModel(counts)
	return nil
}
