package agent

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newTree(tb testing.TB) *os.Root {
	tb.Helper()
	root, err := os.OpenRoot(tb.TempDir())
	must(tb, err)
	tb.Cleanup(func() { _ = root.Close() })
	return root
}

func deepTree(tb testing.TB, depth int) *os.Root {
	tb.Helper()
	root := newTree(tb)
	must(tb, root.MkdirAll(strings.Repeat("d/", depth), 0o700))
	return root
}

func wideTree(tb testing.TB, width int) *os.Root {
	tb.Helper()
	root := newTree(tb)
	for i := range width {
		must(tb, root.WriteFile(strconv.Itoa(i), nil, 0o600))
	}
	return root
}

func listAll(tb testing.TB, root *os.Root, wide *wideFolders, folder string, size int) (names []string) {
	tb.Helper()
	for page := (agentwire.FilePage{Size: size}); ; page.After = names[len(names)-1] {
		entries, err := listFiles(root, wide, folder, true, &page)
		must(tb, err)
		for _, entry := range entries {
			names = append(names, entry.Name)
		}
		if len(entries) < size {
			return names
		}
	}
}

func TestPagesOfAnySizeAddUpToAWalk(t *testing.T) {
	t.Parallel()
	root := wideTree(t, wideFolderSize)
	for _, file := range []string{"a/b/c", "a/b.txt", "a/b0/c", "a.txt", "b/a/b/c", "b/b"} {
		must(t, root.MkdirAll(path.Dir(file), 0o700))
		must(t, root.WriteFile(file, nil, 0o600))
	}
	must(t, root.Symlink("../b", "a/link"))
	must(t, syscall.Mkfifo(filepath.Join(root.Name(), "a", "pipe"), 0o600))
	for _, folder := range []string{".", "a", "b/a", "a/pipe", "absent"} {
		var want []string
		_ = fs.WalkDir(os.DirFS(root.Name()), folder, func(name string, _ fs.DirEntry, _ error) error {
			if name != folder && name != "a/pipe" {
				want = append(want, name)
			}
			return nil
		})
		for _, size := range []int{1, 2, 3, 1000} {
			if got := listAll(t, root, new(wideFolders), folder, size); !slices.Equal(got, want) {
				t.Errorf("%s in pages of %d gives %v, want %v", folder, size, got, want)
			}
		}
	}
}

func TestANewListingOfAWideFolderSeesNewFiles(t *testing.T) {
	t.Parallel()
	root, wide := wideTree(t, wideFolderSize), new(wideFolders)
	listAll(t, root, wide, ".", 50)
	must(t, root.WriteFile("new", nil, 0o600))
	if !slices.Contains(listAll(t, root, wide, ".", 50), "new") {
		t.Error("the new file is missing")
	}
	wide.expire(time.Now().Add(2 * wideFolderLife))
	if len(wide.byPath) > 0 {
		t.Error("its names are kept for ever")
	}
}

// Allocations stand for the work, since no load on the machine changes them. Counting them rules out a parallel test.
func TestAListingsWorkGrowsInStepWithItsFiles(t *testing.T) {
	for shape, trees := range map[string][2]*os.Root{"deep": {deepTree(t, 20), deepTree(t, 200)}, "wide": {wideTree(t, 200), wideTree(t, 2000)}} {
		size := map[string]int{"deep": 1000, "wide": 20}[shape]
		work := func(root *os.Root) float64 {
			return testing.AllocsPerRun(1, func() { listAll(t, root, new(wideFolders), ".", size) })
		}
		if ratio := work(trees[1]) / work(trees[0]); ratio > 15 {
			t.Errorf("a tree ten times as %s takes %.0f times the work", shape, ratio)
		}
	}
}

func BenchmarkListing(b *testing.B) {
	for _, c := range []struct {
		shape string
		grow  func(testing.TB, int) *os.Root
		size  int
	}{{"deep", deepTree, 100}, {"deep", deepTree, 1000}, {"wide", wideTree, 10_000}, {"wide", wideTree, 100_000}} {
		b.Run(c.shape+"/"+strconv.Itoa(c.size), func(b *testing.B) {
			root := c.grow(b, c.size)
			for b.Loop() {
				listAll(b, root, new(wideFolders), ".", 1000)
			}
		})
	}
}
