package provider

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

const maxBlobText = 1 << 20

type blobStatusModel struct {
	blobNameModel
	Size     int64   `tfsdk:"size"`
	Modified *string `tfsdk:"last_modified"`
	Content  *string `tfsdk:"content"`
}

var blobDataSource = &dataSourceType[blobStatusModel]{
	name:        "storage_blob",
	description: "A stored file, such as a task's output. Use `depends_on`, so that the task has been waited for first.",
	attributes: blobAddress.With(blobOutputs).With(tfschema.Attributes{
		"size":          {Type: types.Int64Type, Computed: true, Description: "Its size in bytes."},
		"last_modified": {Type: types.StringType, Computed: true, Description: "When it was written."},
		"content": {Type: types.StringType, Computed: true,
			Description: "Its text, if it is UTF-8 of at most 1 MiB; otherwise null. `batchhub_download` fetches any file."},
	}),
	read: func(ctx context.Context, c *connection, m *blobStatusModel) error {
		id := m.address()
		blob, err := c.hashedBlob(ctx, id)
		if err != nil {
			return err
		}
		if blob.Size <= maxBlobText {
			var content strings.Builder
			blob.SHA256, err = c.copyBlob(ctx, &content, id)
			if utf8.ValidString(content.String()) {
				m.Content = new(content.String())
			}
		}
		m.fill(id, blob)
		m.Size, m.Modified = blob.Size, timestamp(blob.Modified)
		return err
	},
}
