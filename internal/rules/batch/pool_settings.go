package batch

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// PatchPool changes a pool's settings. Running nodes keep the start task that they started with.
func (s *State) PatchPool(id wire.PoolID, patch wire.PoolPatch) error {
	return s.changePool(id, patch, false)
}

// ReplacePoolProperties is like PatchPool, but removes the start task, metadata, packages and communication mode if they are absent.
func (s *State) ReplacePoolProperties(id wire.PoolID, properties wire.PoolPatch) error {
	return s.changePool(id, properties, true)
}

func (s *State) changePool(id wire.PoolID, patch wire.PoolPatch, whole bool) error {
	p, err := s.writablePool(id)
	if err != nil {
		return err
	}
	spec := p.Spec
	if whole {
		spec.StartTask, spec.Metadata, spec.ApplicationPackageReferences, spec.TargetNodeCommunicationMode = nil, nil, nil, ""
	}
	applyPoolPatch(&spec, &patch)
	spec = wire.KeepPasswords(spec, p.Spec)
	if err := cmp.Or(validate.NormalizePool(&spec).First(), p.account.checkPool(&spec, p.Spec.ApplicationPackageReferences)); err != nil {
		return err
	}
	if err := s.checkChangedContainers(p, spec); err != nil {
		return err
	}
	if property := changedNodeProperty(&p.Spec, &spec); property != "" {
		if err := s.checkNodeChange(p, &spec, property); err != nil {
			return err
		}
		size, _ := s.regionOf(p.account).VMSize(spec.VMSize) // It has just been checked.
		p.Size, spec.VMSize = *size, size.Name
	}
	newLogins := !slices.Equal(registriesOf(&p.Spec), registriesOf(&spec))
	p.Spec = spec
	s.updateStamp(&p.Stamp)
	s.save(p)
	s.withdrawAllBacklogs(p.account)
	s.staleSizes.add(p)
	if patch.TaskSchedulingPolicy != nil {
		s.reorderQueue(p)
	}
	if whole || patch.ApplicationPackageReferences != nil {
		s.retryPackages(p)
	}
	if newLogins || orZero(patch.Extra).ContainerRegistries != nil {
		s.retryImages(p, newLogins)
	}
	if patch.Extra != nil {
		for _, n := range inOrder(p.nodes) {
			if n.State == wire.NodeStartTaskFailed && !reflect.DeepEqual(n.StartTask, spec.StartTask) {
				s.nodeBooted(n)
			}
		}
	}
	return nil
}

func applyPoolPatch(spec *wire.PoolSpec, patch *wire.PoolPatch) {
	if patch.StartTask != nil || patch.Extra != nil {
		spec.StartTask = patch.StartTask
	}
	if update := patch.Extra; update != nil {
		if update.AutomaticOSUpgrade != spec.Declared.AutomaticOSUpgrade {
			spec.UpgradePolicy = nil // It would overrule the declaration.
		}
		earlier := spec.Declared
		spec.DisplayName, spec.ResizeTimeout, spec.Declared = update.DisplayName, update.ResizeTimeout, update.PoolDeclaration
		spec.Declared.CreationID = earlier.CreationID
		if update.Isolation == "" && update.HostPaths == nil { // A caller that knows nothing of sandboxes must not remove one.
			spec.Declared.Isolation, spec.Declared.HostPaths = earlier.Isolation, earlier.HostPaths
		}
	}
	setIfGiven(&spec.Metadata, patch.Metadata)
	setIfGiven(&spec.TargetNodeCommunicationMode, patch.TargetNodeCommunicationMode)
	setIfGiven(&spec.ApplicationPackageReferences, patch.ApplicationPackageReferences)
	setIfGiven(&spec.DisplayName, patch.DisplayName)
	setIfGiven(&spec.TaskSchedulingPolicy, patch.TaskSchedulingPolicy)
	setIfGiven(&spec.ResourceTags, patch.ResourceTags)
	setIfGiven(&spec.NetworkConfiguration, patch.NetworkConfiguration)
	setIfGiven(&spec.TaskSlotsPerNode, patch.TaskSlotsPerNode)
	setIfGiven(&spec.EnableInterNodeCommunication, patch.EnableInterNodeCommunication)
	spec.UpgradePolicy = cmp.Or(patch.UpgradePolicy, spec.UpgradePolicy)
	spec.TaskSchedulingPolicy.NodeFillType = cmp.Or(spec.TaskSchedulingPolicy.NodeFillType, wire.Spread)
	if size := patch.VMSize; size != nil && !strings.EqualFold(*size, spec.VMSize) {
		spec.VMSize = *size
	}
	if patch.VirtualMachineConfiguration != nil {
		machine := *patch.VirtualMachineConfiguration
		machine.ImageReference.Version = cmp.Or(machine.ImageReference.Version, "latest")
		machine.NodePlacement.Policy = cmp.Or(machine.NodePlacement.Policy, wire.Regional)
		spec.VirtualMachineConfiguration = machine
	}
	if update := patch.Extra; update != nil && update.ContainerRegistries != nil {
		spec.VirtualMachineConfiguration = withRegistries(spec.VirtualMachineConfiguration, *update.ContainerRegistries)
	}
}

// changedNodeProperty names a property that says what a pool's nodes are, and that differs between two specs. It is "" if there is none.
func changedNodeProperty(before, after *wire.PoolSpec) string {
	switch {
	case before.VMSize != after.VMSize:
		return "vmSize"
	case !sameMachine(before.VirtualMachineConfiguration, after.VirtualMachineConfiguration):
		return "virtualMachineConfiguration"
	case before.Declared.Isolation != after.Declared.Isolation:
		return "batchhub.isolation"
	case !slices.Equal(before.Declared.HostPaths, after.Declared.HostPaths):
		return "batchhub.hostPaths"
	case before.TaskSlotsPerNode != after.TaskSlotsPerNode:
		return "taskSlotsPerNode"
	case before.EnableInterNodeCommunication != after.EnableInterNodeCommunication:
		return "enableInterNodeCommunication"
	default:
		return ""
	}
}

// checkNodeChange checks that a pool is empty, and that its region would take the spec for a new pool.
func (s *State) checkNodeChange(p *pool, spec *wire.PoolSpec, property string) error {
	if len(p.nodes) > 0 {
		return wire.Errorf(wire.OperationInvalidForCurrentState, "Pool %s has %s, and its %s changes only while it has none. Resize it to 0 first.",
			p.Spec.ID, wire.Count(len(p.nodes), "node"), property).About(property)
	}
	return cmp.Or(validate.Problems(s.regionOf(p.account).CheckPool(spec, p.account.Spec.PoolAllocationMode, s.now)).First(),
		s.checkSandbox(p.account, spec))
}
