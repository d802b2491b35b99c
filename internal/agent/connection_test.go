package agent_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/batchhub/terraform-provider-batchhub/internal/agent"
	"github.com/batchhub/terraform-provider-batchhub/internal/testbed"
	"github.com/batchhub/terraform-provider-batchhub/internal/wire"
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
	// With pauses that grew, this many would outlast the test's patience.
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
	r.complete("j/t", "head -c 1048576 /dev/zero")
	r.conn.SetReadLimit(3 * wire.AgentBatchSize)
	// While the test reads nothing, these are far more than the connection holds.
	const reads = 40
	for i := range int64(reads) {
		r.send(wire.Command{Read: &wire.FileRequest{ID: i, Node: rigNode, Dir: taskDir("j/t"), Path: wire.StdoutFile, Length: wire.FileChunkSize}})
	}
	r.start("j/later", "echo $$ > pid")
	r.awaitDeath(r.pidIn("j/later", "pid"))
	r.send(wire.Command{Pace: &wire.Pace{Interval: wire.Duration(time.Hour)}})
	r.await(func(report wire.Report) bool { return report.Heartbeat != nil })
	if len(r.unread) >= reads {
		t.Errorf("the heartbeat came after %d reports", len(r.unread))
	}
}
