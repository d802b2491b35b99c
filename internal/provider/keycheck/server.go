package keycheck

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Provider is a server with the optional parts of the protocol that the provider uses.
type Provider interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
}

// server adds each finding to the validation of its block, so that Terraform quotes the argument.
//
// Terraform starts a provider once to validate, and again to plan and to apply. It validates in all three, but only
// in the first is the provider not configured. To warn only then is to warn once, and to parse the files once.
type server struct {
	Provider
	configuration Configuration
	configured    atomic.Bool

	mutex   sync.Mutex
	schemas Schemas
	// pending are the findings that no block has taken yet. It is nil before the scan.
	pending map[BlockType][]Finding
}

// Wrap makes a provider warn of the keys that Terraform drops from a configuration.
func Wrap(p Provider, c Configuration) Provider { return &server{Provider: p, configuration: c} }

// SchemasOf asks a provider for the types of its blocks, and keeps those that can hold an object.
func SchemasOf(ctx context.Context, p tfprotov6.ProviderServer) Schemas {
	schemas := Schemas{}
	resp, err := p.GetProviderSchema(ctx, &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		return schemas
	}
	actions := map[string]*tfprotov6.Schema{}
	for name, action := range resp.ActionSchemas {
		actions[name] = action.Schema
	}
	for kind, named := range map[string]map[string]*tfprotov6.Schema{
		"provider": {"": resp.Provider}, "resource": resp.ResourceSchemas, "data": resp.DataSourceSchemas,
		"ephemeral": resp.EphemeralResourceSchemas, "list": resp.ListResourceSchemas, "action": actions,
	} {
		for name, schema := range named {
			if object, isObject := schema.ValueType().(tftypes.Object); isObject && nestsObjects(object) {
				schemas[BlockType{kind, name}] = object
			}
		}
	}
	return schemas
}

func nestsObjects(object tftypes.Object) bool {
	for _, t := range object.AttributeTypes {
		for ; t != nil; t, _ = elementType(t) {
			if _, isObject := t.(tftypes.Object); isObject {
				return true
			}
		}
	}
	return false
}

// warnings takes the findings of the block that is being validated.
func (s *server) warnings(ctx context.Context, t BlockType, config *tfprotov6.DynamicValue) (warnings []*tfprotov6.Diagnostic) {
	if s.configured.Load() || config == nil {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.schemas == nil {
		s.schemas = SchemasOf(ctx, s.Provider)
	}
	schema, nests := s.schemas[t]
	if nests && s.pending == nil {
		s.pending = map[BlockType][]Finding{}
		for _, f := range Scan(s.configuration, s.schemas) {
			s.pending[f.block.blockType()] = append(s.pending[f.block.blockType()], f)
		}
	}
	if len(s.pending[t]) == 0 {
		return nil
	}
	v, err := config.Unmarshal(schema)
	if err != nil {
		return nil
	}
	s.pending[t] = slices.DeleteFunc(s.pending[t], func(f Finding) bool {
		if !f.block.mayGive(v) {
			return false
		}
		warnings = append(warnings, &tfprotov6.Diagnostic{
			Severity: tfprotov6.DiagnosticSeverityWarning, Summary: f.Summary(), Detail: f.Detail(),
			Attribute: tftypes.NewAttributePath().WithAttributeName(f.Path[0]),
		})
		return true
	})
	return warnings
}

func (s *server) ConfigureProvider(ctx context.Context, req *tfprotov6.ConfigureProviderRequest) (*tfprotov6.ConfigureProviderResponse, error) {
	s.configured.Store(true)
	return s.Provider.ConfigureProvider(ctx, req)
}

func (s *server) ValidateProviderConfig(
	ctx context.Context, req *tfprotov6.ValidateProviderConfigRequest,
) (*tfprotov6.ValidateProviderConfigResponse, error) {
	resp, err := s.Provider.ValidateProviderConfig(ctx, req)
	if err == nil {
		resp.Diagnostics = append(resp.Diagnostics, s.warnings(ctx, BlockType{Kind: "provider"}, req.Config)...)
	}
	return resp, err
}

func (s *server) ValidateResourceConfig(
	ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest,
) (*tfprotov6.ValidateResourceConfigResponse, error) {
	resp, err := s.Provider.ValidateResourceConfig(ctx, req)
	if err == nil {
		resp.Diagnostics = append(resp.Diagnostics, s.warnings(ctx, BlockType{"resource", req.TypeName}, req.Config)...)
	}
	return resp, err
}

func (s *server) ValidateDataResourceConfig(
	ctx context.Context, req *tfprotov6.ValidateDataResourceConfigRequest,
) (*tfprotov6.ValidateDataResourceConfigResponse, error) {
	resp, err := s.Provider.ValidateDataResourceConfig(ctx, req)
	if err == nil {
		resp.Diagnostics = append(resp.Diagnostics, s.warnings(ctx, BlockType{"data", req.TypeName}, req.Config)...)
	}
	return resp, err
}

func (s *server) ValidateEphemeralResourceConfig(
	ctx context.Context, req *tfprotov6.ValidateEphemeralResourceConfigRequest,
) (*tfprotov6.ValidateEphemeralResourceConfigResponse, error) {
	resp, err := s.Provider.ValidateEphemeralResourceConfig(ctx, req)
	if err == nil {
		resp.Diagnostics = append(resp.Diagnostics, s.warnings(ctx, BlockType{"ephemeral", req.TypeName}, req.Config)...)
	}
	return resp, err
}

func (s *server) ValidateListResourceConfig(
	ctx context.Context, req *tfprotov6.ValidateListResourceConfigRequest,
) (*tfprotov6.ValidateListResourceConfigResponse, error) {
	resp, err := s.Provider.ValidateListResourceConfig(ctx, req)
	if err == nil {
		resp.Diagnostics = append(resp.Diagnostics, s.warnings(ctx, BlockType{"list", req.TypeName}, req.Config)...)
	}
	return resp, err
}

func (s *server) ValidateActionConfig(
	ctx context.Context, req *tfprotov6.ValidateActionConfigRequest,
) (*tfprotov6.ValidateActionConfigResponse, error) {
	resp, err := s.Provider.ValidateActionConfig(ctx, req)
	if err == nil {
		resp.Diagnostics = append(resp.Diagnostics, s.warnings(ctx, BlockType{"action", req.ActionType}, req.Config)...)
	}
	return resp, err
}
