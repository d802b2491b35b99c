package batch

import (
	"fmt"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// nodesWithinQuota gives how many of the wanted nodes fit in the core quotas, and a resize error if that is not all.
func (s *State) nodesWithinQuota(p *pool, dedicated bool, wanted int) (int, *wire.ResizeError) {
	a, size := p.account, s.sizeOf(p)
	use := wire.Account{AccountSpec: a.Spec, QuotaUse: s.coreUse(a), SubscriptionCoresUsed: s.subscriptionCoresUsed(a.Spec.Location)}
	var shortfall *wire.ResizeError
	for _, quota := range catalog.CoreQuotas(&use, s.regionOf(a), size) {
		applies := dedicated && quota.Dedicated || !dedicated && quota.LowPriority
		if room := max(0, quota.Limit-quota.Used) / size.Cores; applies && room < wanted {
			wanted = room
			shortfall = &wire.ResizeError{Code: wire.AccountCoreQuotaReached, Message: fmt.Sprintf(
				"With %d of %d cores in use, %s has no room for another %d-core node. Raise the quota or lower the target.",
				quota.Used+room*size.Cores, quota.Limit, quota.Name, size.Cores)}
		}
	}
	return wanted, shortfall
}

func (s *State) coreUse(a *account) wire.Quotas {
	use := wire.Quotas{DedicatedCoresPerFamily: map[string]int{}}
	for _, p := range a.pools {
		size := s.sizeOf(p)
		use.DedicatedCores += p.dedicated * size.Cores
		use.LowPriorityCores += (len(p.nodes) - p.dedicated) * size.Cores
		use.DedicatedCoresPerFamily[size.Family] += p.dedicated * size.Cores
	}
	return use
}

func (s *State) subscriptionCoresUsed(location string) int {
	cores := 0
	for id, a := range s.accounts {
		if id.Location == location && a.Spec.PoolAllocationMode == wire.UserSubscription {
			use := s.coreUse(a)
			cores += use.DedicatedCores + use.LowPriorityCores
		}
	}
	return cores
}

// pruneAndCountActiveJobs counts what the active job quota applies to, and drops ended entries so that they are not walked again.
// A schedule counts in place of its job, so that a full quota never makes it miss a job.
func (a *account) pruneAndCountActiveJobs() int {
	for name := range a.maybeActive {
		j, c := a.jobs[name], a.schedules[name]
		activeJob := j != nil && j.State != wire.JobComplete && j.hub == nil
		if !activeJob && (c == nil || c.State == wire.ScheduleComplete) {
			delete(a.maybeActive, name)
		}
	}
	return len(a.maybeActive)
}

func (a *account) checkJobQuota() error {
	if quota := a.Spec.Quotas.ActiveJobs; len(a.maybeActive) >= quota && a.pruneAndCountActiveJobs() >= quota {
		return wire.Errorf(wire.ActiveJobAndScheduleQuotaReached,
			"Account %s is at its quota of %s. End one or raise the quota.", a.Spec.ID(), wire.Count(quota, "active job"))
	}
	return nil
}

// retryPoolsUnderTarget marks the pools that are under target as stale if quota or capacity has come free, and reports whether it had.
func (s *State) retryPoolsUnderTarget() bool {
	if !s.capacityFreed {
		return false
	}
	s.capacityFreed = false
	for _, p := range inOrder(s.poolsUnderTarget) {
		s.staleSizes.add(p)
	}
	return true
}
