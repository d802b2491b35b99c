package provider

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	writeOnlySuffix = "_wo"
	versionSuffix   = "_version"
)

// withWriteOnly adds NAME_wo, the write-only twin of an argument, and NAME_wo_version.
// The engine records the version, so that a read, an import and an export all know what to keep out.
func (as attributes) withWriteOnly(name string) attributes {
	plain, twin := as[name], name+writeOnlySuffix
	doc := "In place of `" + name + "`, and never in a plan or the state."
	if plain.of.Equal(stringMap) {
		doc = "More variables beside `" + name + "`, which are never in a plan or the state."
	}
	return as.with(attributes{
		twin: {of: plain.of, spelling: plain.spelling, sensitive: true, writeOnly: true, keepsEmpty: plain.of.Equal(stringMap),
			doc: doc + " It needs `" + twin + versionSuffix + "`."},
		twin + versionSuffix: {of: types.Int64Type,
			doc: "A number from 1. Change it to send a new `" + twin + "`, since a plan cannot see that change."},
	})
}

// withSecrets is a plan with the configuration's write-only values in it.
func (as attributes) withSecrets(plan, config tftypes.Value) tftypes.Value {
	return as.merge(plan, config, func(a attribute, planned, configured tftypes.Value) tftypes.Value {
		if a.writeOnly {
			return configured
		}
		return planned
	})
}

func (as attributes) withoutSecrets(v tftypes.Value) tftypes.Value {
	return as.withSecrets(v, tftypes.NewValue(v.Type(), nil))
}

// checkWriteOnly checks each write-only argument of an object against its version and its twin.
func (r reporter) checkWriteOnly(prefix string, as attributes, v tftypes.Value) {
	for _, name := range slices.Sorted(maps.Keys(as)) {
		if a := as[name]; a.object != nil && present(valueAt(v, name)) {
			r.checkWriteOnly(prefix+name+".", a.object, valueAt(v, name))
		} else if a.writeOnly {
			if complaint := writeOnlyMistake(name, v); complaint != "" {
				r.addError(prefix+name, "Invalid "+prefix+name, complaint)
			}
		}
	}
}

func writeOnlyMistake(name string, v tftypes.Value) string {
	plainName, versionName := strings.TrimSuffix(name, writeOnlySuffix), name+versionSuffix
	secret, plain, version := valueAt(v, name), valueAt(v, plainName), valueAt(v, versionName)
	switch {
	case present(secret) && version.IsNull():
		return fmt.Sprintf("A plan cannot see a write-only value change. Set %s = 1, and raise it for each new value.", versionName)
	case secret.IsNull() && present(version):
		return fmt.Sprintf("%s is set, and %s is not. Give both or neither.", versionName, name)
	case present(version) && float(version) < 1:
		return fmt.Sprintf("%s must be 1 or more.", versionName)
	case !present(secret) || !present(plain):
	case secret.Type().Is(tftypes.String):
		return fmt.Sprintf("Give either %s or %s, not both.", plainName, name)
	default:
		others := fieldsOf(plain)
		for _, variable := range slices.Sorted(maps.Keys(fieldsOf(secret))) {
			if _, twice := others[variable]; twice {
				return fmt.Sprintf("Variable %.100q is in both %s and %s. Keep it in one.", variable, plainName, name)
			}
		}
	}
	return ""
}

// splitSecret puts a text that the engine holds in the argument that it came from.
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
	return slices.Concat(wire.NameValues(m.Plain), wire.NameValues(m.Secret)), maybe(m.Version, func(version int) wire.WriteOnly {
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
