//go:build linux

package crashtest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/testbed"
)

// copied copies the project while its engine runs. The engine is frozen meanwhile, so that the database is whole.
func (r *rig) copied(flags string) *rig {
	r.t.Helper()
	site := testbed.NewSite(r.t)
	thaw := r.Freeze(datadir.Engine)
	testbed.Start(r.t, r.Dir, nil, "cp", flags, string(r.Data), site.Dir).Succeeds()
	thaw()
	return &rig{&testbed.Tenant{Site: site, P1: r.P1, Work: r.Work}, r.t, r.ledger}
}

func (r *rig) address() datadir.Address {
	r.t.Helper()
	address, err := r.Data.Address()
	testbed.Must(r.t, err)
	return address
}

func TestACopyOfARunningProjectBecomesAnEngineOfItsOwn(t *testing.T) {
	t.Parallel()
	for name, isOld := range map[string]bool{"of this version": false, "of version 0.1.0": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			original := newRig(t, never, never).withPool(1, 1)
			running, engine := original.run("t"), original.PID(datadir.Engine)
			duplicate := original.copied("-a")
			if address := duplicate.address(); isOld {
				address.Dir, address.EngineID = "", ""
				text, _ := json.Marshal(address)
				testbed.Must(t, os.WriteFile(filepath.Join(string(duplicate.Data), "engine.json"), text, 0o600))
			}
			testbed.Contains(t, duplicate.Batchhub("stop").Succeeds(), "No engine is running")
			duplicate.Batchhub("status").Fails("no engine is running")

			duplicate.Batchhub("start").Succeeds()
			again := duplicate.awaitStart("t", 2)
			testbed.Must(t, duplicate.DeleteAccount(t.Context(), duplicate.Work.Account))
			duplicate.awaitDeath(again.PID)
			duplicate.Batchhub("stop").Succeeds()

			originalToken, _ := original.Data.Token()
			if token, _ := duplicate.Data.Token(); token == originalToken || duplicate.address().Endpoint == original.address().Endpoint {
				t.Error("the copy has the original's token or port")
			}
			original.wantAlive(running)
			original.REST.Get("/jobs/work/tasks/t").Has("state=running", "executionInfo.requeueCount=0")
			if original.PID(datadir.Engine) != engine {
				t.Error("the original's engine did not last")
			}
		})
	}
}

func TestACopyThatWouldShareBlobsIsRefusedUntilTheOriginalHasGone(t *testing.T) {
	t.Parallel()
	original, folder := newRig(t, never, never), "file://"+t.TempDir()
	testbed.Must(t, original.AddStorage(t.Context(), wire.StorageSpec{Name: "results", Location: "westeurope", URL: folder}))
	duplicate, endpoint := original.copied("-a"), original.address().Endpoint
	original.Batchhub("stop").Succeeds()
	duplicate.Batchhub("start").Fails("is a copy of "+string(original.Data), "westeurope/storage/results at "+folder, "move its data directory away")

	testbed.Must(t, os.RemoveAll(string(original.Data)))
	testbed.Contains(t, duplicate.Batchhub("start").Succeeds(), endpoint)
}

func TestACopyMadeOfHardLinksIsRefused(t *testing.T) {
	t.Parallel()
	original := newRig(t, never, never)
	duplicate := original.copied("-al")
	defer os.RemoveAll(string(duplicate.Data))
	for _, command := range []string{"status", "start", "stop"} {
		duplicate.Batchhub(command).Fails("shares its files with " + string(original.Data))
	}
	original.Batchhub("status").Succeeds()
}

func TestStatusTellsAnEngineThatDoesNotAnswerFromNone(t *testing.T) {
	t.Parallel()
	r := newRig(t, never, never)
	r.Freeze(datadir.Engine)
	r.Batchhub("status").Fails("does not answer")
}
