package batch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// zonePicker picks zones for a pool's new nodes.
type zonePicker struct {
	zonal bool
	open  []string
	// allUnplaceable is true if a cluster has lately had no room in any open zone. Otherwise open leaves out the zones that had none.
	allUnplaceable bool
	// capacity is each zone's limit on nodes of the pool's size, if there is one.
	capacity *int
	// inPool counts this pool's nodes, and ofSize those of any pool of its size, if there is a capacity.
	inPool, ofSize map[string]int
	// machines is nil unless the region is on joined machines.
	machines *machinePicker
}

// place is where a new node goes. machine is empty unless its region is on joined machines.
type place struct{ zone, machine string }

func (s *State) newZonePicker(p *pool) *zonePicker {
	size := s.sizeOf(p)
	picker := &zonePicker{
		zonal:    p.Spec.VirtualMachineConfiguration.NodePlacement.Policy == wire.Zonal,
		open:     s.regionOf(p.account).OpenZones(size, p.account.Spec.PoolAllocationMode),
		capacity: size.CapacityPerZone,
		inPool:   maps.Clone(p.index.byZone), ofSize: map[string]int{},
		machines: s.newMachinePicker(p),
	}
	picker.open = slices.DeleteFunc(picker.open, func(zone string) bool { return s.zoneDown(p.account.Spec.Location, zone) })
	placeable := slices.DeleteFunc(slices.Clone(picker.open), func(zone string) bool { return s.unplaceableUntil[p.sizeIn(zone)].After(s.now) })
	picker.allUnplaceable = len(placeable) == 0
	if !picker.allUnplaceable {
		picker.open = placeable
	}
	if picker.capacity != nil {
		picker.ofSize = s.nodesOfSize(p.account.Spec.Location, p.Spec.VMSize)
	}
	return picker
}

// nodesOfSize counts a region's nodes of one VM size, by zone.
func (s *State) nodesOfSize(location, size string) map[string]int {
	inZone := map[string]int{}
	for _, a := range s.accounts {
		for _, p := range a.pools {
			if a.Spec.Location == location && strings.EqualFold(p.Spec.VMSize, size) {
				for zone, count := range p.index.byZone {
					inZone[zone] += count
				}
			}
		}
	}
	return inZone
}

func (z *zonePicker) addNodes(zone string, nodes int) {
	z.inPool[zone] += nodes
	z.ofSize[zone] += nodes
}

// release counts the room of a node that is about to be replaced.
func (z *zonePicker) release(n *node) {
	z.addNodes(n.Zone, -1)
	if z.machines != nil {
		z.machines.release(n)
	}
}

// allocate picks the zone for one more node, and counts the node in it. A zonal pool gets its emptiest zone.
// A regional pool stays in the zone that it is in, and starts in the one with the most room. It goes on in another if its machines there are full.
func (z *zonePicker) allocate() (place, bool) {
	candidates := slices.Clone(z.open)
	if z.machines != nil {
		candidates = slices.DeleteFunc(candidates, func(zone string) bool { return z.machines.roomIn(zone) == 0 })
	}
	if home := slices.IndexFunc(candidates, func(zone string) bool { return z.inPool[zone] > 0 }); !z.zonal && home >= 0 {
		candidates = candidates[home : home+1]
	}
	candidates = slices.DeleteFunc(candidates, func(zone string) bool { return z.capacity != nil && z.ofSize[zone] >= *z.capacity })
	if len(candidates) == 0 {
		return place{}, false
	}
	at := place{zone: slices.MinFunc(candidates, func(a, b string) int { return z.load(a) - z.load(b) })}
	z.addNodes(at.zone, 1)
	if z.machines != nil {
		at.machine = z.machines.allocate(at.zone).ID
	}
	return at, true
}

// load is least in the zone that the next node should go to.
func (z *zonePicker) load(zone string) int {
	switch {
	case !z.zonal && z.machines != nil:
		return -z.machines.roomIn(zone)
	case !z.zonal && z.capacity != nil:
		return z.ofSize[zone]
	default:
		return z.inPool[zone]
	}
}

// shortage says why allocate has found no place.
func (s *State) shortage(p *pool, z *zonePicker) string {
	if z.machines != nil {
		if why := s.machineShortage(p, z.open); why != "" {
			return why
		}
	}
	return fmt.Sprintf(
		"Region %s has no capacity for more %s nodes in the zones that are up and that this pool can use. Lower the target or choose another size.",
		p.account.Spec.Location, p.Spec.VMSize)
}
