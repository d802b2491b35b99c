package catalog

import (
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// MaxSlotsPerNode bounds a node's slots, whatever its size.
const MaxSlotsPerNode = 256

const slotsPerCore = 4

// CheckPool lists the reasons why the region refuses a new pool.
func (r *Region) CheckPool(spec *wire.PoolSpec, mode wire.AllocationMode, now time.Time) []*wire.Error {
	var problems []*wire.Error
	for _, notice := range r.Notices(spec, now) {
		if notice.Refuses {
			problems = append(problems, notice.Problem)
		}
	}
	if problem := r.CheckPoolContainers(spec); problem != nil {
		problems = append(problems, problem)
	}
	machine := spec.VirtualMachineConfiguration
	if image, err := r.Image(machine.ImageReference); err != nil {
		problems = append(problems, err)
	} else if !strings.EqualFold(machine.NodeAgentSKUID, image.NodeAgentSKU) {
		problems = append(problems, wire.Errorf(wire.InvalidPropertyValue, "Image %s takes the node agent %q, not %q.",
			image.Reference().Name(), image.NodeAgentSKU, machine.NodeAgentSKUID).About("virtualMachineConfiguration.nodeAgentSKUId"))
	}

	size, err := r.VMSize(spec.VMSize)
	if err != nil {
		problems = append(problems, err)
	} else if most := min(size.Cores*slotsPerCore, MaxSlotsPerNode); spec.TaskSlotsPerNode > most {
		problems = append(problems, wire.Errorf(wire.InvalidPropertyValue,
			"A %s node has at most %d slots (%d for each core), not %d. Ask for fewer, or choose a larger size.",
			size.Name, most, slotsPerCore, spec.TaskSlotsPerNode).About("taskSlotsPerNode"))
	}
	if machine.NodePlacement.Policy == wire.Zonal {
		for _, cause := range r.ZonalObstacles(size, mode, spec.EnableInterNodeCommunication) {
			problems = append(problems, wire.Errorf(wire.InvalidPropertyValue, "The pool cannot be zonal: %s, or use regional placement.",
				cause).About("virtualMachineConfiguration.nodePlacementConfiguration.policy"))
		}
	}
	return problems
}

// CheckSandbox refuses a sandboxed pool whose nodes would run on the engine's machine, if that has an obstacle. Other machines report theirs at boot.
func (r *Region) CheckSandbox(isolation wire.Isolation, obstacle string) *wire.Error {
	if isolation != wire.Sandbox || obstacle == "" || r.Remote() {
		return nil
	}
	return wire.Errorf(wire.InvalidPropertyValue, "The nodes of region %s run on the engine's machine, which cannot give a sandbox. %s",
		r.Name, obstacle).About("batchhub.isolation")
}

// ZonalObstacles lists every reason why a pool cannot be zonal, so that one plan shows them all. size is nil if it is not known.
func (r *Region) ZonalObstacles(size *VMSize, mode wire.AllocationMode, interNode bool) (causes []string) {
	if len(r.Zones) == 0 {
		return []string{"region " + r.Name + " has no zones. Choose a region that has them"}
	} else if size == nil {
		return nil
	}
	if len(size.Zones) < 2 {
		causes = append(causes, r.Name+" offers "+size.Name+" in fewer than two zones. Choose another size")
	}
	if mode == wire.UserSubscription && len(size.RestrictedZones) > 0 {
		causes = append(causes, size.Name+" is restricted in zone "+strings.Join(size.RestrictedZones, ", ")+
			" for UserSubscription accounts. Choose another size")
	}
	if interNode && size.InfiniBand {
		causes = append(causes, "InfiniBand does not cross zones, and "+size.Name+" uses it between nodes. Disable inter-node communication")
	}
	return causes
}

// OpenZones lists the zones in which an account may have nodes of the size.
// A region without zones counts as one zone with no name.
func (r *Region) OpenZones(size *VMSize, mode wire.AllocationMode) []string {
	if len(r.Zones) == 0 {
		return []string{""}
	}
	return slices.DeleteFunc(slices.Clone(size.Zones), func(zone string) bool {
		return mode == wire.UserSubscription && slices.Contains(size.RestrictedZones, zone)
	})
}
