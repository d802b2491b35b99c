package wire

import (
	"maps"
	"slices"
)

// Kubernetes holds the settings of a region whose nodes run as pods.
type Kubernetes struct {
	// ConfigPath is a kubeconfig on the engine's machine. Without it, the engine uses the credentials of its own pod.
	ConfigPath string `json:"configPath,omitempty"`
	Context    string `json:"context,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	// Image is what the agent and its tasks run in. It has batchhub on its PATH.
	Image string `json:"image"`
	// Zones maps each zone to a node selector.
	Zones          map[string]map[string]string `json:"zones,omitempty"`
	ServiceAccount string                       `json:"serviceAccount,omitempty"`
	// Engines lists the URLs at which agents look for the leading engine. Without it they know only this engine's URL.
	Engines []string `json:"engines,omitempty"`
}

func (k *Kubernetes) normalize(check FleetChecker) {
	check.Zones("kubernetes.zones", slices.Sorted(maps.Keys(k.Zones)))
	for _, engine := range k.Engines {
		check.WebURL("kubernetes.engines", engine)
	}
}
