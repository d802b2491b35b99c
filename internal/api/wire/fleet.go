package wire

import (
	"maps"
	"slices"
)

// Fleet says what provides a region's nodes. At most one kind is set, and none for the engine's own machine.
// The rules see a fleet only through these methods, so that a new kind of cluster changes nothing there.
type Fleet struct {
	Machines   *Machines   `json:"machines,omitempty"`
	Nomad      *Nomad      `json:"nomad,omitempty"`
	Kubernetes *Kubernetes `json:"kubernetes,omitempty"`
	// SecretsHidden is set in a reply that lacks a secret which the region has, so that the reader does not take it for removed.
	SecretsHidden bool `json:"secretsHidden,omitempty"`
}

// FleetKind is a Fleet without its settings, which hold secrets.
type FleetKind struct {
	OnMachines   bool `json:"onMachines,omitempty"`
	OnNomad      bool `json:"onNomad"`
	OnKubernetes bool `json:"onKubernetes,omitempty"`
}

// Kind says which kind of fleet this is.
func (f Fleet) Kind() FleetKind {
	return FleetKind{OnMachines: f.Machines != nil, OnNomad: f.Nomad != nil, OnKubernetes: f.Kubernetes != nil}
}

// Remote reports whether nodes run on other machines than the engine's.
func (k FleetKind) Remote() bool { return k.OnMachines || k.OnCluster() }

// OnCluster reports whether a cluster places the nodes, each with an agent of its own.
func (k FleetKind) OnCluster() bool { return k.OnNomad || k.OnKubernetes }

// ContainerObstacle says why this kind's nodes can start no container, with the remedy. It is "" if they can.
func (k FleetKind) ContainerObstacle() string {
	if !k.OnKubernetes {
		return ""
	}
	return "its nodes are Kubernetes pods, which have no container runtime. " +
		"Put what the task needs in the region's kubernetes.image, and leave out the container's settings"
}

// Cluster tells apart the places where an engine keeps agents. Other settings, such as credentials, can change while the agents stay.
func (f Fleet) Cluster() [3]string {
	switch {
	case f.Nomad != nil:
		return [3]string{f.Nomad.Address, "", f.Nomad.Namespace}
	case f.Kubernetes != nil:
		return [3]string{f.Kubernetes.ConfigPath, f.Kubernetes.Context, f.Kubernetes.Namespace}
	default:
		return [3]string{}
	}
}

// RemoteObjects names what an engine creates in a cluster, for messages.
func (f Fleet) RemoteObjects() string {
	if f.Kubernetes != nil {
		return "Kubernetes pods"
	}
	return "Nomad jobs"
}

// WithoutSecrets gives the settings that anyone who may read a region can see.
func (f Fleet) WithoutSecrets() Fleet {
	if f.Machines != nil {
		f.Machines, f.SecretsHidden = &Machines{JoinTokenVersion: f.Machines.JoinTokenVersion}, true
	}
	if f.Nomad != nil && f.Nomad.Token+f.Nomad.ClientKey != "" {
		public := *f.Nomad
		public.Token, public.ClientKey = "", ""
		f.Nomad, f.SecretsHidden = &public, true
	}
	return f
}

// FleetChecker notes what is wrong with a fleet's settings.
type FleetChecker interface {
	Invalid(property, format string, args ...any)
	WebURL(property, text string)
	Zones(property string, zones []string)
	Image(property, name string)
	// NormalizeEnum also gives the value its allowed spelling.
	NormalizeEnum(property string, value *string, allowed ...string)
}

// Normalize passes each of the fleet's settings to the checker.
func (f Fleet) Normalize(check FleetChecker) {
	if f.SecretsHidden {
		check.Invalid("secretsHidden", "These settings were read without their secrets, and would erase them. Read the region with an admin's token.")
	}
	given := map[string]bool{"machines": f.Machines != nil, "nomad": f.Nomad != nil, "kubernetes": f.Kubernetes != nil}
	maps.DeleteFunc(given, func(_ string, set bool) bool { return !set })
	if kinds := slices.Sorted(maps.Keys(given)); len(kinds) > 1 {
		check.Invalid(kinds[0], "A region's nodes run in one place, and this one has both %s and %s. Declare a region for each.", kinds[0], kinds[1])
	}
	if f.Nomad != nil {
		f.Nomad.normalize(check)
	}
	if f.Kubernetes != nil {
		f.Kubernetes.normalize(check)
	}
}

// Machines holds the settings of a region whose nodes run on machines that have joined it.
type Machines struct {
	// JoinToken lets a machine join. The engine makes it, and ignores one that it is sent.
	JoinToken string `json:"joinToken,omitempty"`
	// JoinTokenVersion has the engine make a new join token whenever it changes.
	JoinTokenVersion int `json:"joinTokenVersion,omitempty"`
}
