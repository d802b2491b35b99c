package batch

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

func (r *review) reviewPools() {
	wanted := r.regionDemand(r.account, nil)
	var zonal *pool
	for _, p := range inOrder(r.account.pools) {
		if p.State == wire.PoolDeleting {
			continue
		}
		if !p.Spec.EnableAutoScale && p.Spec.TargetNodes() == 1 {
			r.addFinding("single_node_pool", wire.Medium, p.id(),
				"Pool %s has one node, so all its work stops while that is replaced. Give it a target of two or more.", p.Spec.ID)
		}
		if start := p.Spec.StartTask; start != nil && start.MaxTaskRetryCount == wire.NoLimit {
			r.addFinding("unlimited_retries", wire.Medium, p.id(),
				"The start task of pool %s is retried without limit, so one that always fails is never reported. Set its task_retry_maximum to 0 or more.",
				p.Spec.ID)
		}
		for _, notice := range r.regionOf(r.account).Notices(&p.Spec, r.now) {
			severity := wire.Low
			if notice.Refuses {
				severity = wire.High
			}
			r.addFinding("end_of_life", severity, p.id(), "Pool %s: %s", p.Spec.ID, notice.Problem.Message.Value)
		}
		r.reviewPlacement(p)
		r.reviewZoneLoss(p, wanted)
		if zonal == nil && p.zonal() {
			zonal = p
		}
	}
	if zonal != nil {
		r.reviewStorage(zonal)
	}
}

func (r *review) reviewPlacement(p *pool) {
	region, spec := r.regionOf(r.account), p.Spec
	if p.zonal() || len(region.Zones) < 2 {
		return
	}
	remedy := "Set node_placement = { policy = \"Zonal\" }, which replaces the pool."
	for _, obstacle := range region.ZonalObstacles(r.sizeOf(p), r.account.Spec.PoolAllocationMode, spec.EnableInterNodeCommunication) {
		remedy += " Before that: " + obstacle + "."
	}
	r.addFinding("regional_placement", wire.Medium, p.id(),
		"Pool %s keeps all its nodes in one of the %d zones of %s, so one outage interrupts all its tasks. %s",
		spec.ID, len(region.Zones), region.Name, remedy)
}

// reviewZoneLoss checks that capacity and quota would let the pool reach its target with one zone down.
func (r *review) reviewZoneLoss(p *pool, wanted demand) {
	region, size, spec := r.regionOf(r.account), r.sizeOf(p), &p.Spec
	if len(region.Zones) < 2 || spec.TargetNodes() == 0 {
		return
	}
	open := len(region.OpenZones(size, r.account.Spec.PoolAllocationMode))
	switch all := wanted.nodesBySize[size.Name]; {
	case open < 2:
		r.addFinding("zone_loss_capacity", wire.High, p.id(),
			"Pool %s can have %s nodes in %s of %s, so none could replace those of a lost zone. Choose a size that more zones offer.",
			spec.ID, size.Name, wire.Count(open, "zone"), region.Name)
	case all > size.CapacityOf(open-1):
		r.addFinding("zone_loss_capacity", wire.High, p.id(),
			"With a zone lost, %s has room for %s of size %s, and pool %s with the others of that size wants %d. "+
				"Lower the targets, use another size, or raise capacity_per_zone to %d.",
			region.Name, wire.Count(size.CapacityOf(open-1), "node"), size.Name, spec.ID, all, ceilDiv(all, open-1))
	case region.OnMachines && all > r.roomAfterZoneLoss(p):
		r.addFinding("zone_loss_capacity", wire.High, p.id(),
			"With a zone lost, the machines of %s have room for %s of size %s, and pool %s with the others of that size wants %d. "+
				"Join machines in other zones, or lower the targets.", region.Name, wire.Count(r.roomAfterZoneLoss(p), "node"), size.Name, spec.ID, all)
	}

	zones := 1
	if p.zonal() {
		zones = max(1, open)
	}
	for _, quota := range catalog.CoreQuotas(&wanted.account, region, size) {
		switch share := quota.Charge(size, ceilDiv(spec.TargetDedicatedNodes, zones), ceilDiv(spec.TargetLowPriorityNodes, zones)); {
		case share == 0:
		case quota.Used > quota.Limit:
			r.addFinding("zone_loss_quota", wire.High, p.id(),
				"Pool %s and the other pools want %d cores, and %s is %d, so they fall short even with every zone up. "+
					"Raise it to %d, which leaves room for one zone's nodes, or lower the targets.", spec.ID, quota.Used, quota.Name, quota.Limit, quota.Used+share)
		case quota.Used+share > quota.Limit:
			r.addFinding("zone_loss_quota", wire.Medium, p.id(),
				"Pool %s has %d cores in one zone, and %s has %d to spare. Lost nodes count until they are replaced, "+
					"so others could not be added in their place meanwhile. Raise it to %d.", spec.ID, share, quota.Name, quota.Limit-quota.Used, quota.Used+share)
		}
	}
}

func (r *review) reviewStorage(zonal *pool) {
	st, err := r.storage(r.account.storageID())
	if err != nil || st.Spec.Location != r.account.Spec.Location || st.Spec.Replication == wire.ZRS {
		return
	}
	severity, loss, remedy := wire.High, "can neither read nor write it", "Set account_replication_type = \"ZRS\"."
	if st.Spec.Replication == wire.GRS {
		severity, loss, remedy = wire.Low, "cannot write to it", "Set account_replication_type = \"ZRS\", unless the copy in another region matters more."
	}
	r.addFinding("storage_in_one_zone", severity, st.Spec.ID(),
		"Storage account %s is %s, in one zone. While that is down, the nodes of zonal pool %s in the other zones %s. %s",
		st.Spec.Name, st.Spec.Replication, zonal.Spec.ID, loss, remedy)
}
