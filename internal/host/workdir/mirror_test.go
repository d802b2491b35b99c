package workdir_test

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func mirrorOf(dir string, blobs map[string]string) *workdir.Mirror {
	m := &workdir.Mirror{Dir: dir, Source: "results", Blobs: map[string]wire.Blob{}}
	for name, content := range blobs {
		m.Blobs[name] = wire.Blob{Name: name, SHA256: workdir.Sum(content)}
	}
	return m
}

// synced also checks that nothing is left to do afterwards.
func synced(t *testing.T, dir string, blobs map[string]string) workdir.Difference {
	t.Helper()
	m := mirrorOf(dir, blobs)
	done, err := m.Sync(t.Context(), func(_ context.Context, blob wire.Blob) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(blobs[blob.Name])), nil
	})
	testbed.Must(t, err)
	left, err := m.Compare(t.Context())
	testbed.Must(t, err)
	prints(t, "left to do", append(left.Fetch, left.Remove...), "[]")
	return done
}

// tree has every file but the ledger, and every folder.
func tree(dir string) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if !strings.HasPrefix(name, ".") || strings.Contains(name, "part") {
			content, _ := os.ReadFile(filepath.Join(dir, name))
			files[name] = string(content)
		}
		return err
	})
	return files
}

func TestAMirrorChangesOnlyWhatItWroteAndNobodyHasEdited(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{"mine": "mine", "alike": "1"})
	synced(t, dir, map[string]string{"mine": "1", "alike": "1", "changes": "1", "deep/goes": "1", "edited": "1", "edited-goes": "1", "becomes": "1"})
	write(t, dir, map[string]string{"edited": "e", "edited-goes": "e"})
	done := synced(t, dir, map[string]string{"mine": "2", "changes": "2", "edited": "2", "becomes/folder": "2"})
	prints(t, "skipped", done.Skipped, `["edited" has been edited "mine" was not written by this download]`)
	prints(t, "files", tree(dir), "map[alike:1 becomes: becomes/folder:2 changes:2 edited:e edited-goes:e mine:mine]")
}

func TestNoNameOrLinkLeadsAMirrorOutOfItsFolder(t *testing.T) {
	top := write(t, t.TempDir(), map[string]string{"outside/file": "mine"})
	dir := filepath.Join(top, "results")
	synced(t, dir, map[string]string{"swapped/file": "mine"})
	testbed.Must(t, os.RemoveAll(filepath.Join(dir, "swapped")))
	for link, target := range map[string]string{"swapped": "../outside", "folder": "../outside", "file": "../outside/file"} {
		testbed.Must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	done := synced(t, dir, map[string]string{
		"../outside/up": "x", filepath.Join(top, "outside/absolute"): "x", "folder/new": "x", "folder/file": "x", "file": "x", "a": "x", "a/b": "x",
	})
	prints(t, "fetched", done.Fetch, "[a]")
	prints(t, "skipped", len(done.Skipped), "6")
	prints(t, "outside", tree(filepath.Join(top, "outside")), "map[file:mine]")
}

func TestAFetchThatBreaksOffLeavesTheOldFileWhole(t *testing.T) {
	dir := t.TempDir()
	synced(t, dir, map[string]string{"a": "old"})
	_, err := mirrorOf(dir, map[string]string{"a": "new"}).Sync(t.Context(), func(context.Context, wire.Blob) (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader("ne"), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
	})
	prints(t, "error", err, `fetching "a": unexpected EOF`)
	prints(t, "files", tree(dir), "map[a:old]")
	synced(t, dir, map[string]string{"a": "new"})
	prints(t, "files", tree(dir), "map[a:new]")
}
