package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

func (x *exporter) checkMoves(ctx context.Context) error {
	for _, from := range slices.Sorted(maps.Keys(x.Moves)) {
		if _, err := x.engine.region(ctx, x.Moves[from]); err != nil {
			return fmt.Errorf("the new region must be built in, or declared on this engine: %w", err)
		}
	}
	return nil
}

// reasonNotToMove says why to leave out a region, a fault or a failover that refers to a region that is moved. Otherwise it is "".
func (x *exporter) reasonNotToMove(r *exportedResource) string {
	moved := func(argument string) bool {
		region, _, _ := strings.Cut(r.text(argument), "/")
		return x.Moves[region] != ""
	}
	switch {
	case r.typeName == regionResource.name && moved("id") && !slices.Contains(slices.Collect(maps.Values(x.Moves)), r.id):
		return "nothing in the export is in it any more"
	case r.typeName == faultResource.name && (moved("location") || moved("account_id") || moved("pool_id")):
		return "a copy would stage it in the new region"
	case r.typeName == failoverResource.name && (moved("standby_job_id") || moved("primary_job_id") && r.text("primary_endpoint") == ""):
		return "its name is taken, and a job has only one failover; declare another for the copy"
	}
	return ""
}

// checkCopies refuses a move that copies nothing, or gives two resources one id.
func (x *exporter) checkCopies() error {
	seen, reached := map[string]bool{}, map[string]bool{}
	for _, r := range x.resources {
		if !r.format.located() {
			continue
		}
		if seen[r.typeName+" "+r.id] {
			return fmt.Errorf("a copy would get the id of another object, %s; choose another region, or export only what is to be copied", r.id)
		}
		seen[r.typeName+" "+r.id] = true
		if region, _, _ := strings.Cut(r.id, "/"); r.moved {
			reached[region] = true
		}
	}
	for _, from := range slices.Sorted(maps.Keys(x.Moves)) {
		if !reached[x.Moves[from]] {
			return fmt.Errorf("the export has nothing in %s to copy to %s", from, x.Moves[from])
		}
	}
	return nil
}

func (r *exportedResource) move(moves wire.LocationMoves) {
	r.id = moves.ID(r.id)
	r.value = movedValue(r.attributes, r.value, moves)
}

// movedValue rewrites an object's location, and the ids that it refers to.
func movedValue(as tfschema.Attributes, v tftypes.Value, moves wire.LocationMoves) tftypes.Value {
	fields := tfschema.Fields(v)
	for name, a := range as {
		switch field := fields[name]; {
		case !tfschema.Present(field):
		case a.SingleNested != nil:
			fields[name] = movedValue(a.SingleNested, field, moves)
		case name == "location":
			fields[name] = tftypes.NewValue(tftypes.String, moves.Of(tfschema.As[string](field)))
		case holdsResults(name):
			fields[name] = ignoreError(tftypes.Transform(field, func(_ *tftypes.AttributePath, v tftypes.Value) (tftypes.Value, error) {
				if v.Type().Is(tftypes.String) {
					v = tftypes.NewValue(tftypes.String, moves.ID(tfschema.As[string](v)))
				}
				return v, nil
			}))
		case holdsID(name, a):
			fields[name] = tftypes.NewValue(tftypes.String, moves.ID(tfschema.As[string](field)))
		}
	}
	return tftypes.NewValue(v.Type(), fields)
}
