package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type taskArrayStatusModel struct {
	ID         string             `tfsdk:"id"`
	Name       string             `tfsdk:"name"`
	Revision   *string            `tfsdk:"revision"`
	TaskCounts taskCountsModel    `tfsdk:"task_counts"`
	Tasks      []taskSummaryModel `tfsdk:"tasks"`
}

var taskArrayDataSource = &dataSourceType[taskArrayStatusModel]{
	name:        "task_array",
	description: "A task array and its tasks as they are now.",
	attributes: tfschema.Attributes{
		"name":        {Type: types.StringType, Description: "The array's name."},
		"revision":    {Type: types.StringType, Description: "As on the resource. It is null if the token's role hides some of the array's values."},
		"task_counts": taskCounts,
		"tasks":       {ListNested: taskSummaryAttributes, Description: "The tasks, in order of name."},
	}.AsReadOnly().With(idArgument(arrayID, "task array")),
	read: func(ctx context.Context, c *connection, m *taskArrayStatusModel) error {
		id := ignoreError(wire.ParseArrayID(m.ID))
		job, err := c.ActiveSide(ctx, id.Job)
		if err != nil {
			return err
		}
		array, err := c.Array(ctx, wire.ArrayID{Job: job, Name: id.Name})
		if err != nil {
			return err
		}
		m.Name = array.Template.ID
		if holder, err := c.holder(ctx); err != nil {
			return err
		} else if holder.Role.Includes(wire.Submitter) || !holdsHidden(array.ArraySpec) {
			m.Revision = new(array.Revision())
		}
		m.TaskCounts = taskCountsModel(array.TaskCounts)
		m.Tasks = []taskSummaryModel{}
		tasks, err := c.TaskStates(ctx, job)
		wire.SortByName(tasks, func(task wire.Task) string { return task.ID })
		for _, task := range tasks {
			if task.Extra.Array == m.Name {
				m.Tasks = append(m.Tasks, summarize(&task))
			}
		}
		return err
	},
}
