package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/datadir"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/launcher"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/settings"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type providerModel struct {
	DataDir             string `tfsdk:"data_dir"`
	MaxLifetime         string `tfsdk:"max_lifetime"`
	KeepHistory         string `tfsdk:"keep_history"`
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
		Description: "The bundled engine stops after this long, and queues its running tasks again; for CI. " +
			"Default: `BATCHHUB_MAX_LIFETIME`, or no limit."},
	"keep_history": {Type: types.StringType, Spelling: age,
		Description: "How long the bundled engine remembers attempts, nodes, pools and faults, such as `90d`. It takes effect at the next plan. " +
			"Default: `BATCHHUB_KEEP_HISTORY`, or as it was last set, which is at first 30 days."},
	"recreate_on_new_engine": {Type: types.BoolType,
		Description: "Accept state that belongs to another engine, and make everything again. Default: `BATCHHUB_RECREATE_ON_NEW_ENGINE`, or `false`."},
	"endpoint": {Type: types.StringType,
		Description: "The URL of a running engine, to use instead of the bundled one. " +
			"For engines that share a database, list them all with commas, and the provider follows the leader. " +
			"Default: `BATCHHUB_ENDPOINT`, unless `data_dir` is set."},
	"token": {Type: types.StringType, Sensitive: true,
		Description: "The token of the engine at `endpoint`, or a [named token](guides/tokens.md) of it. Default: `BATCHHUB_TOKEN`."},
	"ca_file": {Type: types.StringType,
		Description: "A PEM file of the authorities to trust at an `https` endpoint. Default: `BATCHHUB_CA_FILE`, or the system's."},
	"retry_timeout": {Type: types.StringType, Spelling: duration,
		Description: "How long a call that meets transient faults is retried. Default: `BATCHHUB_RETRY_TIMEOUT`, or `5m`."},
}

func (p *batchhub) Configure(_ context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	report := newReporter(&resp.Diagnostics, providerAttributes)
	c := &connection{changing: &p.changing, planned: newPlannedObjects(), configured: time.Now()}
	resp.ResourceData, resp.DataSourceData, resp.ListResourceData, resp.EphemeralResourceData, resp.ActionData = c, c, c, c, c
	// With a setting that is not known yet, the engine is not known either.
	if report.ValidateValues(req.Config.Raw) && req.Config.Raw.IsFullyKnown() {
		report.addFailure("Cannot configure the batchhub provider", p.connect(c, tfschema.Decode[providerModel](report.Reporter, req.Config.Raw)))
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
	c.ownsEngine = c.endpoint == "" && launcher.NamedToken() == ""
	return err
}

func (p *batchhub) locator(m *providerModel) (client.Locator, error) {
	endpoint := settings.Endpoint.Or(m.Endpoint)
	switch {
	case m.Endpoint != "" && (m.DataDir != "" || m.MaxLifetime != ""):
		return nil, errors.New("data_dir and max_lifetime are for the bundled engine, and endpoint names another; remove one or the other")
	case m.KeepHistory != "" && endpoint != "" && m.DataDir == "":
		return nil, errors.New("keep_history is for the bundled engine, and an endpoint names another; give that one --keep-history instead")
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
	retention, retentionErr := m.retention()
	var retentionSet atomic.Bool // The locator runs for each new connection, and the engine remembers its retention.
	return func(ctx context.Context) (client.Target, error) {
		found, err := ensureEngine(ctx, l)
		if err == nil && !retentionSet.Load() {
			err = setRetention(ctx, found.UsersTarget(), retention)
			retentionSet.Store(err == nil)
		}
		return found.UsersTarget(), err
	}, cmp.Or(dirErr, err, retentionErr)
}

// setRetention tries once, and leaves the retries to the caller's locator, which also starts an engine that has just stopped.
func setRetention(ctx context.Context, engine client.Target, retention wire.Retention) error {
	err := client.New(client.Fixed(engine), 0).SetRetention(ctx, retention)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("cannot set keep_history: %w", err)
	if refusal, refused := errors.AsType[*wire.Error](err); refused && !refusal.Code.Kind().Transient() {
		return err
	}
	return client.Transient(err)
}

func (m *providerModel) retention() (wire.Retention, error) {
	text := settings.KeepHistory.Or(m.KeepHistory)
	if text == "" {
		return wire.Retention{}, nil
	}
	keep, err := parseAge(text)
	if err != nil {
		err = fmt.Errorf("%s: %w", settings.KeepHistory, err) // The argument has been checked.
	}
	return wire.Retention{Keep: wire.Duration(keep)}, err
}
