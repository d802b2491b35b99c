//go:build browser

package dashboard_test

import (
	"errors"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAnOutageAndAReplacementReadTheSameAfterAStopAndAfterAKill(t *testing.T) {
	r := newRig(t)
	o, b := r.runThroughOutage(), r.open()
	r.wantOutage(b, o)
	before := r.readPast(b, o.period)

	r.restartAroundATasksEnd(b, "stopped", r.stopKeepingTasks)
	r.wantSamePast(b, o.period, before)
	r.restartAroundATasksEnd(b, "killed", func() { r.Kill(datadir.Engine) })
	r.wantSamePast(b, o.period, before)
	r.wantOutage(b, o)
}

// restartAroundATasksEnd lets the task of a new job end while the engine is down, and checks that its attempt has its real length.
func (r *rig) restartAroundATasksEnd(b *tab, name string, endEngine func()) {
	r.t.Helper()
	ledger, job, queued := testbed.NewLedger(r.t), wire.JobID{Account: r.Work.Account, Name: name}, time.Now()
	testbed.Must(r.t, r.AddJob(r.t.Context(), job.Account, testbed.JobSpec(name, "p2")))
	testbed.Must(r.t, r.AddTask(r.t.Context(), job, testbed.TaskSpec("alone", ledger.Command())))
	start := ledger.AwaitStarts(1)[0]
	r.AwaitCounts(job, wire.TaskCounts{Running: 1})
	endEngine()
	released := time.Now().Truncate(time.Millisecond)
	ledger.OpenAll()
	testbed.Eventually(r.t, "the task has exited", func() bool { return errors.Is(syscall.Kill(start.PID, 0), syscall.ESRCH) })
	b.visit("jobs")
	b.shows("Offline", "No connection")
	restarted := time.Now()
	r.Batchhub("start").Succeeds()
	r.AwaitCounts(job, wire.TaskCounts{Succeeded: 1})

	attempts := r.reportOf(name).Slowest
	if len(attempts) != 1 {
		r.t.Fatalf("job %s has the attempts %+v", name, attempts)
	}
	a := attempts[0]
	length := a.Ended.Sub(a.Started)
	if a.Ended.Before(released) || a.Ended.After(restarted) || time.Duration(a.RunSeconds*float64(time.Second)).Round(time.Millisecond) != length {
		r.t.Errorf("the task of job %s ended between %v and %v, and is recorded as %+v", name, released, restarted, a)
	}
	b.showAnew(r.periodSince(queued).timeline())
	b.has(".span", 1)
	b.eval(`import("./js/format.js").then((module) => (window.format = module))`)
	b.is("typeof format", "object")
	when := b.eval(fmt.Sprintf(`format.duration(%d) + " from " + format.moment(%d)`, length.Milliseconds(), a.Started.UnixMilli()))
	b.is(`document.querySelector(".span").dataset.tip`, name+" / alone\nsucceeded; "+when)
}
