package blob_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestAFolderOfTheUsersMakesTheRoundTripAndIsLeftEmpty(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	roundTrip(t, newRig(t, wire.LRS, "file://"+dir))
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("left %v (%v)", entries, err)
	}
}

// sharing shows that a storage account deletes only what it wrote. Its bucket holds in/theirs, with the text "theirs".
func sharing(t *testing.T, site *testbed.Site, url string) {
	ctx, spec := t.Context(), storageSpec(wire.GRS, url)
	r := addStorage(t, site, spec)
	spec.Name = "neighbour"
	neighbour := addStorage(t, site, spec)
	r.put("in/mine", "mine")
	neighbour.put("in/next", "next")
	r.holds(ctx, "in/theirs", "theirs")
	if blob, err := r.Blob(ctx, r.blob("in/theirs")); err != nil || blob.SHA256 != "" {
		t.Errorf("got %+v (%v)", blob, err)
	}
	r.awaitCopy()
	neighbour.awaitCopy()
	r.holds(client.FromSecondary(ctx), "in/mine", "mine")
	r.lists(ctx, "", "", "in/mine", "in/next", "in/theirs")

	refused(t, r.DeleteStorage(ctx, r.id, false), wire.StorageNotEmpty, "in/mine")
	testbed.Must(t, r.DeleteStorage(ctx, r.id, true))
	neighbour.lists(ctx, "", "", "in/next", "in/theirs")
	neighbour.holds(client.FromSecondary(ctx), "in/next", "next")
	testbed.Must(t, r.DeleteBlob(ctx, neighbour.blob("in/next")))
	testbed.Must(t, r.DeleteStorage(ctx, neighbour.id, false))
}

func TestDeletingAStorageAccountLeavesOtherFilesInItsFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "in/theirs"), "theirs")
	sharing(t, testbed.NewSite(t), "file://"+dir)
	if left, _ := filepath.Glob(dir + "/*/*"); len(left) != 1 || filepath.Base(left[0]) != "theirs" {
		t.Errorf("left %v", left)
	}
}

func TestLinksInAFolderAreNeverFollowed(t *testing.T) {
	t.Parallel()
	dir, outside, ctx := t.TempDir(), t.TempDir(), t.Context()
	writeFile(t, filepath.Join(outside, "file"), "outside")
	r := newRig(t, wire.LRS, "file://"+dir)
	r.put("in/a", "a")
	testbed.Must(t, os.Symlink(outside, filepath.Join(dir, "in/folder")))
	testbed.Must(t, os.Symlink(filepath.Join(outside, "file"), filepath.Join(dir, "in/file")))
	for _, key := range []string{"in/folder/file", "in/file"} {
		_, err := r.read(ctx, key)
		refused(t, err, wire.NoSuchBlob)
		refused(t, r.tryPut(ctx, key, "x"), wire.BlobNameConflict, "is a link")
		testbed.Must(t, r.DeleteBlob(ctx, r.blob(key)))
	}
	r.lists(ctx, "in", "", "in/a")
	r.lists(ctx, "in", "folder/")
	testbed.Must(t, r.DeleteStorage(ctx, r.id, true))
	if text, err := os.ReadFile(filepath.Join(outside, "file")); string(text) != "outside" {
		t.Errorf("the file outside holds %q (%v)", text, err)
	}
}

func TestAURLThatCannotWorkIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	site := testbed.NewSite(t)
	site.NewAccount("main")
	for url, phrase := range map[string]string{
		"file://" + site.Dir + "/missing": "no such file or directory. Check that the folder exists",
		"file://" + string(site.Data):     "inside the data directory",
		"file://relative/folder":          "an absolute path",
		"/a/path":                         "not the URL of a bucket",
		"ftp://127.0.0.1":                 "No storage is reached by ftp://",
	} {
		refused(t, site.AddStorage(t.Context(), storageSpec(wire.LRS, url)), wire.InvalidPropertyValue, phrase)
	}
	if storages, err := site.Storages(t.Context()); err != nil || len(storages) > 0 {
		t.Errorf("there are %v (%v)", storages, err)
	}
}

func TestTheURLChangesOnlyWhileThereAreNoBlobs(t *testing.T) {
	t.Parallel()
	r, dir, ctx := newRig(t, wire.LRS, ""), t.TempDir(), t.Context()
	r.put("in/a", "a")
	moved := storageSpec(wire.LRS, "file://"+dir)
	refused(t, r.UpdateStorage(ctx, moved), wire.StorageNotEmpty, "cannot change while it holds blobs")
	r.holds(ctx, "in/a", "a")
	testbed.Must(t, r.DeleteBlob(ctx, r.blob("in/a")))
	refused(t, r.UpdateStorage(ctx, storageSpec(wire.LRS, "file://"+dir+"/missing")), wire.InvalidPropertyValue, "cannot be used")
	testbed.Must(t, r.UpdateStorage(ctx, moved))
	r.put("in/b", "b")
	if !exists(filepath.Join(dir, "in/b")) || exists(r.Data.Storage()) {
		t.Error("the blob is not in the new folder alone")
	}
}

func TestAFolderThatHasGoneIsAnOutageAndNotALossOfItsBlobs(t *testing.T) {
	t.Parallel()
	dir, ctx := filepath.Join(t.TempDir(), "mount"), client.ReportingOutages(t.Context())
	testbed.Must(t, os.Mkdir(dir, 0o700))
	r := newRig(t, wire.LRS, "file://"+dir)
	r.put("in/a", "a")
	testbed.Must(t, os.RemoveAll(dir))
	_, err := r.Blob(ctx, r.blob("in/a"))
	refused(t, err, wire.StorageUnavailable, "Check that the folder exists")
	testbed.Must(t, r.DeleteStorage(ctx, r.id, false))
}
