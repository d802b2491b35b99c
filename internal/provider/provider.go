// Package provider is batchhub's Terraform provider: schemas, plan checks and
// the mapping to the engine's API. No scheduling rule lives here.
//
// Each resource is a resourceType: a table of attributes (see package tfschema), a plain struct
// as its model, and functions that check, plan, create, read, update and delete it. What all resources
// share (replacement, timeouts, the engine's identity, logging, import, queries and export) is done once.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/settings"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type batchhub struct {
	executable string
	// changing is held for reading by each create, update and delete.
	changing sync.RWMutex
}

// New makes the provider. The bundled engine runs from executable, a batchhub binary.
func New(executable string) provider.Provider {
	return &batchhub{executable: executable}
}

type providerModel struct {
	DataDir             string `tfsdk:"data_dir"`
	MaxLifetime         string `tfsdk:"max_lifetime"`
	RecreateOnNewEngine *bool  `tfsdk:"recreate_on_new_engine"`
	Endpoint            string `tfsdk:"endpoint"`
	Token               string `tfsdk:"token"`
	CAFile              string `tfsdk:"ca_file"`
	RetryTimeout        string `tfsdk:"retry_timeout"`
}

var providerAttributes = tfschema.Attributes{
	"data_dir": {Type: types.StringType,
		Description: "Where the bundled engine keeps its data. Default: `BATCHHUB_DATA_DIR`, or `.batchhub`. Give `terraform test` its own."},
	"max_lifetime": {Type: types.StringType, Spelling: duration,
		Description: "The bundled engine stops after this long, and queues its running tasks again; for CI. Default: `BATCHHUB_MAX_LIFETIME`, or no limit."},
	"recreate_on_new_engine": {Type: types.BoolType,
		Description: "Accept state that belongs to another engine, and make everything again. Default: `BATCHHUB_RECREATE_ON_NEW_ENGINE`, or `false`."},
	"endpoint": {Type: types.StringType,
		Description: "The URL of a running engine, to use instead of the bundled one. For engines that share a database, list them all with commas, and the provider follows the leader. Default: `BATCHHUB_ENDPOINT`, unless `data_dir` is set."},
	"token": {Type: types.StringType, Sensitive: true,
		Description: "The token of the engine at `endpoint`. Default: `BATCHHUB_TOKEN`."},
	"ca_file": {Type: types.StringType,
		Description: "A PEM file of the authorities to trust at an `https` endpoint. Default: `BATCHHUB_CA_FILE`, or the system's."},
	"retry_timeout": {Type: types.StringType, Spelling: duration,
		Description: "How long a call that meets transient faults is retried. Default: `BATCHHUB_RETRY_TIMEOUT`, or `5m`."},
}

func (*batchhub) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "batchhub", version.Number
}

func (*batchhub) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = tfschema.ProviderSchema(
		"Runs batch work on a bundled engine that speaks the Azure Batch API.",
		providerAttributes)
}

func (p *batchhub) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	report := newReporter(&resp.Diagnostics, providerAttributes)
	c := &connection{changing: &p.changing, planned: newPlannedObjects()}
	resp.ResourceData, resp.DataSourceData, resp.ListResourceData, resp.EphemeralResourceData, resp.ActionData = c, c, c, c, c
	// With a setting that is not known yet, the engine is not known either.
	if report.ValidateValues(req.Config.Raw) && req.Config.Raw.IsFullyKnown() {
		report.addFailure("Cannot configure the batchhub provider", p.connect(c, tfschema.Decode[providerModel](ctx, report.Reporter, req.Config.Raw)))
	}
}

// connect makes no call: the engine is started by the first one.
func (p *batchhub) connect(c *connection, m *providerModel) (err error) {
	if m.RecreateOnNewEngine != nil {
		c.recreate = *m.RecreateOnNewEngine
	} else if c.recreate, err = strconv.ParseBool(cmp.Or(settings.RecreateOnNewEngine.Or(""), "false")); err != nil {
		return fmt.Errorf("%s must be true or false", settings.RecreateOnNewEngine)
	}
	retryTimeout, err := settings.RetryTimeout.Duration(m.RetryTimeout, client.DefaultRetryTimeout)
	if err != nil {
		return err
	}
	locate, err := p.locator(m)
	if err == nil {
		c.Client = client.New(locate, retryTimeout)
	}
	if m.DataDir == "" {
		c.endpoint = settings.Endpoint.Or(m.Endpoint)
	}
	return err
}

func (p *batchhub) locator(m *providerModel) (client.Locator, error) {
	endpoint := settings.Endpoint.Or(m.Endpoint)
	switch {
	case m.Endpoint != "" && (m.DataDir != "" || m.MaxLifetime != ""):
		return nil, errors.New("data_dir and max_lifetime are for the bundled engine, and endpoint names another; remove one or the other")
	case m.CAFile != "" && (m.DataDir != "" || !strings.Contains(strings.ToLower(endpoint), "https://")):
		return nil, errors.New("ca_file is for an endpoint that begins with https://; set such an endpoint, or remove ca_file")
	case endpoint != "" && m.DataDir == "":
		target, err := client.NewTarget(endpoint, settings.Token.Or(m.Token))
		if err == nil {
			target.CA, err = client.ReadCA(endpoint, settings.CAFile.Or(m.CAFile))
		}
		return client.Fixed(target), err
	case m.Token != "":
		return nil, errors.New("token is for the engine at endpoint, and the bundled engine makes its own; set endpoint, or remove token")
	}
	dir, dirErr := datadir.At(cmp.Or(settings.DataDir.Or(m.DataDir), datadir.Default))
	lifetime, err := settings.MaxLifetime.Duration(m.MaxLifetime, 0)
	l := &launcher.Launcher{Dir: dir, Executable: p.executable, Version: version.Number, MaxLifetime: lifetime}
	return func(ctx context.Context) (client.Target, error) {
		found, err := ensureEngine(ctx, l)
		return found.Target(), err
	}, cmp.Or(dirErr, err)
}

// listableTypes are the resources that have objects in the engine. Each comes after those that it can refer to.
var listableTypes = []listableType{
	regionResource, storageResource, blobResource, accountResource, packageResource, poolResource, jobResource,
	taskArrayResource, taskResource, scheduleResource, hubResource, orchestrationResource, failoverResource, faultResource,
}

func (*batchhub) Resources(context.Context) []func() resource.Resource {
	return append(mapSlice(listableTypes, func(k listableType) func() resource.Resource { return k.instance }), downloadResource.instance)
}

func (*batchhub) ListResources(context.Context) []func() list.ListResource {
	return mapSlice(listableTypes, func(k listableType) func() list.ListResource { return k.listInstance })
}

func (*batchhub) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{func() ephemeral.EphemeralResource { return &accessKey{} }}
}

func (*batchhub) Actions(context.Context) []func() action.Action {
	return []func() action.Action{rebootAction.instance, rerunAction.instance}
}

func (*batchhub) Functions(context.Context) []func() function.Function {
	return []func() function.Function{func() function.Function { return evaluateAutoscale{} }}
}

func (*batchhub) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		regionsDataSource.instance, vmSizesDataSource.instance, imagesDataSource.instance,
		accountDataSource.instance, poolDataSource.instance, jobDataSource.instance, taskDataSource.instance, taskArrayDataSource.instance,
		blobDataSource.instance, resilienceDataSource.instance, failoverDataSource.instance, hubDataSource.instance,
	}
}
