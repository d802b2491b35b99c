package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const callOffTimeout = 30 * time.Second

var errSwitched = errors.New("the job's failover has changed sides")

// FailoverOf finds the failover that pairs a job with another of this engine. It gives nil if there is none.
func (c *Client) FailoverOf(ctx context.Context, job wire.JobID) (*wire.Failover, error) {
	failovers, err := c.Failovers(ctx)
	for _, f := range failovers {
		if f.PrimaryEndpoint == "" && f.Established && (job.Is(f.Job(wire.Primary)) || job.Is(f.Job(wire.Standby))) {
			return &f, nil
		}
	}
	return nil, err
}

// ActiveSide gives the job that runs a job's tasks now: itself, unless it is the passive side of a failover.
func (c *Client) ActiveSide(ctx context.Context, job wire.JobID) (wire.JobID, error) {
	f, err := c.FailoverOf(ctx, job)
	if f == nil {
		return job, err
	}
	return f.Job(f.Active), nil
}

// OnActiveSide runs a step on a job's active side. If the sides change before
// it has ended, it is cancelled and run again on the new one.
func (c *Client) OnActiveSide(ctx context.Context, job wire.JobID, step func(context.Context, wire.JobID) error) error {
	for {
		f, err := c.FailoverOf(ctx, job)
		if err != nil {
			return err
		}
		side, sideCtx := job, ctx
		if f != nil {
			side = f.Job(f.Active)
		}
		if f != nil && f.Active == wire.Primary && f.AutomaticAfter != nil {
			sideCtx = WaitingOutOutages(ctx, time.Duration(wire.Unlimited)) // The failover will end the wait.
		}
		sideCtx, cancel := context.WithCancelCause(sideCtx)
		go c.watchSides(sideCtx, job, side, cancel)
		err = step(sideCtx, side)
		cancel(nil)
		if err == nil || !errors.Is(context.Cause(sideCtx), errSwitched) {
			return err
		}
	}
}

// watchSides also serves a job that has no failover yet, since one apply may make that beside the tasks.
func (c *Client) watchSides(ctx context.Context, job, side wire.JobID, cancel context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(longestPoll):
		}
		if now, err := c.ActiveSide(ctx, job); err == nil && !now.Is(side) {
			cancel(errSwitched)
		}
	}
}

// ChangeSides waits until a side is active. If ctx ends first the switch is called off, so that it cannot happen later, unwatched.
func (c *Client) ChangeSides(ctx context.Context, name string, to wire.Side) (*wire.Failover, error) {
	last, err := c.SwitchFailover(ctx, name, to)
	if err == nil && last.Active != to {
		err = Poll(ctx, func() (bool, error) {
			now, err := c.Failover(ctx, name)
			if err != nil {
				return false, err
			}
			last = now
			ReportProgress(ctx, "the %s is active", now.Active)
			if now.Wanted != to {
				return false, errors.New("someone else has called the switch off")
			}
			return now.Active == to, nil
		})
	}
	if err == nil || ctx.Err() == nil {
		return last, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callOffTimeout)
	defer cancel()
	now, callErr := c.CancelSwitch(ctx, name)
	switch {
	case callErr != nil:
		return nil, fmt.Errorf("%w, and the switch to the %s could not be called off, so it may still happen: %w", err, to, callErr)
	case now.Active == to:
		return now, nil
	case last != nil && last.Problem != "":
		return nil, fmt.Errorf("%w, so the switch to the %s is called off and the %s stays active. The failover says: %s",
			err, to, now.Active, last.Problem)
	}
	return nil, fmt.Errorf("%w, so the switch to the %s is called off and the %s stays active", err, to, now.Active)
}
