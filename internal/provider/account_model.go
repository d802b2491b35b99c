package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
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

var quotaAttributes = attributes{
	"dedicated_cores": {of: types.Int64Type, preset: defaultQuotas.DedicatedCores, property: "quotas.dedicatedCores",
		doc: "Cores of dedicated nodes."},
	"low_priority_cores": {of: types.Int64Type, preset: defaultQuotas.LowPriorityCores, property: "quotas.lowPriorityCores",
		doc: "Cores of spot nodes."},
	"dedicated_cores_per_family": {of: numberMap, property: "quotas.dedicatedCoresPerFamily",
		doc: "Cores of dedicated nodes by VM family, such as `standardDSv3Family`."},
	"pools": {of: types.Int64Type, preset: defaultQuotas.Pools, property: "quotas.pools",
		doc: "Pools."},
	"active_jobs": {of: types.Int64Type, preset: defaultQuotas.ActiveJobs, property: "quotas.activeJobs",
		doc: "Jobs that have not ended."},
}

var accountAttributes = attributes{
	"id": {of: types.StringType, output: true, spelling: accountID,
		doc: "`LOCATION/NAME`."},
	"name": {of: types.StringType, required: true, replaces: true,
		doc: "3 to 24 lower-case letters and digits, unique in the location."},
	"location": {of: types.StringType, required: true, replaces: true, spelling: location,
		doc: "A region of the catalog, as `West Europe` or `westeurope`."},
	"pool_allocation_mode": {of: types.StringType, preset: "BatchService", spelling: oneOf("BatchService", "UserSubscription"), property: "poolAllocationMode",
		doc: "Whether cores count against the account's own quotas, or against one that all `UserSubscription` accounts of the region share. It changes only while there are no pools."},
	"allowed_authentication_modes": {of: stringSet, preset: []string{"SharedKey", "TaskAuthenticationToken"}, spelling: oneOf("SharedKey", "TaskAuthenticationToken"),
		property: "allowedAuthenticationModes",
		doc:      "How clients may call the account. The engine's own token always may. `TaskAuthenticationToken` is the token that a job's manager task gets."},
	"storage_account_id": {of: types.StringType, spelling: storageID, property: "storageAccountId",
		doc: "The id of the storage account that holds its packages, and the containers that its tasks name."},
	"quotas": {object: quotaAttributes, preset: true,
		doc: "Ceilings on what the account holds. Lowering one removes nothing."},
	"tags": {of: stringMap,
		doc: "Labels of your own. They are recorded only."},
	"account_endpoint": {of: types.StringType, output: true,
		doc: "The URL that Batch clients call."},
	"primary_access_key": {of: types.StringType, output: true, sensitive: true,
		doc: "A Shared Key."},
	"secondary_access_key": {of: types.StringType, output: true, sensitive: true,
		doc: "A second Shared Key, so that one can be renewed while the other is in use."},
}

// ownedByAccount is the argument of a resource that lives in an account.
var ownedByAccount = attribute{of: types.StringType, required: true, replaces: true, spelling: accountID, doc: "The id of the account."}

func (m *accountModel) id() wire.AccountID { return valid(wire.ParseAccountID(m.ID)) }

func (m *accountModel) spec() wire.AccountSpec {
	return wire.AccountSpec{
		Name: m.Name, Location: m.Location, PoolAllocationMode: m.PoolAllocationMode, Quotas: wire.Quotas(m.Quotas), Tags: m.Tags, StorageAccountID: m.StorageAccountID,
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
