package agent_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/node/agent"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestConnectionsThatDieAtOnceAreRedialledEverMoreSlowly(t *testing.T) {
	t.Parallel()
	dials := make(chan time.Time, 1000)
	runAgent(t, t.TempDir(), func(conn *websocket.Conn) {
		dials <- time.Now()
		_ = conn.CloseNow()
	})
	// The seventh pause is at least half of 640 ms. A busy machine can only lengthen it.
	for range 6 {
		<-dials
	}
	if seventh, eighth := <-dials, <-dials; eighth.Sub(seventh) < 320*time.Millisecond {
		t.Errorf("the pause is still %s", eighth.Sub(seventh))
	}
}

func TestALocalEngineThatRestartsIsNotKeptWaiting(t *testing.T) {
	t.Parallel()
	// With pauses that grew, this many would outlast the test's timeout.
	const restarts = 80
	var engine atomic.Int64
	runAgent(t, t.TempDir(), func(conn *websocket.Conn) {
		engine.Add(1)
		_ = conn.CloseNow()
	}, func(config *agent.Config) { config.EnginePID = func() int { return int(engine.Load()) } })
	testbed.Eventually(t, "the agent has found each engine", func() bool { return engine.Load() >= restarts })
}

func TestHeartbeatsOvertakeABacklogOfLargeReports(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.conn.SetReadLimit(2 * agentwire.BatchSize)
	r.complete("j/t", "head -c 65536 /dev/zero; head -c 65536 /dev/zero >&2")
	// A node that is heard again repeats its result. Together they are far more than the connection holds.
	const repeats = 200
	impair := func(nodes map[string]wire.Impairment) agentwire.Command {
		return agentwire.Command{Impair: &agentwire.Impair{Nodes: nodes}}
	}
	commands := slices.Repeat([]agentwire.Command{impair(map[string]wire.Impairment{rigNode: wire.Partition}), impair(nil)}, repeats)
	r.send(append(commands, agentwire.Command{Pace: &agentwire.Pace{Interval: wire.Duration(time.Hour)}})...)
	r.await(func(report agentwire.Report) bool { return report.Heartbeat != nil })
	if results := slices.DeleteFunc(r.unread, func(report agentwire.Report) bool { return report.Result == nil }); len(results) == repeats {
		t.Error("the heartbeat came after all the results")
	}
}
