package batch

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// machinesNamed bounds the machines that a resize error describes.
const machinesNamed = 6

// reservedOn adds up the sizes of a machine's nodes.
func (s *State) reservedOn(m *machine) (reserved wire.Machine) {
	nodes := map[*pool]int{}
	for _, n := range m.agent.nodes {
		nodes[n.pool]++
	}
	for p, count := range nodes {
		size := s.sizeOf(p)
		reserved.Cores += count * size.Cores
		reserved.Memory += wire.Size(count) * size.Memory()
		reserved.GPUs += count * size.GPUs
	}
	return reserved
}

// freeOn is what a machine offers beyond its nodes. It is negative where a size has grown since they were placed.
func (s *State) freeOn(m *machine) wire.Machine {
	reserved := s.reservedOn(m)
	return wire.Machine{Cores: m.Offer.Cores - reserved.Cores, Memory: m.Offer.Memory - reserved.Memory, GPUs: m.Offer.GPUs - reserved.GPUs}
}

// nodesThatFit counts the nodes of a size that so much holds.
func nodesThatFit(free wire.Machine, size *catalog.VMSize) int {
	fit := int64(math.MaxInt32)
	for _, part := range [][2]int64{
		{int64(free.Cores), int64(size.Cores)}, {int64(free.Memory), int64(size.Memory())}, {int64(free.GPUs), int64(size.GPUs)},
	} {
		if has, needs := part[0], part[1]; needs > 0 {
			fit = min(fit, max(has, 0)/needs)
		}
	}
	return int(fit)
}

// berth is a ready machine, as one pool's new nodes see it.
type berth struct {
	machine *machine
	// room is how many more of the pool's nodes it holds, and inPool how many it has.
	room, inPool int
	// wastesGPUs is true if it has GPUs and the pool's size needs none.
	wastesGPUs bool
}

// machinePicker picks machines for a pool's new nodes.
type machinePicker struct{ berths []*berth }

// newMachinePicker gives nil unless the pool's region is on joined machines.
func (s *State) newMachinePicker(p *pool) *machinePicker {
	if !s.regionOf(p.account).OnMachines {
		return nil
	}
	picker, size := &machinePicker{}, s.sizeOf(p)
	machines := s.machinesOf(p.account.Spec.Location)
	if anyExpected(machines) {
		return picker
	}
	for _, m := range machines {
		if s.stateOfMachine(m) != wire.MachineReady {
			continue
		}
		b := &berth{machine: m, room: nodesThatFit(s.freeOn(m), size), wastesGPUs: m.Offer.GPUs > 0 && size.GPUs == 0}
		for _, n := range m.agent.nodes {
			if n.pool == p {
				b.inPool++
			}
		}
		picker.berths = append(picker.berths, b)
	}
	return picker
}

// anyExpected holds new nodes back after the engine's start. The first machine to reconnect would otherwise get them all.
func anyExpected(machines []*machine) bool {
	return slices.ContainsFunc(machines, func(m *machine) bool { return m.expected })
}

// roomAfterZoneLoss counts the nodes of a pool's size that its region's machines offer room for, without the zone that has most.
func (s *State) roomAfterZoneLoss(p *pool) (room int) {
	size, byZone, most := s.sizeOf(p), map[string]int{}, 0
	open := s.regionOf(p.account).OpenZones(size, p.account.Spec.PoolAllocationMode)
	for _, m := range s.machinesOf(p.account.Spec.Location) {
		if offer := m.Offer; !m.Drained && slices.Contains(open, offer.Zone) {
			fit := nodesThatFit(wire.Machine{Cores: offer.Cores, Memory: offer.Memory, GPUs: offer.GPUs}, size)
			byZone[offer.Zone] += fit
			room, most = room+fit, max(most, byZone[offer.Zone])
		}
	}
	return room - most
}

func (x *machinePicker) roomIn(zone string) (room int) {
	for _, b := range x.berths {
		if b.machine.Offer.Zone == zone {
			room += b.room
		}
	}
	return room
}

// release counts the room of a node that is about to be replaced.
func (x *machinePicker) release(n *node) {
	for _, b := range x.berths {
		if b.machine == n.agent.machine {
			b.room++
			b.inPool--
		}
	}
}

// allocate picks a machine in a zone that has room, and counts one more node on it.
// It leaves GPUs to the nodes that need them, and otherwise spreads the pool, so that a machine's loss costs it least.
func (x *machinePicker) allocate(zone string) *machine {
	candidates := slices.DeleteFunc(slices.Clone(x.berths), func(b *berth) bool { return b.machine.Offer.Zone != zone || b.room == 0 })
	if thrifty := slices.DeleteFunc(slices.Clone(candidates), func(b *berth) bool { return b.wastesGPUs }); len(thrifty) > 0 {
		candidates = thrifty
	}
	best := slices.MinFunc(candidates, func(a, b *berth) int { return cmp.Or(a.inPool-b.inPool, b.room-a.room) })
	best.room--
	best.inPool++
	return best.machine
}

// machineShortage says why no machine takes another of the pool's nodes, or gives "" if the cause is not theirs. open are the zones that it may use.
func (s *State) machineShortage(p *pool, open []string) string {
	location, size := p.account.Spec.Location, s.sizeOf(p)
	machines := s.machinesOf(location)
	if len(machines) == 0 {
		return fmt.Sprintf("No machine has joined region %s. Run \"batchhub join\" on one, with the region's join_token.", location)
	} else if anyExpected(machines) {
		return fmt.Sprintf("The engine has just started, and gives the machines of region %s a few seconds to connect.", location)
	}
	var causes []string
	for _, m := range machines {
		free := s.freeOn(m)
		switch state := s.stateOfMachine(m); {
		case state != wire.MachineReady:
			causes = append(causes, fmt.Sprintf("%s is %s", m.Offer.Name, state))
		case !slices.Contains(open, m.Offer.Zone):
			causes = append(causes, fmt.Sprintf("%s is in zone %q, which is down or closed to this pool", m.Offer.Name, m.Offer.Zone))
		case nodesThatFit(free, size) > 0:
			return ""
		default:
			causes = append(causes, m.Offer.Name+" is short of "+describeShortage(free, size))
		}
	}
	if more := len(causes) - machinesNamed; more > 0 {
		causes = append(causes[:machinesNamed], fmt.Sprintf("\"batchhub machine list\" shows %d more", more))
	}
	needs := wire.Resources{Cores: float64(size.Cores), Memory: size.Memory(), GPUs: size.GPUs}
	return fmt.Sprintf("No machine of region %s has room for another %s node, which takes %s: %s. "+
		"Join a machine, lower the target, or choose a smaller size.", location, size.Name, needs.Describe(), strings.Join(causes, "; "))
}

func describeShortage(free wire.Machine, size *catalog.VMSize) string {
	var parts []string
	if short := size.Cores - free.Cores; short > 0 {
		parts = append(parts, wire.Count(short, "core"))
	}
	if short := size.Memory() - free.Memory; short > 0 && size.Memory() > 0 {
		parts = append(parts, short.Roughly()+" of memory")
	}
	if short := size.GPUs - free.GPUs; short > 0 && size.GPUs > 0 {
		parts = append(parts, wire.Count(short, "GPU"))
	}
	return strings.Join(parts, " and ")
}
