package provider

import (
	"maps"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// splitSecret puts a text that the engine holds in the argument that it came from.
// The engine records the version of a write-only value, so that a read, an import and an export all know what to keep out of the state.
func splitSecret(text string, version int) (plain, writeOnly string, _ *int) {
	if version == 0 {
		return text, "", nil
	}
	return "", text, &version
}

// environmentModel is an environment of which a part may be write-only.
type environmentModel struct {
	Plain   map[string]string `tfsdk:"environment"`
	Secret  map[string]string `tfsdk:"environment_wo"`
	Version *int              `tfsdk:"environment_wo_version"`
}

// commonEnvironmentModel is the same under azurerm's name.
type commonEnvironmentModel struct {
	Plain   map[string]string `tfsdk:"common_environment_properties"`
	Secret  map[string]string `tfsdk:"common_environment_properties_wo"`
	Version *int              `tfsdk:"common_environment_properties_wo_version"`
}

func (m environmentModel) join() ([]wire.NameValue, *wire.WriteOnly) {
	return slices.Concat(wire.NameValues(m.Plain), wire.NameValues(m.Secret)), mapPointer(m.Version, func(version int) wire.WriteOnly {
		return wire.WriteOnly{Names: slices.Sorted(maps.Keys(m.Secret)), Version: version}
	})
}

// splitEnvironment forgets the version if a client has removed a write-only variable, so that the next apply sends it again.
func splitEnvironment(all []wire.NameValue, writeOnly *wire.WriteOnly) environmentModel {
	m := environmentModel{Plain: wire.ValuesByName(all)}
	if writeOnly == nil {
		return m
	}
	m.Secret = map[string]string{}
	for _, name := range writeOnly.Names {
		if value, ok := m.Plain[name]; ok {
			m.Secret[name] = value
			delete(m.Plain, name)
		}
	}
	if len(m.Secret) == len(writeOnly.Names) {
		m.Version = &writeOnly.Version
	}
	return m
}
