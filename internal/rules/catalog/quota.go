package catalog

import (
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// CoreQuota is one quota that the cores of a pool's nodes count against.
type CoreQuota struct {
	// Name is for messages, as in "the account's dedicated core quota".
	Name        string
	Limit, Used int
	// Dedicated and LowPriority say which kinds of node count.
	Dedicated, LowPriority bool
}

// CoreQuotas lists the quotas that apply to nodes of one size in an account.
func CoreQuotas(a *wire.Account, region *Region, size *VMSize) []CoreQuota {
	if a.PoolAllocationMode == wire.UserSubscription {
		return []CoreQuota{{"the subscription's core quota in " + region.Name, region.SubscriptionCores, a.SubscriptionCoresUsed, true, true}}
	}
	quotas := []CoreQuota{
		{"the account's dedicated core quota", a.Quotas.DedicatedCores, a.QuotaUse.DedicatedCores, true, false},
		{"the account's low-priority core quota", a.Quotas.LowPriorityCores, a.QuotaUse.LowPriorityCores, false, true},
	}
	for family, limit := range a.Quotas.DedicatedCoresPerFamily {
		if strings.EqualFold(family, size.Family) {
			quotas = append(quotas, CoreQuota{"the account's " + size.Family + " quota", limit, a.QuotaUse.DedicatedCoresPerFamily[size.Family], true, false})
		}
	}
	return quotas
}

// Charge is how many cores the nodes take from this quota.
func (q CoreQuota) Charge(size *VMSize, dedicated, lowPriority int) int {
	nodes := 0
	if q.Dedicated {
		nodes += dedicated
	}
	if q.LowPriority {
		nodes += lowPriority
	}
	return nodes * size.Cores
}
