package tfschema

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Decode reads the reporter's attributes of an object into a model, with strings normalized. What is null or unknown is left at zero.
func Decode[M any](ctx context.Context, report Reporter, v tftypes.Value) *M {
	objectType, fields := report.Attributes.ObjectType(), map[string]tftypes.Value{}
	for name, a := range report.Attributes {
		fields[name] = a.normalize(ValueAt(v, name))
	}
	model := new(M)
	converted, err := objectType.ValueFromTerraform(ctx, tftypes.NewValue(objectType.TerraformType(ctx), fields))
	if err != nil {
		report.AddError("Cannot read the configuration", Sentence(err.Error()))
	}
	if object, ok := converted.(types.Object); ok {
		report.Append(object.As(ctx, model, basetypes.ObjectAsOptions{UnhandledNullAsEmpty: true, UnhandledUnknownAsEmpty: true})...)
	}
	return model
}

// Encode is the inverse of Decode. Attributes that are not the reporter's come from base.
func Encode[M any](ctx context.Context, report Reporter, model *M, base tftypes.Value) tftypes.Value {
	object, diags := types.ObjectValueFrom(ctx, report.Attributes.ObjectType().AttrTypes, model)
	report.Append(diags...)
	encoded, err := object.ToTerraformValue(ctx)
	if err != nil {
		report.AddError("Cannot write the state", Sentence(err.Error()))
	}
	if err != nil || diags.HasError() {
		return base
	}
	fields := Fields(base)
	for name, a := range report.Attributes {
		fields[name] = a.normalize(ValueAt(encoded, name))
	}
	return tftypes.NewValue(base.Type(), fields)
}

// NullFields is an object with these attributes, all of them null.
func (as Attributes) NullFields(ctx context.Context) tftypes.Value {
	fields := map[string]tftypes.Value{}
	for name, a := range as {
		fields[name] = tftypes.NewValue(a.valueType().TerraformType(ctx), nil)
	}
	return tftypes.NewValue(as.ObjectType().TerraformType(ctx), fields)
}

// normalize gives strings their normal spelling, and leaves null elements out of collections.
// An optional attribute that is empty becomes null, unless it has KeepEmpty.
func (a Attribute) normalize(v tftypes.Value) tftypes.Value {
	if !Present(v) {
		return v
	}
	var normal any
	empty := false
	switch v.Type().(type) {
	case tftypes.Object:
		fields := Fields(v)
		for name, child := range a.SingleNested {
			fields[name] = child.normalize(fields[name])
		}
		normal = fields
	case tftypes.Map:
		elements := Fields(v)
		maps.DeleteFunc(elements, func(_ string, element tftypes.Value) bool { return element.IsNull() })
		for key, element := range elements {
			elements[key] = a.Element().normalize(element)
		}
		normal, empty = elements, len(elements) == 0
	case tftypes.List, tftypes.Set:
		elements := []tftypes.Value{}
		for _, element := range As[[]tftypes.Value](v) {
			if Present(element) {
				elements = append(elements, a.Element().normalize(element))
			}
		}
		normal, empty = elements, len(elements) == 0
	default:
		if types.Float64Type.Equal(a.Type) {
			return tftypes.NewValue(v.Type(), Float(v)) // A model cannot hold all the digits of 1/3.
		} else if !v.Type().Is(tftypes.String) {
			return v
		}
		text := a.Spelling.Normalize(As[string](v))
		normal, empty = text, text == ""
	}
	if empty && !a.Required && !a.IsComputed() && !a.KeepEmpty {
		normal = nil
	}
	return tftypes.NewValue(v.Type(), normal)
}
