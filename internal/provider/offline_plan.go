package provider

import (
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// offlinePlan is a resourcePlan whose values can be set.
//
// Terraform plans each change again at apply, and fails if a known value or the action differs. The engine may answer only one of
// the two times, or answer differently. So values are set here, from the configuration, local files and the state alone.
type offlinePlan[M any] struct{ *resourcePlan[M] }

func attributePath(dotted string) path.Path {
	at := path.Empty()
	for name := range strings.SplitSeq(dotted, ".") {
		at = at.AtName(name)
	}
	return at
}

func (p offlinePlan[M]) set(dotted string, value any) {
	var err error
	p.plan.Raw, err = tfschema.WithValueAt(p.plan.Raw, dotted, value)
	p.addFailure("Cannot plan "+dotted, err)
}

func (p offlinePlan[M]) setUnknown(names ...string) {
	p.plan.Raw = withValue(p.plan.Raw, tftypes.UnknownValue, names...)
}
func (p offlinePlan[M]) setNull(names ...string) { p.plan.Raw = withValue(p.plan.Raw, nil, names...) }

// keepNull leaves arguments without their defaults in a state that is older than they are, which only a refresh would fill in.
func (p offlinePlan[M]) keepNull(names ...string) {
	for _, name := range names {
		if !p.creates() && tfschema.ValueAt(p.state, name).IsNull() && tfschema.ValueAt(p.config, name).IsNull() {
			p.setNull(name)
		}
	}
}

func (p offlinePlan[M]) forceReplacement() {
	p.setUnknown("id")
	p.requiresReplace = append(p.requiresReplace, "id")
}

// withValue is an object with one value in each of these attributes.
func withValue(object tftypes.Value, value any, names ...string) tftypes.Value {
	fields := tfschema.Fields(object)
	if fields == nil {
		return object
	}
	for _, name := range names {
		fields[name] = tftypes.NewValue(fields[name].Type(), value)
	}
	return tftypes.NewValue(object.Type(), fields)
}
