package benchmark

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// joinedRates are in tasks a second: over the whole apply, and from the array's put to its last result.
type joinedRates struct{ apply, run float64 }

// arrayOnJoinedMachine applies an account, a pool, a job and an array. The engine runs already, since the machine has to join it.
func arrayOnJoinedMachine(b *testing.B, delay time.Duration) joinedRates {
	const count = 3000
	w := testbed.NewWorkspace(b)
	configureEmptyArray(w, count)
	engine, err := w.Launcher.Ensure(b.Context())
	testbed.Must(b, err)
	machine := testbed.NewMachine(b, "far", "http://"+testbed.Relay(b, strings.TrimPrefix(engine.Endpoint, "http://"), delay))
	machine.Join(w.NewLab())
	w.AwaitMachine(machine.Name, wire.MachineReady)

	began, apply := time.Now(), w.Apply()
	for polls, last := time.Tick(25*time.Millisecond), false; !last; {
		<-polls
		job, err := w.Job(b.Context(), workJob)
		last = apply.Ended() || err == nil && job.Extra.TaskCounts.Completed == count
	}
	lastResult := time.Now()
	apply.Succeeds()
	applied := time.Since(began)

	w.AwaitCounts(workJob, wire.TaskCounts{Succeeded: count})
	tasks, err := w.Tasks(b.Context(), workJob)
	testbed.Must(b, err)
	put := lastResult
	for i := range tasks {
		if created := tasks[i].CreationTime; created.Before(put) {
			put = created
		}
	}
	machine.Signal(syscall.SIGINT)
	machine.Succeeds()
	return joinedRates{perSecond(count, applied), perSecond(count, lastResult.Sub(put))}
}

// BenchmarkDistantMachine compares a link that has 20 ms of delay each way with one that has none.
// The latter runs before and after, since a machine's speed drifts.
func BenchmarkDistantMachine(b *testing.B) {
	before, far, after := arrayOnJoinedMachine(b, 0), arrayOnJoinedMachine(b, 20*time.Millisecond), arrayOnJoinedMachine(b, 0)
	near := joinedRates{(before.apply + after.apply) / 2, (before.run + after.run) / 2}
	report(b, far.apply, "tasks/s")
	report(b, near.apply, "no-delay-tasks/s")
	report(b, far.apply/near.apply, "of-no-delay")
	report(b, far.run, "from-put-tasks/s")
	report(b, near.run, "from-put-no-delay-tasks/s")
	report(b, far.run/near.run, "from-put-of-no-delay")
}
