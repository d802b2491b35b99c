package blob_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// roundTrip is what every backend must do.
func roundTrip(t *testing.T, r *rig) {
	roundTripOf(t, r, "in/a b+c%20d#e?f&g=h.txt", "in/a.attrs", "in/a.txt", `in/back\slash`, "in/dots../x", "out/.batchhub/x")
}

func roundTripOf(t *testing.T, r *rig, oddKeys ...string) {
	ctx := t.Context()
	keys := append([]string{"in/a/b/c", "in/a0", "in/café/naïve", "in/empty"}, oddKeys...)
	slices.Sort(keys)
	text := func(key string) string { return strings.TrimPrefix(key, "in/empty") }
	for _, key := range keys {
		r.put(key, "old")
		r.put(key, text(key))
	}
	for _, key := range keys {
		r.holds(ctx, key, text(key))
		blob, err := r.Blob(ctx, r.blob(key))
		if err != nil || blob.SHA256 != sha(text(key)) || blob.Size != int64(len(text(key))) || blob.Modified.IsZero() {
			t.Errorf("%s is %+v (%v)", key, blob, err)
		}
	}
	r.lists(ctx, "", "", keys...)
	r.lists(ctx, "in", "a/", "in/a/b/c")
	r.lists(ctx, "", "caf", "in/café/naïve")
	r.lists(ctx, "in", "../")
	r.lists(ctx, "none", "")
	if blobs, err := r.Blobs(ctx, r.id, "in", "a0"); err != nil || len(blobs) != 1 || blobs[0].SHA256 != sha("in/a0") {
		t.Errorf("listed %+v (%v)", blobs, err)
	}

	large := strings.Repeat("0123456789abcdef", 1<<20)
	r.put("in/a0", large)
	r.holds(ctx, "in/a0", large)
	refused(t, r.tryPut(client.ForRun(ctx, 1), "in/a0", large+"!"), wire.RunSuperseded)

	refused(t, r.DeleteStorage(ctx, r.id, false), wire.StorageNotEmpty, "force_destroy")
	for _, key := range keys {
		testbed.Must(t, r.DeleteBlob(ctx, r.blob(key)))
		testbed.Must(t, r.DeleteBlob(ctx, r.blob(key)))
	}
	_, err := r.read(ctx, keys[0])
	refused(t, err, wire.NoSuchBlob)
	_, err = r.Blob(ctx, r.blob(keys[0]))
	refused(t, err, wire.NoSuchBlob)
	testbed.Must(t, r.DeleteStorage(ctx, r.id, false))
}

func TestBlobsWithOddNamesMakeTheRoundTrip(t *testing.T) {
	t.Parallel()
	roundTrip(t, newRig(t, wire.LRS, ""))
}

func TestNamesThatCouldLeaveTheFolderAreRefused(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.LRS, ""), t.Context()
	long := strings.Repeat("x", 256)
	for _, key := range []string{
		"in/../../../../token", "../data/x", "in//x", "in/x/", "in/.", "in/", "/x", "IN/x",
		".batchhub-storage/x", "in/a\x00", "in/\xff", "in/" + long,
	} {
		_, readErr := r.read(ctx, key)
		for _, err := range []error{r.tryPut(ctx, key, "x"), readErr, r.DeleteBlob(ctx, r.blob(key))} {
			if !wire.HasCode(err, wire.InvalidPropertyValue, wire.MissingRequiredProperty) {
				t.Errorf("%q got %v", key, err)
			}
		}
	}
	_, err := r.Blobs(ctx, r.id, "..", "")
	refused(t, err, wire.InvalidPropertyValue, "cannot name a container")
}

func TestAFolderRefusesABlobBesideAFolderOfItsName(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.LRS, ""), t.Context()
	r.put("in/a", "1")
	refused(t, r.tryPut(ctx, "in/a/b", strings.Repeat("2", 8<<20)), wire.BlobNameConflict, "Delete that blob")
	testbed.Must(t, r.DeleteBlob(ctx, r.blob("in/a")))
	r.put("in/a/b", "2")
	refused(t, r.tryPut(ctx, "in/a", "1"), wire.BlobNameConflict, "a folder of other blobs")
	testbed.Must(t, r.DeleteBlob(ctx, r.blob("in/a")))
	r.holds(ctx, "in/a/b", "2")
	testbed.Must(t, r.DeleteBlob(ctx, r.blob("in/a/b")))
	r.put("in/a", "1")
}

func TestAListingFollowsItsPagesInOrder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var keys []string
	for i := range 2100 {
		keys = append(keys, fmt.Sprintf([]string{"in/%d/x", "in/%d.txt", "in/7/%d"}[i%3], i/3))
		writeFile(t, filepath.Join(dir, keys[i]), "")
	}
	slices.Sort(keys)
	newRig(t, wire.LRS, "file://"+dir).lists(t.Context(), "in", "", keys...)
}

func TestBlobsAndTheirHashesOutlastAKilledEngineAndACopiedDirectory(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.LRS, ""), t.Context()
	large := strings.Repeat("kept", 10_000) // Only a large blob has its hash stored beside it.
	r.put("in/shrunk", large)
	texts := map[string]string{"in/small": "kept", "in/large": large, "in/shrunk": "kept"}
	for key, text := range texts {
		r.put(key, text)
	}
	r.kill()
	for key, text := range texts {
		testbed.Must(t, os.Chtimes(filepath.Join(r.Data.Storage(), "westeurope/data", key), time.Time{}, time.Unix(1, 0)))
		r.holds(ctx, key, text)
		if blob, err := r.Blob(ctx, r.blob(key)); err != nil || blob.SHA256 != sha(text) {
			t.Errorf("got %+v (%v)", blob, err)
		}
	}
}

// secondPass is a body that calls a function when it is read to its end for the second time. The client reads it once to hash it.
type secondPass struct {
	*strings.Reader
	ends int
	call func()
}

func (s *secondPass) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if s.Len() == 0 {
		s.ends++
		if s.ends == 2 {
			s.call()
		}
	}
	return n, err
}

func TestARunThatIsSupersededDuringItsUploadChangesNothing(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.LRS, ""), t.Context()
	task := wire.TaskID{Job: r.NewJob(1, 1), Name: "a"}
	testbed.Must(t, r.AddTask(ctx, task.Job, testbed.TaskSpec("a", `sh -c 'basename $BATCHHUB_RUN; exec sleep 1000'`)))
	var run int64
	testbed.Eventually(t, "the task has printed its run", func() bool {
		text, _ := r.ReadTaskFile(ctx, task, "stdout.txt", 0)
		run, _ = strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		return run != 0
	})
	forRun := client.ForRun(ctx, run)
	testbed.Must(t, r.tryPut(forRun, "out/a", "first"))

	// The client sends a large body only after the engine has accepted the request, so the task is deleted during the upload.
	_, err := r.PutBlob(forRun, r.blob("out/a"), &secondPass{Reader: strings.NewReader(strings.Repeat("x", 1<<20)), call: func() {
		if err := r.DeleteTask(ctx, task); err != nil {
			t.Error(err)
		}
	}})
	refused(t, err, wire.RunSuperseded)
	refused(t, r.DeleteBlob(forRun, r.blob("out/a")), wire.RunSuperseded)
	r.holds(forRun, "out/a", "first")
}

func TestADownloadResumesAfterTheEngineIsKilledUnlessTheBlobChanged(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.LRS, ""), t.Context()
	large := strings.Repeat("0123456789", 5<<20) // It is more than a socket holds.
	r.put("in/same", large)
	r.put("in/changed", large)
	same, err := r.OpenBlob(ctx, r.blob("in/same"))
	testbed.Must(t, err)
	changed, err := r.OpenBlob(ctx, r.blob("in/changed"))
	testbed.Must(t, err)
	for _, body := range []io.Reader{same, changed} {
		_, err := io.CopyN(io.Discard, body, 7)
		testbed.Must(t, err)
	}
	r.kill()
	r.put("in/changed", "short")

	if rest, err := readAll(same, nil); err != nil || rest != large[7:] {
		t.Errorf("read %d more bytes (%v)", len(rest), err)
	}
	_, err = readAll(changed, nil)
	refused(t, err, wire.BlobChanged)
}

func TestALargeBlobIsNotHeldInMemory(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, wire.LRS, ""), t.Context()
	const size = 256 << 20
	file, err := os.Create(filepath.Join(t.TempDir(), "large"))
	testbed.Must(t, err)
	defer file.Close()
	testbed.Must(t, file.Truncate(size))
	_, err = r.PutBlob(ctx, r.blob("in/large"), file)
	testbed.Must(t, err)
	body, err := r.OpenBlob(ctx, r.blob("in/large"))
	testbed.Must(t, err)
	defer body.Close()
	if n, err := io.Copy(io.Discard, body); err != nil || n != size {
		t.Fatalf("read %d bytes (%v)", n, err)
	}

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.PID(datadir.Engine)))
	if err != nil {
		t.Skip("there is no /proc to read the engine's memory from")
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	if kib, _ := strconv.Atoi(strings.Fields(peak)[0]); kib<<10 > size/2 {
		t.Errorf("the engine grew to %d KiB", kib)
	}
}
