package staging_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestExactFiles(t *testing.T) {
	t.Parallel()
	testbed.Share(t, map[string]func(*testing.T, *testbed.Tenant){
		"a blob name gets that blob alone, or fails the task": func(t *testing.T, a *testbed.Tenant) {
			a.LinkStorage().WithJob(1, 1).Store("in", "day/1", "one")
			a.Store("in", "day/10", "ten")
			named := func(name, folder string) wire.ResourceFile {
				return wire.ResourceFile{AutoStorageContainerName: "in", FilePath: folder, Extra: wire.ResourceFileExtra{BlobName: name}}
			}
			wantStdout(t, a.Complete(reading("t", "sh -c 'grep -r . | sort'", named("day/1", ""), named("day/1", "to"))), "day/1:one\nto/day/1:one\n")
			wantFailure(t, a.Complete(reading("missing", "true", named("day/2", ""))), wire.BlobNotFound, "day/2")
			wantFailure(t, a.Complete(reading("folder", "true", named("day", ""))), wire.BlobNotFound, "day")
		},
		"a required output must be there when its condition applies": func(t *testing.T, a *testbed.Tenant) {
			a.LinkStorage().WithJob(1, 1)
			output := func(pattern string, required bool) wire.OutputFile {
				file := testbed.Output(pattern, "out", "")
				file.Extra.Required, file.UploadOptions.UploadCondition = &required, wire.OnSuccess
				return file
			}
			wantStdout(t, a.Complete(writing("there", "touch a.csv", output("*.csv", true), output("log", false))), "")
			wantFailure(t, a.Complete(writing("plain", "true", output("a.csv", true))), wire.FileUploadMiscError, `Output "a.csv" is required: no file`)
			wantFailure(t, a.Complete(writing("glob", "mkdir a.csv", output("*.csv", true))), wire.FileUploadMiscError, `"*.csv" is required`)
			wantFailure(t, a.Complete(writing("failed", "false", output("a.csv", true))), wire.FailureExitCode)
		},
		"a task that exits with 0 in its grace uploads nothing and has failed": func(t *testing.T, a *testbed.Tenant) {
			spec := writing("t", `sh -c 'trap "echo bye; exit 0" TERM; echo hi; sleep 600 & wait'`, testbed.Output("../stdout.txt", "out", ""))
			spec.Constraints.Policy = &wire.AttemptPolicy{KillGrace: new(wire.MaxJobReleaseTime)}
			a.LinkStorage().WithJob(1, 1).Queue(spec)
			testbed.Eventually(t, "it has set its trap", func() bool { return a.REST.Get("/jobs/work/tasks/t/files/stdout.txt").Body == "hi\n" })
			task := terminate(a)
			wantFailure(t, task, wire.TaskEnded)
			testbed.Contains(t, stdout(task), "bye")
			wantBlobs(t, a.Stored("out"), nil)
		},
	})
}
