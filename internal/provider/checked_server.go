package provider

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/keycheck"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/linkcheck"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfconfig"
)

// fullServer has the optional parts of the protocol that the provider uses.
type fullServer interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
}

// checkedServer adds what the configuration's text shows to the validation of each block, so that Terraform quotes the argument.
//
// Terraform starts a provider once to validate, and again to plan and to apply. It validates in all three, but only
// in the first is the provider not configured. To report only then is to report once, and never to judge a saved plan by newer files.
//
// The provider's own block is left out. It nests no object, and is validated before each configuration, which would build all schemas each time.
type checkedServer struct {
	fullServer
	configuration tfconfig.Configuration
	configured    atomic.Bool

	mutex   sync.Mutex
	schemas keycheck.Schemas
	// pending are the findings that no block has taken yet. It is nil before the scan.
	pending map[tfconfig.BlockType][]textFinding
}

type textFinding struct {
	block      *tfconfig.Block
	diagnostic *tfprotov6.Diagnostic
}

func (s *checkedServer) scan() {
	s.pending = map[tfconfig.BlockType][]textFinding{}
	add := func(b *tfconfig.Block, argument string, severity tfprotov6.DiagnosticSeverity, summary, detail string) {
		s.pending[b.Type()] = append(s.pending[b.Type()], textFinding{b, &tfprotov6.Diagnostic{
			Severity: severity, Summary: summary, Detail: detail, Attribute: tftypes.NewAttributePath().WithAttributeName(argument),
		}})
	}
	root := tfconfig.Load(s.configuration)
	for _, f := range keycheck.Scan(root, s.schemas) {
		add(f.Block, f.Path[0], tfprotov6.DiagnosticSeverityWarning, f.Summary(), f.Detail())
	}
	for _, f := range linkcheck.Scan(root, s.configuration) {
		add(f.Block, f.Argument, tfprotov6.DiagnosticSeverityError, f.Summary, f.Detail)
	}
}

// diagnostics takes the findings of the block that is being validated.
func (s *checkedServer) diagnostics(ctx context.Context, kind, name string, config *tfprotov6.DynamicValue) (taken []*tfprotov6.Diagnostic) {
	if s.configured.Load() || config == nil {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.schemas == nil {
		s.schemas = keycheck.SchemasOf(ctx, s.fullServer)
	}
	t := tfconfig.BlockType{Kind: kind, Name: name}
	schema, checked := s.schemas[t]
	if checked && s.pending == nil {
		s.scan()
	}
	if len(s.pending[t]) == 0 {
		return nil
	}
	v, err := config.Unmarshal(schema)
	if err != nil {
		return nil
	}
	s.pending[t] = slices.DeleteFunc(s.pending[t], func(f textFinding) bool {
		if !f.block.MayGive(v) {
			return false
		}
		taken = append(taken, f.diagnostic)
		return true
	})
	return taken
}

func (s *checkedServer) ConfigureProvider(
	ctx context.Context, req *tfprotov6.ConfigureProviderRequest,
) (*tfprotov6.ConfigureProviderResponse, error) {
	s.configured.Store(true)
	return s.fullServer.ConfigureProvider(ctx, req)
}

func (s *checkedServer) ValidateResourceConfig(
	ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest,
) (*tfprotov6.ValidateResourceConfigResponse, error) {
	resp, err := s.fullServer.ValidateResourceConfig(ctx, req)
	if err == nil {
		resp.Diagnostics = append(resp.Diagnostics, s.diagnostics(ctx, "resource", req.TypeName, req.Config)...)
	}
	return resp, err
}

func (s *checkedServer) ValidateDataResourceConfig(
	ctx context.Context, req *tfprotov6.ValidateDataResourceConfigRequest,
) (*tfprotov6.ValidateDataResourceConfigResponse, error) {
	resp, err := s.fullServer.ValidateDataResourceConfig(ctx, req)
	if err == nil {
		resp.Diagnostics = append(resp.Diagnostics, s.diagnostics(ctx, "data", req.TypeName, req.Config)...)
	}
	return resp, err
}

func (s *checkedServer) ValidateEphemeralResourceConfig(
	ctx context.Context, req *tfprotov6.ValidateEphemeralResourceConfigRequest,
) (*tfprotov6.ValidateEphemeralResourceConfigResponse, error) {
	resp, err := s.fullServer.ValidateEphemeralResourceConfig(ctx, req)
	if err == nil {
		resp.Diagnostics = append(resp.Diagnostics, s.diagnostics(ctx, "ephemeral", req.TypeName, req.Config)...)
	}
	return resp, err
}

func (s *checkedServer) ValidateListResourceConfig(
	ctx context.Context, req *tfprotov6.ValidateListResourceConfigRequest,
) (*tfprotov6.ValidateListResourceConfigResponse, error) {
	resp, err := s.fullServer.ValidateListResourceConfig(ctx, req)
	if err == nil {
		resp.Diagnostics = append(resp.Diagnostics, s.diagnostics(ctx, "list", req.TypeName, req.Config)...)
	}
	return resp, err
}

func (s *checkedServer) ValidateActionConfig(
	ctx context.Context, req *tfprotov6.ValidateActionConfigRequest,
) (*tfprotov6.ValidateActionConfigResponse, error) {
	resp, err := s.fullServer.ValidateActionConfig(ctx, req)
	if err == nil {
		resp.Diagnostics = append(resp.Diagnostics, s.diagnostics(ctx, "action", req.ActionType, req.Config)...)
	}
	return resp, err
}
