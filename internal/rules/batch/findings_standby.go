package batch

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// pair is a failover's two sides. A job or a pool that is missing, or on another engine, is nil.
type pair struct {
	name                     string
	primary, standby         *job
	primaryPool, standbyPool *pool
}

// reviewStandbys covers the failovers that have either job in the account.
func (r *review) reviewStandbys() {
	for _, f := range inOrder(r.failovers) {
		p, standbyID := pair{name: f.Spec.Name}, f.Spec.Job(wire.Standby)
		if f.Spec.PrimaryEndpoint == "" {
			p.primary, p.primaryPool = r.jobAndPool(f.Spec.Job(wire.Primary))
		}
		if standbyID.Account != r.account.Spec.ID() && (p.primary == nil || p.primary.account != r.account) || !r.reader.CoversFailover(&f.Spec) {
			continue
		}
		p.standby, p.standbyPool = r.jobAndPool(standbyID)
		switch {
		case p.standby == nil:
			r.addFinding("standby_size", wire.High, standbyID, "The standby job of failover %s does not exist. Make it again, with a pool.", p.name)
		case p.standbyPool == nil:
			r.addFinding("standby_size", wire.High, standbyID,
				"The standby of failover %s names pool %s, which does not exist. Make it; it may have no nodes until they are needed.",
				p.name, p.standby.poolName())
		default:
			r.reviewStandbyCapacity(p)
			r.reviewStandbyPackages(p)
			r.reviewStandbyIsolation(p)
		}
	}
}

func (s *State) jobAndPool(id wire.JobID) (*job, *pool) {
	j, err := s.job(id)
	if err != nil {
		return nil, nil
	}
	return j, j.account.pools[j.poolKey()]
}

// eachTask visits the unfinished tasks of both sides, as the standby's copies may lag.
func (p pair) eachTask(visit func(*taskSummary)) {
	for _, j := range []*job{p.primary, p.standby} {
		if j == nil {
			continue
		}
		for t := range j.unfinished() {
			visit(t)
		}
	}
}

// nodesWanted gives the nodes that the standby needs to match the primary's slots, and no fewer than its own targets.
func (p pair) nodesWanted() (dedicated, lowPriority int) {
	own := &p.standbyPool.Spec
	if p.primaryPool == nil {
		return max(own.TargetDedicatedNodes, 1-own.TargetLowPriorityNodes), own.TargetLowPriorityNodes
	}
	other := &p.primaryPool.Spec
	matching := func(nodes int) int { return ceilDiv(nodes*other.TaskSlotsPerNode, own.TaskSlotsPerNode) }
	dedicated = max(own.TargetDedicatedNodes, matching(other.TargetDedicatedNodes))
	lowPriority = max(own.TargetLowPriorityNodes, matching(other.TargetLowPriorityNodes))
	return max(dedicated, 1-lowPriority), lowPriority
}

func (r *review) reviewStandbyCapacity(p pair) {
	a, pool := p.standby.account, p.standbyPool
	region, size, others := r.regionOf(a), r.sizeOf(pool), r.regionDemand(a, pool)
	dedicated, lowPriority := p.nodesWanted()
	for _, quota := range catalog.CoreQuotas(&others.account, region, size) {
		if cores := quota.Charge(size, dedicated, lowPriority); cores > 0 && quota.Used+cores > quota.Limit {
			r.addFinding("standby_quota", wire.High, a.Spec.ID(),
				"To take over, the standby of failover %s needs %d cores in account %s, where %s leaves %d. Raise it to %d.",
				p.name, cores, a.Spec.ID(), quota.Name, max(0, quota.Limit-quota.Used), quota.Used+cores)
		}
	}

	zones := len(region.OpenZones(size, a.Spec.PoolAllocationMode))
	if capacity := size.CapacityPerZone; capacity != nil || zones == 0 {
		perZone := *cmp.Or(capacity, new(0))
		room := max(0, size.CapacityOf(zones)-others.nodesBySize[size.Name])
		if !pool.zonal() {
			room = min(room, perZone)
		}
		if room < dedicated+lowPriority {
			r.addFinding("standby_size", wire.High, pool.id(),
				"To take over, the standby of failover %s needs %s of size %s, and %s has room for %d. Choose another size or region.",
				p.name, wire.Count(dedicated+lowPriority, "node"), size.Name, region.Name, room)
		}
	}
	if p.primaryPool != nil {
		if other := r.sizeOf(p.primaryPool); size.Cores < other.Cores || size.MemoryGB < other.MemoryGB || size.GPUs < other.GPUs ||
			other.InfiniBand && !size.InfiniBand {
			remedy := "Give it that vm_size"
			if _, err := region.VMSize(other.Name); err != nil {
				remedy = "Region " + region.Name + " does not offer that. Choose a larger size, or another region"
			}
			r.addFinding("standby_size", wire.Medium, pool.id(),
				"The standby of failover %s has %s nodes, with less than the primary's %s. %s.", p.name, size.Name, other.Name, remedy)
		}
	}
	var widest int
	var most wire.Resources
	p.eachTask(func(t *taskSummary) {
		asked := orZero(t.policy).Resources
		widest = max(widest, t.slots)
		most.Cores, most.Memory, most.GPUs = max(most.Cores, asked.Cores), max(most.Memory, asked.Memory), max(most.GPUs, asked.GPUs)
	})
	if resource, asked, has := validate.Excess(most, size); resource != "" {
		r.addFinding("standby_size", wire.High, pool.id(),
			"A task of failover %s needs %s, and the standby's nodes have %s. Give it a larger vm_size.", p.name, asked, has)
	}
	if widest > pool.Spec.TaskSlotsPerNode {
		r.addFinding("standby_size", wire.High, pool.id(),
			"A task of failover %s needs %d slots, and the standby's nodes have %d. Raise max_tasks_per_node to %d.",
			p.name, widest, pool.Spec.TaskSlotsPerNode, widest)
	}
}

func (r *review) reviewStandbyIsolation(p pair) {
	if p.primaryPool != nil && p.primaryPool.Spec.Declared.Isolation == wire.Sandbox && p.standbyPool.Spec.Declared.Isolation != wire.Sandbox {
		r.addFinding("standby_isolation", wire.High, p.standbyPool.id(),
			"The primary's pool of failover %s sandboxes its tasks, and the standby's would run them unconfined. Set its isolation to sandbox.", p.name)
	}
}

func (r *review) reviewStandbyPackages(p pair) {
	a, needed := p.standby.account, map[string]wire.PackageReference{}
	need := func(references []wire.PackageReference) {
		for _, reference := range references {
			needed[reference.Variable()] = reference
		}
	}
	installs := p.standbyPool.Spec.ApplicationPackageReferences
	need(installs)
	p.eachTask(func(t *taskSummary) { need(t.packages) })
	if p.primaryPool != nil {
		need(p.primaryPool.Spec.ApplicationPackageReferences)
		for _, reference := range p.primaryPool.Spec.ApplicationPackageReferences {
			if !slices.ContainsFunc(installs, func(other wire.PackageReference) bool { return other.Variable() == reference.Variable() }) {
				r.addFinding("standby_packages", wire.High, p.standbyPool.id(),
					"The primary's pool of failover %s installs package %s, and the standby's does not. Add it to application_packages.",
					p.name, describePackage(reference))
			}
		}
	}
	for _, variable := range slices.Sorted(maps.Keys(needed)) {
		reference := []wire.PackageReference{needed[variable]}
		own, missing := a.resolvePackages(reference, nil)
		if missing != nil {
			r.addFinding("standby_packages", wire.High, a.Spec.ID(),
				"The tasks of failover %s need package %s, which the standby's account lacks. Declare it in account %s too.",
				p.name, describePackage(reference[0]), a.Spec.ID())
		} else if p.primary != nil {
			if other, missing := p.primary.account.resolvePackages(reference, nil); missing == nil && other[0].SHA256 != own[0].SHA256 {
				r.addFinding("standby_packages", wire.Medium, a.Spec.ID(),
					"Package %s has other content on the standby of failover %s than on its primary. Give both the same source.",
					describePackage(reference[0]), p.name)
			}
		}
	}
}

func describePackage(reference wire.PackageReference) string {
	return strings.TrimSpace(reference.Name() + " " + reference.Version)
}
