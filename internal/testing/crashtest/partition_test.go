//go:build linux

package crashtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAShortPartitionLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, never, never).withPool(1, 3)
	ending := r.run("ends-unheard")
	r.run("runs-through")
	heal := r.partition()
	r.ledger.Open(ending.Task)
	r.awaitDeath(ending.PID)
	r.Queue(testbed.TaskSpec("sent-in-vain", r.ledger.Command()))
	r.AwaitCounts(r.Work, wire.TaskCounts{Running: 3})

	heal()
	r.ledger.OpenAll()
	for _, task := range []string{"ends-unheard", "runs-through", "sent-in-vain"} {
		r.wantSuccess(task, 1, 1)
	}
}

func TestANodeThatReturnsInTimeStopsItsSupersededTaskAndServesAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, soon, never).withPool(2, 1)
	first := r.run("t")
	heal := r.partition()
	second := r.awaitStart("t", 2)
	r.REST.Get("/pools/p1/nodes/"+first.Node).Has("state=unusable", "errors.0.code=NodeUnreachable")
	r.wantAlive(first)

	heal()
	r.awaitDeath(first.PID)
	r.awaitNode(first.Node, wire.NodeIdle)
	r.wantAlive(second)
	r.ledger.OpenAll()
	r.wantSuccess("t", 2, 1)
}

func TestANodeThatReturnsAfterItsReplacementIsWipedWithItsTask(t *testing.T) {
	t.Parallel()
	r := newRig(t, soon, soon).withPool(1, 1)
	first := r.run("t")
	heal := r.partition()
	second := r.awaitStart("t", 2)
	r.wantAlive(first)

	heal()
	r.awaitDeath(first.PID)
	testbed.Eventually(t, "its files are gone", func() bool {
		_, err := os.Stat(filepath.Join(r.Data.Nodes(), first.Node))
		return os.IsNotExist(err)
	})
	r.ledger.OpenAll()
	r.wantSuccess("t", 2, 1)
	r.REST.Get("/pools/p1/nodes").Has("value.0.id="+second.Node, "value.1=<nil>")
}

func TestTheResultOfASupersededAttemptIsIgnored(t *testing.T) {
	t.Parallel()
	r := newRig(t, soon, never).withPool(1, 1)
	first := r.run("t")
	heal := r.partition()
	r.AwaitTask(r.Work, "t", wire.TaskActive)
	r.ledger.Break("t")
	r.ledger.OpenAll()
	r.awaitDeath(first.PID)

	r.ledger.Mend("t")
	heal()
	r.wantSuccess("t", 2, 2)
	r.AwaitCounts(r.Work, wire.TaskCounts{Succeeded: 1})
}

func TestAPartitionOutlastsTheEngine(t *testing.T) {
	t.Parallel()
	r := newRig(t, soon, soon).withPool(1, 1)
	first := r.run("t")
	heal := r.partition()
	r.Kill(datadir.Engine)
	r.Batchhub("start").Succeeds()
	r.awaitStart("t", 2)
	r.wantAlive(first)
	heal()
	r.awaitDeath(first.PID)
}

func TestDeletingAPoolUnderAPartitionLeavesNoProcess(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		timers wire.Duration
		starts int
	}{"before the node is missed": {never, 1}, "after it was replaced": {soon, 2}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.timers, c.timers).withPool(1, 1)
			first := r.run("t")
			r.partition()
			last := r.awaitStart("t", c.starts)
			r.RemovePool()
			r.awaitDeath(first.PID, last.PID)
		})
	}
}

func TestStoppingTheEngineReachesANodeThatIsCutOff(t *testing.T) {
	t.Parallel()
	r := newRig(t, never, never).withPool(1, 2)
	ending := r.run("ends-unheard")
	r.run("interrupted")
	heal := r.partition()
	r.ledger.Open(ending.Task)
	r.awaitDeath(ending.PID)

	r.Batchhub("stop").Succeeds()
	r.AwaitNoProcess()
	if log, _ := os.ReadFile(r.Data.EngineLog()); strings.Contains(string(log), "killing it") {
		t.Errorf("the agent did not exit by itself:\n%s", log)
	}
	heal()
	r.ledger.OpenAll()
	r.wantSuccess("ends-unheard", 1, 1)
	r.wantSuccess("interrupted", 2, 1)
}
