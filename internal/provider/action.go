package provider

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
)

// actionType defines an action whose model is M. Terraform gives an action no defaults, so no attribute has a preset.
type actionType[M any] struct {
	name, doc  string
	attributes attributes
	invoke     func(ctx context.Context, c *connection, m *M, say func(format string, args ...any)) error
}

// invoked serves an actionType to Terraform.
type invoked[M any] struct {
	*actionType[M]
	engine *connection
}

var actionTimeouts = timeouts{"invoke": workTimeout}

func (t *actionType[M]) instance() action.Action { return &invoked[M]{actionType: t} }

func (a *invoked[M]) allAttributes() attributes {
	return a.attributes.with(actionTimeouts.attributes())
}

func (a *invoked[M]) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + a.name
}

func (a *invoked[M]) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: a.doc, Attributes: schemaOf[schema.Attribute](a.allAttributes())}
}

func (a *invoked[M]) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.engine, _ = req.ProviderData.(*connection)
}

func (a *invoked[M]) ValidateConfig(_ context.Context, req action.ValidateConfigRequest, resp *action.ValidateConfigResponse) {
	reporter{&resp.Diagnostics, a.allAttributes()}.misspellings(req.Config.Raw)
}

func (a *invoked[M]) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	ctx, logEnd := logOperation(ctx, "invoke", a.name, &req.Config.Raw, &resp.Diagnostics)
	defer logEnd()
	report := reporter{&resp.Diagnostics, a.attributes}
	ctx, cancel := actionTimeouts.bound(ctx, req.Config.Raw, "invoke")
	defer cancel()
	model, err := decode[M](ctx, report, req.Config.Raw), a.engine.usable(ctx)
	if err == nil && !report.HasError() {
		err = a.invoke(a.engine.impatient(ctx), a.engine, model, func(format string, args ...any) {
			resp.SendProgress(action.InvokeProgressEvent{Message: fmt.Sprintf(format, args...)})
		})
	}
	report.failure("Cannot "+strings.ReplaceAll(a.name, "_", " "), err)
}
