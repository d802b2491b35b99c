package wire

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	kubernetesZoneLabel = "topology.kubernetes.io/zone"
	dnsLabel            = `[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?`
	dnsName             = dnsLabel + `(\.` + dnsLabel + `)*`
	labelWord           = `[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?`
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

// NodeSelector gives the labels that the machines of a zone have. There are none in a region without zones.
func (k *Kubernetes) NodeSelector(zone string) map[string]string {
	if selector, listed := k.Zones[zone]; listed || zone == "" {
		return selector
	}
	return map[string]string{kubernetesZoneLabel: zone}
}

func (k *Kubernetes) normalize(check FleetChecker) {
	if k.ConfigPath != "" && !path.IsAbs(k.ConfigPath) {
		check.Invalid("kubernetes.configPath", "%.200q is not an absolute path. The engine reads this file on its own machine, "+
			"so write it like /etc/batchhub/kubeconfig, or use abspath() or pathexpand().", k.ConfigPath)
	}
	if k.ConfigPath == "" && k.Context != "" {
		check.Invalid("kubernetes.context", "A context is part of a kubeconfig. Give that file's path too, or leave the context out.")
	}
	if k.Namespace != "" && !matchesWhole(dnsLabel, k.Namespace) {
		check.Invalid("kubernetes.namespace", "%.100q is not a namespace's name. Use up to 63 lower-case letters, digits and inner hyphens.", k.Namespace)
	}
	if k.ServiceAccount != "" && !matchesWhole(dnsName, k.ServiceAccount) {
		check.Invalid("kubernetes.serviceAccount",
			"%.100q is not a service account's name. Use lower-case letters, digits, and inner hyphens and dots.", k.ServiceAccount)
	}
	check.Image("kubernetes.image", k.Image)
	zones := slices.Sorted(maps.Keys(k.Zones))
	check.Zones("kubernetes.zones", zones)
	for _, zone := range zones {
		checkNodeSelector(check, zone, k.Zones[zone])
	}
	for _, engine := range k.Engines {
		check.WebURL("kubernetes.engines", engine)
	}
}

func checkNodeSelector(check FleetChecker, zone string, selector map[string]string) {
	const property = "kubernetes.zones"
	for _, label := range slices.Sorted(maps.Keys(selector)) {
		switch value := selector[label]; {
		case !matchesWhole(`(`+dnsName+`/)?`+labelWord, label):
			check.Invalid(property, "Zone %.100s selects by %.100q, which is not a label's name. Write it like %s.", zone, label, kubernetesZoneLabel)
		case value != "" && !matchesWhole(labelWord, value):
			check.Invalid(property, "Zone %.100s gives %s the value %.100q. Use up to 63 letters, digits, and inner hyphens, dots and underscores.",
				zone, label, value)
		case slices.Contains([]string{"kubernetes.io/os", "kubernetes.io/arch"}, strings.TrimPrefix(label, "beta.")):
			check.Invalid(property, "Zone %.100s selects by %s. Remove that: pods always run on the engine's system and architecture.", zone, label)
		}
	}
}

// matchesWhole compiles the pattern each time, since few runs of the program need these and all would pay for them at their start.
func matchesWhole(pattern, text string) bool {
	return regexp.MustCompile(`^(` + pattern + `)$`).MatchString(text)
}
