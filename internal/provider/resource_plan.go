package provider

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// resourcePlan is the plan for one resource, while it is made.
//
// Terraform plans a replacement twice: with the prior state, and then as a
// create. It shows the warnings of the first round only.
type resourcePlan[M any] struct {
	*connection
	reporter
	// prior is nil for a create, and next for a destroy. What is unknown in next is zero.
	prior, next *M
	// requiresReplace names the attributes that force a replacement.
	requiresReplace []string
	// ended is whether the refresh found that the object takes no more changes.
	ended bool
	// workedOut is what planOffline leaves for plan, where that is costly to work out twice.
	workedOut any

	recomputed    []string
	plan          *tfsdk.Plan
	config, state tftypes.Value
}

func (r *managedResource[M]) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	tfschema.Unfold(ctx, &req.Config.Raw, &req.State.Raw, &resp.Plan.Raw)
	defer tfschema.Fold(ctx, &resp.Plan.Raw)
	planned := req.State.Raw
	if planned.IsNull() {
		planned = resp.Plan.Raw
	}
	ctx, logEnd := logOperation(ctx, "plan", r.name, &planned, &resp.Diagnostics)
	defer logEnd()
	p := &resourcePlan[M]{connection: r.engine, reporter: r.reporter(&resp.Diagnostics), plan: &resp.Plan, config: req.Config.Raw, state: req.State.Raw}
	p.recomputed = r.recomputed
	if tfschema.Present(p.state) {
		p.prior = tfschema.Decode[M](p.Reporter, p.state)
		p.ended = lastRefresh(ctx, req.Private) == foundEnded
	}
	if tfschema.Present(p.plan.Raw) {
		p.plan.Raw = p.hashSources(ctx, r.engine.localFiles(), p.plan.Raw)
		p.next = tfschema.Decode[M](p.Reporter, r.attributes.WithWriteOnlyValues(p.plan.Raw, p.config))
	}
	if p.prior != nil && p.next != nil {
		p.keepUnchanged(r.allAttributes())
	}
	if r.planOffline != nil && p.next != nil && !p.HasError() {
		r.planOffline(ctx, offlinePlan[M]{p})
	}
	if !p.plan.Raw.Equal(p.state) {
		p.planUpdate()
	}
	if r.engine.ready() && !p.HasError() {
		p.addFailure("Cannot plan the "+r.noun(), r.planAgainstEngine(ctx, p, req.Private))
	}
	for _, name := range p.requiresReplace {
		resp.RequiresReplace.Append(attributePath(name))
	}
}

func (r *managedResource[M]) planAgainstEngine(ctx context.Context, p *resourcePlan[M], private privateState) error {
	// Read has checked the engine's identity already, unless the plan does not refresh.
	abandoned, err := false, r.engine.checkReachable(ctx)
	if err == nil && p.prior != nil {
		abandoned, err = r.engine.onAbandonedEngine(ctx, private)
	}
	switch {
	case abandoned && !p.destroys() && lastRefresh(ctx, private) == refreshSkipped:
		// This is the apply of a plan that was made without the engine, and it is too late for another action.
		return errors.New("it is on another engine than the provider's, which the plan could not know. Plan again, and it is made on this one")
	case abandoned:
		offlinePlan[M]{p}.forceReplacement()
		return nil
	case err == nil:
		err = r.permit(ctx, p)
	}
	if err == nil && r.plan != nil {
		err = r.engine.explainIfOlder(r.plan(client.ReportingOutages(ctx), p))
		err = cmp.Or(err, r.permit(ctx, p)) // It may have planned an update.
	}
	switch {
	case wire.IsNotFound(err) || errors.Is(err, errRegionUnknown):
		// There is nothing to check against an object that does not exist, or a region that is not known yet.
	case outageCause(err) == "":
		return err
	case p.destroys():
		p.warn(uncheckedSummary, outageCause(err), "The plan cannot say what work or data goes with this "+r.noun()+".")
	case !p.plan.Raw.Equal(p.state):
		p.warn(uncheckedSummary, outageCause(err),
			"The plan cannot check the change to this "+r.noun()+". The apply fails on it, unless the outage has ended by then.")
	}
	return nil
}

// keepUnchanged keeps from the state all that has not changed in meaning, and notes what forces a replacement.
func (p *resourcePlan[M]) keepUnchanged(all tfschema.Attributes) {
	// Terraform lets a plan hold the prior value in place of a configured one, if neither is null.
	fields := tfschema.Fields(all.Merge(p.plan.Raw, p.state, func(a tfschema.Attribute, planned, prior tftypes.Value) tftypes.Value {
		if tfschema.Present(planned) && tfschema.Present(prior) && a.SemanticEquals(planned, prior) {
			return prior
		}
		return planned
	}))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		a, prior := all[name], tfschema.ValueAt(p.state, name)
		if a.Computed && tfschema.ValueAt(p.config, name).IsNull() {
			fields[name] = prior
		}
		if a.Replaces(fields[name], prior) {
			p.requiresReplace = append(p.requiresReplace, name)
		}
	}
	p.plan.Raw = tftypes.NewValue(p.plan.Raw.Type(), fields)
}

func (p *resourcePlan[M]) creates() bool  { return p.prior == nil }
func (p *resourcePlan[M]) destroys() bool { return p.next == nil }
func (p *resourcePlan[M]) replaces() bool { return len(p.requiresReplace) > 0 }

// deletion says how the existing object is deleted: "destroyed" or "replaced". It is "" for a create or an update.
func (p *resourcePlan[M]) deletion() string {
	switch {
	case p.destroys():
		return "destroyed"
	case p.replaces():
		return "replaced"
	default:
		return ""
	}
}

// known reports whether the plan has all of these attributes' values.
func (p *resourcePlan[M]) known(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !tfschema.ValueAt(p.plan.Raw, name).IsFullyKnown() })
}

// changes reports whether an attribute gets, or may get, a new meaning.
func (p *resourcePlan[M]) changes(name string) bool {
	return p.creates() || !p.Attributes[name].SemanticEquals(tfschema.ValueAt(p.plan.Raw, name), tfschema.ValueAt(p.state, name))
}

// knownModel is p.next without those objects of its lists that are not known yet.
func (p *resourcePlan[M]) knownModel() *M {
	return tfschema.Decode[M](p.Reporter, p.Attributes.WithoutUnknownElements(p.plan.Raw))
}

// planUpdate plans an update even if no argument has changed. Terraform accepts it if the apply then finds nothing to do.
func (p *resourcePlan[M]) planUpdate() {
	p.plan.Raw = withValue(p.plan.Raw, tftypes.UnknownValue, p.recomputed...)
}

// planID gives a new object its id, which stays unknown in a plan that cannot ask the engine.
func (p *resourcePlan[M]) planID(id string) {
	if !p.known("id") {
		p.plan.Raw = withValue(p.plan.Raw, id, "id")
	}
}

// refuse fails the plan, with an error for each problem.
func (p *resourcePlan[M]) refuse(problems ...*wire.Error) {
	p.addProblems(p.plan.Raw, validate.Problems(problems))
}

// warn says what applying the plan will do. It is silent when Terraform plans again during an apply.
func (p *resourcePlan[M]) warn(summary string, paragraphs ...string) {
	if !p.applying.Load() {
		p.AddWarning(summary, strings.Join(slices.DeleteFunc(paragraphs, func(text string) bool { return text == "" }), "\n\n"))
	}
}

// warnAt is warn for a warning that points at an argument.
func (p *resourcePlan[M]) warnAt(name, summary, detail string) {
	if !p.applying.Load() {
		p.AddAttributeWarning(path.Root(name), summary, detail)
	}
}

// warnOfLostTasks says how many unfinished tasks go with an object that is destroyed or replaced.
func (p *resourcePlan[M]) warnOfLostTasks(object string, counts wire.TaskCounts, onDestroy wire.TaskHandling) {
	if counts.Unfinished() == 0 {
		return
	}
	outcome := "The running ones are killed, and all are deleted. A job with on_destroy = \"wait\" lets them finish first."
	if onDestroy == wire.Wait {
		outcome = "The apply waits for them to finish first (on_destroy = \"wait\"), and then deletes their records and files."
	}
	p.warn(object+" will be "+p.deletion()+" with "+wire.Count(counts.Unfinished(), "unfinished task"), "It has "+unfinished(counts)+". "+outcome)
}
