//go:build linux

package crashtest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// Each round adds some tasks and kills the engine once: by turns after a random
// number of them have been acknowledged, and after a random number have started.
func TestKillingTheEngine50TimesDuring2000TasksLosesNoneAndStartsNoneTwice(t *testing.T) {
	t.Parallel()
	const kills, perRound = 50, 40
	r := newRig(t, catalog.DefaultHeartbeatTimeout, catalog.DefaultReplaceNodesAfter).withPool(3, 3)
	throughout := testbed.NewLedger(t)
	r.Queue(testbed.TaskSpec("throughout", throughout.Command()))
	throughout.AwaitStarts(1)
	r.ledger.OpenAll()

	var names []string
	amidAdds, amidWork := 0, 0
	for round := range kills {
		earlier := len(names)
		for range perRound {
			names = append(names, fmt.Sprint("t", len(names)))
		}
		acknowledged, done := r.addInBackground(names[earlier:])
		if share := 1 + rand.N(perRound/2); round%2 == 0 {
			for range share {
				<-acknowledged
			}
			earlier += share
		} else {
			r.ledger.AwaitStarts(earlier + share)
		}
		r.Kill(datadir.Engine)
		if earlier+len(acknowledged) < len(names) {
			amidAdds++
		}
		if len(r.ledger.Ends("")) < len(names) {
			amidWork++
		}
		done()
		_, err := r.Engine(t.Context()) // Any call starts the engine again.
		testbed.Must(t, err)
	}
	throughout.OpenAll()
	r.AwaitCounts(r.Work, wire.TaskCounts{Succeeded: len(names) + 1})
	t.Logf("of %d kills, %d fell while tasks were being added, and %d while some had yet to end", kills, amidAdds, amidWork)

	wantEachOnce(t, "started", r.ledger.Starts(""), names)
	wantEachOnce(t, "ended", r.ledger.Ends(""), names)
	wantEachOnce(t, "started", throughout.Starts(""), []string{"throughout"})
	tasks, err := r.Tasks(t.Context(), r.Work)
	testbed.Must(t, err)
	for _, task := range tasks {
		if task.ExecutionInfo.RequeueCount > 0 {
			t.Errorf("task %s was requeued", task.ID)
		}
	}
}

// addInBackground has four callers share the tasks, which two add singly and two in collections.
// The channel gets a value for each task that is answered.
func (r *rig) addInBackground(names []string) (acknowledged <-chan struct{}, wait func()) {
	answers := make(chan struct{}, len(names))
	var callers sync.WaitGroup
	r.t.Cleanup(callers.Wait)
	for i, share := range slices.Collect(slices.Chunk(names, len(names)/4)) {
		callers.Go(func() {
			for call := range slices.Chunk(share, 1+i%2) {
				if err := r.add(call); err != nil {
					r.t.Errorf("adding %v: %v", call, err)
				}
				for range call {
					answers <- struct{}{}
				}
			}
		})
	}
	return answers, callers.Wait
}

func (r *rig) add(names []string) error {
	var specs []wire.TaskSpec
	for _, name := range names {
		specs = append(specs, testbed.TaskSpec(name, r.ledger.Command()))
	}
	if len(specs) == 1 {
		return r.AddTask(r.t.Context(), r.Work, specs[0])
	}
	results, err := r.AddTasks(r.t.Context(), r.Work, specs)
	for _, result := range results {
		if result.Error != nil {
			err = cmp.Or(err, error(result.Error))
		}
	}
	return err
}

func wantEachOnce(t *testing.T, event string, entries []testbed.Entry, names []string) {
	t.Helper()
	times := map[string]int{}
	for _, entry := range entries {
		times[entry.Task]++
	}
	for _, name := range names {
		if times[name] != 1 {
			t.Errorf("task %s %s %d times", name, event, times[name])
		}
	}
}

func TestShortTasksThatAreAssignedAheadStartOnceThroughDisablesAndOutliveTheirAgent(t *testing.T) {
	t.Parallel()
	const perPhase = 300
	r := newRig(t, never, never).withPool(2, 2)
	r.ledger.OpenAll()
	var names []string
	addPhase := func() {
		for range perPhase / 100 {
			for range 100 {
				names = append(names, fmt.Sprint("t", len(names)))
			}
			testbed.Must(t, r.add(names[len(names)-100:]))
		}
	}

	addPhase()
	for _, starts := range []int{perPhase / 4, perPhase / 2} {
		r.ledger.AwaitStarts(starts)
		r.REST.Post("/jobs/work/disable", `{"disableTasks": "wait"}`).Is(http.StatusAccepted)
		var counts wire.TaskCounts
		testbed.Eventually(t, "the job is disabled", func() bool {
			job, err := r.Job(t.Context(), r.Work)
			testbed.Must(t, err)
			counts = job.Extra.TaskCounts
			return job.State == wire.JobDisabled
		})
		if started := len(r.ledger.Starts("")); started != counts.Succeeded {
			t.Errorf("%d tasks have started, and the disabled job has %s", started, counts)
		}
		testbed.Must(t, r.EnableJob(t.Context(), r.Work))
	}
	r.AwaitCounts(r.Work, wire.TaskCounts{Succeeded: perPhase})
	wantEachOnce(t, "started", r.ledger.Starts(""), names)

	addPhase()
	r.ledger.AwaitStarts(perPhase + perPhase/4)
	r.Kill(datadir.Agent)
	r.AwaitCounts(r.Work, wire.TaskCounts{Succeeded: len(names)})
	ends := slices.SortedFunc(slices.Values(r.ledger.Ends("")), func(a, b testbed.Entry) int { return cmp.Compare(a.Task, b.Task) })
	wantEachOnce(t, "ended at all", slices.CompactFunc(ends, func(a, b testbed.Entry) bool { return a.Task == b.Task }), names)
}
