package blob

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

func rootWith(t *testing.T, keys []string) *os.Root {
	t.Helper()
	files, dir := fstest.MapFS{}, t.TempDir()
	for _, key := range keys {
		files[key] = &fstest.MapFile{}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func TestAWalkGoesOnInOrderAfterAnyKey(t *testing.T) {
	keys := []string{"a-", "a.b-c", "a.b/c", "a.txt", "a/b-", "a/b/c", "a/c", "a0", "b"}
	root := rootWith(t, keys)
	for i, after := range append([]string{""}, keys...) {
		var got []string
		err := walk(root, "", "", after, func(key string) error {
			got = append(got, key)
			return nil
		})
		if err != nil || !slices.Equal(got, keys[i:]) {
			t.Errorf("after %q come %q, with error %v", after, got, err)
		}
	}
}

func TestAPageReadsOnlyTheNamesOfTheFilesOutsideIt(t *testing.T) {
	const count = 300
	var keys []string
	for i := range count {
		keys = append(keys, strconv.Itoa(1000+i))
	}
	root := rootWith(t, keys)
	allocations := testing.AllocsPerRun(3, func() {
		_ = walk(root, "", "", keys[count/2], func(string) error { return fs.SkipAll })
	})
	if allocations > 2*count {
		t.Errorf("finding one of %d files takes %.0f allocations", count, allocations)
	}
}

func TestASubfolderThatIsMadeAnewIsNotTakenForDurable(t *testing.T) {
	f := &folder{base: t.TempDir(), subdir: "storage/data", workPrefix: internalPrefix}
	put := func(key string) {
		t.Helper()
		if _, err := f.put(t.Context(), key, Upload{Body: strings.NewReader(key)}, func(change func() error) error { return change() }); err != nil {
			t.Fatal(err)
		}
	}
	for name, remove := range map[string]func() error{
		"pruned": func() error {
			return errors.Join(f.remove(t.Context(), "a/b/first"), f.remove(t.Context(), "a/b/c/deeper"))
		},
		"cleared": func() error { return f.clear(t.Context()) },
	} {
		put("a/b/first")
		if !f.durableDirs["a/b"] {
			t.Errorf("before it was %s, each write syncs the whole path", name)
		}
		if err := remove(); err != nil {
			t.Fatal(err)
		}
		put("a/b/c/deeper") // Until this has synced a/b, a write beside it must do that itself.
		if f.durableDirs["a/b"] {
			t.Errorf("a folder that was %s still counts as durable", name)
		}
	}
}
