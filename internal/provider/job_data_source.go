package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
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

var taskCounts = tfschema.Attribute{Description: "How many tasks are in each state.", SingleNested: tfschema.Attributes{
	"active":    {Type: types.Int64Type, Description: "Queued."},
	"running":   {Type: types.Int64Type, Description: "Running."},
	"completed": {Type: types.Int64Type, Description: "Succeeded or failed."},
	"succeeded": {Type: types.Int64Type, Description: "Completed with exit code 0."},
	"failed":    {Type: types.Int64Type, Description: "Completed in any other way."},
}}

var jobDataSource = &dataSourceType[jobStatusModel]{
	name:        "job",
	description: "A job and its tasks as they are now. Of a job in a failover, the tasks are those of the active side.",
	attributes: jobAttributes.With(tfschema.Attributes{
		"state":            {Type: types.StringType, Description: "`active`, `disabling`, `disabled`, `terminating`, `completed` or `deleting`."},
		"terminate_reason": {Type: types.StringType, Description: "Why the job ended, such as `AllTasksComplete`."},
		"task_counts":      taskCounts,
		"tasks":            {ListNested: taskSummaryAttributes, Description: "The tasks, in order of name."},
	}).AsReadOnly().With(idArgument(jobID, "job")).With(tfschema.Attributes{
		"wait_for_tasks": {Type: types.BoolType,
			Description: "Wait until every task has completed, well or badly. It fails if a task cannot start. " +
				"Use `depends_on`, so that the tasks are added first."},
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
		return explainWait(ctx, err, "the tasks of job %s", id.Name)
	}
	job, err := c.Job(ctx, id)
	if err != nil {
		return err
	}
	m.fill(job)
	m.State = job.State
	m.TerminateReason = orNull(job.ExecutionInfo.TerminateReason)
	m.Tasks = []taskSummaryModel{}
	wire.SortByName(tasks, func(task wire.Task) string { return task.ID })
	// Counting the list keeps the two true to each other while tasks run.
	var counts wire.TaskCounts
	for _, task := range tasks {
		m.Tasks = append(m.Tasks, summarize(&task))
		counts = counts.Plus(wire.TaskCountsOf(task.State, task.ExecutionInfo.Result))
	}
	m.TaskCounts = taskCountsModel(counts)
	return nil
}
