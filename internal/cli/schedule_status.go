package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

type scheduleStatus struct {
	ID       string             `json:"id"`
	Name     string             `json:"name"`
	State    wire.ScheduleState `json:"state"`
	Interval string             `json:"interval,omitempty"`
	Cron     string             `json:"cron,omitempty"`
	TimeZone string             `json:"time_zone,omitempty"`
	KeepJobs *int               `json:"keep_jobs,omitempty"`
	NextRun  time.Time          `json:"next_run,omitzero"`

	timetable string
}

func statusOfSchedule(account wire.AccountID, schedule *wire.Schedule) scheduleStatus {
	table, extra := schedule.Schedule, schedule.Schedule.Extra()
	status := scheduleStatus{
		ID: wire.ScheduleID{Account: account, Name: schedule.ID}.String(), Name: schedule.ID, State: schedule.State,
		Cron: extra.Cron, KeepJobs: extra.KeepJobs, NextRun: schedule.NextRun(), timetable: table.Describe(),
	}
	if extra.Cron != "" {
		status.TimeZone = cmp.Or(extra.TimeZone, "UTC")
	} else if table.HasInterval() {
		status.Interval = time.Duration(*table.RecurrenceInterval).String()
	}
	return status
}

func (s scheduleStatus) row() string {
	row := fmt.Sprintf("  schedule %s\t%s\t%s", s.Name, s.State, s.timetable)
	if !s.NextRun.IsZero() {
		row += ", next at " + s.NextRun.Local().Format(time.DateTime+" MST")
	}
	if s.KeepJobs != nil {
		row += ", keeps " + wire.Count(*s.KeepJobs, "ended job")
	}
	return row + "\n"
}
