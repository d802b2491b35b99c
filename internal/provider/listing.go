package provider

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// listing finds the objects of one resource type, for "terraform query" and for an export.
type listing struct {
	format idFormat
	// parent lists the objects that hold these, and argument is the one that has the parent's id. Both are empty for a top-level type.
	parent   *listing
	argument string
	find     func(ctx context.Context, c *connection, parent string) ([]listedObject, error)
}

// listedObject is an object in the engine.
type listedObject struct {
	id string
	// skipReason says why no resource can stand for it, if none can.
	skipReason string
	// unsupported names the object's properties that its resource has no argument for.
	unsupported []string
}

// scope holds ids and locations, each of which stands for all that is under it too. An empty one holds everything.
type scope []string

func (s scope) holds(id string) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(outer string) bool { return wire.Within(id, outer) })
}

func (s scope) reaches(id string) bool {
	return s.holds(id) || slices.ContainsFunc(s, func(inner string) bool { return wire.Within(inner, id) })
}

// walk visits the objects that are in a scope, or hold something that is. It skips what is deleted meanwhile.
func (l *listing) walk(ctx context.Context, c *connection, within scope, visit func(listedObject) error) error {
	inParent := func(parent listedObject) error {
		if parent.skipReason != "" {
			return nil
		}
		all, err := l.find(ctx, c, parent.id)
		for _, object := range all {
			if err == nil && within.reaches(object.id) {
				err = visit(object)
			}
		}
		return unlessNotFound(err)
	}
	if l.parent == nil {
		return inParent(listedObject{})
	}
	return l.parent.walk(ctx, c, within, inParent)
}

// listableType is a resourceType that has a listing, whatever its model.
type listableType interface {
	instance() resource.Resource
	listInstance() list.ListResource
	describe() (name string, _ tfschema.Attributes, _ *listing)
	declaration(ctx context.Context, c *connection, id string, moves wire.LocationMoves) (_ tftypes.Value, note string, _ error)
	readsAll() wire.Role
	validate(tftypes.Value) diag.Diagnostics
}

func (t *resourceType[M]) describe() (string, tfschema.Attributes, *listing) {
	return t.name, t.attributes, t.listing
}

// declaration reads an object as an import does, and gives the value to write its configuration from, with its secrets.
// Those that are hidden from the token are unknown.
// With moves, it is adapted to a copy, but its ids and its location are still the original's.
func (t *resourceType[M]) declaration(
	ctx context.Context, c *connection, id string, moves wire.LocationMoves,
) (v tftypes.Value, note string, err error) {
	var diags diag.Diagnostics
	report := t.reporter(&diags)
	v = t.allAttributes().NullFields(ctx)
	fields := tfschema.Fields(v)
	fields["id"] = tftypes.NewValue(tftypes.String, id)
	v = tftypes.NewValue(v.Type(), fields)
	model := tfschema.Decode[M](report.Reporter, v)
	if err = t.read(ctx, c, model); err == nil && moves != nil && t.adaptForMove != nil {
		note, err = t.adaptForMove(ctx, c, model, moves)
	}
	if err != nil {
		return v, "", err
	}
	if t.adaptForExport != nil {
		t.adaptForExport(model)
	}
	v = t.attributes.Merge(tfschema.Encode(report.Reporter, model, v), v, func(a tfschema.Attribute, fresh, null tftypes.Value) tftypes.Value {
		if a.Computed && a.Optional && fresh.Equal(tftypes.NewValue(tftypes.String, "")) {
			return null
		}
		return fresh
	})
	holder, err := t.hidingFrom(ctx, c)
	if holder != nil {
		v = withHiddenUnknown(v)
	}
	return withExportedSources(t.attributes, v), note, cmp.Or(err, tfschema.FirstError(diags))
}
