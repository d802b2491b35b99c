// Package fields walks a struct by reflection, so that a test can notice a field that was added
// to a type and left out of the code that copies, hashes or converts it. Only tests import it.
//
// A leaf is a string, a number, a bool or a time.Time. Its path is the Go names that lead to it, such as
// "ResourceFiles.Extra.SHA256". Pointers, slices, maps and embedded structs add nothing to a path.
package fields

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Samples gives, by path, two values for each leaf that cannot take just any, such as an enum or a text that is parsed.
type Samples map[string][2]any

// Change is a pair of values that differ in one leaf only.
type Change[T any] struct {
	Path          string
	Before, After *T
}

// Filled makes a value with no zero leaf. Each pointer is set, and each slice and map has one element.
func Filled[T any](samples Samples) *T {
	return filledExcept[T](samples, "")
}

// Changes has a Change for each leaf of T. Every Before is as Filled makes it, and no two values share memory.
func Changes[T any](samples Samples) []Change[T] {
	var changes []Change[T]
	for _, path := range slices.Sorted(maps.Keys(Values(Filled[T](samples)))) {
		changes = append(changes, Change[T]{path, Filled[T](samples), filledExcept[T](samples, path)})
	}
	return changes
}

// Values gives the leaves that a value has, by path. A leaf in a slice or a map has one entry for each element.
func Values(value any) map[string][]any {
	values := map[string][]any{}
	walk(reflect.ValueOf(value), "", func(reflect.Value) {}, func(path string, leaf reflect.Value) {
		values[path] = append(values[path], leaf.Interface())
	})
	return values
}

func filledExcept[T any](samples Samples, changed string) *T {
	value, count := new(T), 0
	walk(reflect.ValueOf(value).Elem(), "", allocate, func(path string, leaf reflect.Value) {
		count++
		pair, given := samples[path]
		if !given {
			pair = samplesFor(leaf.Type(), count)
		}
		sample := pair[0]
		if path == changed {
			sample = pair[1]
		}
		leaf.Set(reflect.ValueOf(sample).Convert(leaf.Type()))
	})
	return value
}

// samplesFor differs from leaf to leaf, so that a test also notices two fields that were swapped.
func samplesFor(leaf reflect.Type, n int) [2]any {
	hours := time.Duration(n) * time.Hour
	switch {
	case leaf == reflect.TypeFor[time.Time]():
		return [2]any{time.Unix(0, 0).UTC().Add(hours), time.Unix(60, 0).UTC().Add(hours)}
	case leaf.Kind() == reflect.String:
		return [2]any{fmt.Sprint("before", n), fmt.Sprint("after", n)}
	case leaf.Kind() == reflect.Bool:
		return [2]any{true, false}
	case leaf.Kind() == reflect.Int64: // It may be a duration, which is rounded when it is written.
		return [2]any{hours, hours + time.Minute}
	default:
		return [2]any{n%100 + 2, n%100 + 3} // 1 is a common default, and a byte holds these.
	}
}

func allocate(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	case reflect.Map:
		key := reflect.ValueOf(samplesFor(v.Type().Key(), 0)[0]).Convert(v.Type().Key())
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, reflect.Zero(v.Type().Elem()))
	}
}

// walk calls enter on each value before it looks inside, and visit on each leaf. It panics at a field that it cannot set.
func walk(v reflect.Value, path string, enter func(reflect.Value), visit func(string, reflect.Value)) {
	enter(v)
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]() || kind == reflect.String || kind == reflect.Bool || v.CanInt() || v.CanUint() || v.CanFloat():
		visit(path, v)
	case kind == reflect.Pointer:
		if !v.IsNil() {
			walk(v.Elem(), path, enter, visit)
		}
	case kind == reflect.Slice || kind == reflect.Array:
		for i := range v.Len() {
			walk(v.Index(i), path, enter, visit)
		}
	case kind == reflect.Map:
		for _, key := range v.MapKeys() {
			element := reflect.New(v.Type().Elem()).Elem() // A map's own elements cannot be set in place.
			element.Set(v.MapIndex(key))
			walk(element, path, enter, visit)
			v.SetMapIndex(key, element)
		}
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			switch inner := strings.TrimPrefix(path+"."+field.Name, "."); {
			case field.Anonymous && field.Type.Kind() == reflect.Struct:
				walk(value, path, enter, visit)
			case field.IsExported():
				walk(value, inner, enter, visit)
			default:
				panic("fields: " + inner + " is not exported")
			}
		}
	default:
		panic(fmt.Sprintf("fields: %s has the type %s, which is not supported", path, v.Type()))
	}
}

// Exceptions gives, by path, the reason why a rule does not hold for a field. An entry covers all the leaves under it too.
type Exceptions map[string]string

// Covers reports whether there is an entry for a leaf.
func (e Exceptions) Covers(path string) bool {
	for entry := range e {
		if strings.HasPrefix(path+".", entry+".") {
			return true
		}
	}
	return false
}
