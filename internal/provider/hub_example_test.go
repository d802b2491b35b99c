//go:build clients

package provider_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestTheTaskHubExampleWakesFansOutAndReturnsToNoWorkers(t *testing.T) {
	t.Parallel()
	w, id := inScenario(t, "task-hub"), wire.HubID{Account: wire.NewAccountID("westeurope", "durable"), Name: "primes"}
	modules := filepath.Join(w.Dir, "node_modules")
	testbed.Must(t, os.RemoveAll(modules))
	w.Plan().Fails(`Run "npm install"`)
	testbed.Must(t, os.Symlink(testbed.NodeModules(t), modules))
	w.Apply().Succeeds()
	equal(t, "primes", outputs(w, "primes"), "78498")
	equal(t, "one worker did it all", outputs(w, "workers_used") == "1", false)

	var fleet wire.WorkerScale
	testbed.Eventually(t, "the workers have gone", func() bool {
		fleet = must(w.Hub(t.Context(), id)).Fleet
		return fleet.Target+fleet.Running == 0
	})
	equal(t, "workers at first", fleet.Decisions[0].From, 0)
	w.PlanIsEmpty()

	own := testbed.Start(t, w.Dir, w.Environment, "/bin/sh", "-c", `eval "$("$0" hub env)" && exec node worker.js`, testbed.Binary(t))
	testbed.Eventually(t, "a worker of one's own is connected", func() bool { return len(must(w.Hub(t.Context(), id)).Load.Workers) == 1 })
	own.Signal(syscall.SIGTERM)
	own.Succeeds()
	w.Destroy().Succeeds()
}
