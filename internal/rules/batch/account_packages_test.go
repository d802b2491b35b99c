package batch_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func app(version string) []wire.PackageReference {
	return []wire.PackageReference{{ApplicationID: "App", Version: version}}
}

func installing(version string) func(*wire.PoolSpec) {
	return func(spec *wire.PoolSpec) { spec.ApplicationPackageReferences = app(version) }
}

func needing(version string) func(*wire.TaskSpec) {
	return func(spec *wire.TaskSpec) { spec.ApplicationPackageReferences = app(version) }
}

func (w *world) putPackage(version, digit string, isDefault bool) error {
	return w.PutPackage(accountID, wire.Package{Name: "app", Version: version, SHA256: hash(digit), Default: isDefault})
}

func TestPackagesAndNamedContainersNeedALinkedStorageAccount(t *testing.T) {
	w := busyWorld(t, 0, "")
	w.refused(w.putPackage("1", "a", false), wire.StorageNotLinked)
	w.refused(w.tryTask("a", checkpointed), wire.StorageNotLinked)
	w.linkStorage()
	w.must(w.putPackage("1", "a", false))
	w.addTask("a", checkpointed)
	w.must(w.DeleteStorage(storageID))
	w.refused(w.putPackage("2", "a", false), wire.StorageNotFound)
}

func TestAReferenceWithNoVersionGetsTheOneDefault(t *testing.T) {
	w := busyWorld(t, 3, "").linkStorage()
	w.must(w.putPackage("1", "a", false))
	w.refused(w.AddPool(accountID, poolSpec("other", 1, installing(""))), wire.InvalidApplicationPackageReferences)
	w.addTask("early", needing(""))
	w.equal("failure", w.task("early").ExecutionInfo.FailureInfo.Code, wire.ApplicationPackageError)
	w.must(w.putPackage("1", "a", true))
	w.must(w.putPackage("2", "b", true))
	w.restartEngine()
	w.addTask("a", needing(""))
	w.addTask("b", needing("1"))
	for task, want := range map[string][]string{"a": {"AZ_BATCH_APP_PACKAGE_app", hash("b")}, "b": {"AZ_BATCH_APP_PACKAGE_app_1", hash("a")}} {
		install := w.processes(task)[0].Staging.Packages[0]
		w.equal("the package of "+task, []string{install.Variable, install.SHA256}, want)
	}
}

func TestAFailedPackageLeavesANodeUnusableUntilItIsMended(t *testing.T) {
	each(t, map[string]func(*world) error{
		"new content": func(w *world) error { return w.putPackage("1", "b", false) },
		"new reference": func(w *world) error {
			return w.PatchPool(thePool, wire.PoolPatch{ApplicationPackageReferences: new(app("2"))})
		},
		"end of an outage": func(w *world) error {
			w.stage(zoneFault("2", wire.Crash))
			w.agent.badPackage = ""
			return w.DeleteFault("zone2")
		},
	}, func(t *testing.T, mend func(*world) error) {
		w := newWorld(t).linkStorage()
		w.must(w.putPackage("1", "a", false))
		w.must(w.putPackage("2", "b", false))
		w.agent.badPackage = hash("a")
		w.addPool("pool", 1, installing("1"))
		w.addJob("job", "pool")
		w.addTask("a")
		node := w.nodes()[0].ID
		w.pass(untilLost + untilReplaced)
		w.survivesRestart("a")
		w.wantNodes("unusable")
		w.wantWait("a", wire.WaitNoUsableNode, wire.Blocked, "A package failed")
		w.must(mend(w))
		w.equal("node", w.nodeOf("a"), node)
	})
}

func TestANodeKeepsADeletedPackageUntilItBootsAgain(t *testing.T) {
	w := newWorld(t).linkStorage()
	w.must(w.putPackage("1", "a", false))
	w.addPool("pool", 1, installing("1"))
	w.addJob("job", "pool")
	w.must(w.DeletePackage(wire.PackageID{Account: accountID, Name: "app", Version: "1"}))
	w.must(w.PatchPool(thePool, wire.PoolPatch{Metadata: &[]wire.NameValue{}}))
	w.addTask("a")
	w.wantTasks("a:running")
	w.must(w.RebootNode(thePool, w.nodeOf("a"), ""))
	w.wantNodes("unusable")
}
