package blob_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func makeOld(t *testing.T, pattern string) {
	t.Helper()
	names, _ := filepath.Glob(pattern)
	for _, name := range names {
		testbed.Must(t, os.Chtimes(name, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
}

func TestUploadedFilesAreSweptOnceTheyAreOldAndUnused(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.LRS, ""), t.Context()
	account := r.linkedAccount()
	file := func(text string) string { return filepath.Join(r.Data.Contents(), account.String(), sha(text)) }
	for _, text := range []string{"used", "asked about", "z unused"} {
		testbed.Must(t, r.PutContent(ctx, account, sha(text), strings.NewReader(text)))
	}
	task := testbed.TaskSpec("a", "true")
	task.ResourceFiles = []wire.ResourceFile{{FilePath: "a", Extra: wire.ResourceFileExtra{SHA256: sha("used")}}}
	testbed.Must(t, r.AddJob(ctx, account, testbed.JobSpec("work", "none")))
	testbed.Must(t, r.AddTask(ctx, wire.JobID{Account: account, Name: "work"}, task))
	last := filepath.Join(filepath.Dir(file("")), "zz") // The sweep goes in order of name, so this is last.
	writeFile(t, last, "half an upload")
	makeOld(t, filepath.Join(filepath.Dir(last), "*"))
	_, err := r.MissingContents(ctx, account, []string{sha("asked about")})
	testbed.Must(t, err)

	r.kill() // An engine sweeps when it starts.
	_, err = r.Engine(ctx)
	testbed.Must(t, err)
	testbed.Eventually(t, "the sweep is over", func() bool { return !exists(last) })
	if !exists(file("used")) || !exists(file("asked about")) || exists(file("z unused")) {
		t.Error("the sweep took the wrong files")
	}
}

func TestAReplacedZipIsSweptOnceItsSuccessorIsOld(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.LRS, ""), t.Context()
	id := wire.PackageID{Account: r.linkedAccount(), Name: "tool", Version: "1"}
	testbed.Must(t, r.PutPackage(ctx, id, wire.Package{}, zipOf(t, "one")))
	testbed.Must(t, r.PutPackage(ctx, id, wire.Package{}, zipOf(t, "two")))
	makeOld(t, filepath.Join(r.Data.Storage(), "westeurope/data", wire.PackageContainer, "westeurope/main/tool/1/*"))
	r.kill()
	current, err := r.Package(ctx, id)
	testbed.Must(t, err)
	testbed.Eventually(t, "only the current zip is left", func() bool {
		blobs, err := r.Blobs(ctx, r.id, "", "")
		return err == nil && len(blobs) == 1 && blobs[0].SHA256 == current.SHA256
	})
}

func TestNoBytesAreLeftOnceEverythingIsDeleted(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.GRS, ""), t.Context()
	account := r.linkedAccount()
	testbed.Must(t, r.PutContent(ctx, account, sha("a"), strings.NewReader("a")))
	testbed.Must(t, r.PutPackage(ctx, wire.PackageID{Account: account, Name: "tool", Version: "1"}, wire.Package{}, zipOf(t, "one")))
	r.awaitCopy()

	testbed.Must(t, r.DeleteAccount(ctx, account))
	testbed.Eventually(t, "the account's files are gone", func() bool { return !exists(r.Data.Contents()) })
	testbed.Must(t, r.DeleteStorage(ctx, r.id, false)) // A deleted account's zips do not count as blobs that it holds.
	r.AwaitNoProcess()
	if exists(r.Data.Storage()) {
		t.Error("the storage folder is still there")
	}
}

func TestOldOutputsAreDeletedBeforeANamesakeRuns(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.LRS, ""), t.Context()
	job := wire.JobID{Account: r.linkedAccount(), Name: "work"}
	testbed.Must(t, r.AddPool(ctx, job.Account, testbed.PoolSpec("p1", 1, 1)))
	testbed.Must(t, r.AddJob(ctx, job.Account, testbed.JobSpec("work", "p1")))
	replace := func(commandLine string) {
		t.Helper()
		task := testbed.TaskSpec("a", commandLine)
		task.Declared.Managed = true
		task.OutputFiles = []wire.OutputFile{{FilePattern: "*.txt", UploadOptions: wire.UploadOptions{UploadCondition: wire.OnSuccess}}}
		task.OutputFiles[0].Destination.Container.Extra.Name = "out"
		testbed.Must(t, r.DeleteTask(ctx, wire.TaskID{Job: job, Name: "a"}))
		testbed.Must(t, r.AddTask(ctx, job, task))
		r.AwaitCounts(job, wire.TaskCounts{Succeeded: 1})
	}
	replace("touch both.txt old.txt")
	r.put("out/mine.txt", "")
	replace("touch both.txt new.txt")
	r.lists(ctx, "out", "", "out/both.txt", "out/mine.txt", "out/new.txt")

	// If the outputs were deleted with their storage account, the next task does not wait for them.
	testbed.Must(t, r.DeleteStorage(ctx, r.id, true))
	replace("true")
}
