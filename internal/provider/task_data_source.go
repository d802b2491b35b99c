package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

type taskSummaryModel struct {
	Name         string         `tfsdk:"name"`
	State        wire.TaskState `tfsdk:"state"`
	Result       *wire.Result   `tfsdk:"result"`
	ExitCode     *int           `tfsdk:"exit_code"`
	Failure      *string        `tfsdk:"failure"`
	RetryCount   int            `tfsdk:"retry_count"`
	RequeueCount int            `tfsdk:"requeue_count"`
	Pool         *string        `tfsdk:"pool"`
	Node         *string        `tfsdk:"node"`
	Zone         *string        `tfsdk:"zone"`
	WaitingFor   *string        `tfsdk:"waiting_for"`
}

var taskSummaryAttributes = attributes{
	"name":          {of: types.StringType, doc: "The task's name."},
	"state":         {of: types.StringType, doc: "`active`, `running` or `completed`."},
	"result":        {of: types.StringType, doc: "`success` or `failure`, once it has completed."},
	"exit_code":     {of: types.Int64Type, doc: "Its exit code, if it completed by exiting."},
	"failure":       {of: types.StringType, doc: "How it failed, if it did."},
	"retry_count":   {of: types.Int64Type, doc: "How often it was tried again after a non-zero exit."},
	"requeue_count": {of: types.Int64Type, doc: "How often it was interrupted and queued again."},
	"pool":          {of: types.StringType, doc: "The name of the pool on which it last started."},
	"node":          {of: types.StringType, doc: "The node on which it last started."},
	"zone":          {of: types.StringType, doc: "That node's zone."},
	"waiting_for":   {of: types.StringType, doc: "Why it has not started, while it is `active`."},
}

func summarize(task *wire.Task) taskSummaryModel {
	execution := task.ExecutionInfo
	m := taskSummaryModel{
		Name: task.ID, State: task.State, Result: orNull(execution.Result), ExitCode: execution.ExitCode,
		RetryCount: execution.RetryCount, RequeueCount: execution.RequeueCount, Zone: orNull(task.Extra.Zone),
	}
	if failure := execution.FailureInfo; failure != nil {
		m.Failure = &failure.Message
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
	name: "task",
	doc:  "A task as it is now, with the end of its output. It reads an array's tasks too, and those that a Batch client added.",
	attributes: taskSummaryAttributes.with(attributes{
		"command_line": {of: types.StringType, doc: "What it runs."},
		"stdout":       {of: types.StringType, doc: "The last 64 KiB of standard output of its last finished try."},
		"stderr":       {of: types.StringType, doc: "The last 64 KiB of standard error of its last finished try."},
	}).asOutputs().with(lookUpBy(taskID, "task")),
	read: func(ctx context.Context, c *connection, m *taskStatusModel) error {
		id := valid(wire.ParseTaskID(m.ID))
		job, err := c.ActiveSide(ctx, id.Job)
		if err != nil {
			return err
		}
		task, err := c.TaskWithOutput(ctx, wire.TaskID{Job: job, Name: id.Name})
		if err == nil {
			*m = taskStatusModel{summarize(task), m.ID, task.CommandLine, text(task.Extra.Output.Stdout), text(task.Extra.Output.Stderr)}
		}
		return err
	},
}
