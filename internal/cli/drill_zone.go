package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// zoneOutage follows the tasks that were running on the zone's nodes.
type zoneOutage struct {
	*drill
	affected []affectedTask
}

type affectedTask struct {
	id       wire.TaskID
	started  time.Time
	requeues int
}

func (z *zoneOutage) prepare(ctx context.Context) error {
	if err := fillInScope(ctx, z.engine, &z.fault); err != nil {
		return err
	}
	if err := z.addRunningTasks(ctx); err != nil || len(z.affected) > 0 {
		return err
	}
	return fmt.Errorf("no task is running in zone %s of %s, so there is nothing to measure; \"batchhub node list\" shows where tasks run",
		z.fault.Zone, z.fault.Location)
}

// addRunningTasks adds the tasks that run in the zone at this moment to those that are followed.
func (z *zoneOutage) addRunningTasks(ctx context.Context) error {
	jobs, err := z.unfinishedJobs(ctx)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		tasks, err := z.engine.TaskStates(ctx, job)
		if err != nil {
			return err
		}
		for _, task := range tasks {
			id := wire.TaskID{Job: job, Name: task.ID}
			if task.State != wire.TaskActive && task.State != wire.TaskComplete && task.Extra.Zone == z.fault.Zone &&
				!slices.ContainsFunc(z.affected, func(t affectedTask) bool { return t.id == id }) {
				z.affected = append(z.affected, affectedTask{id, task.ExecutionInfo.StartTime, task.ExecutionInfo.RequeueCount})
			}
		}
	}
	return nil
}

func (z *zoneOutage) awaitRecovery(ctx context.Context) error {
	// The engine has not yet noticed that the nodes are lost, so this finds the tasks that started while the fault was staged.
	if err := z.addRunningTasks(ctx); err != nil {
		return err
	}
	for _, affected := range z.affected {
		err := client.Poll(ctx, func() (bool, error) {
			task, err := z.engine.Task(ctx, affected.id)
			return err == nil && (task.State == wire.TaskComplete || affected.restarted(task)), err
		})
		if err != nil && !wire.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (t affectedTask) restarted(now *wire.Task) bool {
	return now.State != wire.TaskActive && now.ExecutionInfo.StartTime.After(t.started)
}

func (z *zoneOutage) count(ctx context.Context) error {
	r := &z.report
	r.RecoveryPoint = new(seconds(0)) // The engine keeps no record in a zone, so none is lost.
	for _, affected := range z.affected {
		task, err := z.engine.Task(ctx, affected.id)
		switch {
		case wire.IsNotFound(err):
			r.addLost(affected.id.Name)
			continue
		case err != nil:
			return err
		case task.ExecutionInfo.RequeueCount == affected.requeues:
			continue
		}
		r.Requeued++
		if affected.restarted(task) {
			r.Duplicates++
			r.DuplicateNames = append(r.DuplicateNames, task.ID)
		} else if wait := task.Extra.Waiting; wait != nil && len(r.Notes) == 0 {
			r.note("%s", task.Summary())
		}
	}
	return nil
}

func (*zoneOutage) restore(context.Context) error { return nil }
