package provider

import (
	"context"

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
	Fleet             string   `tfsdk:"fleet"`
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
			"fleet":                        {Type: types.StringType, Description: "Where its nodes run: `local`, `machines`, `nomad` or `kubernetes`."},
		}},
	}.AsReadOnly(),
	read: func(ctx context.Context, c *connection, m *regionsModel) error {
		regions, err := c.regionsAt(ctx, "")
		for _, region := range regions {
			m.Names = append(m.Names, region.Name)
			m.Regions = append(m.Regions, regionsEntry{
				region.Name, region.DisplayName, orEmpty(region.Zones), region.SubscriptionCores,
				region.ZoneResilientControlPlane, region.HeartbeatTimeout.String(), region.ReplaceNodesAfter.String(), region.NodeAgentVersion,
				fleetName(region.FleetKind),
			})
		}
		return err
	},
}

func fleetName(kind wire.FleetKind) string {
	switch {
	case kind.OnMachines:
		return "machines"
	case kind.OnNomad:
		return "nomad"
	case kind.OnKubernetes:
		return "kubernetes"
	default:
		return "local"
	}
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
