package batch_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestNoTaskStartsOrUsesItsTimeWhileStartsAreHeld(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.HoldStarts(true)
	w.addTask("a", timeLimit(time.Second))
	w.pass(time.Minute)
	w.wantWait("a", wire.WaitDiskFull, wire.Stalled, "batchhub clean")
	w.HoldStarts(false)
	w.sync()
	w.wantTasks("a:running")
}

func TestATaskWhoseStartCannotBeCommittedDoesNotFailAtItsTimeLimit(t *testing.T) {
	w := busyWorld(t, 1, "")
	if err := w.tryTask("a", timeLimit(time.Second)); err != nil {
		t.Fatal(err)
	}
	w.beginCommit()
	w.HoldStarts(true)
	w.pause(2 * time.Second)
	w.equal("commands to send early", len(w.TakeEarlyCommands()), 1)
	w.equal("commands to send again", len(w.TakeEarlyCommands()), 0)
	w.HoldStarts(false)
	w.sync()
	w.finish("a", 0)
	w.wantTasks("a:success")
}
