package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type failoverStatusModel struct {
	ID               string    `tfsdk:"id"`
	WaitForActive    wire.Side `tfsdk:"wait_for_active"`
	Active           wire.Side `tfsdk:"active"`
	ActiveJobID      string    `tfsdk:"active_job_id"`
	PrimaryReachable bool      `tfsdk:"primary_reachable"`
	Problem          *string   `tfsdk:"problem"`
	FailedOverAt     *string   `tfsdk:"failed_over_at"`
	RecoveryTime     *float64  `tfsdk:"recovery_time_seconds"`
	RecoveryPoint    *float64  `tfsdk:"recovery_point_seconds"`
	Resubmitted      int       `tfsdk:"resubmitted_tasks"`
	Duplicates       int       `tfsdk:"duplicate_tasks"`
	DuplicateNames   []string  `tfsdk:"duplicate_task_names"`
}

var failoverDataSource = &dataSourceType[failoverStatusModel]{
	name:        "failover",
	description: "A failover as it is now, and the figures of the last time that it failed over. An orderly failback leaves those as they are.",
	attributes: tfschema.Attributes{
		"active":            {Type: types.StringType, Description: "`primary` or `standby`."},
		"active_job_id":     {Type: types.StringType, Description: "The job that starts tasks now."},
		"primary_reachable": {Type: types.BoolType, Description: "Whether the primary answers."},
		"problem":           {Type: types.StringType, Description: "Why a side is out of reach, changes are not copied, or a switch waits."},
		"failed_over_at": {Type: types.StringType,
			Description: "When it last failed over. Null if it never has, like the next two figures in seconds."},
		"recovery_time_seconds": {Type: types.Float64Type,
			Description: "From the last answer of the lost side to the switch. 0 if both sides could be reached."},
		"recovery_point_seconds": {Type: types.Float64Type,
			Description: "How old the copy was when that side was found lost. 0 if both sides could be reached."},
		"resubmitted_tasks": {Type: types.Int64Type, Description: "How many tasks the new side took over unfinished."},
		"duplicate_tasks": {Type: types.Int64Type,
			Description: "How many tasks have been started on both sides. It is complete only once the lost side has returned."},
		"duplicate_task_names": {Type: tfschema.StringList, Description: "The first thousand of those."},
	}.AsReadOnly().With(idArgument(failoverID, "failover")).With(tfschema.Attributes{
		"wait_for_active": {Type: types.StringType, Spelling: eitherSide, Description: "Wait until this side is active."},
	}),
	waits: true,
	read:  readFailoverStatus,
}

func readFailoverStatus(ctx context.Context, c *connection, m *failoverStatusModel) error {
	subject := fmt.Sprintf("the %s of failover %s to be active", m.WaitForActive, m.ID)
	f, err := c.Failover(ctx, m.ID)
	if err == nil && m.WaitForActive != "" && f.Active != m.WaitForActive {
		err = poll(ctx, subject, func(ctx context.Context) (_ bool, err error) {
			f, err = c.Failover(ctx, m.ID)
			return err == nil && f.Active == m.WaitForActive, err
		})
	}
	if err != nil {
		return explainWait(ctx, err, "%s", subject)
	}
	m.Active = f.Active
	m.ActiveJobID = f.Job(f.Active).String()
	m.PrimaryReachable = f.PrimaryReachable
	m.Problem = orNull(f.Problem)
	m.Duplicates, m.DuplicateNames = f.Duplicates.Count, orEmpty(f.Duplicates.Names)
	if last := f.LastFailover(); last != nil {
		m.FailedOverAt, m.Resubmitted = timestamp(last.At), last.Resubmitted
		m.RecoveryTime, m.RecoveryPoint = new(time.Duration(last.RecoveryTime).Seconds()), new(time.Duration(last.RecoveryPoint).Seconds())
	}
	return nil
}
