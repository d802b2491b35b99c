package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// regionOutage follows the failovers whose primary is active in the region.
type regionOutage struct {
	*drill
	// before holds them as they were when the drill began.
	before []wire.Failover
}

func (o *regionOutage) prepare(ctx context.Context) error {
	failovers, err := o.engine.Failovers(ctx)
	if err != nil {
		return err
	}
	var locations []string
	for _, f := range failovers {
		location := f.Job(wire.Primary).Account.Location
		if f.PrimaryEndpoint == "" && f.Active == wire.Primary && (o.fault.Location == "" || o.fault.Location == location) {
			o.before = append(o.before, f)
			locations = append(locations, location)
		}
	}
	if len(o.before) == 0 {
		return errors.New("a region drill needs a failover whose primary is active in that region, on this engine; " +
			"\"batchhub failover list\" shows those that there are")
	}
	if o.fault.Location, err = exactlyOne("region with a primary", "", slices.Compact(slices.Sorted(slices.Values(locations)))); err != nil {
		return fmt.Errorf("--location: %w", err)
	}
	unprotected, err := o.unfinishedJobs(ctx)
	for _, f := range o.before {
		if f.Problem != "" {
			return fmt.Errorf("failover %s is not ready for a drill, as %s", f.Name, f.Problem)
		}
		unprotected = slices.DeleteFunc(unprotected, f.Job(wire.Primary).Is)
	}
	for _, job := range unprotected {
		o.report.note("Job %s had unfinished tasks and nowhere to fail over to. It waited for the region, and is not in these figures.", job)
	}
	return err
}

func (o *regionOutage) awaitRecovery(ctx context.Context) error {
	for _, f := range o.before {
		if f.AutomaticAfter == nil {
			o.report.note("Failover %s has no automatic_after, so the drill switched it at once. "+
				"In earnest, add the time that someone takes to do that.", f.Name)
			if _, err := o.engine.ChangeSides(ctx, f.Name, wire.Standby); err != nil {
				return err
			}
		}
	}
	for _, f := range o.before {
		completed := -1
		err := client.Poll(ctx, func() (bool, error) {
			now, err := o.engine.Failover(ctx, f.Name)
			if err != nil || now.Active != wire.Standby {
				return false, err
			}
			job, err := o.engine.Job(ctx, f.Job(wire.Standby))
			if err != nil {
				return false, err
			}
			counts := job.Extra.TaskCounts
			if completed < 0 {
				completed = counts.Completed
			}
			return counts.Running > 0 || counts.Completed > completed || counts.Unfinished() == 0, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *regionOutage) count(ctx context.Context) error {
	r, point, switched := &o.report, seconds(0), 0
	for _, f := range o.before {
		now, err := o.engine.Failover(ctx, f.Name)
		if err != nil {
			return err
		}
		if last := now.LastFailover(); now.Active == wire.Standby && last != nil {
			switched++
			point = max(point, inSeconds(last.RecoveryPoint))
			r.Requeued += last.Resubmitted
		} else {
			r.note("Failover %s did not switch: %s", f.Name, now.Problem)
		}
		if err := o.countLost(ctx, &f); err != nil {
			return err
		}
	}
	if switched == len(o.before) {
		r.RecoveryPoint = &point
	}
	if r.Lost > 0 {
		r.note("The lost tasks had not been copied to the standby. They return with the primary, and would be gone if it did not.")
	}
	return nil
}

// countLost finds the tasks that only the primary knows. It also says why a standby starts none.
func (o *regionOutage) countLost(ctx context.Context, f *wire.Failover) error {
	tasks, err := o.engine.TaskStates(ctx, f.Job(wire.Primary))
	if err != nil {
		return err
	}
	copies, err := o.engine.TaskStates(ctx, f.Job(wire.Standby))
	copied, explained := map[string]bool{}, o.report.RecoveryTime != nil
	for _, task := range copies {
		copied[wire.Fold(task.ID)] = true
		if !explained && task.Extra.Waiting != nil {
			explained = true
			o.report.note("On the standby of failover %s: %s", f.Name, task.Summary())
		}
	}
	for _, task := range tasks {
		if err == nil && !copied[wire.Fold(task.ID)] {
			o.report.addLost(task.ID)
		}
	}
	return err
}

// restore waits until both sides have told each other what they ran, since only then are the duplicates known.
func (o *regionOutage) restore(ctx context.Context) error {
	r := &o.report
	r.Active = map[string]wire.Side{}
	for _, f := range o.before {
		now, err := o.reconciled(ctx, f.Name)
		if err != nil {
			return fmt.Errorf("the count of duplicated tasks is incomplete: %w", err)
		}
		r.Active[f.Name] = now.Active
		r.Duplicates += now.Duplicates.Count - f.Duplicates.Count
		r.DuplicateNames = append(r.DuplicateNames, now.Duplicates.Names[min(len(f.Duplicates.Names), len(now.Duplicates.Names)):]...)
		switch {
		case now.Active == wire.Primary:
		case o.failback:
			if _, err := o.engine.ChangeSides(ctx, f.Name, wire.Primary); err != nil {
				return err
			}
			r.Active[f.Name] = wire.Primary
			r.note("Failover %s is back on its primary.", f.Name)
		default:
			r.note("Failover %s stays on its standby. To fail back: batchhub failover failback %s", f.Name, f.Name)
		}
	}
	return nil
}

func (o *regionOutage) reconciled(ctx context.Context, name string) (*wire.Failover, error) {
	err := client.Poll(ctx, func() (bool, error) {
		now, err := o.engine.Failover(ctx, name)
		return err == nil && now.PrimaryReachable && now.Problem == "", err
	})
	if err != nil {
		return nil, err
	}
	// The sync that merged the two sides reported the count from before it. This call makes another sync.
	return o.engine.CancelSwitch(ctx, name)
}
