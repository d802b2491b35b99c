package validate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// faultProperties lists the properties that each kind of fault takes, beside its location.
var faultProperties = map[wire.FaultKind][]string{
	wire.NodeFault:        {"zone", "accountId", "poolId", "nodeCount", "mode", "duration"},
	wire.ZoneFault:        {"zone", "mode", "duration"},
	wire.RegionFault:      {"mode", "duration"},
	wire.PreemptionFault:  {"zone", "accountId", "poolId", "nodeCount", "duration"},
	wire.MaintenanceFault: {"zone", "accountId", "poolId", "nodeCount"},
	wire.ThrottleFault:    {"accountId", "callsPerSecond", "duration"},
}

// FaultTakes reports whether a kind of fault takes a property.
func FaultTakes(kind wire.FaultKind, property string) bool {
	return slices.Contains(faultProperties[kind], property)
}

// NormalizeFault checks all but a fault's id and what depends on the catalog.
func NormalizeFault(spec *wire.FaultSpec) Problems {
	var p Problems
	normalizeEnum(&p, "kind", &spec.Kind, slices.Sorted(maps.Keys(faultProperties))...)
	if len(p) > 0 {
		return p
	}
	given := map[string]bool{
		"zone": spec.Zone != "", "accountId": spec.AccountID != "", "poolId": spec.PoolID != "", "nodeCount": spec.NodeCount != nil,
		"mode": spec.Mode != "", "callsPerSecond": spec.CallsPerSecond != nil, "duration": spec.Duration != nil,
	}
	for _, property := range slices.Sorted(maps.Keys(given)) {
		if given[property] && !FaultTakes(spec.Kind, property) {
			p.invalid(property, "A %s fault has no use for this setting. Leave it out.", spec.Kind)
		}
	}
	if spec.Mode != "" {
		normalizeEnum(&p, "mode", &spec.Mode, wire.Crash, wire.Partition)
	}
	if spec.NodeCount != nil {
		p.between("nodeCount", *spec.NodeCount, 1, 2*MaxNodesPerTarget)
	}
	if spec.CallsPerSecond != nil && *spec.CallsPerSecond < 1 {
		p.invalid("callsPerSecond", "%d is out of range. Use 1 or more.", *spec.CallsPerSecond)
	}
	if spec.Duration != nil {
		p.positive("duration", *spec.Duration)
	}
	p.normalizeFaultScope(spec)
	return p
}

func (p *Problems) normalizeFaultScope(spec *wire.FaultSpec) {
	spec.Location = wire.FoldLocation(spec.Location)
	if spec.AccountID != "" {
		if id, err := wire.ParseAccountID(spec.AccountID); err != nil {
			p.invalid("accountId", "%v.", err)
		} else {
			spec.AccountID = id.String()
		}
	}
	if spec.PoolID != "" {
		if id, err := wire.ParsePoolID(spec.PoolID); err != nil {
			p.invalid("poolId", "%v.", err)
		} else if spec.AccountID != "" && spec.AccountID != id.Account.String() {
			p.invalid("poolId", "The pool is not in account %s. Leave the account out.", spec.AccountID)
		}
	}
	switch implied := impliedLocation(spec); {
	case spec.Kind == wire.ZoneFault && (spec.Location == "" || spec.Zone == ""):
		p.invalid("kind", "A zone fault needs a location and a zone.")
	case spec.Kind == wire.RegionFault && spec.Location == "":
		p.invalid("kind", "A region fault needs a location.")
	case spec.Kind == wire.ThrottleFault && spec.AccountID == "":
		p.invalid("kind", "A throttle fault needs an account.")
	case spec.Location == "" && spec.AccountID == "" && spec.PoolID == "":
		p.invalid("kind", "A %s fault needs a pool, an account or a location.", spec.Kind)
	case spec.Location != "" && implied != "" && implied != spec.Location:
		p.invalid("location", "What the fault names is in %s. Leave the location out.", implied)
	}
}

func impliedLocation(spec *wire.FaultSpec) string {
	pool, _ := wire.ParsePoolID(spec.PoolID) // An absent id gives an empty location.
	account, _ := wire.ParseAccountID(spec.AccountID)
	return cmp.Or(pool.Account.Location, account.Location)
}

// FaultRegion checks a fault against the catalog.
func FaultRegion(spec *wire.FaultSpec, regions *catalog.Catalog) Problems {
	region, err := regions.Region(cmp.Or(spec.Location, impliedLocation(spec)))
	if err != nil {
		return Problems{err}
	}
	var p Problems
	if spec.Zone != "" {
		p.zones("zone", []string{spec.Zone}, region.Zones)
	}
	return p
}
