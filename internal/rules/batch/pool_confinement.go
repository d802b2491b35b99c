package batch

import (
	"reflect"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

func (s *State) checkSandbox(a *account, spec *wire.PoolSpec) error {
	if problem := s.regionOf(a).CheckSandbox(spec.Declared.Isolation, s.config.SandboxObstacle); problem != nil {
		return problem
	}
	return nil
}

// checkContainer checks a program's container against its region, and its pool if that exists. sendRun checks again, for what comes later.
func (s *State) checkContainer(a *account, prefix string, program *wire.Program, pool string) error {
	if problem := s.regionOf(a).CheckContainer(prefix, *program); problem != nil {
		return problem
	}
	if program.ContainerSettings == nil || a.pools[wire.Fold(pool)] == nil {
		return nil
	}
	return validate.ContainerInPool(prefix, program.ContainerSettings, &a.pools[wire.Fold(pool)].Spec).First()
}

// checkChangedContainers checks only what a change brings, so that a pool whose region has moved under it can still be changed.
func (s *State) checkChangedContainers(p *pool, spec wire.PoolSpec) error {
	if reflect.DeepEqual(orZero(spec.StartTask).ContainerSettings, orZero(p.Spec.StartTask).ContainerSettings) {
		spec.StartTask = nil
	}
	if logins := registriesOf(&spec); len(logins) == 0 || slices.Equal(logins, registriesOf(&p.Spec)) {
		spec.VirtualMachineConfiguration.ContainerConfiguration = nil
	}
	if problem := s.regionOf(p.account).CheckPoolContainers(&spec); problem != nil {
		return problem
	}
	return nil
}

// containerRefusal says why a node can start no container, or is "". One from before its region moved to a cluster still can.
func (s *State) containerRefusal(n *node) string {
	if !n.Remote {
		return ""
	}
	return s.regionOf(n.pool.account).ContainerRefusal()
}

func (p *pool) sandbox() *agentwire.Sandbox {
	if p.Spec.Declared.Isolation != wire.Sandbox {
		return nil
	}
	return &agentwire.Sandbox{HostPaths: p.Spec.Declared.HostPaths}
}

func (p *pool) images() *agentwire.Images {
	configuration := p.Spec.VirtualMachineConfiguration.ContainerConfiguration
	if configuration == nil {
		return nil
	}
	return &agentwire.Images{Names: configuration.ImageNames, Registries: configuration.Registries}
}

// needsForBoot reports whether an agent without a capability would start the pool's nodes wrong.
func (p *pool) needsForBoot(capability agentwire.Capability) bool {
	switch capability {
	case agentwire.SandboxCapability:
		return p.sandbox() != nil
	case agentwire.ContainerCapability:
		return p.images() != nil || orZero(p.Spec.StartTask).ContainerSettings != nil
	default:
		return false
	}
}

func registriesOf(spec *wire.PoolSpec) []wire.ContainerRegistry {
	return orZero(spec.VirtualMachineConfiguration.ContainerConfiguration).Registries
}

// withRegistries gives a configuration with other logins. It gets a container configuration only if it needs one for them.
func withRegistries(machine wire.VirtualMachineConfiguration, logins []wire.ContainerRegistry) wire.VirtualMachineConfiguration {
	configuration := wire.ContainerConfiguration{Type: wire.DockerCompatible}
	if machine.ContainerConfiguration != nil {
		configuration = *machine.ContainerConfiguration
	} else if len(logins) == 0 {
		return machine
	}
	configuration.Registries = logins
	machine.ContainerConfiguration = &configuration
	return machine
}

// sameMachine compares what nodes start with. Logins are no part of that: each run brings its own.
func sameMachine(a, b wire.VirtualMachineConfiguration) bool {
	sameImages := slices.Equal(orZero(a.ContainerConfiguration).ImageNames, orZero(b.ContainerConfiguration).ImageNames)
	a.ContainerConfiguration, b.ContainerConfiguration = nil, nil
	return sameImages && reflect.DeepEqual(a, b)
}

// retryImages starts the nodes again that could not pull an image, at boot or for their start task.
func (s *State) retryImages(p *pool, newLogins bool) {
	ofPull := func(code string) bool {
		return code == wire.ContainerLoginRefused || code == wire.ContainerInvalidImage
	}
	for _, n := range inOrder(p.nodes) {
		switch {
		case n.Preempted:
		case newLogins && n.booting() && n.Session != "": // A boot under way has the old logins.
			s.beginBoot(n, n.State)
		case n.Error != nil && ofPull(n.Error.Code):
			s.beginBoot(n, wire.NodeStarting)
		case n.State == wire.NodeStartTaskFailed && ofPull(n.StartInfo.FailureInfo.Code):
			s.nodeBooted(n)
		}
	}
}
