package batch_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

type (
	sizes  = map[string]catalog.SizeDeclaration
	images = map[string]catalog.ImageDeclaration
)

func TestADeclaredRegionHostsAccountsAndStaysWhileItHasAny(t *testing.T) {
	w := newWorld(t)
	lab := catalog.Declaration{Name: "My Lab", Zones: []string{"left", "right"}, VMSizes: sizes{"box": {Cores: new(3)}}}
	account := accountSpec(func(spec *wire.AccountSpec) { spec.Location = "mylab" })
	w.invalid(w.AddAccount(account, wire.Keys{}), "location", "no region")
	w.refused(w.UpdateRegion(lab), wire.RegionNotFound)
	w.must(w.AddRegion(lab))
	w.refused(w.AddRegion(lab), wire.RegionExists)
	w.must(w.AddAccount(account, wire.Keys{}))
	w.invalid(w.AddPool(account.ID(), poolSpec("pool", 2)), "vmSize", `Did you mean "box"?`)
	w.must(w.AddPool(account.ID(), poolSpec("pool", 2, zonal, func(spec *wire.PoolSpec) { spec.VMSize = "BOX" })))

	w.restartEngine()
	w.equal("declaration", get(w.Region("mylab")), lab)
	w.equal("cores", get(w.Account(account.ID())).QuotaUse.DedicatedCores, 6)
	w.refused(w.DeleteRegion("MyLab"), wire.RegionInUse)
	w.must(w.DeleteAccount(account.ID()))
	w.must(w.DeleteRegion("MyLab"))
	w.invalid(w.AddAccount(account, wire.Keys{}), "location", "no region")
}

func TestABuiltInRegionIsAsBeforeOnceItsOverrideGoes(t *testing.T) {
	w := newWorld(t)
	w.declare(capacity(1))
	w.addPool("pool", 2)
	w.wantSize(thePool, 1, wire.AllocationFailed)
	w.must(w.DeleteRegion(location))
	w.wantSize(thePool, 2)
	w.equal("catalog", w.Catalog(), catalog.Builtin())
}

func TestAPoolWhoseSizeIsWithdrawnKeepsItsNodesAndStopsGrowing(t *testing.T) {
	w := busyWorld(t, 1, "a")
	w.declare(catalog.Declaration{VMSizes: sizes{"Standard_A1_v2": {}}})
	w.restartEngine()
	w.must(w.resize(thePool, 2, wire.DeallocateRequeue))
	w.wantSize(thePool, 1, wire.AllocationFailed)
	w.wantTasks("a:running")
	w.equal("cores", get(w.Account(accountID)).QuotaUse.DedicatedCores, 2)
	w.invalid(w.AddPool(accountID, poolSpec("other", 1)), "vmSize", "has no VM size")
}

func TestAPoolKeepsItsNodesInAWithdrawnZoneAndGrowsElsewhere(t *testing.T) {
	w := busyWorld(t, 1, "a", zonal)
	w.declare(catalog.Declaration{Zones: []string{"2", "3"}})
	w.must(w.resize(thePool, 4, wire.DeallocateRequeue))
	w.wantZones("1 2 3 2")
}

func TestADeclaredEndOfLifeRefusesNewPoolsOnlyOnceItIsPast(t *testing.T) {
	w := newWorld(t)
	w.declare(catalog.Declaration{VMSizes: sizes{vmSize: {EndOfLife: w.now.Format(time.DateOnly)}}})
	w.pause(24*time.Hour - time.Second)
	w.addPool("pool", 1)
	w.pause(time.Second)
	w.invalid(w.AddPool(accountID, poolSpec("late", 1)), "vmSize", "reached its end of life on 2030-01-01")
	w.must(w.resize(thePool, 2, wire.DeallocateRequeue))
	w.wantNodes("idle idle")
}

func TestABadDeclarationIsRefusedWithItsProperty(t *testing.T) {
	w := newWorld(t)
	w.declare(catalog.Declaration{})
	for _, c := range []struct {
		region            catalog.Declaration
		property, message string
	}{
		{catalog.Declaration{Zones: []string{"1", "1"}}, "zones", "listed twice"},
		{catalog.Declaration{Zones: []string{"a/b"}}, "zones", "not a valid name"},
		{catalog.Declaration{Zones: make([]string, 101)}, "zones", "the limit is 100"},
		{catalog.Declaration{SubscriptionCores: new(-1)}, "subscriptionCores", "negative"},
		{catalog.Declaration{HeartbeatTimeout: new(wire.Duration(time.Millisecond))}, "heartbeatTimeout", "from 100ms"},
		{catalog.Declaration{ReplaceNodesAfter: new(wire.Unlimited)}, "replaceNodesAfter", "to 24h"},
		{catalog.Declaration{VMSizes: sizes{"box": {}}}, "vmSizes", "needs cores"},
		{catalog.Declaration{VMSizes: sizes{"box": {Cores: new(1)}, "BOX": {Cores: new(1)}}}, "vmSizes", "differ only in case"},
		{catalog.Declaration{VMSizes: sizes{vmSize: {CapacityPerZone: new(-1)}}}, "vmSizes", "negative"},
		{catalog.Declaration{VMSizes: sizes{vmSize: {Zones: []string{"4"}}}}, "vmSizes", `no zone "4"`},
		{catalog.Declaration{VMSizes: sizes{vmSize: {RestrictedZones: []string{"4"}}}}, "vmSizes", `no zone "4"`},
		{catalog.Declaration{VMSizes: sizes{vmSize: {EndOfLife: "soon"}}}, "vmSizes", "not a date"},
		{catalog.Declaration{Images: images{"ubuntu": {}}}, "images", "PUBLISHER/OFFER/SKU"},
		{catalog.Declaration{Images: images{"a/b/c": {EndOfLife: "2030-02-30"}}}, "images", "not a date"},
	} {
		c.region.Name = location
		w.invalid(w.UpdateRegion(c.region), c.property, c.message)
		c.region.Name = "westus2"
		w.invalid(w.AddRegion(c.region), c.property, c.message)
	}
	w.invalid(w.AddRegion(catalog.Declaration{Name: "a/b"}), "name", "not a valid name")
}
