package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type accountModel struct {
	ID                         string                    `tfsdk:"id"`
	Name                       string                    `tfsdk:"name"`
	Location                   string                    `tfsdk:"location"`
	PoolAllocationMode         wire.AllocationMode       `tfsdk:"pool_allocation_mode"`
	AllowedAuthenticationModes []wire.AuthenticationMode `tfsdk:"allowed_authentication_modes"`
	StorageAccountID           string                    `tfsdk:"storage_account_id"`
	Quotas                     quotasModel               `tfsdk:"quotas"`
	Tags                       map[string]string         `tfsdk:"tags"`
	Endpoint                   string                    `tfsdk:"account_endpoint"`
	PrimaryAccessKey           string                    `tfsdk:"primary_access_key"`
	SecondaryAccessKey         string                    `tfsdk:"secondary_access_key"`
}

type quotasModel struct {
	DedicatedCores          int            `tfsdk:"dedicated_cores"`
	LowPriorityCores        int            `tfsdk:"low_priority_cores"`
	DedicatedCoresPerFamily map[string]int `tfsdk:"dedicated_cores_per_family"`
	Pools                   int            `tfsdk:"pools"`
	ActiveJobs              int            `tfsdk:"active_jobs"`
}

var defaultQuotas = wire.NewAccountSpec().Quotas

var quotaAttributes = tfschema.Attributes{
	"dedicated_cores": {Type: types.Int64Type, Default: defaultQuotas.DedicatedCores, APIProperty: "quotas.dedicatedCores",
		Description: "Cores of dedicated nodes."},
	"low_priority_cores": {Type: types.Int64Type, Default: defaultQuotas.LowPriorityCores, APIProperty: "quotas.lowPriorityCores",
		Description: "Cores of spot nodes."},
	"dedicated_cores_per_family": {Type: tfschema.Int64Map, APIProperty: "quotas.dedicatedCoresPerFamily",
		Description: "Cores of dedicated nodes by VM family, such as `standardDSv3Family`."},
	"pools": {Type: types.Int64Type, Default: defaultQuotas.Pools, APIProperty: "quotas.pools",
		Description: "Pools."},
	"active_jobs": {Type: types.Int64Type, Default: defaultQuotas.ActiveJobs, APIProperty: "quotas.activeJobs",
		Description: "Jobs that have not ended."},
}

var accountAttributes = tfschema.Attributes{
	"id": {Type: types.StringType, Computed: true, Spelling: accountID,
		Description: "`LOCATION/NAME`."},
	"name": {Type: types.StringType, Required: true, RequiresReplace: true,
		Description: "3 to 24 lower-case letters and digits, unique in the location."},
	"location": {Type: types.StringType, Required: true, RequiresReplace: true, Spelling: location,
		Description: "A region of the catalog, as `West Europe` or `westeurope`."},
	"pool_allocation_mode": {Type: types.StringType, Default: "BatchService",
		Spelling: tfschema.OneOf("BatchService", "UserSubscription"), APIProperty: "poolAllocationMode",
		Description: "Whether cores count against the account's own quotas, or against one that all `UserSubscription` accounts of the region share. " +
			"It changes only while there are no pools."},
	"allowed_authentication_modes": {Type: tfschema.StringSet, Default: []string{"SharedKey", "TaskAuthenticationToken"},
		Spelling:    tfschema.OneOf("SharedKey", "TaskAuthenticationToken"),
		APIProperty: "allowedAuthenticationModes",
		Description: "How clients may call the account. The engine's own token and named tokens always may. " +
			"`TaskAuthenticationToken` is the token that a job's manager task gets."},
	"storage_account_id": {Type: types.StringType, Spelling: storageID, APIProperty: "storageAccountId",
		Description: "The id of the storage account that holds its packages, and the containers that its tasks name."},
	"quotas": {SingleNested: quotaAttributes, Default: true,
		Description: "Ceilings on what the account holds. Lowering one removes nothing."},
	"tags": {Type: tfschema.StringMap,
		Description: "Labels of your own. They are recorded only."},
	"account_endpoint": {Type: types.StringType, Computed: true,
		Description: "The URL that Batch clients call."},
	"primary_access_key": {Type: types.StringType, Computed: true, Sensitive: true,
		Description: "A Shared Key."},
	"secondary_access_key": {Type: types.StringType, Computed: true, Sensitive: true,
		Description: "A second Shared Key, so that one can be renewed while the other is in use."},
}

// accountIDArgument is the argument of a resource that lives in an account.
var accountIDArgument = tfschema.Attribute{Type: types.StringType, Required: true, RequiresReplace: true, Spelling: accountID,
	Description: "The id of the account."}

func (m *accountModel) id() wire.AccountID { return ignoreError(wire.ParseAccountID(m.ID)) }

func (m *accountModel) spec() wire.AccountSpec {
	return wire.AccountSpec{
		Name: m.Name, Location: m.Location, PoolAllocationMode: m.PoolAllocationMode, Quotas: wire.Quotas(m.Quotas),
		Tags: m.Tags, StorageAccountID: m.StorageAccountID,
		AllowedAuthenticationModes: append([]wire.AuthenticationMode{}, m.AllowedAuthenticationModes...),
	}
}

func (m *accountModel) fill(account *wire.Account) {
	*m = accountModel{
		ID: account.ID().String(), Name: account.Name, Location: account.Location,
		PoolAllocationMode: account.PoolAllocationMode, AllowedAuthenticationModes: account.AllowedAuthenticationModes,
		Quotas: quotasModel(account.Quotas), Tags: account.Tags, StorageAccountID: account.StorageAccountID,
		Endpoint: account.Endpoint, PrimaryAccessKey: account.Keys.Primary, SecondaryAccessKey: account.Keys.Secondary,
	}
}
