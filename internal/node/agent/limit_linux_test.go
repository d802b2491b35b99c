package agent_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAWallClockLimitKillsTheWholeProcessTree(t *testing.T) {
	t.Parallel()
	a := testbed.NewSite(t).Tenant(t).WithJob(1, 1)
	// Each prints its id: a plain child, an orphan in its own session, and a child in its own session with no variables.
	spec := testbed.TaskSpec("t",
		`sh -c 'trap "" TERM; sleep 600 & echo $!; (setsid sh -c "$0" &); setsid env -i /bin/sh -c "$0" & wait' 'echo $$; exec sleep 600'`)
	spec.Constraints.MaxTaskRetryCount = new(-1)
	a.Queue(spec)
	a.AwaitTask(a.Work, "t", wire.TaskRunning)
	var pids []string
	testbed.Eventually(t, "the children have started", func() bool {
		pids = strings.Fields(a.REST.Get("/jobs/work/tasks/t/files/stdout.txt").Is(200).Body)
		return len(pids) == 3
	})

	// The limit is set only now, so that a slow machine cannot reach it before the children exist.
	spec.Constraints.MaxWallClockTime = wire.Duration(time.Millisecond)
	testbed.Must(t, a.UpdateTask(t.Context(), wire.TaskID{Job: a.Work, Name: "t"}, spec.Constraints))
	testbed.Contains(t, a.AwaitTask(a.Work, "t", wire.TaskComplete).Summary(), "Task t failed. It reached its time limit of 1ms.")
	for i, text := range pids {
		if pid, err := strconv.Atoi(text); err != nil || alive(pid) {
			t.Errorf("child %d, process %s, outlived its task", i, text)
		}
	}
}
