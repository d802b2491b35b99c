package agent_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func shaped(run *agentwire.Run) { run.Shape = agentwire.Shape{Job: 1, Slots: 1} }

func ahead(run *agentwire.Run) { run.Ahead = true }

// startGated starts a run that may have a successor, and that ends once open is called.
func (r *rig) startGated() (run int64, open func()) {
	gate := filepath.Join(r.tb.TempDir(), "gate")
	run = r.start("job/first", "echo $$ >pid; until [ -e '"+gate+"' ]; do sleep 0.01; done", shaped)
	r.pidIn("job/first", "pid")
	return run, func() {
		r.ask(agentwire.FileRequest{Path: "none"}) // The agent has had every earlier command once it answers.
		testbed.Must(r.tb, os.WriteFile(gate, nil, 0o600))
	}
}

func (r *rig) awaitWithdrawal() int64 {
	return r.await(func(report agentwire.Report) bool { return report.Withdrawn != nil }).Withdrawn.Through
}

func TestABacklogsRunsSucceedEachOtherInOrderUntilOneIsGivenBack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	last, open := r.startGated()
	backlog := []int64{r.start("job/a", "exit 3", shaped, ahead), r.start("job/b", "true", shaped, ahead)}
	open()
	for _, next := range append(backlog, 0) {
		successor := r.result(last).Successor
		if successor == 0 && next != 0 && r.awaitWithdrawal() == backlog[1] {
			return // On a busy machine they can wait too long.
		} else if successor != next {
			t.Fatalf("run %d has the successor %d, want %d", last, successor, next)
		}
		last = next
	}
}

func TestARunStaysInTheBacklogUnlessItMayTakeTheSlotsThatCameFree(t *testing.T) {
	t.Parallel()
	type change func(r *rig, first, next int64)
	withdraw := func(r *rig, _, next int64) {
		r.send(agentwire.Command{Withdraw: &agentwire.Withdrawal{Node: rigNode, Through: next}})
	}
	for name, c := range map[string]struct {
		slots         int
		before, after change
	}{
		"it is wider":                  {slots: 2},
		"it is withdrawn":              {slots: 1, after: withdraw},
		"its withdrawal came first":    {slots: 1, before: withdraw},
		"it has waited too long":       {slots: 1, after: func(r *rig, _, _ int64) { r.awaitWithdrawal() }},
		"the run before it is stopped": {slots: 1, after: func(r *rig, first, _ int64) { r.send(agentwire.Command{Stop: first}) }},
		"its node was cut off": {slots: 1, after: func(r *rig, _, _ int64) {
			r.send(agentwire.Command{Impair: &agentwire.Impair{Nodes: map[string]wire.Impairment{rigNode: wire.Partition}}},
				agentwire.Command{Impair: &agentwire.Impair{}})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			first, open := r.startGated()
			if c.before != nil {
				c.before(r, first, first+1)
			}
			next := r.start("job/next", "true", shaped, ahead, func(run *agentwire.Run) { run.Shape.Slots = c.slots })
			if c.after != nil {
				c.after(r, first, next)
			}
			open()
			if successor := r.result(first).Successor; successor != 0 || exists(r.path(taskDir("job/next"))) {
				t.Errorf("it has started, as the successor %d", successor)
			}
		})
	}
}
