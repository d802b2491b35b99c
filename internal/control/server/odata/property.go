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

// field finds a property, ignoring case. Of two with one name the less deeply embedded counts, as in JSON.
func field(owner reflect.Type, name string) (found reflect.StructField, ok bool) {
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
	_, ok := field(reflect.TypeFor[T](), name)
	return ok
}

// resolve follows a name such as executionInfo/exitCode, and gives the type at its end.
func resolve(owner reflect.Type, name string) (path, reflect.Type, bool) {
	var steps path
	for step := range strings.SplitSeq(name, "/") {
		found, ok := field(owner, step)
		if !ok {
			return nil, nil, false
		}
		if steps, owner = append(steps, found.Index...), found.Type; owner.Kind() == reflect.Pointer {
			owner = owner.Elem()
		}
	}
	return steps, owner, true
}

// in gives the property of an item, unless that is absent.
func (p path) in(item reflect.Value) (reflect.Value, bool) {
	for _, index := range p {
		if item = reflect.Indirect(item.Field(index)); !item.IsValid() {
			return item, false
		}
	}
	return item, item.Type() != timeType || !item.IsZero()
}

var timeType = reflect.TypeFor[time.Time]()
