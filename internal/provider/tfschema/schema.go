package tfschema

import (
	"context"
	"fmt"
	"strings"

	action "github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	datasource "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	ephemeral "github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	list "github.com/hashicorp/terraform-plugin-framework/list/schema"
	provider "github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/float64default"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/listdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/mapdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/objectdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/setdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// ResourceSchema is the schema of a managed resource.
func ResourceSchema(description string, as Attributes) schema.Schema {
	return schema.Schema{MarkdownDescription: description, Attributes: build[schema.Attribute](resourceKind, as)}
}

// DataSourceSchema is the schema of a data source.
func DataSourceSchema(description string, as Attributes) datasource.Schema {
	return datasource.Schema{MarkdownDescription: description, Attributes: build[datasource.Attribute](dataSourceKind, as)}
}

// EphemeralSchema is the schema of an ephemeral resource.
func EphemeralSchema(description string, as Attributes) ephemeral.Schema {
	return ephemeral.Schema{MarkdownDescription: description, Attributes: build[ephemeral.Attribute](ephemeralKind, as)}
}

// ListSchema is the schema of a list block's configuration.
func ListSchema(description string, as Attributes) list.Schema {
	return list.Schema{MarkdownDescription: description, Attributes: build[list.Attribute](listKind, as)}
}

// ActionSchema is the schema of an action.
func ActionSchema(description string, as Attributes) action.Schema {
	return action.Schema{MarkdownDescription: description, Attributes: build[action.Attribute](actionKind, as)}
}

// ProviderSchema is the schema of the provider's own configuration.
func ProviderSchema(description string, as Attributes) provider.Schema {
	return provider.Schema{MarkdownDescription: description, Attributes: build[provider.Attribute](providerKind, as)}
}

// build panics if a table has a mistake, as regexp.MustCompile does for a constant pattern.
func build[A any](k kind, as Attributes) map[string]A {
	if err := as.check(k, position{}); err != nil {
		panic(err)
	}
	return frameworkAttributes[A](as)
}

// frameworkAttributes uses a resource's attribute types for every kind of schema, whose interfaces all have the same methods.
func frameworkAttributes[A any](as Attributes) map[string]A {
	built := map[string]A{}
	for name, a := range as {
		built[name] = a.frameworkAttribute().(A)
	}
	return built
}

func (a Attribute) frameworkAttribute() schema.Attribute {
	text, required, optional, computed := a.fullDescription(), a.Required, !a.Required && !a.ReadOnly(), a.IsComputed()
	var nested schema.NestedAttributeObject
	if a.Type == nil {
		nested.Attributes = frameworkAttributes[schema.Attribute](a.nested())
		nested.CustomType = newObjectType(nested.Attributes)
	}
	switch {
	case a.ListNested != nil:
		return schema.ListNestedAttribute{
			MarkdownDescription: text, Required: required, Optional: optional, Computed: computed, Sensitive: a.Sensitive,
			NestedObject: nested,
		}
	case a.MapNested != nil:
		return schema.MapNestedAttribute{
			MarkdownDescription: text, Required: required, Optional: optional, Computed: computed, Sensitive: a.Sensitive,
			NestedObject: nested,
		}
	case a.SingleNested != nil:
		return schema.SingleNestedAttribute{
			MarkdownDescription: text, Required: required, Optional: optional, Computed: computed, Sensitive: a.Sensitive,
			Attributes: nested.Attributes, CustomType: nested.CustomType, Default: staticDefault(a, objectdefault.StaticValue),
		}
	}
	switch t := a.Type.(type) {
	case types.MapType:
		return schema.MapAttribute{
			MarkdownDescription: text, Required: required, Optional: optional, Computed: computed, Sensitive: a.Sensitive,
			WriteOnly: a.WriteOnly, ElementType: t.ElemType, Default: staticDefault(a, mapdefault.StaticValue),
		}
	case types.ListType:
		return schema.ListAttribute{
			MarkdownDescription: text, Required: required, Optional: optional, Computed: computed, Sensitive: a.Sensitive,
			WriteOnly: a.WriteOnly, ElementType: t.ElemType, Default: staticDefault(a, listdefault.StaticValue),
		}
	case types.SetType:
		return schema.SetAttribute{
			MarkdownDescription: text, Required: required, Optional: optional, Computed: computed, Sensitive: a.Sensitive,
			ElementType: t.ElemType, Default: staticDefault(a, setdefault.StaticValue),
		}
	}
	switch a.Type {
	case types.Float64Type:
		return schema.Float64Attribute{
			MarkdownDescription: text, Required: required, Optional: optional, Computed: computed, Sensitive: a.Sensitive,
			WriteOnly: a.WriteOnly, Default: staticDefault(a, float64default.StaticFloat64),
		}
	case types.Int64Type:
		return schema.Int64Attribute{
			MarkdownDescription: text, Required: required, Optional: optional, Computed: computed, Sensitive: a.Sensitive,
			WriteOnly: a.WriteOnly, Default: staticDefault(a, int64default.StaticInt64),
		}
	case types.BoolType:
		return schema.BoolAttribute{
			MarkdownDescription: text, Required: required, Optional: optional, Computed: computed, Sensitive: a.Sensitive,
			WriteOnly: a.WriteOnly, Default: staticDefault(a, booldefault.StaticBool),
		}
	default:
		return schema.StringAttribute{
			MarkdownDescription: text, Required: required, Optional: optional, Computed: computed, Sensitive: a.Sensitive,
			WriteOnly: a.WriteOnly, Default: staticDefault(a, stringdefault.StaticString),
		}
	}
}

// staticDefault hands an attribute's default, if it has one, to the framework's constructor for its type.
func staticDefault[V, D any](a Attribute, construct func(V) D) (none D) {
	if a.Default == nil {
		return none
	}
	var value any = a.DefaultValue()
	switch primitive := value.(type) {
	case types.String:
		value = primitive.ValueString()
	case types.Int64:
		value = primitive.ValueInt64()
	case types.Float64:
		value = primitive.ValueFloat64()
	case types.Bool:
		value = primitive.ValueBool()
	}
	return construct(value.(V))
}

func (a Attribute) fullDescription() string {
	text := a.Description
	if choices := a.Spelling.Choices; choices != nil && !a.ReadOnly() {
		text += " One of `" + strings.Join(choices, "`, `") + "`."
	}
	if a.Default != nil && a.SingleNested == nil {
		text += fmt.Sprintf(" Default: `%s`.", strings.Trim(a.DefaultValue().String(), `"`))
	}
	if a.InPlaceAt != "" {
		text += " A change replaces the resource, unless it is of `" + a.InPlaceAt + "`."
	} else if a.RequiresReplace {
		text += " A change replaces the resource."
	}
	return text
}

// DefaultValue is the Default as a value of Terraform's. It is null if there is none.
func (a Attribute) DefaultValue() attr.Value {
	value, err := a.defaultValue()
	if err != nil {
		panic(err) // Building the schema has checked it.
	}
	return value
}

func (a Attribute) defaultValue() (attr.Value, error) {
	ctx, t := context.Background(), a.valueType()
	if a.Default == nil {
		return t.ValueFromTerraform(ctx, tftypes.NewValue(t.TerraformType(ctx), nil))
	}
	if a.SingleNested == nil || a.Default != true {
		var value attr.Value
		err := FirstError(tfsdk.ValueFrom(ctx, a.Default, t, &value))
		return value, err
	}
	fields := map[string]attr.Value{}
	for name, child := range a.SingleNested {
		field, err := child.defaultValue()
		if err != nil {
			return nil, err
		}
		fields[name] = field
	}
	object, diags := types.ObjectValue(a.SingleNested.ObjectType().AttrTypes, fields)
	return object, FirstError(diags)
}
