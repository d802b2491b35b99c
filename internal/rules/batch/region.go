package batch

import (
	"maps"
	"slices"
	"strings"
	"time"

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

// region is one that a user declared.
type region struct {
	entity
	Spec catalog.Declaration `json:"spec"`
}

func (s *State) linkRegion(r *region) {
	s.regions[wire.FoldLocation(r.Spec.Name)] = r
	s.rebuildCatalog()
}

func (s *State) rebuildCatalog() {
	var declarations []catalog.Declaration
	for _, r := range inOrder(s.regions) {
		declarations = append(declarations, r.Spec)
	}
	s.catalog = catalog.Builtin().With(declarations...)
	for _, a := range s.accountsInOrder() {
		for _, p := range inOrder(a.pools) {
			s.staleSizes.add(p)
		}
	}
	s.RestartFailureTimers()
	s.sendPace()
}

func (s *State) region(name string) (*region, error) {
	if r := s.regions[wire.FoldLocation(name)]; r != nil {
		return r, nil
	}
	return nil, wire.Errorf(wire.RegionNotFound, "Region %.100s has not been declared.", name)
}

// Region reads a region's declaration.
func (s *State) Region(name string) (catalog.Declaration, error) {
	r, err := s.region(name)
	if err != nil {
		return catalog.Declaration{}, err
	}
	return r.Spec, nil
}

// AddRegion declares a region, or overrides a built-in one.
func (s *State) AddRegion(spec catalog.Declaration) error {
	if err := CheckRegion(&spec).first(); err != nil {
		return err
	}
	if _, err := s.region(spec.Name); err == nil {
		return wire.Errorf(wire.RegionExists, "Region %s is declared already.", spec.Name).About("name")
	}
	r := &region{entity: entity{Serial: s.nextSerial()}, Spec: spec}
	s.linkRegion(r)
	s.save(r)
	return nil
}

// UpdateRegion replaces a declaration. No node goes: a pool whose size or zones are withdrawn only stops growing there.
func (s *State) UpdateRegion(spec catalog.Declaration) error {
	if err := CheckRegion(&spec).first(); err != nil {
		return err
	}
	r, err := s.region(spec.Name)
	if err != nil {
		return err
	}
	spec.CreationID = r.Spec.CreationID
	r.Spec = spec
	s.linkRegion(r)
	s.save(r)
	return nil
}

// DeleteRegion withdraws a declaration. A built-in region is then as it was before.
func (s *State) DeleteRegion(name string) error {
	r, err := s.region(name)
	if err != nil {
		return err
	}
	location := wire.FoldLocation(name)
	for _, a := range s.accountsInOrder() {
		if a.Spec.Location == location && !catalog.IsBuiltin(location) {
			return wire.Errorf(wire.RegionInUse, "Region %s still has account %s. Delete that first.", location, a.Spec.Name)
		}
	}
	for _, st := range inOrder(s.storages) {
		if (st.Spec.Location == location || st.Spec.SecondaryLocation == location) && !catalog.IsBuiltin(location) {
			return wire.Errorf(wire.RegionInUse, "Region %s still holds storage account %s. Delete that first.", location, st.Spec.Name)
		}
	}
	delete(s.regions, location)
	s.erase(r)
	s.rebuildCatalog()
	return nil
}

// CheckRegion checks a region's declaration.
func CheckRegion(spec *catalog.Declaration) Problems {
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
	p.span("heartbeatTimeout", region.HeartbeatTimeout, shortestHeartbeatTimeout, longestFailureTimer)
	p.span("replaceNodesAfter", region.ReplaceNodesAfter, 0, longestFailureTimer)
	if spec.Nomad != nil {
		p.nomad(spec.Nomad, region.Zones)
	}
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

func (p *Problems) nomad(cluster *catalog.Nomad, zones []string) {
	p.webURL("nomad.address", cluster.Address)
	if cluster.Driver != "" {
		oneOf(p, "nomad.driver", &cluster.Driver, "raw_exec", "exec")
	}
	p.zones("nomad.datacenters", slices.Sorted(maps.Keys(cluster.Datacenters)), zones)
	for _, engine := range cluster.Engines {
		p.webURL("nomad.engines", engine)
	}
}

func (p *Problems) entries(property string, names []string) {
	if len(names) > maxCatalogEntries {
		p.invalid(property, "There are %d entries, and the limit is %d.", len(names), maxCatalogEntries)
	} else if len(foldedSet(names)) < len(names) {
		p.invalid(property, "Two names differ only in case, so they are the same. Remove one.")
	}
}

func (p *Problems) vmSize(size *catalog.VMSize, region *catalog.Region) {
	const property = "vmSizes"
	p.id(property, size.Name)
	if size.Cores < 1 || size.Cores > maxCoresPerNode {
		p.invalid(property, "Size %s needs cores from 1 to %d. Only a built-in size may leave them out.", size.Name, maxCoresPerNode)
	}
	if size.MemoryGB < 0 || size.CapacityPerZone != nil && *size.CapacityPerZone < 0 {
		p.invalid(property, "Size %s has a negative memory or capacity. Use 0 or more.", size.Name)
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
