package provider

import (
	"cmp"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// taskFolder is the output path of a task that names none.
const taskFolder = "$AZ_BATCH_TASK_ID/"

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
		Description: "Of a container, only the blobs whose names begin with this. In an array, `$BATCHHUB_ITEM` in it is the task's item."},
}

func resourceFiles(prefix string) tfschema.Attribute {
	return tfschema.Attribute{ListNested: resourceFileAttributes, LocalFiles: true, APIProperty: prefix + "resourceFiles",
		Description: "Files to put in the working directory first. Each has one of `content`, `source`, `http_url`, `storage_container_url` and `auto_storage_container_name`."}
}

func (m resourceFileModel) spec() wire.ResourceFile {
	return wire.ResourceFile{
		FilePath: m.FilePath, FileMode: m.FileMode, HTTPURL: m.HTTPURL, StorageContainerURL: m.StorageContainerURL,
		AutoStorageContainerName: m.AutoStorageContainerName, BlobPrefix: m.BlobPrefix,
		Extra: wire.ResourceFileExtra{Content: m.Content, Source: m.Source, SHA256: orZero(m.SHA256)},
	}
}

func resourceFileOf(file wire.ResourceFile) resourceFileModel {
	return resourceFileModel{
		FilePath: file.FilePath, FileMode: file.FileMode, HTTPURL: file.HTTPURL, StorageContainerURL: file.StorageContainerURL,
		AutoStorageContainerName: file.AutoStorageContainerName, BlobPrefix: file.BlobPrefix,
		Content: file.Extra.Content, Source: file.Extra.Source, SHA256: orNull(file.Extra.SHA256),
	}
}

// programModel is what a task of any kind runs.
type programModel struct {
	CommandLine   string              `tfsdk:"command_line"`
	Environment   map[string]string   `tfsdk:"environment"`
	ResourceFiles []resourceFileModel `tfsdk:"resource_files"`
}

// programAttributes takes the prefix of the API's properties.
func programAttributes(prefix string) tfschema.Attributes {
	return tfschema.Attributes{
		"command_line":   {Type: types.StringType, Required: true, Spelling: anyLines, APIProperty: prefix + "commandLine", Description: commandLineDoc},
		"environment":    {Type: tfschema.StringMap, APIProperty: prefix + "environmentSettings", Description: "Environment variables. They win over the job's."},
		"resource_files": resourceFiles(prefix),
	}
}

func (m programModel) program() wire.Program {
	return wire.Program{CommandLine: m.CommandLine, EnvironmentSettings: wire.NameValues(m.Environment), ResourceFiles: mapSlice(m.ResourceFiles, resourceFileModel.spec)}
}

func programOf(program wire.Program) programModel {
	return programModel{program.CommandLine, wire.ValuesByName(program.EnvironmentSettings), mapSlice(program.ResourceFiles, resourceFileOf)}
}

type outputFileModel struct {
	FilePattern     string `tfsdk:"file_pattern"`
	Container       string `tfsdk:"container"`
	ContainerURL    string `tfsdk:"container_url"`
	Path            string `tfsdk:"path"`
	UploadCondition string `tfsdk:"upload_condition"`
}

var outputPath = tfschema.Spelling{Parse: func(text string) (string, error) {
	if text == taskFolder {
		return "", nil
	}
	return text, nil
}}

func outputFiles(prefix string) tfschema.Attribute {
	return tfschema.Attribute{APIProperty: prefix + "outputFiles",
		Description: "Files to upload when the task has run. Each has one of `container` and `container_url`.",
		ListNested: tfschema.Attributes{
			"file_pattern": {Type: types.StringType, Required: true,
				Description: "A path from the working directory, which may hold `*`, `**`, `?` and `[a-z]`."},
			"container": {Type: types.StringType,
				Description: "A container of the account's storage account."},
			"container_url": {Type: types.StringType, Sensitive: true,
				Description: "The SAS URL of an Azure Blob Storage container."},
			"path": {Type: types.StringType, Spelling: outputPath,
				Description: "The blob's name, or a folder if it ends in `/` or the pattern has a wildcard. The task's variables are expanded, as in `counts/$BATCHHUB_ITEM`. " +
					"Default: a folder with the task's name."},
			"upload_condition": {Type: types.StringType, Default: "TaskSuccess", Spelling: tfschema.OneOf("TaskSuccess", "TaskFailure", "TaskCompletion"),
				Description: "After which exits the files are uploaded."},
		}}
}

func (m outputFileModel) spec() wire.OutputFile {
	container := wire.Container{URL: m.ContainerURL, Extra: wire.ContainerExtra{Name: m.Container}}
	return wire.OutputFile{
		FilePattern:   m.FilePattern,
		Destination:   wire.OutputDestination{Container: wire.OutputContainer{Container: container, Path: cmp.Or(m.Path, taskFolder)}},
		UploadOptions: wire.UploadOptions{UploadCondition: cmp.Or(wire.UploadCondition(wire.Fold(m.UploadCondition)), wire.OnSuccess)},
	}
}

func outputFileOf(file wire.OutputFile) outputFileModel {
	to := file.Destination.Container
	return outputFileModel{file.FilePattern, to.Extra.Name, to.URL, to.Path, string(file.UploadOptions.UploadCondition)}
}

type packageReferenceModel struct {
	Name    string `tfsdk:"name"`
	Version string `tfsdk:"version"`
}

func packageReferences(prefix, description string) tfschema.Attribute {
	return tfschema.Attribute{APIProperty: prefix + "applicationPackageReferences", Description: description,
		ListNested: tfschema.Attributes{
			"name": {Type: types.StringType, Required: true, Spelling: tfschema.AnyCase,
				Description: "The name of a `batchhub_application_package`."},
			"version": {Type: types.StringType, Spelling: tfschema.AnyCase,
				Description: "Its version, which is then in `$AZ_BATCH_APP_PACKAGE_name_version`. Default: the default version, in `$AZ_BATCH_APP_PACKAGE_name`."},
		}}
}

func (m packageReferenceModel) spec() wire.PackageReference {
	return wire.PackageReference{ApplicationID: m.Name, Version: m.Version}
}

func packageReferenceOf(reference wire.PackageReference) packageReferenceModel {
	return packageReferenceModel{reference.Name(), reference.Version}
}

type checkpointModel struct {
	Container string `tfsdk:"container"`
	Interval  string `tfsdk:"interval"`
}

var checkpoint = tfschema.Attribute{
	Description: "Saves `$BATCHHUB_CHECKPOINT_DIR` while the task runs, and restores it before the task runs again after an interruption or a failure.",
	SingleNested: tfschema.Attributes{
		"container": {Type: types.StringType, Required: true, APIProperty: "batchhub.checkpoint.container", Description: "A container of the account's storage account."},
		"interval":  {Type: types.StringType, Default: "PT1M", Spelling: duration, APIProperty: "batchhub.checkpoint.interval", Description: "The time between two saves."},
	}}

func (m checkpointModel) spec() wire.Checkpoint {
	return wire.Checkpoint{Container: m.Container, Interval: limitOf(m.Interval)}
}

func checkpointOf(spec wire.Checkpoint) checkpointModel {
	return checkpointModel{spec.Container, spec.Interval.String()}
}
