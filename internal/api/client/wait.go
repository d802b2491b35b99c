package client

import (
	"context"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/backoff"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Obstructed ends a wait for tasks that will not finish by themselves.
type Obstructed struct{ wire.Waiting }

func (e *Obstructed) Error() string { return e.Message }

// AwaitTasks polls until read finds no task unfinished. It gives up at once on
// a blocked task, and on a stalled one once nothing has moved for stallTimeout.
func AwaitTasks(ctx context.Context, stallTimeout time.Duration, read func() (wire.Progress, error)) error {
	var last wire.TaskCounts
	moved, pauses := time.Now(), pollPauses()
	return pollWith(ctx, pauses, func() (bool, error) {
		progress, err := read()
		counts, obstacle := progress.TaskCounts, progress.Obstacle
		// The pauses shorten again as the end comes near at the present rate, so that it is noticed at once.
		if ended := last.Unfinished() - counts.Unfinished(); ended > 0 {
			if left := time.Since(moved).Seconds() * float64(counts.Unfinished()) / float64(ended); left < 4*longestPoll.Seconds() {
				pauses.LowerTo(time.Duration(left / 4 * float64(time.Second)))
			}
		}
		if err == nil && obstacle != nil {
			ReportProgress(ctx, "%s (%s)", counts, obstacle.Reason)
		} else if err == nil {
			ReportProgress(ctx, "%s", counts)
		}
		// A hub's workers give up their slots once they have been idle, which may take any time.
		if obstacle == nil || counts != last || counts.Running > 0 || obstacle.Reason == wire.WaitHubWorkers {
			last, moved = counts, time.Now()
		}
		if err == nil && obstacle != nil && (obstacle.Outlook == wire.Blocked || time.Since(moved) > stallTimeout) {
			err = &Obstructed{*obstacle}
		}
		return counts.Unfinished() == 0 && !progress.Purging && !progress.AwaitsInputs, err
	})
}

// AwaitGone polls until read finds its object missing.
func AwaitGone[ID, T any](ctx context.Context, id ID, read func(context.Context, ID) (T, error)) error {
	return Poll(ctx, func() (bool, error) {
		_, err := read(ctx, id)
		if wire.IsNotFound(err) {
			return true, nil
		}
		return false, err
	})
}

const (
	shortestPoll = 2 * time.Millisecond
	longestPoll  = 250 * time.Millisecond
)

// Poll calls check until it is done or fails: quickly at first, then a few times a second.
func Poll(ctx context.Context, check func() (done bool, err error)) error {
	return pollWith(ctx, pollPauses(), check)
}

func pollPauses() *backoff.Backoff {
	return &backoff.Backoff{Shortest: shortestPoll, Longest: longestPoll, Factor: 1.25}
}

func pollWith(ctx context.Context, pauses *backoff.Backoff, check func() (done bool, err error)) error {
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		if err := pauses.Wait(ctx); err != nil {
			return err
		}
	}
}
