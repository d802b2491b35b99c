package provider

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/action"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// actionType defines an action whose model is M.
type actionType[M any] struct {
	name, description string
	attributes        tfschema.Attributes
	// role is the one that it needs.
	role   wire.Role
	invoke func(ctx context.Context, c *connection, m *M, sendProgress func(format string, args ...any)) error
}

// providerAction serves an actionType to Terraform.
type providerAction[M any] struct {
	*actionType[M]
	engine *connection
}

var actionTimeouts = timeouts{"invoke": workTimeout}

func (t *actionType[M]) instance() action.Action { return &providerAction[M]{actionType: t} }

func (a *providerAction[M]) allAttributes() tfschema.Attributes {
	return a.attributes.With(actionTimeouts.attributes())
}

func (a *providerAction[M]) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + a.name
}

func (a *providerAction[M]) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = tfschema.ActionSchema(a.description, a.allAttributes())
}

func (a *providerAction[M]) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.engine, _ = req.ProviderData.(*connection)
}

func (a *providerAction[M]) ValidateConfig(_ context.Context, req action.ValidateConfigRequest, resp *action.ValidateConfigResponse) {
	newReporter(&resp.Diagnostics, a.allAttributes()).ValidateValues(req.Config.Raw)
}

func (a *providerAction[M]) ModifyPlan(ctx context.Context, req action.ModifyPlanRequest, resp *action.ModifyPlanResponse) {
	if a.engine.checkReady(ctx) != nil {
		return // The engine may be there by the time that the action is invoked, which checks again.
	}
	holder, err := a.engine.holder(ctx)
	if err == nil {
		err = requireInAll(holder, accountsIn(a.name, req.Config.Raw), a.role)
	}
	newReporter(&resp.Diagnostics, a.attributes).addFailure("Cannot "+strings.ReplaceAll(a.name, "_", " "), err)
}

func (a *providerAction[M]) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	ctx, logEnd := logOperation(ctx, "invoke", a.name, &req.Config.Raw, &resp.Diagnostics)
	defer logEnd()
	report := newReporter(&resp.Diagnostics, a.attributes)
	ctx, cancel := actionTimeouts.withTimeout(ctx, req.Config.Raw, "invoke")
	defer cancel()
	model, err := tfschema.Decode[M](report.Reporter, req.Config.Raw), a.engine.checkReady(ctx)
	if err == nil && !report.HasError() {
		err = a.invoke(a.engine.withShortOutageWait(ctx), a.engine, model, func(format string, args ...any) {
			resp.SendProgress(action.InvokeProgressEvent{Message: fmt.Sprintf(format, args...)})
		})
	}
	report.addFailure("Cannot "+strings.ReplaceAll(a.name, "_", " "), err)
}
