package testbed

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Edge sets one property of a JSON request to a value at an edge of its type.
type Edge struct {
	path  []step
	Value string
	// Like, if set, is a moderate value that has to have the same effect for as long as a test looks.
	Like string
}

// step is a property's name, or leads to the first element of a list or a map.
type step struct {
	name string
	kind reflect.Kind
}

// jsonDepthLimit is how deep encoding/json reads.
const jsonDepthLimit = 10_000

var (
	timeEdges = slices.Concat(
		like(`"2200-01-01T00:00:00Z"`, `"9999-12-31T23:59:59.9999999-05:00"`, `"9999-12-31T23:59:59.999999999Z"`, `"9999-12-31T23:59:59+14:00"`,
			`"2262-04-12T00:00:00Z"`, `"2400-01-01T00:00:00+24:00"`),
		like(`"1990-01-01T00:00:00Z"`, `"0001-01-01T00:00:00-05:00"`, `"1601-01-01T00:00:00Z"`, `"1970-01-01T00:00:00Z"`),
		like("", `"0000-01-01T00:00:00+14:00"`, `"0001-01-01T00:00:00Z"`, `"10000-01-01T00:00:00Z"`, `"9999-12-31T23:59:59"`, `""`, `0`, `{}`),
	)
	durationEdges = slices.Concat(
		like(`"P3650D"`, `"P10675199DT2H48M5.4775807S"`, `"P36500D"`, `"2562047h47m16.854775807s"`, `"9999999999h"`),
		like("", `"PT0S"`, `"1ns"`, `"1s"`, `"24h"`, `"-PT1S"`, `60`),
	)
	integerEdges = slices.Concat(
		like("100000", "2147483647", "4294967296", "4611686018427387904", "9223372036854775807"),
		like("", "0", "1", "-1", "-9223372036854775808", "9223372036854775808", "0.5"),
	)
	floatEdges = like("", "0", "-1", "5e-324", "1.7976931348623157e308", "-1.7976931348623157e308", "1e999")
)

func like(moderate string, values ...string) (edges []Edge) {
	for _, value := range values {
		edges = append(edges, Edge{Value: value, Like: moderate})
	}
	return edges
}

// Edges lists extreme values for each time, duration and number in a type, and deep nesting for whatever takes any JSON.
func Edges(of reflect.Type) []Edge {
	return edgesAt(nil, of, func(t reflect.Type, depth int) []Edge {
		switch zero := reflect.Zero(t); {
		case t == reflect.TypeFor[time.Time]():
			return timeEdges
		case t == reflect.TypeFor[wire.Duration]():
			return durationEdges
		case zero.CanInt() || zero.CanUint():
			return integerEdges
		case zero.CanFloat():
			return floatEdges
		case t.Kind() == reflect.Interface:
			return like("", Nested(jsonDepthLimit-depth), "1e999", "1")
		}
		return nil
	})
}

// UnusualValues are the unusual values that Edges leaves out: each property null, each object and list empty, each flag either way, and odd texts.
func UnusualValues(of reflect.Type) []Edge {
	return edgesAt(nil, of, func(t reflect.Type, depth int) []Edge {
		switch kind := t.Kind(); {
		case depth == 0:
			return nil
		case kind == reflect.Struct || kind == reflect.Map:
			return like("", "null", "{}")
		case kind == reflect.Slice:
			return like("", "null", "[]")
		case kind == reflect.Bool:
			return like("", "true", "false")
		case kind == reflect.String:
			return like("", `""`, `"\u0000"`, `"9223372036854775807"`, strconv.Quote(strings.Repeat("é", 3000)))
		}
		return like("", "null")
	})
}

// Nested returns JSON arrays that are nested to the depth.
func Nested(depth int) string {
	return strings.Repeat("[", depth) + strings.Repeat("]", depth)
}

func edgesAt(path []step, t reflect.Type, valuesOf func(t reflect.Type, depth int) []Edge) (edges []Edge) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	for _, edge := range valuesOf(t, len(path)) {
		edge.path = path
		edges = append(edges, edge)
	}
	descend := func(next step, t reflect.Type) {
		edges = append(edges, edgesAt(append(slices.Clip(path), next), t, valuesOf)...)
	}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[[]byte]():
	case kind == reflect.Slice || kind == reflect.Map:
		descend(step{kind: kind}, t.Elem())
	case kind == reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.IsExported() && name != "-" && (name != "" || !field.Anonymous) {
				descend(step{cmp.Or(name, field.Name), kind}, field.Type)
			}
		}
	}
	return edges
}

// Property is the path as errors give it.
func (e Edge) Property() string {
	var names []string
	for _, step := range e.path {
		if step.name != "" {
			names = append(names, step.name)
		}
	}
	return strings.Join(names, ".")
}

func (e Edge) String() string { return fmt.Sprintf("%s = %.50s", e.Property(), e.Value) }

// WithEdges changes a valid request, and adds any object that it lacks on the way to a property.
func WithEdges(request string, edges ...Edge) string {
	var tree any
	decoder := json.NewDecoder(bytes.NewReader([]byte(request)))
	decoder.UseNumber()
	err := decoder.Decode(&tree)
	for _, edge := range edges {
		tree = withValue(tree, edge.path, json.RawMessage(edge.Value))
	}
	text, encodeErr := json.Marshal(tree)
	if err = cmp.Or(err, encodeErr); err != nil {
		panic(fmt.Sprintf("%v, in %.1000s", err, request))
	}
	return string(text)
}

func withValue(tree any, path []step, value any) any {
	if len(path) == 0 {
		return value
	}
	if path[0].kind == reflect.Slice {
		list, _ := tree.([]any)
		if len(list) == 0 {
			list = []any{nil}
		}
		list[0] = withValue(list[0], path[1:], value)
		return list
	}
	object, _ := tree.(map[string]any)
	if object == nil {
		object = map[string]any{}
	}
	name := cmp.Or(append([]string{path[0].name}, append(slices.Sorted(maps.Keys(object)), "key")...)...)
	object[name] = withValue(object[name], path[1:], value)
	return object
}
