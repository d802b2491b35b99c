// Package odata applies the $filter and $select options of Batch's lists to
// any type, by the names that its properties have in JSON.
package odata

import (
	"reflect"
	"strings"
	"time"
)

// path leads from an item to one of its properties, as the indexes of the fields on the way.
type path []int

// findField finds a property, ignoring case. If two fields have its name, the less deeply embedded one wins, as in encoding/json.
func findField(owner reflect.Type, name string) (found reflect.StructField, ok bool) {
	if owner.Kind() != reflect.Struct {
		return found, false
	}
	for _, candidate := range reflect.VisibleFields(owner) {
		if tag := jsonName(candidate); tag != "" && strings.EqualFold(tag, name) && (!ok || len(candidate.Index) < len(found.Index)) {
			found, ok = candidate, true
		}
	}
	return found, ok
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

// Has reports whether a T has a property at its top level.
func Has[T any](name string) bool {
	_, ok := findField(reflect.TypeFor[T](), name)
	return ok
}

// resolve follows a name such as executionInfo/exitCode, and gives the type at its end.
func resolve(owner reflect.Type, name string) (path, reflect.Type, bool) {
	var steps path
	for step := range strings.SplitSeq(name, "/") {
		found, ok := findField(owner, step)
		if !ok {
			return nil, nil, false
		}
		steps = append(steps, found.Index...)
		owner = found.Type
		if owner.Kind() == reflect.Pointer {
			owner = owner.Elem()
		}
	}
	return steps, owner, true
}

// valueIn returns the property's value in an item, and whether it is present.
func (p path) valueIn(item reflect.Value) (reflect.Value, bool) {
	for _, index := range p {
		if item = reflect.Indirect(item.Field(index)); !item.IsValid() {
			return item, false
		}
	}
	return item, item.Type() != timeType || !item.IsZero()
}

var timeType = reflect.TypeFor[time.Time]()
