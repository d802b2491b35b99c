package batch

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// review gathers the findings about one account. Pools are judged by their targets, so that findings hold while nodes come and go.
type review struct {
	*State
	account  *account
	reader   wire.Principal
	findings []wire.Finding
}

// Findings lists what would keep an account's work from surviving a failure, the most severe first. It changes nothing.
func (s *State) Findings(id wire.AccountID) ([]wire.Finding, error) {
	return s.FindingsFor(wire.Principal{}, id)
}

// FindingsFor is Findings without the failovers that reach beyond a principal's accounts.
func (s *State) FindingsFor(reader wire.Principal, id wire.AccountID) ([]wire.Finding, error) {
	a, err := s.account(id)
	if err != nil {
		return nil, err
	}
	r := &review{State: s, account: a, reader: reader, findings: []wire.Finding{}}
	r.reviewPools()
	r.reviewJobs()
	r.reviewStandbys()
	order := []wire.Severity{wire.High, wire.Medium, wire.Low}
	slices.SortStableFunc(r.findings, func(a, b wire.Finding) int {
		return cmp.Or(slices.Index(order, a.Severity)-slices.Index(order, b.Severity), cmp.Compare(a.Resource, b.Resource))
	})
	return r.findings, nil
}

func (r *review) addFinding(rule string, severity wire.Severity, resource fmt.Stringer, format string, args ...any) {
	r.findings = append(r.findings, wire.Finding{Rule: rule, Severity: severity, Resource: resource.String(), Message: fmt.Sprintf(format, args...)})
}

// demand is what the pools of a region take when all are at their targets.
type demand struct {
	// account is the one under review, with the quota use that it would have.
	account     wire.Account
	nodesBySize map[string]int
}

// regionDemand adds up the targets of the pools in an account's region, leaving out the pool without, if that is not nil.
func (s *State) regionDemand(a *account, without *pool) demand {
	d := demand{wire.Account{AccountSpec: a.Spec, QuotaUse: wire.Quotas{DedicatedCoresPerFamily: map[string]int{}}}, map[string]int{}}
	for id, other := range s.accounts {
		for _, p := range other.pools {
			if id.Location != a.Spec.Location || p == without || p.State == wire.PoolDeleting {
				continue
			}
			size, use := s.sizeOf(p), &d.account.QuotaUse
			d.nodesBySize[size.Name] += p.Spec.TargetNodes()
			if other.Spec.PoolAllocationMode == wire.UserSubscription {
				d.account.SubscriptionCoresUsed += p.Spec.TargetNodes() * size.Cores
			}
			if other == a {
				use.DedicatedCores += p.Spec.TargetDedicatedNodes * size.Cores
				use.LowPriorityCores += p.Spec.TargetLowPriorityNodes * size.Cores
				use.DedicatedCoresPerFamily[size.Family] += p.Spec.TargetDedicatedNodes * size.Cores
			}
		}
	}
	return d
}

func ceilDiv(n, by int) int { return (n + by - 1) / by }
