//go:build clients

package hubrpc_test

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

func TestNothingIsLostOrCountedTwiceThoughTheEngineAndTheWorkersKeepBeingKilled(t *testing.T) {
	t.Parallel()
	const orchestrations, signals, rounds = 1000, 10_000, 8
	a, ledger := testbed.NewSite(t).Tenant(t), testbed.NewLedger(t)
	h := a.NewHub(wire.HubSpec{HubSettings: wire.HubSettings{Profile: wire.Netherite}})
	workers := []*testbed.Process{h.StartWorker(ledger), h.StartWorker(ledger)}
	load := h.Node(nil, "testdata/load.js", strconv.Itoa(orchestrations), strconv.Itoa(signals))

	// The kills follow the progress, so that they meet work in flight on a machine of any speed.
	progress := func(completed int) {
		h.Await(fmt.Sprintf("has completed %d instances", completed), func(view *wire.Hub) bool {
			return load.Ended() || view.Load.Counts["completed"] >= completed
		})
	}
	const instances = 2 * orchestrations // Each has a child.
	for round := range rounds {
		progress(instances * (2*round + 1) / (2*rounds + 1))
		crashEngine(t, a.Site)
		progress(instances * (2*round + 2) / (2*rounds + 1))
		workers[round%2].Signal(syscall.SIGKILL)
		workers[round%2] = h.StartWorker(ledger)
	}
	t.Log(strings.TrimSpace(load.Succeeds()))

	expect(t, "the sum of the signals", stateOf(t, h, "@counter@sum"), strconv.Itoa(signals*(signals+1)/2))
	for i := range 10 {
		expect(t, "a tally kept under a lock", stateOf(t, h, fmt.Sprint("@counter@tally-", i)), strconv.Itoa(orchestrations/10))
	}
	view := h.Read().Load
	expect(t, "completed and unfinished instances", [2]int{view.Counts["completed"], view.Unfinished}, [2]int{instances, 0})
}
