package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

type regionModel struct {
	ID                string                      `tfsdk:"id"`
	Name              string                      `tfsdk:"name"`
	Zones             []string                    `tfsdk:"zones"`
	ZoneResilient     *bool                       `tfsdk:"zone_resilient_control_plane"`
	VMSizes           map[string]regionSizeModel  `tfsdk:"vm_sizes"`
	Images            map[string]regionImageModel `tfsdk:"images"`
	SubscriptionCores *int                        `tfsdk:"subscription_cores"`
	HeartbeatTimeout  string                      `tfsdk:"heartbeat_timeout"`
	ReplaceNodesAfter string                      `tfsdk:"replace_nodes_after"`
	NodeAgentVersion  string                      `tfsdk:"node_agent_version"`
	fleetModel
}

type regionSizeModel struct {
	Cores           *int     `tfsdk:"cores"`
	MemoryGB        *float64 `tfsdk:"memory_gb"`
	GPUs            *int     `tfsdk:"gpus"`
	Family          string   `tfsdk:"family"`
	InfiniBand      *bool    `tfsdk:"infiniband"`
	Zones           []string `tfsdk:"zones"`
	RestrictedZones []string `tfsdk:"restricted_zones"`
	CapacityPerZone *int     `tfsdk:"capacity_per_zone"`
	EndOfLife       string   `tfsdk:"end_of_life"`
	PricePerHour    *float64 `tfsdk:"price_per_hour"`
}

type regionImageModel struct {
	NodeAgentSKU     string `tfsdk:"node_agent_sku_id"`
	LatestVersion    string `tfsdk:"latest_version"`
	AutomaticUpgrade *bool  `tfsdk:"automatic_upgrade"`
	EndOfLife        string `tfsdk:"end_of_life"`
}

const (
	sizeMemoryDoc = "A node's memory, in GiB. Tasks' `resources` are packed into it. In a cluster a node reserves it, and the cluster enforces it."
	sizeGPUsDoc   = "A node's GPUs. A task that asks for some in `resources` gets its own in `CUDA_VISIBLE_DEVICES`."
)

var endOfLife = tfschema.Attribute{Type: types.StringType,
	Description: "Its last day, such as `2030-04-30`. Plans warn from 180 days before, and new pools are refused after it."}

// No attribute has a Default, since what is left out follows the built-in catalog.
var regionAttributes = tfschema.Attributes{
	"id": {Type: types.StringType, Computed: true, Spelling: location,
		Description: "The name, in lower case and without spaces."},
	"name": {Type: types.StringType, Required: true, RequiresReplace: true, Spelling: location,
		Description: "The `location` of its accounts: up to 64 letters, digits, hyphens and underscores. " +
			"The name of a built-in region overrides that one."},
	"zones": {Type: tfschema.StringList, KeepEmpty: true,
		Description: "Its zones; `[]` for none. Default: those of the built-in region of that name, or else none."},
	"zone_resilient_control_plane": {Type: types.BoolType,
		Description: "If false, its accounts take no calls while the first of its zones is down. Default: `true`."},
	"vm_sizes": {APIProperty: "vmSizes",
		Description: "The sizes that it offers, by name, in place of the built-in ones. " +
			"An entry with a built-in name and no `cores` starts from that size.",
		MapNested: tfschema.Attributes{
			"cores": {Type: types.Int64Type,
				Description: "A node's cores. They count towards quotas, tasks' `resources` are packed into them, and each allows 4 slots. " +
					"A size of your own needs it."},
			"gpus":       {Type: types.Int64Type, Description: sizeGPUsDoc},
			"memory_gb":  {Type: types.Float64Type, Description: sizeMemoryDoc},
			"family":     {Type: types.StringType, Description: "The family that its cores count towards. Default for a size of your own: its name."},
			"infiniband": {Type: types.BoolType, Description: "Whether nodes that communicate must share a zone."},
			"zones": {Type: tfschema.StringList, KeepEmpty: true,
				Description: "The zones that offer it; `[]` for none. Default: all of the region's."},
			"restricted_zones":  {Type: tfschema.StringList, Description: "The zones that are closed to `UserSubscription` accounts."},
			"capacity_per_zone": {Type: types.Int64Type, Description: "The most nodes of this size in one zone, over all accounts. Default: no limit."},
			"end_of_life":       endOfLife,
			"price_per_hour": {Type: types.Float64Type,
				Description: "What one node costs for an hour, in any one currency. [Reports](../guides/history.md#cost) work out costs from it."},
		}},
	"images": {
		Description: "Images by `PUBLISHER/OFFER/SKU`, beside the built-in ones. An entry with a built-in name takes its place.",
		MapNested: tfschema.Attributes{
			"node_agent_sku_id": {Type: types.StringType,
				Description: "The node agent that it takes. Default: `" + catalog.DefaultImage.NodeAgentSKU + "`, or for some built-in images their own."},
			"latest_version": {Type: types.StringType,
				Description: "The version that `latest` stands for. Changing it starts automatic upgrades. " +
					"Default: `" + catalog.DefaultImage.LatestVersion + "`."},
			"automatic_upgrade": {Type: types.BoolType, Description: "Whether it supports a pool's `automatic_os_upgrade`. Default: `true`."},
			"end_of_life":       endOfLife,
		}},
	"subscription_cores": {Type: types.Int64Type, APIProperty: "subscriptionCores",
		Description: "The core quota that its `UserSubscription` accounts share. Default: `10000`."},
	"heartbeat_timeout": {Type: types.StringType, Spelling: duration, APIProperty: "heartbeatTimeout",
		Description: "How long a node may be silent before it is `unusable` and its tasks are queued again: 100 ms to 24 hours. Default: `10s`."},
	"replace_nodes_after": {Type: types.StringType, Spelling: duration, APIProperty: "replaceNodesAfter",
		Description: "How much longer such a node has to return before it is replaced: up to 24 hours. Default: `20s`."},
	"node_agent_version": {Type: types.StringType,
		Description: "The version that a pool takes when it gets its first node. It is a label, and selects no program. Default: the engine's version."},
}.With(fleetAttributes)

func (m *regionModel) spec() catalog.Declaration {
	return catalog.Declaration{
		Name: m.Name, Zones: m.Zones, ZoneResilientControlPlane: m.ZoneResilient,
		VMSizes:           mapValues(m.VMSizes, func(size regionSizeModel) catalog.SizeDeclaration { return catalog.SizeDeclaration(size) }),
		Images:            mapValues(m.Images, func(image regionImageModel) catalog.ImageDeclaration { return catalog.ImageDeclaration(image) }),
		SubscriptionCores: m.SubscriptionCores, NodeAgentVersion: m.NodeAgentVersion, Fleet: m.fleet(),
		HeartbeatTimeout: durationOf(m.HeartbeatTimeout), ReplaceNodesAfter: durationOf(m.ReplaceNodesAfter),
	}
}

func (m *regionModel) fill(spec *catalog.Declaration) {
	*m = regionModel{
		ID: wire.FoldLocation(spec.Name), Name: spec.Name, Zones: spec.Zones, ZoneResilient: spec.ZoneResilientControlPlane,
		VMSizes:           mapValues(spec.VMSizes, func(size catalog.SizeDeclaration) regionSizeModel { return regionSizeModel(size) }),
		Images:            mapValues(spec.Images, func(image catalog.ImageDeclaration) regionImageModel { return regionImageModel(image) }),
		SubscriptionCores: spec.SubscriptionCores, NodeAgentVersion: spec.NodeAgentVersion, fleetModel: m.refreshed(spec.Fleet),
		HeartbeatTimeout: durationText(spec.HeartbeatTimeout), ReplaceNodesAfter: durationText(spec.ReplaceNodesAfter),
	}
}
