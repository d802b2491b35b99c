package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// listResource serves a resourceType to "terraform query".
type listResource[M any] struct {
	*resourceType[M]
	engine *connection
}

func (t *resourceType[M]) listInstance() list.ListResource { return &listResource[M]{resourceType: t} }

func (l *listResource[M]) filters() tfschema.Attributes {
	filters := tfschema.Attributes{}
	if l.listing.format.located() {
		filters["location"] = tfschema.Attribute{Type: types.StringType, Spelling: location, Description: "Only those in this region."}
	}
	if name := l.listing.argument; name != "" {
		filters[name] = tfschema.Attribute{Type: types.StringType, Spelling: l.attributes[name].Spelling,
			Description: "Only those that have this `" + name + "`."}
	}
	return filters
}

func (l *listResource[M]) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + l.name
}

func (l *listResource[M]) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = tfschema.ListSchema(
		"Lists each "+l.noun()+" that can be imported, whoever made it. See [Export, import and query](../guides/export.md).",
		l.filters())
}

func (l *listResource[M]) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	l.engine, _ = req.ProviderData.(*connection)
}

func (l *listResource[M]) ValidateListResourceConfig(_ context.Context, req list.ValidateConfigRequest, resp *list.ValidateConfigResponse) {
	newReporter(&resp.Diagnostics, l.filters()).ValidateValues(req.Config.Raw)
}

var errLimitReached = errors.New("no more results are wanted")

func (l *listResource[M]) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	stream.Results = func(push func(list.ListResult) bool) {
		var diags diag.Diagnostics
		ctx, logEnd := logOperation(ctx, "list", l.name, &req.Config.Raw, &diags)
		defer logEnd()
		ctx, cancel := l.timeouts.withTimeout(client.PastFaults(ctx), req.Config.Raw, "read")
		defer cancel()
		wanted := req.Limit
		err := l.each(ctx, req.Config.Raw, func(id string) error {
			result := req.NewListResult(ctx)
			result.DisplayName = fmt.Sprintf("%q", id) // Terraform writes it into a comment, which a line break would end.
			l.listing.format.setIdentity(result.Identity, id)
			if req.IncludeResource {
				v, _, err := l.declaration(ctx, l.engine, id, nil)
				if err != nil {
					return unlessNotFound(err)
				}
				if v = l.attributes.WithoutWriteOnlyValues(v); !v.IsFullyKnown() { // A configuration may be generated from it.
					holder, err := l.engine.holder(ctx)
					return cmp.Or(err, holder.RequireFor("The engine hides values of "+id+" from this role.", l.readsAll()))
				}
				result.Resource.Raw = v
			}
			wanted--
			if !push(result) || wanted == 0 {
				return errLimitReached
			}
			return nil
		})
		if !errors.Is(err, errLimitReached) && newReporter(&diags, l.filters()).addFailure("Cannot list the "+l.noun()+"s", err) {
			push(list.ListResult{Diagnostics: diags})
		}
	}
}

// each visits the ids that pass the filters of a configuration.
func (l *listResource[M]) each(ctx context.Context, config tftypes.Value, visit func(id string) error) error {
	if err := l.engine.checkReady(ctx); err != nil {
		return err
	}
	filter := func(name string) string {
		return l.filters()[name].Spelling.Normalize(tfschema.As[string](tfschema.Fields(config)[name]))
	}
	var within scope
	if region := filter("location"); region != "" {
		if _, err := l.engine.region(ctx, region); err != nil {
			return err
		}
		within = scope{wire.FoldLocation(region)}
	}
	visitFound := func(object listedObject) error {
		if object.skipReason != "" || !within.holds(object.id) {
			return nil
		}
		return visit(object.id)
	}
	if filter(l.listing.argument) == "" {
		return l.listing.walk(ctx, l.engine, within, visitFound)
	}
	all, err := l.listing.find(ctx, l.engine, filter(l.listing.argument))
	for _, object := range all {
		if err == nil {
			err = visitFound(object)
		}
	}
	return err
}
