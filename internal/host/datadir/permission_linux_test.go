package datadir_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// unprivileged runs f on a thread of its own that file permissions bind, as they do not bind root.
func unprivileged(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // It is never unlocked, so the thread ends with f.
		const nobody = 65534
		if os.Geteuid() == 0 {
			_ = syscall.Setfsuid(nobody) // It reports no failure; f would show one.
		}
		result <- f()
	}()
	return <-result
}

func TestAnUnwritableDirectoryGetsAMessageAndIsLeftUntouched(t *testing.T) {
	t.Parallel()
	empty, used := t.TempDir(), t.TempDir()
	testbed.Must(t, datadir.Dir(used).Prepare())
	for path, mode := range map[string]fs.FileMode{filepath.Dir(empty): 0o755, empty: 0o555, used: 0o755, filepath.Join(used, "FORMAT"): 0o444} {
		testbed.Must(t, os.Chmod(path, mode))
	}
	before := contents(t, filepath.Dir(empty))
	for _, dir := range []string{empty, filepath.Join(empty, "new"), used} {
		testbed.Contains(t, fmt.Sprint(unprivileged(datadir.Dir(dir).Prepare)), "data directory "+dir+" is not writable", "permission denied")
	}
	if after := contents(t, filepath.Dir(empty)); after != before {
		t.Errorf("it was:\n%sand is:\n%s", before, after)
	}
}
