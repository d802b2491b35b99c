package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// Export turns an engine's objects into a configuration. It reads each as an import would, so the two cannot disagree.
type Export struct {
	// Within holds ids and locations. If there are any, only what is at or under them is exported.
	Within []string
	// Skip names resource types to leave out, with or without the provider's prefix.
	Skip []string
	// Moves declares copies in other regions in place of the originals. A copy has nothing to import.
	Moves wire.LocationMoves
	// NoImport leaves out all import blocks.
	NoImport bool
	// Files has the local files that resources need written to ExportFolder. Otherwise those resources are left out.
	Files bool
	// DataDir, unless empty, is the provider's data_dir.
	DataDir string
	// Note is called for each thing that is left out or altered.
	Note func(string)
}

// Configuration is the result of an Export.
type Configuration struct {
	HCL []byte
	// Variables names those that stand for secrets, and Secrets is a .tfvars file of their values. The engine gives out no registry's
	// password, and hides more from the lesser roles, so those variables are in neither.
	Variables []string
	Secrets   []byte
}

// exportedResource is one resource of an export.
type exportedResource struct {
	typeName, label string
	attributes      tfschema.Attributes
	format          idFormat
	// readsAll is the role from which none of its values is hidden.
	readsAll wire.Role
	// id is that of the copy, for an object that is moved.
	id    string
	moved bool
	value tftypes.Value
}

// exporter is one run of an Export.
type exporter struct {
	*Export
	engine    *connection
	resources []*exportedResource
	// omitted holds the ids of the objects that were left out, with all that they hold.
	omitted map[string]bool
	// matched holds those of Within that have found something.
	matched map[string]bool
}

// Run reads the engine. It changes nothing there.
func (e *Export) Run(ctx context.Context, engine *client.Client) (*Configuration, error) {
	x := &exporter{Export: e, engine: &connection{Client: engine, planned: newPlannedObjects()}, omitted: map[string]bool{}, matched: map[string]bool{}}
	wanted, err := e.wantedTypes()
	if err != nil {
		return nil, err
	}
	if err := x.checkMoves(ctx); err != nil {
		return nil, err
	}
	for _, k := range wanted {
		_, _, l := k.describe()
		if err := l.walk(ctx, x.engine, e.Within, func(object listedObject) error { return x.add(ctx, k, object) }); err != nil {
			return nil, err
		}
	}
	for _, outer := range e.Within {
		if !x.matched[outer] {
			return nil, fmt.Errorf("there is nothing to export at %q; "+
				"give a location or a whole id, such as westeurope/render, as \"batchhub status\" shows them", outer)
		}
	}
	if err := x.checkCopies(); err != nil {
		return nil, err
	}
	return x.write(ctx), nil
}

func (e *Export) wantedTypes() ([]listableType, error) {
	names := mapSlice(listableTypes, func(k listableType) string { name, _, _ := k.describe(); return name })
	wanted := slices.Clone(listableTypes)
	for _, skipped := range e.Skip {
		i := slices.Index(names, strings.TrimPrefix(wire.Fold(skipped), "batchhub_"))
		if i < 0 {
			return nil, fmt.Errorf("%q is not a resource type to skip; they are: %s", skipped, strings.Join(names, ", "))
		}
		wanted = slices.DeleteFunc(wanted, func(k listableType) bool { return k == listableTypes[i] })
	}
	return wanted, nil
}

// add exports an object, or says why not.
func (x *exporter) add(ctx context.Context, k listableType, object listedObject) error {
	name, as, l := k.describe()
	if !scope(x.Within).holds(object.id) || x.insideOmitted(object.id) {
		return nil
	}
	for _, outer := range x.Within {
		x.matched[outer] = x.matched[outer] || wire.Within(object.id, outer)
	}
	subject := fmt.Sprintf("%s %q", strings.ReplaceAll(name, "_", " "), object.id)
	r := &exportedResource{typeName: name, attributes: as, format: l.format, id: object.id, readsAll: k.readsAll()}
	notes, skipReason, err := x.declare(ctx, k, r, object)
	switch {
	case wire.IsNotFound(err):
		return nil
	case err != nil:
		return fmt.Errorf("exporting %s: %w", subject, err)
	case skipReason != "":
		if slices.ContainsFunc(listableTypes, func(other listableType) bool { _, _, inner := other.describe(); return inner.parent == l }) {
			x.omitted[object.id] = true
			subject += " and all that it holds"
		}
		x.Note(fmt.Sprintf("left out %s: %s", subject, skipReason))
		return nil
	}
	for _, note := range notes {
		x.Note(subject + ": " + note)
	}
	x.resources = append(x.resources, r)
	return nil
}

func (x *exporter) insideOmitted(id string) bool {
	for i, char := range id {
		if char == '/' && x.omitted[id[:i]] {
			return true
		}
	}
	return false
}

// declare fills in a resource, or gives the reason to skip it.
func (x *exporter) declare(ctx context.Context, k listableType, r *exportedResource,
	object listedObject) (notes []string, skipReason string, err error) {
	if object.skipReason != "" {
		return nil, object.skipReason, nil
	}
	var moves wire.LocationMoves
	r.moved = r.format.located() && x.Moves.ID(r.id) != r.id
	if r.moved {
		moves = x.Moves
	}
	var note string
	if r.value, note, err = k.declaration(ctx, x.engine, r.id, moves); err != nil {
		return nil, "", err
	}
	if skipReason = x.reasonNotToMove(r); skipReason != "" {
		return nil, skipReason, nil
	}
	files, err := x.filesOf(ctx, r)
	if err != nil {
		return nil, "", err
	}
	if r.moved {
		r.move(moves)
	}
	r.value = withUnknownPasswords(r.value)
	if invalid := tfschema.FirstError(k.validate(r.value)); invalid != nil {
		return nil, "the provider would refuse it. " + invalid.Error(), nil //nolint:nilerr // It skips this object, and the export goes on.
	}
	if skipReason, err = x.fetch(ctx, files); skipReason != "" || err != nil {
		return nil, skipReason, err
	}
	lacks := "its resource has no argument for " + strings.Join(object.unsupported, ", ") + ", which a replacement or a copy would lack"
	const respelled = "a text of it is written in Unicode's composed form (NFC), as Terraform keeps all texts"
	return trueKeys(map[string]bool{note: note != "", lacks: len(object.unsupported) > 0, respelled: !allNormalStrings(r.value)}), "", nil
}

// withUnknownPasswords marks the password of each registry login as unknown, since no reply holds it.
func withUnknownPasswords(v tftypes.Value) tftypes.Value {
	login := registryAttributes.ObjectType().TerraformType(context.Background())
	return ignoreError(tftypes.Transform(v, func(_ *tftypes.AttributePath, inner tftypes.Value) (tftypes.Value, error) {
		if inner.Type().Equal(login) && tfschema.StringAt(inner, "user_name") != "" {
			return withValue(inner, tftypes.UnknownValue, "password"), nil
		}
		return inner, nil
	}))
}

func allNormalStrings(v tftypes.Value) bool {
	kept := true
	_ = tftypes.Walk(v, func(_ *tftypes.AttributePath, inner tftypes.Value) (bool, error) { // The visit never fails.
		kept = kept && (!inner.Type().Is(tftypes.String) || tfschema.IsNormalString(tfschema.As[string](inner)))
		return kept, nil
	})
	return kept
}

func (r *exportedResource) text(dotted string) string { return tfschema.StringAt(r.value, dotted) }
