package provider

import (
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

// proposal is the plan for one resource, while it is made.
//
// Terraform plans a replacement twice: with the prior state, and then as a
// create. It shows the warnings of the first round only.
type proposal[M any] struct {
	*connection
	reporter
	// prior is nil for a create, and next for a destroy. What is unknown in next is zero.
	prior, next *M
	// replacing names the attributes that force a replacement.
	replacing []string

	plan          *tfsdk.Plan
	config, state tftypes.Value
}

func (r *managed[M]) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	planned := req.State.Raw
	if planned.IsNull() {
		planned = req.Plan.Raw
	}
	ctx, logEnd := logOperation(ctx, "plan", r.name, &planned, &resp.Diagnostics)
	defer logEnd()
	p := &proposal[M]{connection: r.engine, reporter: r.reporter(&resp.Diagnostics), plan: &resp.Plan, config: req.Config.Raw, state: req.State.Raw}
	if tfschema.Present(p.state) {
		p.prior = tfschema.Decode[M](ctx, p.Reporter, p.state)
	}
	if tfschema.Present(p.plan.Raw) {
		p.plan.Raw = p.hashSources(ctx, r.engine.localFiles(), p.plan.Raw)
		p.next = tfschema.Decode[M](ctx, p.Reporter, r.attributes.WithWriteOnlyValues(p.plan.Raw, p.config))
	}
	if p.prior != nil && p.next != nil {
		p.carryOver(r.allAttributes())
	}
	if r.derive != nil && p.next != nil && !p.HasError() {
		r.derive(ctx, p)
	}
	if r.engine.ready() && !p.HasError() {
		p.failure("Cannot plan the "+r.noun(), r.planAgainstEngine(ctx, p, req.Private))
	}
	for _, name := range p.replacing {
		resp.RequiresReplace.Append(path.Root(name))
	}
}

func (r *managed[M]) planAgainstEngine(ctx context.Context, p *proposal[M], private privateState) error {
	// Read has seen to this, unless the plan does not refresh.
	abandoned, err := false, r.engine.answers(ctx)
	if err == nil && p.prior != nil {
		abandoned, err = r.engine.abandoned(ctx, private)
	}
	if abandoned {
		p.forceReplacement()
		return nil
	}
	if err == nil {
		err = r.plan(client.ReportingOutages(ctx), p)
	}
	switch {
	case wire.IsNotFound(err) || errors.Is(err, errUnsettled):
		// What does not exist yet, or any more, has nothing to tell.
	case outage(err) == "":
		return err
	case p.destroys():
		p.forecast(uncheckedSummary, outage(err), "The plan cannot say what work or data goes with this "+r.noun()+".")
	case !p.plan.Raw.Equal(p.state):
		p.forecast(uncheckedSummary, outage(err), "The plan cannot check the change to this "+r.noun()+". The apply fails on it, unless the outage has ended by then.")
	}
	return nil
}

// carryOver keeps from the state all that has not changed in meaning, and notes what forces a replacement.
func (p *proposal[M]) carryOver(all tfschema.Attributes) {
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
		if a.RequiresReplace && !a.SemanticEquals(fields[name], prior) {
			p.replacing = append(p.replacing, name)
		}
	}
	p.plan.Raw = tftypes.NewValue(p.plan.Raw.Type(), fields)
}

func (p *proposal[M]) creates() bool  { return p.prior == nil }
func (p *proposal[M]) destroys() bool { return p.next == nil }
func (p *proposal[M]) replaces() bool { return len(p.replacing) > 0 }

// fate is "destroyed" or "replaced" for a resource that goes, and else "".
func (p *proposal[M]) fate() string {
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
func (p *proposal[M]) known(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !tfschema.ValueAt(p.plan.Raw, name).IsFullyKnown() })
}

// changes reports whether an attribute gets, or may get, a new meaning.
func (p *proposal[M]) changes(name string) bool {
	return p.creates() || !p.Attributes[name].SemanticEquals(tfschema.ValueAt(p.plan.Raw, name), tfschema.ValueAt(p.state, name))
}

func (p *proposal[M]) set(ctx context.Context, dotted string, value any) {
	at := path.Empty()
	for name := range strings.SplitSeq(dotted, ".") {
		at = at.AtName(name)
	}
	p.Append(p.plan.SetAttribute(ctx, at, value)...)
}

// settled is next without the objects of its lists that are not known yet.
func (p *proposal[M]) settled(ctx context.Context) *M {
	return tfschema.Decode[M](ctx, p.Reporter, p.Attributes.WithoutUnknownElements(p.plan.Raw))
}

func (p *proposal[M]) setUnknown(names ...string) { p.setRaw(tftypes.UnknownValue, names) }
func (p *proposal[M]) setNull(names ...string)    { p.setRaw(nil, names) }

func (p *proposal[M]) setRaw(value any, names []string) {
	if fields := tfschema.Fields(p.plan.Raw); fields != nil {
		for _, name := range names {
			fields[name] = tftypes.NewValue(fields[name].Type(), value)
		}
		p.plan.Raw = tftypes.NewValue(p.plan.Raw.Type(), fields)
	}
}

func (p *proposal[M]) forceReplacement() {
	p.setUnknown("id")
	p.replacing = append(p.replacing, "id")
}

func (p *proposal[M]) refuse(problems ...*wire.Error) {
	p.problems(p.plan.Raw, validate.Problems(problems))
}

// forecast warns of what applying the plan will do.
func (p *proposal[M]) forecast(summary string, paragraphs ...string) {
	if !p.applying.Load() {
		p.AddWarning(summary, strings.Join(slices.DeleteFunc(paragraphs, func(text string) bool { return text == "" }), "\n\n"))
	}
}

// advise is a forecast that points at an argument.
func (p *proposal[M]) advise(name, summary, detail string) {
	if !p.applying.Load() {
		p.AddAttributeWarning(path.Root(name), summary, detail)
	}
}

// forecastLoss says how many unfinished tasks go with an object that is destroyed or replaced.
func (p *proposal[M]) forecastLoss(object string, counts wire.TaskCounts, onDestroy wire.TaskHandling) {
	if counts.Unfinished() == 0 {
		return
	}
	outcome := "The running ones are killed, and all are deleted. A job with on_destroy = \"wait\" lets them finish first."
	if onDestroy == wire.Wait {
		outcome = "The apply waits for them to finish first (on_destroy = \"wait\"), and then deletes their records and files."
	}
	p.forecast(object+" will be "+p.fate()+" with "+wire.Count(counts.Unfinished(), "unfinished task"), "It has "+unfinished(counts)+". "+outcome)
}
