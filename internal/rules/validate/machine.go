package validate

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

const (
	maxMachineCores = 1 << 16
	maxMachineGPUs  = 1 << 10
	maxVersionSize  = 64
)

var hostPattern = sync.OnceValue(func() *regexp.Regexp { // Its long counts would slow the start of every process.
	return regexp.MustCompile(`^([A-Za-z0-9._-]{0,253}|[0-9A-Fa-f.]{0,4}:[0-9A-Fa-f]{0,4}:[0-9A-Fa-f:.]{0,39})$`)
})

// MachineOffer checks all of an offer but its zone. platform is the engine's.
func MachineOffer(offer wire.MachineOffer, platform string) (p Problems) {
	if offer.Platform != platform {
		p.invalid("platform", "This machine is %.40s and the engine is %s. A joined machine runs the engine's own program, "+
			"so it needs the same system and architecture. Run another engine for machines of this kind.", offer.Platform, platform)
	}
	p.id("name", offer.Name)
	p.between("cores", offer.Cores, 1, maxMachineCores)
	p.between("gpus", offer.GPUs, 0, maxMachineGPUs)
	if offer.Memory <= 0 {
		p.invalid("memory", "A machine must offer some memory. Give it with --memory, such as 16GiB.")
	}
	if !hostPattern().MatchString(offer.Host) {
		p.invalid("host", "%.100q is not a host name or an IP address. Give --address one, with no port.", offer.Host)
	}
	if len(offer.Version) > maxVersionSize {
		p.invalid("version", "A version has at most %d bytes.", maxVersionSize)
	}
	return p
}

// NormalizeMachineZone checks that a machine's zone is one of its region's, and gives it the region's spelling.
func NormalizeMachineZone(zone *string, region *catalog.Region) (p Problems) {
	zones := strings.Join(region.Zones, ", ")
	known := slices.Index(region.Zones, *zone)
	if known < 0 {
		known = slices.IndexFunc(region.Zones, func(other string) bool { return strings.EqualFold(other, *zone) })
	}
	switch {
	case known >= 0:
		*zone = region.Zones[known]
	case len(region.Zones) == 0 && *zone != "":
		p.invalid("zone", "Region %s has no zones. Leave out --zone, or add zones to the region.", region.Name)
	case len(region.Zones) > 0 && *zone == "":
		p.invalid("zone", "Region %s has the zones %s. Name this machine's with --zone.", region.Name, zones)
	case len(region.Zones) > 0:
		p.invalid("zone", "Region %s has no zone %.100q. Give --zone one of: %s.", region.Name, *zone, zones)
	}
	return p
}
