package batch_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func TestRetainedDataHoldsANodeUntilItsLastDirectoryExpires(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addTask("a", retention(time.Minute))
	w.must(w.remove(thePool, wire.DeallocateRetainedData, w.nodeOf("a")))
	w.pass(time.Minute)
	w.finish("a", 0)
	w.restartEngine()
	w.pass(59 * time.Second)
	w.wantNodes("leavingpool")
	w.pass(time.Second)
	w.wantNodes("")
}

func TestANodeRemembersTheFilesOfItsEarlierJobs(t *testing.T) {
	w := busyWorld(t, 1, "")
	w.addTask("long-kept", command("true"), retention(2*time.Hour))
	w.runJobs(20)
	w.restartEngine()
	w.must(w.DeleteJob(jobID("job-0")))
	dirs := w.agent.nodes[w.nodes()[0].ID].dirs
	w.equal("directories of a deleted job and of another",
		[]bool{dirs["workitems/job-0/job-1/job-0"], dirs["workitems/job-1/job-1/job-1"]}, []bool{false, true})

	w.must(w.resize(thePool, 0, wire.DeallocateRetainedData))
	w.pass(90 * time.Minute)
	w.wantNodes("leavingpool")
	w.must(w.DeleteJob(theJob))
	w.wantNodes("")
	w.restartEngine()
}
