package catalog

import (
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/version"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// How soon a silent node is unusable, and how soon after that it is replaced, unless its region declares otherwise.
const (
	DefaultHeartbeatTimeout  = wire.Duration(10 * time.Second)
	DefaultReplaceNodesAfter = wire.Duration(20 * time.Second)
)

const firstImageVersion = "1.0.0"

// DefaultImage is the image of a declared pool that names none. It has no end
// of life, so that no configuration breaks by the calendar.
var DefaultImage = builtinImage("canonical", "0001-com-ubuntu-server-jammy", "22_04-lts", "batch.node.ubuntu 22.04", "")

// Builtin returns the built-in regions. They borrow Azure's names, so that configurations carry over,
// but are not Azure's live catalog. Stored pools refer to these entries, so none may be removed.
func Builtin() *Catalog {
	zones := []string{"1", "2", "3"}
	return &Catalog{Regions: []Region{
		builtinRegion("australiaeast", "Australia East", zones),
		builtinRegion("centralus", "Central US", zones),
		builtinRegion("eastus", "East US", zones),
		builtinRegion("eastus2", "East US 2", zones),
		builtinRegion("japaneast", "Japan East", zones),
		builtinRegion("northeurope", "North Europe", zones),
		builtinRegion("southeastasia", "Southeast Asia", zones),
		builtinRegion("uksouth", "UK South", zones),
		builtinRegion("westeurope", "West Europe", zones),
		builtinRegion("westus", "West US", nil),
		builtinRegion("westus2", "West US 2", zones),
	}}
}

func builtinRegion(name, displayName string, zones []string) Region {
	sizes := []VMSize{
		{Name: "Standard_A1_v2", Family: "standardAv2Family", Cores: 1, MemoryGB: 2},
		{Name: "Standard_A2_v2", Family: "standardAv2Family", Cores: 2, MemoryGB: 4},
		{Name: "Standard_D2_v3", Family: "standardDv3Family", Cores: 2, MemoryGB: 8},
		{Name: "Standard_D2s_v3", Family: "standardDSv3Family", Cores: 2, MemoryGB: 8},
		{Name: "Standard_D4s_v3", Family: "standardDSv3Family", Cores: 4, MemoryGB: 16},
		{Name: "Standard_D8s_v3", Family: "standardDSv3Family", Cores: 8, MemoryGB: 32},
		{Name: "Standard_D16s_v3", Family: "standardDSv3Family", Cores: 16, MemoryGB: 64},
		{Name: "Standard_D2s_v5", Family: "standardDSv5Family", Cores: 2, MemoryGB: 8},
		{Name: "Standard_D4s_v5", Family: "standardDSv5Family", Cores: 4, MemoryGB: 16},
		{Name: "Standard_E2s_v3", Family: "standardESv3Family", Cores: 2, MemoryGB: 16},
		{Name: "Standard_E4s_v3", Family: "standardESv3Family", Cores: 4, MemoryGB: 32},
		{Name: "Standard_F2s_v2", Family: "standardFSv2Family", Cores: 2, MemoryGB: 4},
		{Name: "Standard_F4s_v2", Family: "standardFSv2Family", Cores: 4, MemoryGB: 8},
		{Name: "Standard_F8s_v2", Family: "standardFSv2Family", Cores: 8, MemoryGB: 16},
		{Name: "Standard_HB120rs_v3", Family: "standardHBv3Family", Cores: 120, MemoryGB: 448, InfiniBand: true},
	}
	for i := range sizes {
		sizes[i].Zones = slices.Clone(zones)
	}
	return Region{
		Name: name, DisplayName: displayName, Zones: slices.Clone(zones), SubscriptionCores: 10000, VMSizes: sizes,
		ZoneResilientControlPlane: true, NodeAgentVersion: version.Number,
		HeartbeatTimeout: DefaultHeartbeatTimeout, ReplaceNodesAfter: DefaultReplaceNodesAfter,
		Images: []Image{
			DefaultImage,
			builtinImage("canonical", "ubuntu-24_04-lts", "server", "batch.node.ubuntu 24.04", ""),
			builtinImage("canonical", "0001-com-ubuntu-server-focal", "20_04-lts", "batch.node.ubuntu 20.04", "2025-05-31"),
			builtinImage("microsoft-dsvm", "ubuntu-hpc", "2204", "batch.node.ubuntu 22.04", ""),
		},
	}
}

func builtinImage(publisher, offer, sku, nodeAgent, endOfLife string) Image {
	return Image{
		Publisher: publisher, Offer: offer, SKU: sku, NodeAgentSKU: nodeAgent,
		LatestVersion: firstImageVersion, AutomaticUpgrade: true, Retirement: Retirement{EndOfLife: endOfLife},
	}
}
