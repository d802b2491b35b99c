package tfschema

import (
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// This file converts between Terraform's values and Go's. The framework's own conversion goes through a third form of each value,
// and compiles a regular expression for every field of a struct each time, which took a quarter of the provider's time in a large plan.

// taggedFields holds the result of fieldIndexes for each type.
var taggedFields sync.Map

// fieldIndexes finds the fields of a struct and of those that it embeds, by the attributes that their tfsdk tags name.
func fieldIndexes(t reflect.Type) map[string][]int {
	if known, ok := taggedFields.Load(t); ok {
		return known.(map[string][]int)
	}
	indexes := map[string][]int{}
	for field := range t.Fields() {
		if field.Anonymous {
			for name, index := range fieldIndexes(field.Type) {
				indexes[name] = slices.Concat(field.Index, index)
			}
		} else if field.IsExported() {
			indexes[field.Tag.Get("tfsdk")] = field.Index
		}
	}
	taggedFields.Store(t, indexes)
	return indexes
}

// eachField visits a struct's field for each attribute. It fails unless the struct has a field for each, and no other.
func eachField[A any](model reflect.Value, attributes map[string]A, visit func(name string, field reflect.Value) error) error {
	indexes := fieldIndexes(model.Type())
	if !maps.EqualFunc(indexes, attributes, func([]int, A) bool { return true }) {
		return fmt.Errorf("the fields of %s are %q, and the attributes %q",
			model.Type(), slices.Sorted(maps.Keys(indexes)), slices.Sorted(maps.Keys(attributes)))
	}
	for name, index := range indexes {
		if err := visit(name, model.FieldByIndex(index)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// matches reports whether a Go value that is no pointer can hold the values of a Terraform type, as far as their outermost level goes.
func matches(model reflect.Value, t tftypes.Type) bool {
	switch t.(type) {
	case tftypes.Object:
		return model.Kind() == reflect.Struct
	case tftypes.Map:
		return model.Kind() == reflect.Map && model.Type().Key() == reflect.TypeFor[string]()
	case tftypes.List, tftypes.Set:
		return model.Kind() == reflect.Slice
	}
	switch model.Kind() {
	case reflect.String:
		return t.Is(tftypes.String)
	case reflect.Bool:
		return t.Is(tftypes.Bool)
	default:
		return (model.CanInt() || model.CanFloat()) && t.Is(tftypes.Number)
	}
}

// fromTerraform sets a target that is zero, unless the value is null or unknown.
func fromTerraform(v tftypes.Value, target reflect.Value) error {
	if !Present(v) {
		return nil
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	if !matches(target, v.Type()) {
		return fmt.Errorf("%s cannot hold a %s", target.Type(), v.Type())
	}
	switch target.Kind() {
	case reflect.Struct:
		fields := As[map[string]tftypes.Value](v)
		return eachField(target, fields, func(name string, field reflect.Value) error { return fromTerraform(fields[name], field) })
	case reflect.Map:
		return mapFromTerraform(As[map[string]tftypes.Value](v), target)
	case reflect.Slice:
		elements := As[[]tftypes.Value](v)
		target.Set(reflect.MakeSlice(target.Type(), len(elements), len(elements)))
		for i, element := range elements {
			if err := fromTerraform(element, target.Index(i)); err != nil {
				return err
			}
		}
	case reflect.String:
		target.SetString(As[string](v))
	case reflect.Bool:
		target.SetBool(As[bool](v))
	case reflect.Float32, reflect.Float64:
		target.SetFloat(Float(v))
	default:
		number := new(As[big.Float](v))
		whole, accuracy := number.Int64()
		if accuracy != big.Exact || !number.IsInt() || target.OverflowInt(whole) {
			return fmt.Errorf("%.20g is not a whole number, or is out of range", number)
		}
		target.SetInt(whole)
	}
	return nil
}

func mapFromTerraform(elements map[string]tftypes.Value, target reflect.Value) error {
	target.Set(reflect.MakeMapWithSize(target.Type(), len(elements)))
	converted := reflect.New(target.Type().Elem()).Elem()
	for key, element := range elements {
		converted.SetZero()
		if err := fromTerraform(element, converted); err != nil {
			return err
		}
		target.SetMapIndex(reflect.ValueOf(key), converted)
	}
	return nil
}

// toTerraform gives null for a pointer, a slice or a map that is nil.
func toTerraform(source reflect.Value, t tftypes.Type) (tftypes.Value, error) {
	null := tftypes.NewValue(t, nil)
	if kind := source.Kind(); (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map) && source.IsNil() {
		return null, nil
	}
	if source = reflect.Indirect(source); !matches(source, t) {
		return null, fmt.Errorf("%s cannot hold a %s", source.Type(), t)
	}
	var (
		inside any
		err    error
	)
	switch t := t.(type) {
	case tftypes.Object:
		fields := make(map[string]tftypes.Value, len(t.AttributeTypes))
		inside, err = fields, eachField(source, t.AttributeTypes, func(name string, field reflect.Value) (err error) {
			fields[name], err = toTerraform(field, t.AttributeTypes[name])
			return err
		})
	case tftypes.Map:
		elements := make(map[string]tftypes.Value, source.Len())
		for entry := source.MapRange(); err == nil && entry.Next(); {
			elements[entry.Key().String()], err = toTerraform(entry.Value(), t.ElementType)
		}
		inside = elements
	case tftypes.List:
		inside, err = sliceToTerraform(source, t.ElementType)
	case tftypes.Set:
		inside, err = sliceToTerraform(source, t.ElementType)
	default:
		inside = primitiveOf(source)
	}
	if err != nil {
		return null, err
	}
	return tftypes.NewValue(t, inside), nil
}

func sliceToTerraform(source reflect.Value, t tftypes.Type) (elements []tftypes.Value, err error) {
	elements = make([]tftypes.Value, source.Len())
	for i := 0; err == nil && i < len(elements); i++ {
		elements[i], err = toTerraform(source.Index(i), t)
	}
	return elements, err
}

// primitiveOf drops the name of a type such as wire.JobState, since tftypes takes only Go's own.
func primitiveOf(source reflect.Value) any {
	switch {
	case source.CanInt():
		return source.Int()
	case source.CanFloat():
		return source.Float()
	case source.Kind() == reflect.Bool:
		return source.Bool()
	default:
		return source.String()
	}
}
