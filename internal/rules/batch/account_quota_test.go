package batch_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

func cores(dedicated int) func(*wire.AccountSpec) {
	return func(spec *wire.AccountSpec) { spec.Quotas.DedicatedCores = dedicated }
}

func subscription(spec *wire.AccountSpec) { spec.PoolAllocationMode = wire.UserSubscription }

func TestUserSubscriptionAccountsShareTheirRegionsQuota(t *testing.T) {
	w := newWorld(t, subscription, cores(0))
	w.declare(catalog.Declaration{SubscriptionCores: new(6)})
	poolIn := func(name, location string, mode wire.AllocationMode) wire.PoolID {
		spec := accountSpec()
		spec.Name, spec.Location, spec.PoolAllocationMode = name, location, mode
		w.must(w.AddAccount(spec, wire.Keys{}))
		w.must(w.AddPool(spec.ID(), poolSpec("pool", 2)))
		return wire.PoolID{Account: spec.ID(), Name: "pool"}
	}
	w.wantSize(poolIn("service", location, wire.BatchService), 2)
	w.wantSize(poolIn("abroad", "westus", wire.UserSubscription), 2)
	w.addPool("pool", 1, spot(1))
	w.wantSize(thePool, 2)
	neighbour := poolIn("neighbour", location, wire.UserSubscription)
	w.wantSize(neighbour, 1, wire.AccountCoreQuotaReached)
	w.equal("cores used", get(w.Account(accountID)).SubscriptionCoresUsed, 6)

	w.must(w.DeleteAccount(accountID))
	w.wantSize(neighbour, 2)
}

func TestEachCoreQuotaCapsItsOwnKindOfNode(t *testing.T) {
	type row struct {
		quotas          wire.Quotas
		dedicated, spot int
		message         string
	}
	each(t, map[string]row{
		"dedicated": {wire.Quotas{DedicatedCores: 5, LowPriorityCores: 6}, 2, 3, "With 4 of 5 cores in use, the account's dedicated core quota"},
		"spot":      {wire.Quotas{DedicatedCores: 6, LowPriorityCores: 2}, 3, 1, "low-priority core quota"},
		"family": {wire.Quotas{
			DedicatedCores: 6, LowPriorityCores: 6, DedicatedCoresPerFamily: map[string]int{"standarddsv3family": 2, "standardAv2Family": 0},
		}, 1, 3, "standardDSv3Family quota"},
	}, func(t *testing.T, c row) {
		c.quotas.Pools = 1
		w := newWorld(t, func(spec *wire.AccountSpec) { spec.Quotas = c.quotas })
		w.addPool("pool", 3, spot(3))
		w.wantSize(thePool, c.dedicated+c.spot, wire.AccountCoreQuotaReached)
		w.equal("dedicated nodes", w.pool().CurrentDedicatedNodes, c.dedicated)
		w.equal("allocation", w.pool().AllocationState, wire.Steady)
		w.contains(w.pool().ResizeErrors[0].Message, c.message)
	})
}

func TestQuotasCapPoolsAndActiveJobs(t *testing.T) {
	w := newWorld(t, func(spec *wire.AccountSpec) { spec.Quotas.Pools, spec.Quotas.ActiveJobs = 1, 1 })
	w.addPool("pool", 0)
	w.refused(w.AddPool(accountID, poolSpec("other", 0)), wire.PoolQuotaReached)
	w.addJob("job", "pool")
	w.must(w.DisableJob(theJob, wire.Wait))
	w.refused(w.AddJob(accountID, jobSpec("other", "pool")), wire.ActiveJobAndScheduleQuotaReached)
	w.must(w.TerminateJob(theJob, ""))
	w.addJob("other", "pool")
}
