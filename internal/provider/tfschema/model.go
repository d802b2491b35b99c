package tfschema

import (
	"context"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Decode reads the reporter's attributes of an object into a model, with strings normalized. What is null or unknown is left at zero.
func Decode[M any](report Reporter, v tftypes.Value) *M {
	model := new(M)
	err := eachField(reflect.ValueOf(model).Elem(), report.Attributes, func(name string, field reflect.Value) error {
		return fromTerraform(report.Attributes[name].normalize(ValueAt(v, name)), field)
	})
	if err != nil {
		report.AddError("Cannot read the configuration", Sentence(err.Error()))
	}
	return model
}

// Encode is the inverse of Decode. Attributes that are not the reporter's come from base.
func Encode[M any](report Reporter, model *M, base tftypes.Value) tftypes.Value {
	fields := Fields(base)
	err := eachField(reflect.ValueOf(model).Elem(), report.Attributes, func(name string, field reflect.Value) error {
		encoded, err := toTerraform(field, fields[name].Type())
		fields[name] = report.Attributes[name].normalize(encoded)
		return err
	})
	if err != nil {
		report.AddError("Cannot write the state", Sentence(err.Error()))
		return base
	}
	return tftypes.NewValue(base.Type(), fields)
}

// WithValueAt gives an object with a Go value at a path, which leads through objects that are present.
func WithValueAt(object tftypes.Value, path string, value any) (_ tftypes.Value, err error) {
	fields := Fields(object)
	if name, rest, deeper := strings.Cut(path, "."); deeper {
		fields[name], err = WithValueAt(fields[name], rest, value)
	} else {
		fields[name], err = toTerraform(reflect.ValueOf(value), fields[name].Type())
	}
	if err != nil {
		return object, err
	}
	return tftypes.NewValue(object.Type(), fields), nil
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
		if a.holdsPlainStrings() && isFilled(maps.Values(As[map[string]tftypes.Value](v))) {
			return v
		}
		elements := Fields(v)
		maps.DeleteFunc(elements, func(_ string, element tftypes.Value) bool { return element.IsNull() })
		for key, element := range elements {
			elements[key] = a.Element().normalize(element)
		}
		normal, empty = elements, len(elements) == 0
	case tftypes.List, tftypes.Set:
		if a.holdsPlainStrings() && isFilled(slices.Values(As[[]tftypes.Value](v))) {
			return v
		}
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

// holdsPlainStrings reports whether it is a collection of strings that each have one spelling.
func (a Attribute) holdsPlainStrings() bool {
	return a.Element().Type == types.StringType && a.Spelling.Parse == nil
}

// isFilled reports whether a collection has elements, and all are present.
func isFilled(elements iter.Seq[tftypes.Value]) (filled bool) {
	for element := range elements {
		if filled = Present(element); !filled {
			break
		}
	}
	return filled
}
