package batch_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

func automaticUpgrade(spec *wire.PoolSpec) { spec.Declared.AutomaticOSUpgrade = true }

func imageRelease(version string, automatic bool) catalog.Declaration {
	return catalog.Declaration{Images: map[string]catalog.ImageDeclaration{
		catalog.DefaultImage.Reference().Name(): {LatestVersion: version, AutomaticUpgrade: &automatic},
	}}
}

func (w *world) wantImages(versions string) {
	w.t.Helper()
	w.wantOfNodes("images", func(n wire.Node) string { return n.VirtualMachineInfo.ImageReference.ExactVersion }, versions)
}

// upgradingWorld has three nodes, of which the first runs task a and the second is taking version 2.
func upgradingWorld(t *testing.T) *world {
	t.Helper()
	w := busyWorld(t, 3, "a", automaticUpgrade, startTask("true"))
	w.must(w.PatchPool(thePool, wire.PoolPatch{StartTask: &wire.StartTask{Program: wire.Program{CommandLine: "work"}}}))
	w.declare(imageRelease("2", true))
	w.wantNodes("running waitingforstarttask idle")
	return w
}

func TestNodesTakeANewImageOneAtATimeEachWhenIdle(t *testing.T) {
	w := upgradingWorld(t)
	w.restartEngine()
	w.wantImages("1.0.0 2 1.0.0")
	w.finish("", 0)
	w.wantNodes("running idle waitingforstarttask")
	w.finish("", 0)
	w.wantImages("1.0.0 2 2")
	w.addTask("b")
	w.addTask("c")
	w.addTask("d")
	w.finish("a", 0)
	w.wantImages("2 2 2")
	w.wantTasks("a:success d:active")
}

func TestAReleaseDuringAnUpgradeTakesNoSecondNodeOutOfService(t *testing.T) {
	w := upgradingWorld(t)
	w.declare(imageRelease("3", true))
	w.wantNodes("running waitingforstarttask idle")
	for range 3 {
		w.finish("", 0)
	}
	w.wantImages("1.0.0 3 3")
}

func TestAnImageThatBreaksTheStartTaskCostsOneNodeUntilItIsMended(t *testing.T) {
	w := upgradingWorld(t)
	w.finish("", 1)
	w.finish("a", 0)
	w.wantNodes("idle starttaskfailed idle")
	w.declare(imageRelease("3", true))
	w.finish("", 1)
	w.wantNodes("idle starttaskfailed idle")
	w.declare(imageRelease("4", true))
	for range 3 {
		w.finish("", 0)
	}
	w.wantImages("4 4 4")
}

func TestAnUpgradeGoesOnPastANodeThatWasTakenOffline(t *testing.T) {
	w := upgradingWorld(t)
	w.must(w.DisableScheduling(thePool, w.nodes()[1].ID, ""))
	w.finish("", 0)
	w.wantNodes("running offline waitingforstarttask")
}

func TestNodesKeepTheirImageUnlessPoolAndImageBothAllowAnUpgrade(t *testing.T) {
	type row struct {
		pool, image     bool
		version, images string
	}
	each(t, map[string]row{
		"not asked":     {false, true, "latest", "1.0.0 2"},
		"not supported": {true, false, "latest", "1.0.0 2"},
		"pinned":        {true, true, "0.9", "0.9 0.9"},
	}, func(t *testing.T, c row) {
		w := busyWorld(t, 1, "", func(spec *wire.PoolSpec) {
			spec.Declared.AutomaticOSUpgrade, spec.VirtualMachineConfiguration.ImageReference.Version = c.pool, c.version
		})
		w.declare(imageRelease("2", c.image))
		w.must(w.resize(thePool, 2, wire.DeallocateRequeue))
		w.wantImages(c.images)
	})
}

func TestAPoolTakesANewAgentVersionOnlyAfterItHasBeenEmpty(t *testing.T) {
	w := newWorld(t)
	version := func(n wire.Node) string { return n.NodeAgentInfo.Version }
	w.declare(catalog.Declaration{NodeAgentVersion: "old"})
	w.addPool("pool", 1)
	w.declare(catalog.Declaration{NodeAgentVersion: "new"})
	w.must(w.ReimageNode(thePool, w.nodes()[0].ID, ""))
	w.must(w.resize(thePool, 2, wire.DeallocateRequeue))
	w.wantOfNodes("agents", version, "old old")
	w.must(w.resize(thePool, 0, wire.DeallocateRequeue))
	w.must(w.resize(thePool, 1, wire.DeallocateRequeue))
	w.wantOfNodes("agents", version, "new")
}
