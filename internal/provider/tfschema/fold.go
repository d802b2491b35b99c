package tfschema

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// leastFolded is the length from which a collection is folded.
const leastFolded = 100

// folded holds the collections that are folded during one call, by the random text that stands for each.
type folded map[string]tftypes.Value

type foldedKey struct{}

// WithFolding gives a context for one call, in which Fold and Unfold have an effect.
//
// The framework rebuilds a whole object once for each of its attributes when it plans, and looks up the schema for every element in each of
// several more passes. It has no use for the strings in a list or a map, so it is given a stand-in for each that is long.
func WithFolding(ctx context.Context) context.Context {
	return context.WithValue(ctx, foldedKey{}, folded{})
}

// Fold replaces each long list or map of strings that is an attribute of these objects by one of the same type with a single element.
// Two stand-ins are equal just if their collections are.
func Fold(ctx context.Context, objects ...*tftypes.Value) { replaceFields(ctx, objects, folded.fold) }

// Unfold is the inverse of Fold.
func Unfold(ctx context.Context, objects ...*tftypes.Value) {
	replaceFields(ctx, objects, folded.unfold)
}

func replaceFields(ctx context.Context, objects []*tftypes.Value, replace func(folded, tftypes.Value) tftypes.Value) {
	f, folding := ctx.Value(foldedKey{}).(folded)
	for _, object := range objects {
		if !folding || !Present(*object) {
			continue
		}
		fields := Fields(*object)
		for name, field := range fields {
			fields[name] = replace(f, field)
		}
		*object = tftypes.NewValue(object.Type(), fields)
	}
}

// stringsIn gives the elements of a list of strings, or those of a map of them. Any other value has neither.
func stringsIn(v tftypes.Value) (list []tftypes.Value, byKey map[string]tftypes.Value) {
	switch {
	case v.Type().Equal(tftypes.List{ElementType: tftypes.String}):
		list = As[[]tftypes.Value](v)
	case v.Type().Equal(tftypes.Map{ElementType: tftypes.String}):
		byKey = As[map[string]tftypes.Value](v)
	}
	return list, byKey
}

func (f folded) fold(v tftypes.Value) tftypes.Value {
	list, byKey := stringsIn(v)
	if len(list)+len(byKey) < leastFolded {
		return v
	}
	token := rand.Text()
	for known, other := range f {
		if otherList, otherByKey := stringsIn(other); slices.EqualFunc(list, otherList, sameString) && maps.EqualFunc(byKey, otherByKey, sameString) {
			token = known
			break
		}
	}
	f[token] = v
	element := tftypes.NewValue(tftypes.String, token)
	if list != nil {
		return tftypes.NewValue(v.Type(), []tftypes.Value{element})
	}
	return tftypes.NewValue(v.Type(), map[string]tftypes.Value{"": element})
}

func (f folded) unfold(v tftypes.Value) tftypes.Value {
	list, byKey := stringsIn(v)
	element := byKey[""]
	if len(list) == 1 {
		element = list[0]
	}
	if whole, found := f[As[string](element)]; found {
		return whole
	}
	return v
}

// sameString is Value.Equal for strings, without its walk.
func sameString(v, other tftypes.Value) bool {
	return v.IsKnown() == other.IsKnown() && v.IsNull() == other.IsNull() && As[string](v) == As[string](other)
}
