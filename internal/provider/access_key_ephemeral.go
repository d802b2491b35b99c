package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type accessKeyModel struct {
	AccountID          string  `tfsdk:"account_id"`
	HubID              string  `tfsdk:"task_hub_id"`
	FailoverID         string  `tfsdk:"failover_id"`
	Name               string  `tfsdk:"name"`
	Endpoint           string  `tfsdk:"endpoint"`
	AccessKey          string  `tfsdk:"access_key"`
	SecondaryAccessKey *string `tfsdk:"secondary_access_key"`
	ConnectionString   *string `tfsdk:"connection_string"`
}

var accessKeyAttributes = tfschema.Attributes{
	"account_id":           {Type: types.StringType, Spelling: accountID, Description: "The id of an account."},
	"task_hub_id":          {Type: types.StringType, Spelling: hubID, Description: "The id of a task hub."},
	"failover_id":          {Type: types.StringType, Spelling: failoverID, Description: "The id of a failover."},
	"name":                 {Type: types.StringType, Computed: true, Description: "The name that a client gives with the key."},
	"endpoint":             {Type: types.StringType, Computed: true, Description: "Where a client connects: a URL, or for a task hub `HOST:PORT`."},
	"access_key":           {Type: types.StringType, Computed: true, Sensitive: true, Description: "The key. Of an account, the primary one."},
	"secondary_access_key": {Type: types.StringType, Computed: true, Sensitive: true, Description: "An account's second key."},
	"connection_string":    {Type: types.StringType, Computed: true, Sensitive: true, Description: "A task hub's `connection_string`."},
}

// accessKey is the ephemeral resource batchhub_access_key.
type accessKey struct{ engine *connection }

func (*accessKey) Metadata(_ context.Context, req ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_access_key"
}

func (*accessKey) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema = tfschema.EphemeralSchema(
		"The key of an account, a task hub or a failover, for a write-only argument or a provider's settings. "+
			"Give one of the three ids. It puts the key in no plan and no state, but the state that manages the object still holds it.",
		accessKeyAttributes)
}

func (k *accessKey) Configure(_ context.Context, req ephemeral.ConfigureRequest, _ *ephemeral.ConfigureResponse) {
	k.engine, _ = req.ProviderData.(*connection)
}

func (*accessKey) ValidateConfig(_ context.Context, req ephemeral.ValidateConfigRequest, resp *ephemeral.ValidateConfigResponse) {
	report := newReporter(&resp.Diagnostics, accessKeyAttributes)
	report.ValidateExactlyOneOf(req.Config.Raw, []string{"account_id", "task_hub_id", "failover_id"})
	report.ValidateValues(req.Config.Raw)
}

func (k *accessKey) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	ctx, logEnd := logOperation(ctx, "open", "access_key", &req.Config.Raw, &resp.Diagnostics)
	defer logEnd()
	report, config := newReporter(&resp.Diagnostics, accessKeyAttributes), req.Config.Raw
	ctx, cancel := callTimeouts.withTimeout(client.PastFaults(ctx), config, "read")
	defer cancel()
	m, pending := tfschema.Decode[accessKeyModel](report.Reporter, config), !k.engine.ready()
	if !pending {
		err := k.read(ctx, m)
		// An account's id is known at plan, so Terraform asks for the key of one that is still to be made.
		_, planned := k.engine.planned.account(ignoreError(wire.ParseAccountID(m.AccountID)))
		pending = planned && wire.IsNotFound(err)
		if !pending && report.addFailure("Cannot read the access key", err) {
			return
		}
	}
	resp.Result.Raw = accessKeyAttributes.Merge(tfschema.Encode(report.Reporter, m, config), config,
		func(a tfschema.Attribute, fresh, configured tftypes.Value) tftypes.Value {
			switch {
			case !a.Computed:
				return configured
			case pending:
				return tftypes.NewValue(fresh.Type(), tftypes.UnknownValue)
			}
			return fresh
		})
}

func (k *accessKey) read(ctx context.Context, m *accessKeyModel) error {
	if err := k.engine.checkReachable(ctx); err != nil {
		return err
	}
	if err := k.engine.Require(ctx, wire.Owner); err != nil {
		return err
	}
	switch {
	case m.HubID != "":
		hub, err := k.engine.Hub(ctx, ignoreError(wire.ParseHubID(m.HubID)))
		if err == nil {
			m.Name, m.Endpoint, m.AccessKey, m.ConnectionString = hub.Name, hub.Endpoint, hub.Key, new(connectionString(hub))
		}
		return err
	case m.FailoverID != "":
		f, err := k.engine.Failover(ctx, m.FailoverID)
		if err == nil {
			m.Name, m.Endpoint, m.AccessKey = f.Name, f.Endpoint, f.Key
		}
		if err == nil && f.PrimaryEndpoint != "" {
			err = k.engine.Require(ctx, wire.Admin)
		}
		return err
	default:
		account, err := k.engine.Account(ctx, ignoreError(wire.ParseAccountID(m.AccountID)))
		if err == nil {
			m.Name, m.Endpoint, m.AccessKey, m.SecondaryAccessKey = account.Name, account.Endpoint, account.Keys.Primary, &account.Keys.Secondary
		}
		return err
	}
}
