package provider

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// resourceType defines a resource whose model is M. Every one has an attribute "id".
type resourceType[M any] struct {
	name, description string
	attributes        tfschema.Attributes
	timeouts          timeouts
	// role is the one that a change needs. It reads all of the object too, unless there is a secretsRole.
	role, secretsRole wire.Role
	// permitMore is optional. It refuses a change that needs more than role.
	permitMore func(wire.Principal, *resourcePlan[M]) error
	// fromSecrets names the attributes that read works out from values which may be hidden.
	fromSecrets []string
	// exactlyOneOf names attributes of which exactly one must be given.
	exactlyOneOf []string
	// requiredWithout names, for each attribute that is required unless another is given, that other.
	requiredWithout map[string]string
	// listing is nil for a resource that has no object in the engine, and so cannot be imported.
	listing *listing

	// check finds the mistakes that need no engine. It sees the configuration, without defaults.
	check func(*M) validate.Problems
	// planOffline is optional. It sets the planned values, with no call to the engine, and is not called for a destroy.
	planOffline func(context.Context, offlinePlan[M])
	// plan is optional. It checks the change against the engine, and warns of what it will do. It is skipped if the engine cannot be asked,
	// so it changes the plan only through planUpdate and planID.
	plan func(context.Context, *resourcePlan[M]) error
	// recomputed names the attributes that the engine decides anew in an update. They are unknown in the plan of every update.
	recomputed []string
	// hasEnded is optional. A refresh asks it whether the object takes no more changes, and a plan finds the answer in its field ended.
	hasEnded func(context.Context, *connection, *M) (bool, error)
	// create sets the model's id. A read follows it, and fills in what else the engine decided.
	create func(context.Context, *change, *M) error
	// read brings a model that has an id up to date.
	read   func(context.Context, *connection, *M) error
	update func(context.Context, *change, *M) error
	delete func(context.Context, *change, *M) error
	// adaptForExport is optional. It drops from a model that was read what a configuration may not state.
	adaptForExport func(*M)
	// adaptForMove is optional. It adapts a model to a copy in another region, beyond its ids and locations, and says what it did.
	adaptForMove func(context.Context, *connection, *M, wire.LocationMoves) (note string, err error)
}

// change is one create, update or delete.
type change struct {
	*connection
	reporter
	// saveOnError saves the resource even if the step fails. After a create, that taints it.
	saveOnError bool
	// prior is the state before an update, and next the plan.
	prior, next tftypes.Value
}

// changes reports whether an update gives an attribute a new meaning.
func (c *change) changes(name string) bool {
	return !c.Attributes[name].SemanticEquals(tfschema.ValueAt(c.next, name), tfschema.ValueAt(c.prior, name))
}

// managedResource serves a resourceType to Terraform.
type managedResource[M any] struct {
	*resourceType[M]
	engine *connection
}

func (t *resourceType[M]) instance() resource.Resource {
	if t.listing == nil {
		return &managedResource[M]{resourceType: t}
	}
	return &importableResource[M]{managedResource[M]{resourceType: t}}
}

func (t *resourceType[M]) noun() string { return strings.ReplaceAll(t.name, "_", " ") }

func (t *resourceType[M]) reporter(diags *diag.Diagnostics) reporter {
	return newReporter(diags, t.attributes)
}

func (t *resourceType[M]) allAttributes() tfschema.Attributes {
	return t.attributes.With(t.timeouts.attributes())
}

func (r *managedResource[M]) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + r.name
}

func (r *managedResource[M]) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = tfschema.ResourceSchema(r.description, r.allAttributes())
}

func (r *managedResource[M]) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.engine, _ = req.ProviderData.(*connection)
}

func (r *managedResource[M]) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	tfschema.Unfold(ctx, &req.Config.Raw)
	resp.Diagnostics.Append(r.validate(req.Config.Raw)...)
}

func (t *resourceType[M]) validate(config tftypes.Value) (diags diag.Diagnostics) {
	report := t.reporter(&diags)
	report.ValidateExactlyOneOf(config, t.exactlyOneOf)
	report.ValidateRequiredWithout(config, t.requiredWithout)
	report.ValidateWriteOnly(config)
	if newReporter(&diags, t.allAttributes()).ValidateValues(config) {
		report.addProblems(config, t.check(tfschema.Decode[M](report.Reporter, t.attributes.WithoutUnknownElements(config))))
	}
	return diags
}

func (r *managedResource[M]) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	ctx, logEnd := logOperation(ctx, "import", r.name, &resp.State.Raw, &resp.Diagnostics)
	defer logEnd()
	id, err := r.attributes["id"].Spelling.Parse(req.ID)
	if !r.reporter(&resp.Diagnostics).addFailure("Cannot import the "+r.noun(), err) {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("id"), id)...)
	}
}

func (r *managedResource[M]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	tfschema.Unfold(ctx, &req.State.Raw)
	defer tfschema.Fold(ctx, &resp.State.Raw)
	ctx, logEnd := logOperation(ctx, "read", r.name, &req.State.Raw, &resp.Diagnostics)
	defer logEnd()
	if !r.engine.ready() {
		resp.Diagnostics.Append(refreshSkipped.record(ctx, resp.Private)...)
		return
	}
	report, prior := r.reporter(&resp.Diagnostics), req.State.Raw
	ctx, cancel := r.timeouts.withTimeout(ctx, prior, "read")
	defer cancel()
	model := tfschema.Decode[M](report.Reporter, prior)
	abandoned, err := r.engine.onAbandonedEngine(ctx, req.Private)
	var outcome refreshOutcome
	if err == nil && !abandoned {
		outcome, err = r.refresh(client.ReportingOutages(ctx), model)
	}
	var fresh tftypes.Value
	if err == nil && !abandoned {
		fresh, err = r.keepHidden(ctx, r.engine, r.attributes.WithoutWriteOnlyValues(tfschema.Encode(report.Reporter, model, prior)), prior)
	}
	switch {
	case abandoned || wire.IsNotFound(err):
		resp.State.RemoveResource(ctx)
	case outageCause(err) != "" && recordedEngine(ctx, req.Private) != "": // An import has no state to keep.
		r.engine.warnOfOutage(ctx, report, tfschema.StringAt(prior, "id"), err)
		report.Append(refreshSkipped.record(ctx, resp.Private)...)
	case !report.addFailure("Cannot read the "+r.noun(), err):
		resp.State.Raw = r.attributes.Merge(fresh, prior, keepSpelling)
		report.Append(r.engine.recordEngine(ctx, resp.Private)...)
		report.Append(outcome.record(ctx, resp.Private)...)
	}
}

// keepSpelling keeps the value in state if the one that was read means the same. A null is replaced where the attribute must have a value.
func keepSpelling(a tfschema.Attribute, fresh, prior tftypes.Value) tftypes.Value {
	if a.SemanticEquals(fresh, prior) && (!prior.IsNull() || !a.IsComputed() && !a.Required) {
		return prior
	}
	return fresh
}

func (r *managedResource[M]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	tfschema.Unfold(ctx, &req.Config.Raw, &req.Plan.Raw)
	defer tfschema.Fold(ctx, &resp.State.Raw)
	ctx = client.HearingOut(ctx) // An object that is made but not saved would stand in the way of the next apply.
	r.apply(ctx, "create", r.create, r.attributes.WithWriteOnlyValues(req.Plan.Raw, req.Config.Raw), &resp.State, resp.Private, &resp.Diagnostics)
}

func (r *managedResource[M]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	tfschema.Unfold(ctx, &req.Config.Raw, &req.Plan.Raw, &resp.State.Raw)
	defer tfschema.Fold(ctx, &resp.State.Raw)
	r.apply(ctx, "update", r.update, r.attributes.WithWriteOnlyValues(req.Plan.Raw, req.Config.Raw), &resp.State, resp.Private, &resp.Diagnostics)
}

func (r *managedResource[M]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	tfschema.Unfold(ctx, &req.State.Raw)
	r.apply(client.PastFaults(ctx), "delete", r.delete, req.State.Raw, nil, req.Private, &resp.Diagnostics)
}

// apply runs a step on the value v. Unless state is nil, it saves v there, with what was unknown filled in.
func (r *managedResource[M]) apply(ctx context.Context, name string, step func(context.Context, *change, *M) error,
	v tftypes.Value, state *tfsdk.State, private privateState, diags *diag.Diagnostics,
) {
	ctx, logEnd := logOperation(ctx, name, r.name, &v, diags)
	defer logEnd()
	r.engine.changing.RLock()
	defer r.engine.changing.RUnlock()
	r.engine.applying.Store(true)
	ctx, cancel := r.timeouts.withTimeout(ctx, v, name)
	defer cancel()

	c := &change{connection: r.engine, reporter: r.reporter(diags), next: v}
	if state != nil {
		c.prior = state.Raw
	}
	model := tfschema.Decode[M](c.Reporter, v)
	abandoned, err := r.engine.onAbandonedEngine(ctx, private)
	if err == nil && !diags.HasError() && (!abandoned || state != nil) {
		err = r.engine.explainIfOlder(step(r.engine.withShortOutageWait(ctx), c, model))
		r.engine.noteFailure(err)
	}
	if state == nil && wire.IsNotFound(err) {
		return
	}
	c.addFailure(fmt.Sprintf("Cannot %s the %s", name, r.noun()), err)
	if state == nil || diags.HasError() && !c.saveOnError {
		return
	}

	ctx, cancel = cleanupContext(ctx)
	defer cancel()
	if err := r.read(ctx, r.engine, model); err != nil {
		c.AddWarning("Cannot read the "+r.noun()+" back", tfschema.Sentence(err.Error())+" The next plan reads it again.")
	}
	v = r.attributes.Merge(r.attributes.WithoutWriteOnlyValues(v), tfschema.Encode(c.Reporter, model, v),
		func(_ tfschema.Attribute, planned, fresh tftypes.Value) tftypes.Value {
			if planned.IsFullyKnown() {
				return planned
			}
			return fresh
		})
	state.Raw = v
	c.Append(r.engine.recordEngine(ctx, private)...)
}
