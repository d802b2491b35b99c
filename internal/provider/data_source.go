package provider

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// dataSourceType defines a data source whose model is M.
type dataSourceType[M any] struct {
	name, description string
	attributes        tfschema.Attributes
	// waits is true of a data source that can wait, which gets a timeouts argument.
	waits bool
	read  func(context.Context, *connection, *M) error
	// toleratesOutage makes a read succeed, with the model's zero values, when the engine does not answer.
	toleratesOutage bool
}

// dataSource serves a dataSourceType to Terraform.
type dataSource[M any] struct {
	*dataSourceType[M]
	engine *connection
}

var waitTimeouts = timeouts{"read": workTimeout}

func (t *dataSourceType[M]) instance() datasource.DataSource {
	return &dataSource[M]{dataSourceType: t}
}

// idArgument is the argument of a data source that reads one object.
func idArgument(id tfschema.Spelling, what string) tfschema.Attributes {
	return tfschema.Attributes{"id": {Type: types.StringType, Required: true, Spelling: id, Description: "The id of the " + what + "."}}
}

func (d *dataSource[M]) allAttributes() tfschema.Attributes {
	if d.waits {
		return d.attributes.With(waitTimeouts.attributes())
	}
	return d.attributes
}

func (d *dataSource[M]) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + d.name
}

func (d *dataSource[M]) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = tfschema.DataSourceSchema(d.description, d.allAttributes())
}

func (d *dataSource[M]) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.engine, _ = req.ProviderData.(*connection)
}

func (d *dataSource[M]) ValidateConfig(_ context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	newReporter(&resp.Diagnostics, d.allAttributes()).ValidateValues(req.Config.Raw)
}

func (d *dataSource[M]) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	ctx, logEnd := logOperation(ctx, "read data source", d.name, &req.Config.Raw, &resp.Diagnostics)
	defer logEnd()
	report, config := newReporter(&resp.Diagnostics, d.attributes), req.Config.Raw
	ctx, cancel := waitTimeouts.withTimeout(ctx, config, "read")
	defer cancel()
	model := tfschema.Decode[M](report.Reporter, config)
	err := errors.New("the provider's settings are not known until apply; make this data source depend on what they come from")
	holder := wire.Principal{Role: wire.Admin}
	if d.engine.ready() {
		if err = d.engine.checkReachable(ctx); err == nil {
			holder, err = d.engine.holder(ctx)
		}
		if err == nil {
			err = d.read(client.PastFaults(ctx), d.engine, model)
		} else if d.toleratesOutage && outageCause(err) != "" {
			err = nil
		}
	}
	if report.addFailure("Cannot read the "+strings.ReplaceAll(d.name, "_", " "), err) {
		return
	}
	read := d.attributes.WithoutWriteOnlyValues(tfschema.Encode(report.Reporter, model, config))
	if !holder.Role.Includes(wire.Owner) {
		read = withHiddenNull(d.attributes, read)
	}
	resp.State.Raw = d.attributes.Merge(read, config,
		func(a tfschema.Attribute, fresh, configured tftypes.Value) tftypes.Value {
			if tfschema.Present(configured) || !a.IsComputed() {
				return configured
			}
			return fresh
		})
}
