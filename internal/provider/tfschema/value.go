package tfschema

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"golang.org/x/text/unicode/norm"
)

// Present reports whether a value is neither null nor unknown.
func Present(v tftypes.Value) bool {
	return v.IsKnown() && !v.IsNull()
}

// As reads a value as the Go type that its Terraform type has. Null, unknown and a value of another type give the zero.
func As[T any](v tftypes.Value) (inside T) {
	if Present(v) {
		_ = v.As(&inside) // Callers go by the value's type.
	}
	return inside
}

// Float reads a number as the nearest float64.
func Float(v tftypes.Value) float64 {
	nearest, _ := new(As[big.Float](v)).Float64()
	return nearest
}

// Fields gives a copy of an object's attributes or a map's elements.
func Fields(v tftypes.Value) map[string]tftypes.Value {
	return maps.Clone(As[map[string]tftypes.Value](v))
}

// ValueAt follows a path through objects. Every attribute of a null or unknown object is null.
func ValueAt(v tftypes.Value, path string) tftypes.Value {
	for name := range strings.SplitSeq(path, ".") {
		object, _ := v.Type().(tftypes.Object)
		v = As[map[string]tftypes.Value](v)[name]
		if v.Type() == nil && object.AttributeTypes[name] != nil {
			v = tftypes.NewValue(object.AttributeTypes[name], nil)
		}
	}
	return v
}

// StringAt reads the string at a path. Null and unknown give "".
func StringAt(v tftypes.Value, path string) string { return As[string](ValueAt(v, path)) }

// IsNormalString reports whether Terraform keeps a text as it is. Its strings are UTF-8, in Unicode's composed form (NFC).
func IsNormalString(text string) bool {
	return utf8.ValidString(text) && norm.NFC.IsNormalString(text)
}

// Merge rebuilds an object, and lets pick choose each attribute's value from it or from another. It descends into SingleNested ones.
func (as Attributes) Merge(v, other tftypes.Value, pick func(a Attribute, v, other tftypes.Value) tftypes.Value) tftypes.Value {
	fields := Fields(v)
	for name, a := range as {
		if a.SingleNested != nil && Present(fields[name]) {
			fields[name] = a.SingleNested.Merge(fields[name], ValueAt(other, name), pick)
		} else {
			fields[name] = pick(a, fields[name], ValueAt(other, name))
		}
	}
	return tftypes.NewValue(v.Type(), fields)
}

// ListEditor gives the new elements of the ListNested attribute at a path. It may change the slice that it is given.
type ListEditor func(path string, a Attribute, elements []tftypes.Value) []tftypes.Value

// EditLists rebuilds an object, and lets edit replace the elements of each ListNested attribute in it.
func (as Attributes) EditLists(v tftypes.Value, edit ListEditor) tftypes.Value {
	return as.editLists("", v, edit)
}

func (as Attributes) editLists(path string, v tftypes.Value, edit ListEditor) tftypes.Value {
	if !Present(v) {
		return v
	}
	fields := Fields(v)
	for name, a := range as {
		if field := fields[name]; a.SingleNested != nil {
			fields[name] = a.SingleNested.editLists(joinPath(path, name), field, edit)
		} else if a.ListNested != nil && Present(field) {
			elements := append([]tftypes.Value{}, As[[]tftypes.Value](field)...)
			fields[name] = tftypes.NewValue(field.Type(), edit(joinPath(path, name), a, elements))
		}
	}
	return tftypes.NewValue(v.Type(), fields)
}

// WithoutUnknownElements drops from each list the objects that are not wholly known, since validation would find them incomplete.
// For the same reason, a map of lists is unknown as a whole if any part of it is.
func (as Attributes) WithoutUnknownElements(v tftypes.Value) tftypes.Value {
	if fields := Fields(v); fields != nil {
		for name, a := range as {
			if a.Element().Element().Type != nil && !fields[name].IsFullyKnown() {
				fields[name] = tftypes.NewValue(fields[name].Type(), tftypes.UnknownValue)
			}
		}
		v = tftypes.NewValue(v.Type(), fields)
	}
	return as.EditLists(v, func(_ string, _ Attribute, elements []tftypes.Value) []tftypes.Value {
		return slices.DeleteFunc(elements, func(element tftypes.Value) bool { return !element.IsFullyKnown() })
	})
}

// StringPicker chooses a string's value from it and its counterpart, which is null where there is none.
type StringPicker func(path string, v, other tftypes.Value) tftypes.Value

// ReplaceStrings rebuilds the value at a path, with what pick gives for each string in it.
// Lists are paired in order, without the null elements of the other.
func ReplaceStrings(path string, v, other tftypes.Value, pick StringPicker) tftypes.Value {
	if !Present(v) {
		return v
	}
	counterpart := func(of, found tftypes.Value) tftypes.Value {
		if found.Type() == nil {
			return tftypes.NewValue(of.Type(), nil)
		}
		return found
	}
	switch v.Type().(type) {
	case tftypes.Object, tftypes.Map:
		fields, others := Fields(v), As[map[string]tftypes.Value](other)
		for name, field := range fields {
			fields[name] = ReplaceStrings(joinPath(path, name), field, counterpart(field, others[name]), pick)
		}
		return tftypes.NewValue(v.Type(), fields)
	case tftypes.List, tftypes.Set:
		elements := append([]tftypes.Value{}, As[[]tftypes.Value](v)...)
		others := slices.DeleteFunc(slices.Clone(As[[]tftypes.Value](other)), tftypes.Value.IsNull)
		others = append(others, make([]tftypes.Value, len(elements))...)
		for i, element := range elements {
			elements[i] = ReplaceStrings(fmt.Sprintf("%s[%d]", path, i), element, counterpart(element, others[i]), pick)
		}
		return tftypes.NewValue(v.Type(), elements)
	}
	if v.Type().Is(tftypes.String) {
		return pick(path, v, other)
	}
	return v
}
