package wire

import (
	"cmp"
	"slices"
)

// Limited reports whether there are accounts that the principal may not see.
func (p Principal) Limited() bool { return len(p.Accounts) > 0 }

// CoversID is Covers for the id of an account, or of anything in one.
func (p Principal) CoversID(id string) bool {
	return !p.Limited() || slices.ContainsFunc(p.Accounts, func(account AccountID) bool { return Within(id, account.String()) })
}

// FaultView gives what the principal may see of a fault. One that is staged for a whole zone or region shows,
// but without its nodes, which may be any account's.
func (p Principal) FaultView(fault Fault) (_ Fault, visible bool) {
	if target := cmp.Or(fault.PoolID, fault.AccountID); target != "" {
		return fault, p.CoversID(target)
	}
	if p.Limited() {
		fault.Nodes = []string{}
	}
	return fault, true
}

// EventView gives what the principal may see of an event.
func (p Principal) EventView(event Event) (_ Event, visible bool) {
	switch {
	case event.Fault != nil:
		fault, visible := p.FaultView(*event.Fault)
		event.Fault = &fault
		return event, visible
	case event.Kind == FailoverEvent:
		return event, p.CoversID(event.From) && p.CoversID(event.To)
	default:
		return event, p.CoversID(cmp.Or(event.Pool, event.ID))
	}
}

// CoversFailover reports whether the principal has its role in each account of this engine that a failover joins.
func (p Principal) CoversFailover(spec *FailoverSpec) bool {
	return p.CoversID(spec.StandbyJobID) && (spec.PrimaryEndpoint != "" || p.CoversID(spec.PrimaryJobID))
}
