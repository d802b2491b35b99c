package provider

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

func TestFoldingChangesNoPlan(t *testing.T) {
	t.Parallel()
	blank := withValue(taskArrayResource.allAttributes().NullFields(t.Context()), "x", "name", "command_line")
	blank = withValue(blank, "west/main/jobs/work", "job_id")
	// withItems gives a configuration of many items, and one more with this value.
	withItems := func(last any) tftypes.Value {
		items := map[string]tftypes.Value{"last": tftypes.NewValue(tftypes.String, last)}
		for i := range 200 {
			items[fmt.Sprint("a-long-key-", i)] = tftypes.NewValue(tftypes.String, fmt.Sprint(i))
		}
		return withValue(blank, items, "items")
	}
	plan := func(server tfprotov6.ProviderServer, config, prior, proposed tftypes.Value) tftypes.Value {
		encode := func(v tftypes.Value) *tfprotov6.DynamicValue {
			return new(ignoreError(tfprotov6.NewDynamicValue(v.Type(), v)))
		}
		resp, err := server.PlanResourceChange(t.Context(), &tfprotov6.PlanResourceChangeRequest{
			TypeName: "batchhub_task_array", Config: encode(config), PriorState: encode(prior), ProposedNewState: encode(proposed),
		})
		if err != nil || len(resp.Diagnostics) > 0 {
			t.Fatalf("%v: %s", err, ignoreError(json.Marshal(resp)))
		}
		return ignoreError(resp.PlannedState.Unmarshal(blank.Type()))
	}
	plain, folding := providerserver.NewProtocol6(New(""))(), newFoldingServer(New(""))
	for _, server := range []tfprotov6.ProviderServer{plain, folding} {
		_ = ignoreError(server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{}))
	}
	none := tftypes.NewValue(blank.Type(), nil)
	state := plan(plain, withItems("a"), none, withItems("a"))
	state = withValue(withValue(state, "west/main/jobs/work/arrays/x", "id"), "", "revision", "results")
	state = withValue(plan(plain, withItems("a"), state, state), "west/main/jobs/work/arrays/x@1", "results") // That plan knows the revision.

	for _, last := range []any{"a", "b", nil, tftypes.UnknownValue} {
		config := withItems(last)
		if got, want := plan(folding, config, none, config), plan(plain, config, none, config); !got.Equal(want) {
			t.Errorf("with %v, a create differs: %v", last, ignoreError(got.Diff(want)))
		}
		proposed := withValue(state, tfschema.Fields(tfschema.ValueAt(config, "items")), "items")
		got, want := plan(folding, config, state, proposed), plan(plain, config, state, proposed)
		if !got.Equal(want) || got.Equal(state) != (last == "a") {
			t.Errorf("with %v, an update differs by %v, and from the state by %v", last, ignoreError(got.Diff(want)), ignoreError(got.Diff(state)))
		}
	}
}

func TestTheProvidersBlockNestsNoObjectWhoseKeysWouldNeedChecking(t *testing.T) {
	t.Parallel()
	for name, a := range providerAttributes {
		if a.Type == nil {
			t.Errorf("%s is nested, so checkedServer needs a ValidateProviderConfig", name)
		}
	}
}
