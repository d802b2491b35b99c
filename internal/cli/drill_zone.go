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
	struck []struckTask
}

type struckTask struct {
	id       wire.TaskID
	started  time.Time
	requeues int
}

func (z *zoneOutage) prepare(ctx context.Context) error {
	if err := resolveScope(ctx, z.engine, &z.fault); err != nil {
		return err
	}
	if err := z.findTasks(ctx); err != nil || len(z.struck) > 0 {
		return err
	}
	return fmt.Errorf("no task is running in zone %s of %s, so there is nothing to measure; \"batchhub node list\" shows where tasks run", z.fault.Zone, z.fault.Location)
}

// findTasks adds those that run in the zone now.
func (z *zoneOutage) findTasks(ctx context.Context) error {
	jobs, err := z.jobsAtWork(ctx)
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
				!slices.ContainsFunc(z.struck, func(t struckTask) bool { return t.id == id }) {
				z.struck = append(z.struck, struckTask{id, task.ExecutionInfo.StartTime, task.ExecutionInfo.RequeueCount})
			}
		}
	}
	return nil
}

func (z *zoneOutage) awaitRecovery(ctx context.Context) error {
	// The engine has yet to miss the nodes, so this finds the tasks that started while the fault was staged.
	if err := z.findTasks(ctx); err != nil {
		return err
	}
	for _, struck := range z.struck {
		err := client.Poll(ctx, func() (bool, error) {
			task, err := z.engine.Task(ctx, struck.id)
			return err == nil && (task.State == wire.TaskComplete || struck.restarted(task)), err
		})
		if err != nil && !wire.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (t struckTask) restarted(now *wire.Task) bool {
	return now.State != wire.TaskActive && now.ExecutionInfo.StartTime.After(t.started)
}

func (z *zoneOutage) count(ctx context.Context) error {
	r := &z.report
	r.RecoveryPoint = new(seconds(0)) // A zone takes no record with it.
	for _, struck := range z.struck {
		task, err := z.engine.Task(ctx, struck.id)
		switch {
		case wire.IsNotFound(err):
			r.lose(struck.id.Name)
			continue
		case err != nil:
			return err
		case task.ExecutionInfo.RequeueCount == struck.requeues:
			continue
		}
		if r.Requeued++; struck.restarted(task) {
			r.Duplicates, r.DuplicateNames = r.Duplicates+1, append(r.DuplicateNames, task.ID)
		} else if wait := task.Extra.Waiting; wait != nil && len(r.Notes) == 0 {
			r.note("%s", task.Story())
		}
	}
	return nil
}

func (*zoneOutage) restore(context.Context) error { return nil }
