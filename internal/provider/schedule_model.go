package provider

import (
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type scheduleModel struct {
	ID          string            `tfsdk:"id"`
	Name        string            `tfsdk:"name"`
	AccountID   string            `tfsdk:"account_id"`
	Schedule    recurrenceModel   `tfsdk:"schedule"`
	Job         jobSettingsModel  `tfsdk:"job"`
	KeepJobs    *int              `tfsdk:"keep_jobs"`
	Enabled     *bool             `tfsdk:"enabled"`
	DisplayName string            `tfsdk:"display_name"`
	Metadata    map[string]string `tfsdk:"metadata"`
}

type recurrenceModel struct {
	RecurrenceInterval string `tfsdk:"recurrence_interval"`
	Cron               string `tfsdk:"cron"`
	TimeZone           string `tfsdk:"time_zone"`
	DoNotRunUntil      string `tfsdk:"do_not_run_until"`
	DoNotRunAfter      string `tfsdk:"do_not_run_after"`
	StartWindow        string `tfsdk:"start_window"`
}

var cronSpelling = tfschema.Spelling{Parse: func(text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", errors.New("the expression is blank. Give one such as \"30 2 * * *\", or null for none")
	}
	return strings.ToLower(strings.Join(strings.Fields(text), " ")), nil
}}

var scheduleAttributes = tfschema.Attributes{
	"id": {Type: types.StringType, Computed: true, Spelling: scheduleID,
		Description: "`LOCATION/ACCOUNT/schedules/NAME`."},
	"name":       nameAttribute,
	"account_id": accountIDArgument,
	"schedule": {Required: true,
		Description: "When jobs are made. `{}` makes one job, at once.",
		SingleNested: tfschema.Attributes{
			"recurrence_interval": {Type: types.StringType, Spelling: timeLimit, APIProperty: "schedule.recurrenceInterval",
				Description: "The time from one job's start to the next, from 1 second. A job that is due waits for the last to end. Default: one job only."},
			"cron": {Type: types.StringType, Spelling: cronSpelling, APIProperty: "schedule.batchhub.cron",
				Description: "When jobs are due, in place of an interval: the five fields of a crontab line, such as `30 2 * * MON-FRI`, " +
					"or a shorthand such as `@daily`. See [Cron](../guides/jobs.md#cron)."},
			"time_zone": {Type: types.StringType, APIProperty: "schedule.batchhub.timeZone",
				Description: "The zone whose clocks `cron` follows, such as `Europe/Berlin`. Default: UTC."},
			"do_not_run_until": {Type: types.StringType, Spelling: timeSpelling,
				Description: "No job is made before this time, such as `2030-04-30T02:00:00Z`. " +
					"Without `cron`, the first job is due then, and the intervals count from it. Default: at once."},
			"do_not_run_after": {Type: types.StringType, Spelling: timeSpelling, APIProperty: "schedule.doNotRunAfter",
				Description: "No job is made after this time."},
			"start_window": {Type: types.StringType, Spelling: timeLimit, APIProperty: "schedule.startWindow",
				Description: "A job that is later than this is skipped. Default: no limit."},
		}},
	"job": {Required: true,
		Description: "What each job is. They are named `NAME:job-1`, `NAME:job-2` and so on. A change reaches those that are made afterwards.",
		SingleNested: jobSettingsAttributes.With(specialTaskAttributes).With(tfschema.Attributes{
			"job_manager_task": {Required: true, SingleNested: specialTaskAttributes["job_manager_task"].SingleNested,
				Description: "The task that does each job's work, or adds the tasks that do."},
			"pool_id": {Type: types.StringType, Required: true, Spelling: poolID, APIProperty: "poolInfo.poolId",
				Description: "The id of a pool in the same account. A change also moves the current job, whose running tasks finish where they are."},
			"on_all_tasks_complete": {Type: types.StringType, Default: "terminatejob", Spelling: completionAction, APIProperty: "onAllTasksComplete",
				Description: "Whether a job ends once all its tasks have completed. Until it has ended, no other is made."},
		})},
	"keep_jobs": {Type: types.Int64Type, APIProperty: "schedule.batchhub.keepJobs",
		Description: "How many ended jobs stay. The oldest beyond that are deleted with their tasks and logs, but not what they uploaded. Default: all."},
	"enabled": {Type: types.BoolType, Default: true,
		Description: "A disabled schedule makes no job. One that it has made goes on."},
	"display_name": displayName.WithRequiresReplace(),
	"metadata":     metadata,
}

func (m *scheduleModel) id() wire.ScheduleID { return ignoreError(wire.ParseScheduleID(m.ID)) }
func (m *scheduleModel) account() wire.AccountID {
	return ignoreError(wire.ParseAccountID(m.AccountID))
}

// declared is nil if nothing is, since an older engine refuses the property.
func (m *scheduleModel) declared() *wire.RecurrenceDeclaration {
	declared := wire.RecurrenceDeclaration{Cron: m.Schedule.Cron, TimeZone: m.Schedule.TimeZone, KeepJobs: m.KeepJobs}
	if declared == (wire.RecurrenceDeclaration{}) {
		return nil
	}
	return &declared
}

func (m *scheduleModel) spec() wire.ScheduleSpec {
	return wire.ScheduleSpec{
		ID: m.Name, DisplayName: m.DisplayName, Declared: wire.ScheduleDeclaration{Disabled: !wire.UnlessFalse(m.Enabled)},
		ScheduleSettings: wire.ScheduleSettings{
			Schedule: &wire.Recurrence{
				DoNotRunUntil: timeOf(m.Schedule.DoNotRunUntil), DoNotRunAfter: timeOf(m.Schedule.DoNotRunAfter),
				RecurrenceInterval: durationOf(m.Schedule.RecurrenceInterval), StartWindow: durationOf(m.Schedule.StartWindow),
				Declared: m.declared(),
			},
			JobSpecification: new(m.Job.settings()), Metadata: new(orEmpty(wire.NameValues(m.Metadata))),
		},
	}
}

func hasEnded(schedule *wire.Schedule) bool {
	return schedule.State != wire.ScheduleActive && schedule.State != wire.ScheduleDisabled
}

func (m *scheduleModel) fill(schedule *wire.Schedule) {
	account, table, enabled := m.id().Account, schedule.Schedule, schedule.State == wire.ScheduleActive
	if hasEnded(schedule) {
		enabled = wire.UnlessFalse(m.Enabled) // It is neither, and no apply could change that.
	}
	*m = scheduleModel{
		ID: wire.ScheduleID{Account: account, Name: schedule.ID}.String(), Name: schedule.ID, AccountID: account.String(),
		Schedule: recurrenceModel{
			RecurrenceInterval: durationText(table.RecurrenceInterval), StartWindow: durationText(table.StartWindow),
			DoNotRunUntil: timeText(table.DoNotRunUntil), DoNotRunAfter: timeText(table.DoNotRunAfter),
			Cron: table.Extra().Cron, TimeZone: table.Extra().TimeZone,
		},
		Job: jobSettingsOf(account, schedule.JobSpecification), Enabled: &enabled, KeepJobs: table.Extra().KeepJobs,
		DisplayName: schedule.DisplayName, Metadata: wire.ValuesByName(orZero(schedule.Metadata)),
	}
}
