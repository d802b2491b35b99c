package wire

import (
	"cmp"
	"maps"
	"slices"
)

// Nomad holds the settings of a region whose nodes run as allocations of a Nomad cluster.
type Nomad struct {
	Address   string `json:"address"`
	Token     string `json:"token,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// TokenVersion and ClientKeyVersion are kept for the provider. Each is above 0 for a secret that is write-only there.
	TokenVersion     int `json:"tokenVersion,omitempty"`
	ClientKeyVersion int `json:"clientKeyVersion,omitempty"`
	// CA is the PEM to trust for an https address. Without it, the system's roots are trusted.
	CA string `json:"ca,omitempty"`
	// ClientCert and ClientKey are the PEMs that the engine shows to a Nomad that asks for mutual TLS.
	ClientCert string `json:"clientCert,omitempty"`
	ClientKey  string `json:"clientKey,omitempty"`
	// TLSServerName is the name that Nomad's certificate must have, if that is not the host of Address.
	TLSServerName string `json:"tlsServerName,omitempty"`
	NodePool      string `json:"nodePool,omitempty"`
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

func (n *Nomad) normalize(check FleetChecker) {
	check.WebURL("nomad.address", n.Address)
	if n.Driver != "" {
		check.NormalizeEnum("nomad.driver", &n.Driver, "raw_exec", "exec")
	}
	check.Zones("nomad.datacenters", slices.Sorted(maps.Keys(n.Datacenters)))
	for _, engine := range n.Engines {
		check.WebURL("nomad.engines", engine)
	}
}
