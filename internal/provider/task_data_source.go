package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type taskSummaryModel struct {
	Name         string         `tfsdk:"name"`
	State        wire.TaskState `tfsdk:"state"`
	Result       *wire.Result   `tfsdk:"result"`
	ExitCode     *int           `tfsdk:"exit_code"`
	Failure      *string        `tfsdk:"failure"`
	FailureCode  *string        `tfsdk:"failure_code"`
	RetryCount   int            `tfsdk:"retry_count"`
	RequeueCount int            `tfsdk:"requeue_count"`
	Pool         *string        `tfsdk:"pool"`
	Node         *string        `tfsdk:"node"`
	Zone         *string        `tfsdk:"zone"`
	WaitingFor   *string        `tfsdk:"waiting_for"`
}

var taskSummaryAttributes = tfschema.Attributes{
	"name":          {Type: types.StringType, Description: "The task's name."},
	"state":         {Type: types.StringType, Description: "`active`, `running` or `completed`."},
	"result":        {Type: types.StringType, Description: "`success` or `failure`, once it has completed."},
	"exit_code":     {Type: types.Int64Type, Description: "Its exit code, if it completed by exiting."},
	"failure":       {Type: types.StringType, Description: "How it failed, if it did."},
	"failure_code":  {Type: types.StringType, Description: "The name of that failure, such as `FailureExitCode` or `OutOfMemory`."},
	"retry_count":   {Type: types.Int64Type, Description: "How often it was tried again after a non-zero exit."},
	"requeue_count": {Type: types.Int64Type, Description: "How often it was interrupted and queued again."},
	"pool":          {Type: types.StringType, Description: "The name of the pool on which it last started."},
	"node":          {Type: types.StringType, Description: "The node on which it last started."},
	"zone":          {Type: types.StringType, Description: "That node's zone."},
	"waiting_for":   {Type: types.StringType, Description: "Why it has not started, while it is `active`."},
}

func summarize(task *wire.Task) taskSummaryModel {
	execution := task.ExecutionInfo
	m := taskSummaryModel{
		Name: task.ID, State: task.State, Result: orNull(execution.Result), ExitCode: execution.ExitCode,
		RetryCount: execution.RetryCount, RequeueCount: execution.RequeueCount, Zone: orNull(task.Extra.Zone),
	}
	if failure := execution.FailureInfo; failure != nil {
		m.Failure, m.FailureCode = &failure.Message, &failure.Code
	}
	if node := task.NodeInfo; node != nil {
		m.Pool, m.Node = &node.PoolID, &node.NodeID
	}
	if wait := task.Extra.Waiting; wait != nil {
		m.WaitingFor = &wait.Message
	}
	return m
}

type taskStatusModel struct {
	taskSummaryModel
	ID          string `tfsdk:"id"`
	CommandLine string `tfsdk:"command_line"`
	Stdout      string `tfsdk:"stdout"`
	Stderr      string `tfsdk:"stderr"`
}

var taskDataSource = &dataSourceType[taskStatusModel]{
	name:        "task",
	description: "A task as it is now, with the end of its output. It reads an array's tasks too, and those that a Batch client added.",
	attributes: taskSummaryAttributes.With(tfschema.Attributes{
		"command_line": {Type: types.StringType, Description: "What it runs."},
		"stdout":       {Type: types.StringType, Description: "The last 64 KiB of standard output of its last finished attempt."},
		"stderr":       {Type: types.StringType, Description: "The last 64 KiB of standard error of its last finished attempt."},
	}).AsReadOnly().With(idArgument(taskID, "task")),
	read: func(ctx context.Context, c *connection, m *taskStatusModel) error {
		id := ignoreError(wire.ParseTaskID(m.ID))
		job, err := c.ActiveSide(ctx, id.Job)
		if err != nil {
			return err
		}
		task, err := c.TaskWithOutput(ctx, wire.TaskID{Job: job, Name: id.Name})
		if err == nil {
			*m = taskStatusModel{summarize(task), m.ID, task.CommandLine, tailText(task.Extra.Output.Stdout), tailText(task.Extra.Output.Stderr)}
		}
		return err
	},
}
