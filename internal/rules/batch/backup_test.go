package batch_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// restoreBackup treats the store as a backup, and starts an engine with a new agent on it.
func (w *world) restoreBackup(pairs ...string) (wire.RestoreReport, error) {
	w.t.Helper()
	state := batch.New(batch.Config{Archive: w.store}, w.now)
	w.must(state.Restore(w.store))
	report, err := state.AdaptBackup(get(wire.ParseLocationMoves(pairs)), w.store.commit)
	if err == nil {
		w.agent = newModelAgent("another")
		w.restartEngine()
	}
	return report, err
}

func TestARestoreQueuesRunningTasksOnNewNodesAndUsesNoRetry(t *testing.T) {
	w := busyWorld(t, 2, "a b c d")
	w.finish("a", 0)
	before := w.nodeOf("b")
	w.equal("report", get(w.restoreBackup()), wire.RestoreReport{Requeued: 2})
	w.wantTasks("a:success b:running c:running d:active")
	w.wantTries("b", 0, 1)
	w.wantTries("d", 0, 0)
	w.equal("the same node", w.nodeOf("b") == before, false)
}

func TestARestoreEndsFaultsAndRemembersThoseOfTerraform(t *testing.T) {
	w := busyWorld(t, 1, "a")
	w.stage(wire.FaultSpec{Kind: wire.ZoneFault, Zone: "1"})
	w.stage(wire.FaultSpec{Kind: wire.RegionFault, Keep: true})
	w.equal("ended faults", get(w.restoreBackup()).EndedFaults, 2)
	w.wantTasks("a:running")
	faults := w.Faults()
	w.equal("kept and ended", len(faults) == 1 && faults[0].Kind == wire.RegionFault && !faults[0].InForce, true)
}

func TestARestoreIntoAnotherRegionLeavesNoReferenceToTheOld(t *testing.T) {
	w := busyWorld(t, 3, "", zonal)
	w.setStorage(accountID, wire.LRS, "")
	w.addStandby()
	w.must(w.PutPackage(accountID, wire.Package{Name: "tool", Version: "1", SHA256: strings.Repeat("a", 64)}))
	for _, name := range []string{"kept", "deleted"} {
		w.addTask(name, withOutputFile, func(spec *wire.TaskSpec) { spec.Declared.Managed = true })
		w.finishWith(name, agentwire.RunResult{Uploaded: []wire.BlobID{
			{Storage: wire.NewStorageID(location, "account"), Container: "outputs", Name: name},
		}})
	}
	w.must(w.DeleteTask(w.taskID("deleted")))
	w.stage(wire.FaultSpec{Kind: wire.NodeFault, PoolID: thePool.String(), Keep: true})
	get(w.restoreBackup("East US=japaneast"))

	moved := wire.NewAccountID("japaneast", "account")
	id := wire.PackageID{Account: moved, Name: "tool", Version: "1"}
	w.must(w.PutPackage(moved, get(w.Package(id))))
	zip := get(w.Package(id)).Blob
	w.equal("the zip is named", w.IsPackageZip(zip, "tool", "1") && strings.HasPrefix(zip.Name, "eastus/"), true)
	var stored []byte
	for _, record := range w.store.records {
		stored = append(stored, record.Data...)
	}
	for _, task := range w.store.tasks {
		stored = append(stored, task.Data...)
	}
	stored = bytes.ReplaceAll(stored, []byte(zip.Name), nil)
	if bytes.Contains(stored, []byte(location)) {
		t.Fatalf("the old region is still in %s", stored)
	}
	w.wantSize(wire.PoolID{Account: moved, Name: "pool"}, 3)
}

func TestAGeoRedundantStorageAccountThatMovesToItsSecondaryTurnsRound(t *testing.T) {
	w := newWorld(t)
	w.setStorage(accountID, wire.GRS, "westus2")
	get(w.restoreBackup("eastus=westus2"))
	w.equal("secondary", get(w.Storage(wire.NewStorageID("westus2", "account"))).SecondaryLocation, location)
}

func TestARestoreNamesAllThatTheNewRegionCannotHost(t *testing.T) {
	w := busyWorld(t, 1, "", zonal)
	w.setStorage(accountID, wire.ZRS, "")
	w.must(w.AddRegion(catalog.Declaration{Name: "lab", VMSizes: map[string]catalog.SizeDeclaration{"tiny": {Cores: new(1)}}}))
	w.must(w.AddAccount(accountSpec(func(spec *wire.AccountSpec) { spec.Location = "uksouth" }), wire.Keys{}))
	for pair, phrases := range map[string][]string{
		"eastus=westus":    {"Pool eastus/account/pools/pool: The pool cannot be zonal", "Storage account eastus/storage/account: ZRS needs"},
		"eastus=lab":       {"Pool eastus/account/pools/pool: Region lab has no VM size"},
		"eastus=uksouth":   {"Account uksouth/account: It would get the same id as eastus/account"},
		"eastus=ukssouth":  {`Did you mean "uksouth"`},
		"japaneast=westus": {"nothing in japaneast", "[eastus, uksouth]"},
	} {
		_, err := w.restoreBackup(pair)
		if err == nil {
			t.Fatalf("%s was accepted", pair)
		}
		for _, phrase := range phrases {
			w.contains(err.Error(), phrase)
		}
	}
	get(w.restoreBackup("eastus=uksouth", "uksouth=eastus"))
	w.wantSize(wire.PoolID{Account: wire.NewAccountID("uksouth", "account"), Name: "pool"}, 1)
}
