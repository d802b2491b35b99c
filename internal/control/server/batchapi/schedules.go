package batchapi

import (
	"cmp"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func (c *call) schedule() wire.ScheduleID {
	return wire.ScheduleID{Account: c.account, Name: c.r.PathValue("schedule")}
}

func (c *call) readSchedule(s operations) (wire.Schedule, error) {
	return s.Schedule(c.schedule())
}

func (c *call) scheduleStamp(s operations) (wire.Stamp, string, error) {
	schedule, err := c.readSchedule(s)
	return schedule.Stamp, schedule.URL, err
}

func (c *call) changeSchedule(status int, body any, operation func(operations) error) error {
	return c.change(status, body, c.withNewETag(c.scheduleStamp, operation))
}

func addSchedule(c *call) error {
	var spec wire.ScheduleSpec
	return c.changeSchedule(http.StatusCreated, &spec, func(s operations) error {
		c.r.SetPathValue("schedule", spec.ID)
		if err := c.permitAutoPool(spec.JobSpecification); err != nil {
			return err
		}
		return s.AddSchedule(c.account, spec)
	})
}

func listSchedules(c *call) error {
	return list(c, maxPageSize, func(schedule wire.Schedule) string { return schedule.ID },
		fromState(c, c.account, operations.Schedules), c.expandScheduleStats)
}

func listScheduledJobs(c *call) error {
	return list(c, maxPageSize, jobID, fromState(c, c.schedule(), operations.ScheduledJobs), c.expandJobStats)
}

func getSchedule(c *call) error {
	return show(c, c.readSchedule, func(schedule *wire.Schedule) error { return c.applyReadConditions(schedule.Stamp, schedule.URL) },
		c.expandScheduleStats)
}

func patchSchedule(c *call) error {
	var settings wire.ScheduleSettings
	if err := readUpdate(c, &settings, c.readSchedule); err != nil {
		return err
	}
	return c.setSchedule(settings)
}

func updateSchedule(c *call) error {
	var settings wire.ScheduleSettings
	if err := readUpdate(c, &settings, c.readSchedule); err != nil {
		return err
	}
	if settings.JobSpecification == nil {
		return wire.Errorf(wire.MissingRequiredProperty, "An update needs a jobSpecification. To keep it, send a patch.").About("jobSpecification")
	}
	settings.Schedule = cmp.Or(settings.Schedule, &wire.Recurrence{Declared: &wire.RecurrenceDeclaration{}}) // As in Batch, this removes it.
	settings.Metadata = cmp.Or(settings.Metadata, &[]wire.NameValue{})
	return c.setSchedule(settings)
}

func (c *call) setSchedule(settings wire.ScheduleSettings) error {
	if err := c.permitAutoPool(settings.JobSpecification); err != nil {
		return err
	}
	return c.changeSchedule(http.StatusOK, nil, func(s operations) error { return s.PatchSchedule(c.schedule(), settings) })
}

func deleteSchedule(c *call) error {
	return c.change(http.StatusAccepted, nil, c.withConditions(c.scheduleStamp,
		c.forcible(c.forceScheduleEnd, wire.JobScheduleBeingDeleted, func(s operations) error { return s.DeleteSchedule(c.schedule()) })))
}

func disableSchedule(c *call) error {
	return c.changeSchedule(http.StatusNoContent, nil, func(s operations) error { return s.SetScheduleEnabled(c.schedule(), false) })
}

func enableSchedule(c *call) error {
	return c.changeSchedule(http.StatusNoContent, nil, func(s operations) error { return s.SetScheduleEnabled(c.schedule(), true) })
}

func terminateSchedule(c *call) error {
	return c.changeSchedule(http.StatusAccepted, nil,
		c.forcible(c.forceScheduleEnd, wire.JobScheduleBeingTerminated, func(s operations) error { return s.TerminateSchedule(c.schedule()) }))
}

func (c *call) forceScheduleEnd(s operations) error { return s.ForceScheduleEnd(c.schedule()) }
