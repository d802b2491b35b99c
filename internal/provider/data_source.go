package provider

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
)

// dataSourceType defines a data source whose model is M.
type dataSourceType[M any] struct {
	name, doc  string
	attributes attributes
	// waits gives it timeouts.
	waits bool
	read  func(context.Context, *connection, *M) error
	// unreachable says that the model has an answer for an engine that gives none: its zero values.
	unreachable bool
}

// queried serves a dataSourceType to Terraform.
type queried[M any] struct {
	*dataSourceType[M]
	engine *connection
}

var waitTimeouts = timeouts{"read": workTimeout}

func (t *dataSourceType[M]) instance() datasource.DataSource {
	return &queried[M]{dataSourceType: t}
}

// lookUpBy is the argument of a data source that reads one object.
func lookUpBy(id spelling, what string) attributes {
	return attributes{"id": {of: types.StringType, required: true, spelling: id, doc: "The id of the " + what + "."}}
}

func (d *queried[M]) allAttributes() attributes {
	if d.waits {
		return d.attributes.with(waitTimeouts.attributes())
	}
	return d.attributes
}

func (d *queried[M]) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + d.name
}

func (d *queried[M]) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: d.doc, Attributes: schemaOf[schema.Attribute](d.allAttributes())}
}

func (d *queried[M]) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.engine, _ = req.ProviderData.(*connection)
}

func (d *queried[M]) ValidateConfig(_ context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	reporter{&resp.Diagnostics, d.allAttributes()}.misspellings(req.Config.Raw)
}

func (d *queried[M]) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	ctx, logEnd := logOperation(ctx, "read data source", d.name, &req.Config.Raw, &resp.Diagnostics)
	defer logEnd()
	report, config := reporter{&resp.Diagnostics, d.attributes}, req.Config.Raw
	ctx, cancel := waitTimeouts.bound(ctx, config, "read")
	defer cancel()
	model := decode[M](ctx, report, config)
	err := errors.New("the provider's settings are not known until apply; make this data source depend on what they come from")
	if d.engine.ready() {
		if err = d.engine.answers(ctx); err == nil {
			err = d.read(client.PastFaults(ctx), d.engine, model)
		} else if d.unreachable && outage(err) != "" {
			err = nil
		}
	}
	if report.failure("Cannot read the "+strings.ReplaceAll(d.name, "_", " "), err) {
		return
	}
	resp.State.Raw = d.attributes.merge(encode(ctx, report, model, config), config, func(a attribute, fresh, configured tftypes.Value) tftypes.Value {
		if present(configured) || !a.computed() {
			return configured
		}
		return fresh
	})
}
