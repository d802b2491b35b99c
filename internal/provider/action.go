package provider

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/action"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// actionType defines an action whose model is M.
type actionType[M any] struct {
	name, description string
	attributes        tfschema.Attributes
	invoke            func(ctx context.Context, c *connection, m *M, say func(format string, args ...any)) error
}

// invoked serves an actionType to Terraform.
type invoked[M any] struct {
	*actionType[M]
	engine *connection
}

var actionTimeouts = timeouts{"invoke": workTimeout}

func (t *actionType[M]) instance() action.Action { return &invoked[M]{actionType: t} }

func (a *invoked[M]) allAttributes() tfschema.Attributes {
	return a.attributes.With(actionTimeouts.attributes())
}

func (a *invoked[M]) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + a.name
}

func (a *invoked[M]) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = tfschema.ActionSchema(a.description, a.allAttributes())
}

func (a *invoked[M]) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.engine, _ = req.ProviderData.(*connection)
}

func (a *invoked[M]) ValidateConfig(_ context.Context, req action.ValidateConfigRequest, resp *action.ValidateConfigResponse) {
	newReporter(&resp.Diagnostics, a.allAttributes()).ValidateValues(req.Config.Raw)
}

func (a *invoked[M]) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	ctx, logEnd := logOperation(ctx, "invoke", a.name, &req.Config.Raw, &resp.Diagnostics)
	defer logEnd()
	report := newReporter(&resp.Diagnostics, a.attributes)
	ctx, cancel := actionTimeouts.bound(ctx, req.Config.Raw, "invoke")
	defer cancel()
	model, err := tfschema.Decode[M](ctx, report.Reporter, req.Config.Raw), a.engine.usable(ctx)
	if err == nil && !report.HasError() {
		err = a.invoke(a.engine.impatient(ctx), a.engine, model, func(format string, args ...any) {
			resp.SendProgress(action.InvokeProgressEvent{Message: fmt.Sprintf(format, args...)})
		})
	}
	report.failure("Cannot "+strings.ReplaceAll(a.name, "_", " "), err)
}
