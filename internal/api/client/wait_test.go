package client_test

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestAwaitingTasks(t *testing.T) {
	t.Parallel()
	stalled, blocked := &wire.Waiting{Outlook: wire.Stalled, Message: "No pool."}, &wire.Waiting{Outlook: wire.Blocked, Message: "A failed."}
	queued, running, done := wire.TaskCounts{Active: 1}, wire.TaskCounts{Active: 1, Running: 1}, wire.TaskCounts{Completed: 2, Failed: 2}
	type minutes = []wire.Progress
	for name, c := range map[string]struct {
		progress minutes
		want     string
	}{
		"ends when none is unfinished":          {minutes{{TaskCounts: queued}, {TaskCounts: queued}, {TaskCounts: done}}, "<nil> after 2m0s"},
		"ends at once for no tasks":             {minutes{{}}, "<nil> after 0s"},
		"gives up at once on a blocked task":    {minutes{{TaskCounts: running, Obstacle: blocked}}, "A failed. after 0s"},
		"gives a stalled task time":             {minutes{{TaskCounts: queued, Obstacle: stalled}, {TaskCounts: done}}, "<nil> after 1m0s"},
		"gives up on a task that stays stalled": {minutes{{TaskCounts: queued, Obstacle: stalled}}, "No pool. after 1m30s"},
		"counts a stall once nothing runs": {
			minutes{{TaskCounts: running, Obstacle: stalled}, {TaskCounts: running, Obstacle: stalled}, {TaskCounts: queued, Obstacle: stalled}},
			"No pool. after 3m30s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				err := client.AwaitTasks(t.Context(), 90*time.Second, func() (wire.Progress, error) {
					return c.progress[min(int(time.Since(began).Minutes()), len(c.progress)-1)], nil
				})
				if got := fmt.Sprint(err, " after ", time.Since(began).Truncate(time.Second)); got != c.want {
					t.Errorf("got %q, want %q", got, c.want)
				}
			})
		})
	}
}

func TestAwaitingTasksEndsOnAFailedRead(t *testing.T) {
	t.Parallel()
	if err := client.AwaitTasks(t.Context(), time.Hour, func() (wire.Progress, error) { return wire.Progress{}, io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestTheEndOfSteadyWorkIsNoticedAtOnceAndWithFewReads(t *testing.T) {
	t.Parallel()
	for _, tasks := range []int{1000, 3000, 3100, 60000} {
		synctest.Test(t, func(t *testing.T) {
			began, reads := time.Now(), 0
			err := client.AwaitTasks(t.Context(), time.Hour, func() (wire.Progress, error) {
				reads++
				ended := min(tasks, int(time.Since(began).Milliseconds()))
				return wire.Progress{TaskCounts: wire.TaskCounts{Active: tasks - ended, Completed: ended}}, nil
			})
			if late := time.Since(began) - time.Duration(tasks)*time.Millisecond; err != nil || late > 5*time.Millisecond || reads > 45+tasks/250 {
				t.Errorf("%d tasks: got %v, %s late and after %d reads", tasks, err, late, reads)
			}
		})
	}
}
