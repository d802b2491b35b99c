package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hostjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// planHubSettings plans the settings that no argument gives. It works them out afresh, from
// host_json and the defaults, so that what is in state never stands in for either.
func planHubSettings(_ context.Context, p offlinePlan[hubModel]) {
	m := tfschema.Decode[hubModel](p.Reporter, p.config)
	m.Name = tfschema.StringAt(p.plan.Raw, "name")
	m.Workers = p.knownModel().Workers
	spec := m.spec()
	_, unreadable := m.file().Settings(m.Profile)
	refuseHubSettings(p, m.file(), unreadable, validate.NormalizeHub(&spec))

	m.hubSettingsModel = hubSettingsOf(spec.HubSettings)
	effective, fields := tfschema.Encode(p.Reporter, m, p.plan.Raw), tfschema.Fields(p.plan.Raw)
	for name, a := range hubSettingsAttributes {
		fields[name] = p.planComputed(name, a, effective, settingIsKnown(p, name, spec.Profile))
	}
	p.plan.Raw = tftypes.NewValue(p.plan.Raw.Type(), fields)
	for _, name := range []string{"partition_count", "profile"} {
		if !p.creates() && p.changes(name) && !slices.Contains(p.requiresReplace, name) {
			p.requiresReplace = append(p.requiresReplace, name)
		}
	}
	p.setUnknown("rendered_host_json")
	if p.known(append(slices.Collect(maps.Keys(hubSettingsAttributes)), "name", "host_json")...) {
		p.set("rendered_host_json", hostjson.Render(m.Name, spec.HubSettings))
	}
	p.next = tfschema.Decode[hubModel](p.Reporter, p.plan.Raw)
}

func profileIsKnown(p offlinePlan[hubModel]) bool {
	given := tfschema.ValueAt(p.config, "profile")
	return tfschema.Present(given) || given.IsKnown() && p.known("host_json")
}

// settingIsKnown reports whether every argument that a setting follows from is known.
func settingIsKnown(p offlinePlan[hubModel], name string, profile wire.HubProfile) bool {
	switch {
	case !profileIsKnown(p):
		return false
	case name == "partition_count":
		return p.known("host_json") || profile == wire.MSSQL
	default:
		return p.known("host_json") && (name == "profile" || p.known("hosting_plan"))
	}
}

// planComputed is the plan for the attribute at a dotted path, with what the configuration leaves out taken from effective.
func (p offlinePlan[M]) planComputed(at string, a tfschema.Attribute, effective tftypes.Value, known bool) tftypes.Value {
	configured, fresh, prior := tfschema.ValueAt(p.config, at), tfschema.ValueAt(effective, at), tfschema.ValueAt(p.state, at)
	switch {
	case a.SingleNested != nil && configured.IsKnown():
		fields := map[string]tftypes.Value{}
		for name, child := range a.SingleNested {
			fields[name] = p.planComputed(at+"."+name, child, effective, known)
		}
		return tftypes.NewValue(fresh.Type(), fields)
	case !configured.IsNull():
		return tfschema.ValueAt(p.plan.Raw, at)
	case !known:
		return tftypes.NewValue(fresh.Type(), tftypes.UnknownValue)
	case tfschema.Present(prior) && a.SemanticEquals(fresh, prior):
		return prior
	default:
		return fresh
	}
}

// refuseHubSettings points each problem at the argument, or else the line of host_json, that its value came from.
func refuseHubSettings(p offlinePlan[hubModel], file hostjson.File, unreadable, outOfRange validate.Problems) {
	for _, problem := range slices.Concat(unreadable, outOfRange) {
		at, line := hubSettingsAttributes.PathOf(problem.Property()), file.Where(problem.Property())
		fromArgument := at != "" && (!tfschema.ValueAt(p.config, at).IsNull() || !tfschema.ValueAt(p.config, strings.Split(at, ".")[0]).IsKnown())
		switch {
		case at == "" && line == "":
			p.refuse(problem)
		case !profileIsKnown(p):
		case !fromArgument:
			detail := fmt.Sprintf("%s: %s", line, problem.Message.Value)
			if at != "" {
				detail += " Or set " + at + ", which wins over the file."
			}
			p.AddInvalid("host_json", tfschema.Sentence(detail))
		case !slices.Contains(unreadable, problem):
			p.addProblems(p.config, validate.Problems{problem})
		}
	}
}
