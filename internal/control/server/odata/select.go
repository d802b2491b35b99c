package odata

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Selection holds the case-folded names of the properties to keep. An empty one keeps them all.
type Selection map[string]bool

// ParseSelection parses a comma-separated list of T's top-level properties. neverSet accepts names that are valid although T lacks them.
func ParseSelection[T any](list string, neverSet func(name string) bool) (Selection, error) {
	if list = strings.TrimSpace(list); list == "" || list == "*" {
		return nil, nil
	}
	selection := Selection{}
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if !selection[wire.Fold(name)] && !Has[T](name) && !neverSet(name) {
			return nil, fmt.Errorf("%.100q is not a top-level property of this object", name)
		}
		selection[wire.Fold(name)] = true
	}
	return selection, nil
}

// Apply returns a value that encodes as the item's selected properties.
func (s Selection) Apply(item any) (any, error) {
	if len(s) == 0 {
		return item, nil
	}
	properties, err := Properties(s.withoutUnselected(item))
	maps.DeleteFunc(properties, func(name string, _ json.RawMessage) bool { return !s[wire.Fold(name)] })
	return properties, err
}

// withoutUnselected copies an item and zeroes the fields that are not selected, which could be costly to encode.
func (s Selection) withoutUnselected(item any) any {
	original := reflect.Indirect(reflect.ValueOf(item))
	if original.Kind() != reflect.Struct {
		return item
	}
	copied := reflect.New(original.Type())
	copied.Elem().Set(original)
	s.zeroUnselected(copied.Elem())
	return copied.Interface()
}

func (s Selection) zeroUnselected(item reflect.Value) {
	for field, value := range item.Fields() {
		if name := jsonName(field); name == "" && field.Anonymous && value.Kind() == reflect.Struct {
			s.zeroUnselected(value)
		} else if name != "" && !s[wire.Fold(name)] && value.CanSet() {
			value.SetZero()
		}
	}
}

// Properties splits an item into its top-level properties.
func Properties(item any) (properties map[string]json.RawMessage, err error) {
	encoded, err := json.Marshal(item)
	if err == nil {
		err = json.Unmarshal(encoded, &properties)
	}
	return properties, err
}
