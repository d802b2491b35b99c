package datadir_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// contents describes all that is under a directory, closely enough to show any change.
func contents(t *testing.T, root string) (text string) {
	t.Helper()
	testbed.Must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			text += fmt.Sprintln(path, info.Mode(), info.Size(), info.ModTime())
		}
		return err
	}))
	return text
}

func TestANewDirectoryIsPrivateAndIgnoredByGit(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "deep", "data")
	testbed.Must(t, datadir.Dir(dir).Prepare())
	info, err := os.Stat(dir)
	testbed.Must(t, err)
	if ignored, _ := os.ReadFile(filepath.Join(dir, ".gitignore")); info.Mode().Perm() != 0o700 || string(ignored) != "*\n" {
		t.Errorf("it has mode %s and ignores %q", info.Mode(), ignored)
	}
	before := contents(t, dir)
	testbed.Must(t, datadir.Dir(dir).Prepare())
	if contents(t, dir) != before {
		t.Error("preparing it again changed it")
	}
}

func TestADirectoryWithAPlaceholderCountsAsEmpty(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbed.Must(t, os.WriteFile(filepath.Join(dir, ".gitkeep"), nil, 0o600))
	testbed.Must(t, os.Mkdir(filepath.Join(dir, "lost+found"), 0o700))
	testbed.Must(t, datadir.Dir(dir).Prepare())
}

func TestADirectoryThatCannotServeGetsAMessageAndIsLeftUntouched(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ file, text, want string }{
		"foreign":      {"data/main.tf", "", "holds other files, such as main.tf, and is not a batchhub data directory"},
		"a repository": {"data/.git/HEAD", "", "holds other files, such as .git"},
		"newer":        {"data/FORMAT", "999\n", "has format 999, from a newer version of batchhub"},
		"damaged":      {"data/FORMAT", "A4\n", "does not hold a format number"},
		"a file":       {"data", "", "cannot be a data directory, because it is a file"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			testbed.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, c.file)), 0o750))
			testbed.Must(t, os.WriteFile(filepath.Join(root, c.file), []byte(c.text), 0o600))
			before := contents(t, root)
			for _, command := range []string{"start", "serve"} {
				testbed.Start(t, root, nil, testbed.Binary(t), command, "--data-dir", "data").Fails(c.want)
			}
			if after := contents(t, root); after != before {
				t.Errorf("it was:\n%sand is:\n%s", before, after)
			}
		})
	}
}

func TestARoleHasOneHolderAtATime(t *testing.T) {
	t.Parallel()
	dir := datadir.Dir(t.TempDir())
	lock, err := dir.Acquire(t.Context(), datadir.Engine)
	testbed.Must(t, err)
	if pid, held := dir.Holder(datadir.Engine); !held || pid != os.Getpid() || lock.Orphaned() {
		t.Errorf("the holder is %d, %t", pid, held)
	}
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := dir.Acquire(brief, datadir.Engine); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second holder gets %v", err)
	}
	lock.Release()
	testbed.Eventually(t, "the role is free", func() bool {
		_, held := dir.Holder(datadir.Engine)
		return !held
	})
}

func TestWindowsIsRefusedWithHowToUseARemoteEngine(t *testing.T) {
	t.Parallel()
	testbed.Must(t, datadir.CheckSystem("darwin"))
	testbed.Contains(t, fmt.Sprint(datadir.CheckSystem("windows")), "the engine does not run on Windows", "BATCHHUB_ENDPOINT")
}
