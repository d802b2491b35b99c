package provider

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// leastFoldedBytes is the size of a resource from which folding saves more than it costs.
const leastFoldedBytes = 2 << 10

// foldingServer keeps long collections, such as an array's items, out of the framework's passes over a resource: see tfschema.WithFolding.
// It folds each request, and unfolds the response. The methods of managedResource, on the framework's other side, do the reverse.
type foldingServer struct {
	fullServer
	// types gives the type of each resource, by its name.
	types map[string]func() tftypes.Type
}

func newFoldingServer(p provider.Provider) fullServer {
	ctx := context.Background()
	s := foldingServer{fullServer: providerserver.NewProtocol6(p)().(fullServer), types: map[string]func() tftypes.Type{}}
	for _, instance := range p.Resources(ctx) {
		var metadata resource.MetadataResponse
		instance().Metadata(ctx, resource.MetadataRequest{ProviderTypeName: "batchhub"}, &metadata)
		s.types[metadata.TypeName] = sync.OnceValue(func() tftypes.Type {
			var schema resource.SchemaResponse
			instance().Schema(ctx, resource.SchemaRequest{}, &schema)
			return schema.Schema.Type().TerraformType(ctx)
		})
	}
	return s
}

// fold folds a request's values in place, if any is large. It gives the context for the call, and a function that unfolds the response's.
func (s foldingServer) fold(
	ctx context.Context, typeName string, values ...*tfprotov6.DynamicValue,
) (_ context.Context, unfold func(*tfprotov6.DynamicValue) error, _ error) {
	isLarge := func(v *tfprotov6.DynamicValue) bool { return v != nil && len(v.MsgPack) >= leastFoldedBytes }
	if s.types[typeName] == nil || !slices.ContainsFunc(values, isLarge) {
		return ctx, func(*tfprotov6.DynamicValue) error { return nil }, nil
	}
	ctx = tfschema.WithFolding(ctx)
	rewrite := func(encoded *tfprotov6.DynamicValue, edit func(context.Context, ...*tftypes.Value)) error {
		if encoded == nil {
			return nil
		}
		v, err := encoded.Unmarshal(s.types[typeName]())
		if err != nil {
			return fmt.Errorf("reading a %s: %w", typeName, err)
		}
		edit(ctx, &v)
		*encoded, err = tfprotov6.NewDynamicValue(v.Type(), v)
		return err
	}
	for _, v := range values {
		if err := rewrite(v, tfschema.Fold); err != nil {
			return nil, nil, err
		}
	}
	return ctx, func(v *tfprotov6.DynamicValue) error { return rewrite(v, tfschema.Unfold) }, nil
}

func (s foldingServer) ValidateResourceConfig(
	ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest,
) (*tfprotov6.ValidateResourceConfigResponse, error) {
	folded := *req
	if req.Config != nil {
		folded.Config = new(*req.Config) // The checkedServer reads the original afterwards.
	}
	ctx, _, err := s.fold(ctx, req.TypeName, folded.Config)
	if err != nil {
		return nil, err
	}
	return s.fullServer.ValidateResourceConfig(ctx, &folded)
}

func (s foldingServer) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	ctx, unfold, err := s.fold(ctx, req.TypeName, req.CurrentState)
	if err != nil {
		return nil, err
	}
	resp, err := s.fullServer.ReadResource(ctx, req)
	if err != nil {
		return nil, err
	}
	return resp, unfold(resp.NewState)
}

func (s foldingServer) PlanResourceChange(
	ctx context.Context, req *tfprotov6.PlanResourceChangeRequest,
) (*tfprotov6.PlanResourceChangeResponse, error) {
	ctx, unfold, err := s.fold(ctx, req.TypeName, req.Config, req.PriorState, req.ProposedNewState)
	if err != nil {
		return nil, err
	}
	resp, err := s.fullServer.PlanResourceChange(ctx, req)
	if err != nil {
		return nil, err
	}
	return resp, unfold(resp.PlannedState)
}

func (s foldingServer) ApplyResourceChange(
	ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest,
) (*tfprotov6.ApplyResourceChangeResponse, error) {
	ctx, unfold, err := s.fold(ctx, req.TypeName, req.Config, req.PriorState, req.PlannedState)
	if err != nil {
		return nil, err
	}
	resp, err := s.fullServer.ApplyResourceChange(ctx, req)
	if err != nil {
		return nil, err
	}
	return resp, unfold(resp.NewState)
}
