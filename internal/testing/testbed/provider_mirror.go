package testbed

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/gofrs/flock"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
)

// installInMirror shares one mirror between the test processes of all packages. It writes there only for a new
// binary: Terraform's checksum covers the whole folder, so a copy under way would fail the tests that are running.
var installInMirror = sync.OnceValues(func() (string, error) {
	binary, err := build()
	if err != nil {
		return "", err
	}
	mirror := filepath.Join(filepath.Dir(binary), "mirror")
	lock := flock.New(mirror + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	built, err := os.ReadFile(binary)
	if err != nil {
		return "", err
	}
	plugin := filepath.Join(mirror, version.Source, version.Number, runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-batchhub_v"+version.Number)
	if installed, err := os.ReadFile(plugin); err == nil && bytes.Equal(installed, built) {
		return mirror, nil
	}
	if output, err := exec.CommandContext(context.Background(), binary, "install", "--dir", mirror).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return mirror, nil
})
