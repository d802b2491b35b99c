package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

type regionsModel struct {
	Names   []string       `tfsdk:"names"`
	Regions []regionsEntry `tfsdk:"regions"`
}

type regionsEntry struct {
	Name              string   `tfsdk:"name"`
	DisplayName       string   `tfsdk:"display_name"`
	Zones             []string `tfsdk:"zones"`
	SubscriptionCores int      `tfsdk:"subscription_cores"`
	ZoneResilient     bool     `tfsdk:"zone_resilient_control_plane"`
	HeartbeatTimeout  string   `tfsdk:"heartbeat_timeout"`
	ReplaceNodesAfter string   `tfsdk:"replace_nodes_after"`
	NodeAgentVersion  string   `tfsdk:"node_agent_version"`
}

var regionsDataSource = &dataSourceType[regionsModel]{
	name:        "regions",
	description: "The regions of the catalog, built-in and declared. It is a model that borrows Azure's names, not Azure's live catalog.",
	attributes: tfschema.Attributes{
		"names": {Type: tfschema.StringList, Description: "The regions' names."},
		"regions": {Description: "The regions.", ListNested: tfschema.Attributes{
			"name":                         {Type: types.StringType, Description: "Such as `westeurope`."},
			"display_name":                 {Type: types.StringType, Description: "Such as `West Europe`."},
			"zones":                        {Type: tfschema.StringList, Description: "Its zones, if it has any."},
			"subscription_cores":           {Type: types.Int64Type, Description: "The core quota that its `UserSubscription` accounts share."},
			"zone_resilient_control_plane": {Type: types.BoolType, Description: "Whether it takes calls while its first zone is down."},
			"heartbeat_timeout":            {Type: types.StringType, Description: "How long a node may be silent before it is `unusable`."},
			"replace_nodes_after":          {Type: types.StringType, Description: "How much longer such a node has to return before it is replaced."},
			"node_agent_version":           {Type: types.StringType, Description: "The version that a pool takes when it gets its first node."},
		}},
	}.AsReadOnly(),
	read: func(ctx context.Context, c *connection, m *regionsModel) error {
		regions, err := c.regionsAt(ctx, "")
		for _, region := range regions {
			m.Names = append(m.Names, region.Name)
			m.Regions = append(m.Regions, regionsEntry{
				region.Name, region.DisplayName, orEmpty(region.Zones), region.SubscriptionCores,
				region.ZoneResilientControlPlane, region.HeartbeatTimeout.String(), region.ReplaceNodesAfter.String(), region.NodeAgentVersion,
			})
		}
		return err
	},
}

var locationArgument = tfschema.Attributes{"location": {Type: types.StringType, Spelling: location,
	Description: "The region to list. Without it, each name is listed once, as the first region that has it offers it."}}

// regionsAt gives one region, or all where no location is named.
func (c *connection) regionsAt(ctx context.Context, location string) ([]catalog.Region, error) {
	if location != "" {
		region, err := c.region(ctx, location)
		if err != nil {
			return nil, err
		}
		return []catalog.Region{*region}, nil
	}
	all, err := c.plannedCatalog(ctx, "")
	if err != nil {
		return nil, err
	}
	return all.Regions, nil
}

type vmSizesModel struct {
	Location string         `tfsdk:"location"`
	Names    []string       `tfsdk:"names"`
	VMSizes  []vmSizesEntry `tfsdk:"vm_sizes"`
}

type vmSizesEntry struct {
	Name            string   `tfsdk:"name"`
	Family          string   `tfsdk:"family"`
	Cores           int      `tfsdk:"cores"`
	MemoryGB        float64  `tfsdk:"memory_gb"`
	InfiniBand      bool     `tfsdk:"infiniband"`
	Zones           []string `tfsdk:"zones"`
	RestrictedZones []string `tfsdk:"restricted_zones"`
	CapacityPerZone *int     `tfsdk:"capacity_per_zone"`
	EndOfLife       *string  `tfsdk:"end_of_life"`
}

var vmSizesDataSource = &dataSourceType[vmSizesModel]{
	name:        "vm_sizes",
	description: "The VM sizes of the catalog. A size sets a node's most slots, its quota use and where it can be placed; it limits no process.",
	attributes: locationArgument.With(tfschema.Attributes{
		"names": {Type: tfschema.StringList, Description: "The sizes' names."},
		"vm_sizes": {Description: "The sizes.", ListNested: tfschema.Attributes{
			"name":              {Type: types.StringType, Description: "Such as `Standard_D2s_v3`."},
			"family":            {Type: types.StringType, Description: "The family that its cores count towards."},
			"cores":             {Type: types.Int64Type, Description: "The cores that a node is charged for."},
			"memory_gb":         {Type: types.Float64Type, Description: "What a node reserves on Nomad. Elsewhere it is recorded only."},
			"infiniband":        {Type: types.BoolType, Description: "Whether nodes that communicate must share a zone."},
			"zones":             {Type: tfschema.StringList, Description: "The zones that offer it."},
			"restricted_zones":  {Type: tfschema.StringList, Description: "The zones that are closed to `UserSubscription` accounts."},
			"capacity_per_zone": {Type: types.Int64Type, Description: "The most nodes in one zone, if there is a limit."},
			"end_of_life":       {Type: types.StringType, Description: "The date on which it retires, if it has one."},
		}},
	}.AsReadOnly()),
	read: func(ctx context.Context, c *connection, m *vmSizesModel) error {
		regions, err := c.regionsAt(ctx, m.Location)
		for _, region := range regions {
			for _, size := range region.VMSizes {
				if !slices.Contains(m.Names, size.Name) {
					m.Names = append(m.Names, size.Name)
					m.VMSizes = append(m.VMSizes, vmSizesEntry{
						size.Name, size.Family, size.Cores, size.MemoryGB, size.InfiniBand,
						orEmpty(size.Zones), orEmpty(size.RestrictedZones), size.CapacityPerZone, orNull(size.EndOfLife),
					})
				}
			}
		}
		return err
	},
}

type imagesModel struct {
	Location string        `tfsdk:"location"`
	Images   []imagesEntry `tfsdk:"images"`
}

type imagesEntry struct {
	Publisher        string  `tfsdk:"publisher"`
	Offer            string  `tfsdk:"offer"`
	SKU              string  `tfsdk:"sku"`
	NodeAgentSKUID   string  `tfsdk:"node_agent_sku_id"`
	LatestVersion    string  `tfsdk:"latest_version"`
	AutomaticUpgrade bool    `tfsdk:"automatic_upgrade"`
	EndOfLife        *string `tfsdk:"end_of_life"`
}

var imagesDataSource = &dataSourceType[imagesModel]{
	name:        "images",
	description: "The images of the catalog. An image is recorded, not booted.",
	attributes: locationArgument.With(tfschema.Attributes{
		"images": {Description: "The images.", ListNested: tfschema.Attributes{
			"publisher":         {Type: types.StringType, Description: "Such as `canonical`."},
			"offer":             {Type: types.StringType, Description: "Such as `0001-com-ubuntu-server-jammy`."},
			"sku":               {Type: types.StringType, Description: "Such as `22_04-lts`."},
			"node_agent_sku_id": {Type: types.StringType, Description: "The node agent that it takes."},
			"latest_version":    {Type: types.StringType, Description: "The version that `latest` stands for."},
			"automatic_upgrade": {Type: types.BoolType, Description: "Whether it supports a pool's `automatic_os_upgrade`."},
			"end_of_life":       {Type: types.StringType, Description: "The date on which it retires, if it has one."},
		}},
	}.AsReadOnly()),
	read: func(ctx context.Context, c *connection, m *imagesModel) error {
		regions, err := c.regionsAt(ctx, m.Location)
		listed := map[wire.ImageReference]bool{}
		for _, region := range regions {
			for _, image := range region.Images {
				if !listed[image.Reference()] {
					listed[image.Reference()] = true
					m.Images = append(m.Images, imagesEntry{
						image.Publisher, image.Offer, image.SKU, image.NodeAgentSKU, image.LatestVersion, image.AutomaticUpgrade, orNull(image.EndOfLife),
					})
				}
			}
		}
		return err
	},
}
