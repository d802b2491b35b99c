package validate

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/dockerargs"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

const (
	shortestHeartbeatTimeout = 100 * time.Millisecond
	longestFailureTimer      = 24 * time.Hour
	maxZones                 = 100
	maxCatalogEntries        = 1000
	maxCoresPerNode          = 4096
)

// NormalizeRegion checks a region's declaration.
func NormalizeRegion(spec *catalog.Declaration) Problems {
	var p Problems
	p.id("name", wire.FoldLocation(spec.Name))
	if len(spec.Zones) > maxZones {
		p.invalid("zones", "The region has %d zones, and the limit is %d.", len(spec.Zones), maxZones)
	}
	p.entries("vmSizes", slices.Collect(maps.Keys(spec.VMSizes)))
	p.entries("images", slices.Collect(maps.Keys(spec.Images)))
	if len(p) > 0 {
		return p
	}
	p.zones("zones", spec.Zones, spec.Zones)
	region := spec.Region()
	p.notNegative("subscriptionCores", region.SubscriptionCores)
	p.duration("heartbeatTimeout", region.HeartbeatTimeout, shortestHeartbeatTimeout, longestFailureTimer)
	p.duration("replaceNodesAfter", region.ReplaceNodesAfter, 0, longestFailureTimer)
	spec.Normalize(fleetChecker{&p, region.Zones})
	if len(spec.VMSizes) > 0 {
		for _, size := range region.VMSizes {
			p.vmSize(&size, &region)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Images)) {
		if _, ok := catalog.ParseImageName(name); !ok {
			p.invalid("images", "%.100q does not name an image. Use PUBLISHER/OFFER/SKU, such as %q.", name, catalog.DefaultImage.Reference().Name())
		}
		p.date("images", spec.Images[name].EndOfLife)
	}
	return p
}

func (p *Problems) entries(property string, names []string) {
	if len(names) > maxCatalogEntries {
		p.invalid(property, "There are %d entries, and the limit is %d.", len(names), maxCatalogEntries)
	} else if len(wire.FoldedSet(names)) < len(names) {
		p.invalid(property, "Two names differ only in case, so they are the same. Remove one.")
	}
}

// maxPricePerHour lets the history keep a price in billionths.
const maxPricePerHour = 1_000_000_000

func (p *Problems) vmSize(size *catalog.VMSize, region *catalog.Region) {
	const property = "vmSizes"
	p.id(property, size.Name)
	if size.Cores < 1 || size.Cores > maxCoresPerNode {
		p.invalid(property, "Size %s needs cores from 1 to %d. Only a built-in size may leave them out.", size.Name, maxCoresPerNode)
	}
	if size.MemoryGB < 0 || size.CapacityPerZone != nil && *size.CapacityPerZone < 0 {
		p.invalid(property, "Size %s has a negative memory or capacity. Use 0 or more.", size.Name)
	}
	if size.GPUs < 0 || size.GPUs > mostGPUs {
		p.invalid(property, "Size %s needs a number of GPUs from 0 to %d.", size.Name, mostGPUs)
	}
	if price := size.PricePerHour; price != nil && (*price < 0 || *price > maxPricePerHour) {
		p.invalid(property, "Size %s needs a price per hour from 0 to %d.", size.Name, maxPricePerHour)
	}
	p.zones(property, size.Zones, region.Zones)
	p.zones(property, size.RestrictedZones, region.Zones)
	p.date(property, size.EndOfLife)
}

func (p *Problems) zones(property string, zones, known []string) {
	for i, zone := range zones {
		switch {
		case !slices.Contains(known, zone):
			p.invalid(property, "The region has no zone %.100q. Its zones are: [%s].", zone, strings.Join(known, ", "))
		case slices.Contains(zones[:i], zone):
			p.invalid(property, "Zone %s is listed twice.", zone)
		default:
			p.id(property, zone)
			continue
		}
		return
	}
}

func (p *Problems) date(property, text string) {
	if _, err := time.Parse(time.DateOnly, text); err != nil && text != "" {
		p.invalid(property, "%.100q is not a date. Write it like 2030-04-30.", text)
	}
}

// fleetChecker checks the fleet of a region that has these zones.
type fleetChecker struct {
	problems *Problems
	zones    []string
}

func (c fleetChecker) Invalid(property, format string, args ...any) {
	c.problems.invalid(property, format, args...)
}

func (c fleetChecker) WebURL(property, text string) { c.problems.webURL(property, text) }

func (c fleetChecker) Zones(property string, zones []string) {
	c.problems.zones(property, zones, c.zones)
}

func (c fleetChecker) Image(property, name string) {
	if _, err := dockerargs.ParseImage(name); err != nil {
		c.problems.invalid(property, "%v", err)
	}
}

func (c fleetChecker) NormalizeEnum(property string, value *string, allowed ...string) {
	normalizeEnum(c.problems, property, value, allowed...)
}
