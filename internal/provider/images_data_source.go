package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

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
