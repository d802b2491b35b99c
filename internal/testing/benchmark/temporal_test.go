//go:build clients && cluster

package benchmark

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// temporalRate runs the program in the folder temporal against a development server that keeps its data in a file.
func temporalRate(b *testing.B, count int) float64 {
	dir, port := testbed.TempDir(b), strconv.Itoa(testbed.FreePort(b))
	build := exec.CommandContext(b.Context(), "go", "build", "-C", "temporal", "-o", filepath.Join(dir, "load"), ".")
	if output, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	server := testbed.Start(b, dir, []string{"HOME=" + dir, "TEMPORAL_VERSION_CHECK_DISABLED=1"}, "temporal", "server", "start-dev", "--headless",
		"--ip", "127.0.0.1", "--port", port, "--db-filename", "temporal.db", "--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	defer server.Signal(syscall.SIGKILL)
	testbed.Eventually(b, "Temporal serves", func() bool { return strings.Contains(server.Output(), ":"+port) })
	printed, err := exec.CommandContext(b.Context(), filepath.Join(dir, "load"), "127.0.0.1:"+port, strconv.Itoa(count)).CombinedOutput()
	rate := 0.0
	if _, unread := fmt.Sscan(string(printed), &rate); err != nil || unread != nil {
		b.Fatalf("%v\n%s", err, printed)
	}
	return rate
}

// BenchmarkOrchestrations has figures for a worker in JavaScript and, beginning with "go-", for one in Go, which is what Temporal has.
func BenchmarkOrchestrations(b *testing.B) {
	rate := orchestrations.run(b, testbed.NewSite(b), wire.HubSettings{})
	goRate := goOrchestrations(b, testbed.NewSite(b), orchestrations.count)
	if testing.Short() {
		return
	}
	temporal := temporalRate(b, orchestrations.count)
	report(b, temporal, "temporal-orchestrations/s")
	report(b, rate/temporal, "of-temporal")
	report(b, goRate/temporal, "go-of-temporal")
}

func BenchmarkOrchestrationsOnPostgreSQL(b *testing.B) {
	orchestrations.run(b, onPostgres(b), wire.HubSettings{})
	goOrchestrations(b, onPostgres(b), orchestrations.count)
}
