package wire

import (
	"cmp"
	"maps"
	"slices"
)

// Fleet says what provides a region's nodes. The zero value is the engine's own machine.
// The rules see a fleet only through these methods, so that a new kind changes nothing there.
type Fleet struct {
	Nomad *Nomad `json:"nomad,omitempty"`
}

// FleetKind is a Fleet without its settings, which hold secrets.
type FleetKind struct {
	OnNomad bool `json:"onNomad"`
}

// Kind says which kind of fleet this is.
func (f Fleet) Kind() FleetKind { return FleetKind{OnNomad: f.Nomad != nil} }

// Remote reports whether nodes run on other machines than the engine's, each with an agent of its own.
func (k FleetKind) Remote() bool { return k.OnNomad }

// RemoteObjects names what an engine creates in a remote fleet, for messages.
func (f Fleet) RemoteObjects() string { return "Nomad jobs" }

// FleetChecker notes what is wrong with a fleet's settings.
type FleetChecker interface {
	WebURL(property, text string)
	Zones(property string, zones []string)
	// NormalizeEnum also gives the value its allowed spelling.
	NormalizeEnum(property string, value *string, allowed ...string)
}

// Normalize passes each of the fleet's settings to the checker.
func (f Fleet) Normalize(check FleetChecker) {
	cluster := f.Nomad
	if cluster == nil {
		return
	}
	check.WebURL("nomad.address", cluster.Address)
	if cluster.Driver != "" {
		check.NormalizeEnum("nomad.driver", &cluster.Driver, "raw_exec", "exec")
	}
	check.Zones("nomad.datacenters", slices.Sorted(maps.Keys(cluster.Datacenters)))
	for _, engine := range cluster.Engines {
		check.WebURL("nomad.engines", engine)
	}
}

// Nomad holds the settings of a region whose nodes run as allocations of a Nomad cluster.
type Nomad struct {
	Address   string `json:"address"`
	Token     string `json:"token,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// TokenVersion is kept for the provider. It is above 0 for a token that is write-only there.
	TokenVersion int `json:"tokenVersion,omitempty"`
	// CA is the PEM to trust for an https address. Without it, the system's roots are trusted.
	CA string `json:"ca,omitempty"`
	// Driver defaults to raw_exec.
	Driver string `json:"driver,omitempty"`
	// Datacenters maps zones to datacenters. A zone that is not listed uses the datacenter of the same name.
	Datacenters map[string]string `json:"datacenters,omitempty"`
	// Engines lists the URLs at which agents look for the leading engine. Without it they know only this engine's URL.
	Engines []string `json:"engines,omitempty"`
}

// Datacenter returns a zone's datacenter. For a region without zones it is "*", which matches any.
func (n *Nomad) Datacenter(zone string) string {
	return cmp.Or(n.Datacenters[zone], zone, "*")
}
