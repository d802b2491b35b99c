package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type resourceFileModel struct {
	FilePath                 string  `tfsdk:"file_path"`
	FileMode                 string  `tfsdk:"file_mode"`
	Content                  *string `tfsdk:"content"`
	Source                   string  `tfsdk:"source"`
	SHA256                   *string `tfsdk:"sha256"`
	HTTPURL                  string  `tfsdk:"http_url"`
	StorageContainerURL      string  `tfsdk:"storage_container_url"`
	AutoStorageContainerName string  `tfsdk:"auto_storage_container_name"`
	BlobPrefix               string  `tfsdk:"blob_prefix"`
	BlobName                 string  `tfsdk:"blob_name"`
}

var resourceFileAttributes = tfschema.Attributes{
	"file_path": {Type: types.StringType,
		Description: "The file's path in the working directory. For a container it is optional, and names the folder that gets the blobs."},
	"file_mode": {Type: types.StringType,
		Description: "Its permissions, in octal. Default: `0770`."},
	"content": {Type: types.StringType, KeepEmpty: true, Spelling: anyLines,
		Description: "Text of up to 256 KiB. Windows line ends become `\\n`; for exact bytes, use `source`."},
	"source": {Type: types.StringType, AlwaysEqual: true,
		Description: "A local file, hashed at plan and uploaded at apply. Only its content counts: the same file at another path is no change."},
	"sha256": {Type: types.StringType, Computed: true,
		Description: "The SHA-256 of `source`."},
	"http_url": {Type: types.StringType, Sensitive: true,
		Description: "The URL of one file, which the node fetches."},
	"storage_container_url": {Type: types.StringType, Sensitive: true,
		Description: "The SAS URL of an Azure Blob Storage container, which the node fetches."},
	"auto_storage_container_name": {Type: types.StringType,
		Description: "A container of the account's storage account, which the node fetches."},
	"blob_prefix": {Type: types.StringType,
		Description: "Of a container, only the blobs whose names begin with this. An array's variables are expanded, as in `blob_name`."},
	"blob_name": {Type: types.StringType,
		Description: "Of a container, only the blob with exactly this name, which it keeps. The task fails if there is none. " +
			"In an array, `$BATCHHUB_ITEM`, `$BATCHHUB_KEY` and a sweep's variables in it are expanded."},
}

func resourceFiles(prefix string) tfschema.Attribute {
	return tfschema.Attribute{ListNested: resourceFileAttributes, LocalFiles: true, APIProperty: prefix + "resourceFiles",
		Description: "Files to put in the working directory first. " +
			"Each has one of `content`, `source`, `http_url`, `storage_container_url` and `auto_storage_container_name`."}
}

func (m resourceFileModel) spec() wire.ResourceFile {
	return wire.ResourceFile{
		FilePath: m.FilePath, FileMode: m.FileMode, HTTPURL: m.HTTPURL, StorageContainerURL: m.StorageContainerURL,
		AutoStorageContainerName: m.AutoStorageContainerName, BlobPrefix: m.BlobPrefix,
		Extra: wire.ResourceFileExtra{Content: m.Content, Source: m.Source, SHA256: orZero(m.SHA256), BlobName: m.BlobName},
	}
}

func resourceFileOf(file wire.ResourceFile) resourceFileModel {
	return resourceFileModel{
		FilePath: file.FilePath, FileMode: file.FileMode, HTTPURL: file.HTTPURL, StorageContainerURL: file.StorageContainerURL,
		AutoStorageContainerName: file.AutoStorageContainerName, BlobPrefix: file.BlobPrefix, BlobName: file.Extra.BlobName,
		Content: file.Extra.Content, Source: file.Extra.Source, SHA256: orNull(file.Extra.SHA256),
	}
}
