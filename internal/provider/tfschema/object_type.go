package tfschema

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// objectType is the type of a nested object, worked out once. The framework's own works it out from the whole tree
// of attributes each time that it looks at a value, even one that is null.
type objectType struct {
	types.ObjectType
	terraformType tftypes.Type
}

func newObjectType(attributes map[string]schema.Attribute) objectType {
	t := types.ObjectType{AttrTypes: make(map[string]attr.Type, len(attributes))}
	for name, a := range attributes {
		t.AttrTypes[name] = a.GetType()
	}
	return objectType{t, t.TerraformType(context.Background())}
}

func (t objectType) TerraformType(context.Context) tftypes.Type { return t.terraformType }

// Equal is also true of the framework's own type, which is the one that the values have.
func (t objectType) Equal(other attr.Type) bool {
	if own, ok := other.(objectType); ok {
		other = own.ObjectType
	}
	return t.ObjectType.Equal(other)
}

func (t objectType) ValueFromTerraform(ctx context.Context, v tftypes.Value) (attr.Value, error) {
	if v.IsNull() {
		return types.ObjectNull(t.AttrTypes), nil
	}
	return t.ObjectType.ValueFromTerraform(ctx, v)
}
