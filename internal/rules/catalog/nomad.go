package catalog

import "cmp"

// Nomad has a region's nodes run as allocations of a cluster.
type Nomad struct {
	Address   string `json:"address"`
	Token     string `json:"token,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// TokenVersion is kept for the provider. It is above 0 for a token that is write-only there.
	TokenVersion int `json:"tokenVersion,omitempty"`
	// CA is the PEM to trust for an https address. Without it, the system's roots are.
	CA string `json:"ca,omitempty"`
	// Driver is raw_exec unless it is given.
	Driver string `json:"driver,omitempty"`
	// Datacenters is by zone. One that is not listed has its zone's name.
	Datacenters map[string]string `json:"datacenters,omitempty"`
	// Engines lists the URLs at which agents look for the leading engine. Without it they know this one's alone.
	Engines []string `json:"engines,omitempty"`
}

// Datacenter is any at all for a region without zones.
func (n *Nomad) Datacenter(zone string) string {
	return cmp.Or(n.Datacenters[zone], zone, "*")
}
