package batch_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

func zoneFault(zone string, mode wire.Impairment) wire.FaultSpec {
	return wire.FaultSpec{ID: "zone" + zone, Kind: wire.ZoneFault, Zone: zone, Mode: mode}
}

func TestAZonalPoolGrowsAndShrinksEvenlyAndARegionalOneKeepsToAZone(t *testing.T) {
	w := busyWorld(t, 5, "", zonal)
	w.wantZones("1 2 3 1 2")
	w.must(w.resize(thePool, 3, wire.DeallocateRequeue))
	w.wantZones("1 2 3")
	busyWorld(t, 3, "").wantZones("1 1 1")
}

func TestAZonalPoolSpreadsAsEvenlyAsOffersAndCapacityAllow(t *testing.T) {
	w := newWorld(t)
	w.declare(catalog.Declaration{VMSizes: map[string]catalog.SizeDeclaration{vmSize: {Zones: []string{"2", "3"}, CapacityPerZone: new(3)}}})
	w.addPool("rival", 2)
	w.addPool("pool", 5, zonal)
	w.wantZones("2 3 3 3")
	w.wantSize(thePool, 4, wire.AllocationFailed)
}

func TestAPoolThatCannotBeZonalIsRefused(t *testing.T) {
	sized := func(size catalog.SizeDeclaration) catalog.Declaration {
		return catalog.Declaration{VMSizes: map[string]catalog.SizeDeclaration{vmSize: size}}
	}
	for cause, region := range map[string]catalog.Declaration{
		"has no zones":                    {Zones: []string{}},
		"fewer than two zones":            sized(catalog.SizeDeclaration{Zones: []string{"1"}}),
		"restricted in zone 2":            sized(catalog.SizeDeclaration{RestrictedZones: []string{"2"}}),
		"InfiniBand does not cross zones": sized(catalog.SizeDeclaration{InfiniBand: new(true)}),
	} {
		w := newWorld(t, subscription)
		w.declare(region)
		communicating := func(spec *wire.PoolSpec) { spec.EnableInterNodeCommunication = true }
		err := w.AddPool(accountID, poolSpec("pool", 1, zonal, communicating))
		w.refused(err, wire.InvalidPropertyValue)
		w.contains(err.Error(), cause)
		w.addPool("pool", 1, communicating)
		w.wantNodes("idle")
	}
}

func TestWorkGoesOnInTheOtherZonesAndIsNotRebalancedAfterwards(t *testing.T) {
	each(t, modes, func(t *testing.T, mode wire.Impairment) {
		w := busyWorld(t, 3, "a b c", zonal)
		w.stage(zoneFault("1", mode))
		w.pass(untilLost)
		w.wantNodes("unusable running running")
		w.pass(untilReplaced)
		w.wantZones("2 3 2")
		w.wantTasks("a:running b:running c:running")
		w.wantTries("a", 0, 1)
		w.wantTries("b", 0, 0)

		w.must(w.DeleteFault("zone1"))
		w.pass(time.Minute)
		w.wantZones("2 3 2")
		w.equal("the agent's nodes and runs", []int{len(w.agent.nodes), len(w.agent.runs)}, []int{3, 3})
	})
}

func TestALostNodeStaysWhileNoZoneHasRoomAndReturnsWithItsZone(t *testing.T) {
	w := newWorld(t, cores(14))
	w.declare(capacity(3))
	w.addPool("pool", 7, zonal)
	w.stage(zoneFault("1", wire.Crash))
	w.pass(10 * time.Minute)
	w.wantZones("2 3 2 3 1 2 3")
	w.equal("lost nodes", w.pool().Extra.LostNodes, 1)
	w.must(w.DeleteFault("zone1"))
	w.wantNodes("idle idle idle idle idle idle idle")
}

func TestARegionalPoolLeavesAZoneThatIsDown(t *testing.T) {
	w := busyWorld(t, 2, "a")
	w.stage(zoneFault("1", wire.Crash))
	w.pass(untilLost + untilReplaced)
	w.wantZones("2 2")
	w.wantTasks("a:running")
}

func TestAPoolGetsNoNodeWhileAllZonesAreDown(t *testing.T) {
	w := newWorld(t)
	for _, zone := range []string{"1", "2", "3"} {
		w.stage(zoneFault(zone, wire.Crash))
	}
	w.addPool("pool", 2, zonal)
	w.wantSize(thePool, 0, wire.AllocationFailed)
	w.must(w.DeleteFault("zone3"))
	w.wantZones("3 3")
}

func TestCallsFailOnlyWhileTheFirstZoneOfAFragileControlPlaneIsDown(t *testing.T) {
	w := busyWorld(t, 3, "a b", zonal)
	w.stage(zoneFault("1", wire.Crash))
	w.must(w.Admit(accountID))

	w.declare(catalog.Declaration{ZoneResilientControlPlane: new(false)})
	w.refused(w.Admit(accountID), wire.RegionUnavailable)
	w.contains(get(w.Account(accountID)).Outage, "while zone 1 is down")
	w.must(w.Admit(wire.NewAccountID("westus2", "account")))
	w.must(w.Admit(wire.NewAccountID("nowhere", "account")))
	w.finish("b", 0)
	w.wantTasks("b:success")

	w.must(w.DeleteFault("zone1"))
	w.stage(zoneFault("2", wire.Crash))
	w.must(w.Admit(accountID))
}

func TestRestrictedZonesGetNoNodeOfAUserSubscriptionAccount(t *testing.T) {
	for mode, zone := range map[wire.AllocationMode]string{wire.BatchService: "1", wire.UserSubscription: "3"} {
		w := newWorld(t, func(spec *wire.AccountSpec) { spec.PoolAllocationMode = mode })
		w.declare(catalog.Declaration{VMSizes: map[string]catalog.SizeDeclaration{vmSize: {RestrictedZones: []string{"1", "2"}}}})
		w.addPool("pool", 1)
		w.wantZones(zone)
	}
}
