package agent_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func (r *rig) clean(dir string, dryRun bool) *agentwire.FileChunk {
	r.tb.Helper()
	return r.ask(agentwire.FileRequest{Dir: dir, Clean: &agentwire.CleanRequest{DryRun: dryRun}})
}

func (r *rig) wantCleaned(dir string, dryRun bool, tasks ...string) []agentwire.FileInfo {
	r.tb.Helper()
	answer := r.clean(dir, dryRun)
	same := slices.EqualFunc(answer.Entries, tasks, func(entry agentwire.FileInfo, task string) bool { return entry.Name == taskDir(task) })
	if !same || answer.Error != "" || answer.Cleaned != len(tasks) {
		r.tb.Fatalf("cleaning %s gives %+v, want %v", dir, answer, tasks)
	}
	for _, task := range tasks {
		if exists(r.path(taskDir(task))) != dryRun {
			r.tb.Errorf("after a clean with DryRun %t, the directory of %s exists: %t", dryRun, task, !dryRun)
		}
	}
	return answer.Entries
}

func TestCleanRemovesTheDirectoriesThatNothingNeeds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.complete("a/big", "mkdir locked; head -c 1000000 /dev/urandom > locked/data; ln locked/data again; chmod 500 locked")
	r.complete("a/forever", "true", func(run *agentwire.Run) { run.Retention = wire.Unlimited })
	r.complete("a/prepare", "true", asPreparation)
	r.complete("a/wide.0", "true", asCoordination)
	r.complete("ab/one", "false")
	r.complete("ab/two", "true")
	r.start("a/running", "echo $$ > pid; sleep 600")
	r.pidIn("a/running", "pid")

	if big := r.wantCleaned("workitems", true, "a/big", "a/forever", "ab/one", "ab/two")[0]; big.Size < 1000000 || big.Size > 1500000 {
		t.Errorf("a megabyte with two names counts as %d bytes", big.Size)
	}
	r.wantCleaned(taskDir("ab/one"), false, "ab/one")
	r.wantCleaned("workitems/a", false, "a/big", "a/forever")
	r.wantCleaned("workitems/absent", false)
	if left, _ := os.ReadDir(r.root + "/.trash"); len(left) > 0 {
		t.Error("the answer came before the space was free")
	}
	for _, dir := range []string{".", "shared", "workitems/../startup", "../workitems", taskDir("ab/two") + "/wd"} {
		testbed.Contains(t, r.clean(dir, false).Error, "cannot be cleaned")
	}

	r.complete("a/forever", "true", func(run *agentwire.Run) { run.Retention = wire.Unlimited })
	r.stop()
	r = startAgent(t, r.root)
	r.wantCleaned("workitems", false, "a/forever", "a/running", "ab/two")
	r.retain(taskDir("a/prepare"), wire.Unlimited.After(time.Now()))
	r.wantCleaned("workitems", false, "a/prepare")
}

func TestCleanSumsManyDirectoriesByJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for i := range agentwire.CleanEntryLimit + 1 {
		testbed.Must(t, os.MkdirAll(r.path(taskDir(fmt.Sprintf("j%d/t%d", i%2, i))), 0o700))
	}
	answer := r.clean("workitems", true)
	if len(answer.Entries) != 2 || answer.Entries[1].Name != "workitems/j1" || answer.Cleaned != agentwire.CleanEntryLimit+1 {
		t.Errorf("got %d entries for %d directories", len(answer.Entries), answer.Cleaned)
	}
}
