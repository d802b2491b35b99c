package client

import (
	"context"
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func scheduleRequest(method string, id wire.ScheduleID, body any, more ...string) request {
	return request{method: method, account: &id.Account, path: path("jobschedules", id.Name) + path(more...), body: body}
}

// AddSchedule makes a job schedule.
func (c *Client) AddSchedule(ctx context.Context, account wire.AccountID, spec wire.ScheduleSpec) error {
	return c.create(ctx, creation{
		request: request{method: http.MethodPost, account: &account, path: "/jobschedules", body: &spec},
		id:      &spec.Declared.CreationID, exists: wire.JobScheduleExists, beingDeleted: wire.JobScheduleBeingDeleted,
		readID: func() (string, error) {
			schedule, err := c.Schedule(ctx, wire.ScheduleID{Account: account, Name: spec.ID})
			if err != nil {
				return "", err
			}
			return schedule.Declared.CreationID, nil
		},
	})
}

// Schedule reads a job schedule.
func (c *Client) Schedule(ctx context.Context, id wire.ScheduleID) (*wire.Schedule, error) {
	return receive[wire.Schedule](ctx, c, scheduleRequest(http.MethodGet, id, nil))
}

// Schedules lists an account's job schedules.
func (c *Client) Schedules(ctx context.Context, account wire.AccountID) ([]wire.Schedule, error) {
	return receiveAll[wire.Schedule](ctx, c, request{method: http.MethodGet, account: &account, path: "/jobschedules"})
}

// PatchSchedule replaces the settings that are given. Jobs that have been made stay as they are.
func (c *Client) PatchSchedule(ctx context.Context, id wire.ScheduleID, settings wire.ScheduleSettings) error {
	return c.send(ctx, scheduleRequest(http.MethodPatch, id, settings))
}

// SetScheduleEnabled says whether a schedule makes jobs.
func (c *Client) SetScheduleEnabled(ctx context.Context, id wire.ScheduleID, enabled bool) error {
	action := "disable"
	if enabled {
		action = "enable"
	}
	return c.send(ctx, scheduleRequest(http.MethodPost, id, nil, action))
}

// DeleteSchedule begins to delete a job schedule with all its jobs.
func (c *Client) DeleteSchedule(ctx context.Context, id wire.ScheduleID) error {
	return deleted(c.send(ctx, scheduleRequest(http.MethodDelete, id, nil)))
}
