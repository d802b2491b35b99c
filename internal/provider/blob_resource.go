package provider

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const longestImportedText = 4 << 10

// blobNameModel is what the resource and the data source share.
type blobNameModel struct {
	ID               string `tfsdk:"id"`
	StorageAccountID string `tfsdk:"storage_account_id"`
	Container        string `tfsdk:"container"`
	Name             string `tfsdk:"name"`
	ContentSHA256    string `tfsdk:"content_sha256"`
}

type blobModel struct {
	blobNameModel
	Source  string  `tfsdk:"source"`
	Content *string `tfsdk:"content"`
}

var (
	blobID = tfschema.Spelling{Parse: tfschema.ParsedBy(wire.ParseBlobID).Parse}

	blobAddress = tfschema.Attributes{
		"storage_account_id": storageIDArgument,
		"container": {Type: types.StringType, Required: true,
			Description: "Up to 63 lower-case letters, digits and hyphens. A container exists as long as it holds a blob."},
		"name": {Type: types.StringType, Required: true, Description: "The blob's name, which may hold slashes."},
	}
	blobOutputs = tfschema.Attributes{
		"id": {Type: types.StringType, Computed: true, Spelling: blobID, Description: "`LOCATION/storage/ACCOUNT/CONTAINER/NAME`."},
		"content_sha256": {Type: types.StringType, Computed: true,
			Description: "The SHA-256 of its content. Put it in the `triggers` of the tasks that read the blob."},
	}
)

var blobResource = &resourceType[blobModel]{
	name:        "storage_blob",
	description: "A file in a storage account, from a local file or a text. New content, here or there, is an update in place.",
	attributes: blobAddress.WithRequiresReplace().With(blobOutputs).With(tfschema.Attributes{
		"source":  {Type: types.StringType, Description: "A local file, hashed at plan and uploaded at apply. Give this or `content`."},
		"content": {Type: types.StringType, KeepEmpty: true, Description: "The blob's exact text."},
	}),
	role:         wire.Submitter,
	timeouts:     timeouts{"create": workTimeout, "read": callTimeout, "update": workTimeout, "delete": callTimeout},
	exactlyOneOf: []string{"source", "content"},
	listing:      blobListing,
	check: func(m *blobModel) validate.Problems {
		return append(validate.Container("container", m.Container), validate.BlobName("name", m.Name)...)
	},
	planOffline: planBlobContent,
	create:      createBlob,
	read:        readBlob,
	update: func(ctx context.Context, c *change, m *blobModel) error {
		if !c.changes("content_sha256") {
			return nil
		}
		return putBlob(ctx, c, m)
	},
	delete: func(ctx context.Context, c *change, m *blobModel) error { return c.DeleteBlob(ctx, m.id()) },
}

func (m *blobNameModel) id() wire.BlobID { return ignoreError(wire.ParseBlobID(m.ID)) }

func (m *blobNameModel) address() wire.BlobID {
	return wire.BlobID{Storage: ignoreError(wire.ParseStorageID(m.StorageAccountID)), Container: m.Container, Name: m.Name}
}

func (m *blobNameModel) fill(id wire.BlobID, blob *wire.Blob) {
	*m = blobNameModel{id.String(), id.Storage.String(), id.Container, id.Name, blob.SHA256}
}

// readBlob also gives an imported blob one of its two arguments: content for a short text, and else the source that an export writes.
func readBlob(ctx context.Context, c *connection, m *blobModel) error {
	id := m.id()
	blob, err := c.hashedBlob(ctx, id)
	if err != nil {
		return err
	}
	m.fill(id, blob)
	if m.Source != "" || m.Content != nil {
		return nil
	}
	if blob.Size > 0 && blob.Size <= longestImportedText { // Terraform would generate an empty content as null.
		var content strings.Builder
		if m.ContentSHA256, err = c.copyBlob(ctx, &content, id); err != nil {
			return err
		} else if text := content.String(); tfschema.IsNormalString(text) && !strings.ContainsRune(text, 0) {
			m.Content = &text
			return nil
		}
	}
	m.Source = exportedPath(m.ContentSHA256)
	return nil
}

// hashedBlob describes a blob. One that was put in its bucket by another program has no recorded hash, so it is read to compute one.
func (c *connection) hashedBlob(ctx context.Context, id wire.BlobID) (*wire.Blob, error) {
	blob, err := c.Blob(ctx, id)
	if err == nil && blob.SHA256 == "" {
		blob.SHA256, err = c.copyBlob(ctx, io.Discard, id)
	}
	return blob, err
}

// copyBlob gives the SHA-256 of what it copied.
func (c *connection) copyBlob(ctx context.Context, to io.Writer, id wire.BlobID) (string, error) {
	content, err := c.OpenBlob(ctx, id)
	if err != nil {
		return "", err
	}
	defer content.Close()
	return workdir.Copy(ctx, to, content)
}

func planBlobContent(ctx context.Context, p offlinePlan[blobModel]) {
	switch m := p.next; {
	case p.replaces():
	case !p.known("source", "content"):
		p.setUnknown("content_sha256")
	case m.Content != nil:
		p.set("content_sha256", workdir.Sum(*m.Content))
	default:
		if sum, err := p.localFiles().File(ctx, m.Source); !p.addFileError("source", err) {
			p.set("content_sha256", sum)
		}
	}
}

// createBlob accepts an existing blob with the same content, since an apply that was killed may have left it.
func createBlob(ctx context.Context, c *change, m *blobModel) error {
	m.ID = m.address().String()
	switch existing, err := c.hashedBlob(ctx, m.id()); {
	case wire.HasCode(err, wire.NoSuchBlob):
		return putBlob(ctx, c, m)
	case err == nil && existing.SHA256 != m.ContentSHA256:
		return fmt.Errorf("blob %s exists already, with other content. Import it, or choose another name", m.ID)
	default:
		return err
	}
}

func putBlob(ctx context.Context, c *change, m *blobModel) error {
	if m.Content != nil {
		_, err := c.PutBlob(ctx, m.id(), strings.NewReader(*m.Content))
		return err
	}
	return c.sendFile(ctx, m.Source, m.ContentSHA256, func(file *os.File) error {
		_, err := c.PutBlob(ctx, m.id(), file)
		c.saveOnError = err == nil // So that a blob whose file changed meanwhile is not left unknown to the state.
		return err
	})
}
