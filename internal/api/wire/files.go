package wire

import (
	"slices"
)

// CheckpointVariable names the directory that is saved, and restored before a rerun.
const CheckpointVariable = "BATCHHUB_CHECKPOINT_DIR"

// ResourceFile is fetched into the working directory before a run. It has one source.
type ResourceFile struct {
	HTTPURL                  string `json:"httpUrl,omitempty"`
	StorageContainerURL      string `json:"storageContainerUrl,omitempty"`
	AutoStorageContainerName string `json:"autoStorageContainerName,omitempty"`
	BlobPrefix               string `json:"blobPrefix,omitempty"`
	// FilePath is the file's name, or for a container the directory to put its blobs under.
	FilePath string `json:"filePath,omitempty"`
	// FileMode is in octal. Absent, it is 0770.
	FileMode string            `json:"fileMode,omitempty"`
	Extra    ResourceFileExtra `json:"batchhub,omitzero"`
}

// ResourceFileExtra holds the sources that Batch lacks.
type ResourceFileExtra struct {
	Content *string `json:"content,omitempty"`
	// SHA256 names a file that was uploaded to the account.
	SHA256 string `json:"sha256,omitempty"`
	// Source is the local path that the file was uploaded from. It is kept for the provider.
	Source string `json:"source,omitempty"`
	// BlobName picks one blob of the container, in place of a prefix.
	BlobName string `json:"blobName,omitempty"`
}

// UploadCondition says whether an output file is uploaded after success, failure or both.
type UploadCondition string

// The upload conditions.
const (
	OnSuccess    UploadCondition = "tasksuccess"
	OnFailure    UploadCondition = "taskfailure"
	OnCompletion UploadCondition = "taskcompletion"
)

// OutputFile uploads the files that match a pattern after a run.
type OutputFile struct {
	FilePattern   string            `json:"filePattern"`
	Destination   OutputDestination `json:"destination"`
	UploadOptions UploadOptions     `json:"uploadOptions"`
	Extra         OutputFileExtra   `json:"batchhub,omitzero"`
}

// OutputFileExtra is what batchhub adds to an OutputFile.
type OutputFileExtra struct {
	// Required fails the task if the upload condition applies and no file matches. False is read back as given, and means the same as nil.
	Required *bool `json:"required,omitempty"`
}

// IsRequired reports whether the pattern must match a file.
func (f OutputFile) IsRequired() bool { return f.Extra.Required != nil && *f.Extra.Required }

// OutputDestination holds an OutputContainer.
type OutputDestination struct {
	Container OutputContainer `json:"container"`
}

// OutputContainer is where output files go.
type OutputContainer struct {
	Container
	// Path names the blob of a plain pattern. It is a prefix for a wildcard, or if it ends in a slash.
	// The task's variables are expanded in it.
	Path          string      `json:"path,omitempty"`
	UploadHeaders []NameValue `json:"uploadHeaders,omitempty"`
}

// Container is a SAS URL, or a container of the account's storage account.
type Container struct {
	URL   string         `json:"containerUrl,omitempty"`
	Extra ContainerExtra `json:"batchhub,omitzero"`
}

// ContainerExtra names a container of the account's storage account.
type ContainerExtra struct {
	Name string `json:"containerName,omitempty"`
}

// UploadOptions holds an UploadCondition.
type UploadOptions struct {
	UploadCondition UploadCondition `json:"uploadCondition"`
}

// Checkpoint saves a directory to a container of the account's storage account.
type Checkpoint struct {
	Container string   `json:"container"`
	Interval  Duration `json:"interval"`
}

// The codes of the failures of fetching and uploading.
const (
	BlobNotFound                = "BlobNotFound"
	BlobAccessDenied            = "BlobAccessDenied"
	BlobDownloadMiscError       = "BlobDownloadMiscError"
	ResourceContainerNotFound   = "ResourceContainerNotFound"
	ApplicationPackageError     = "ApplicationPackageError"
	FileUploadContainerNotFound = "FileUploadContainerNotFound"
	FileUploadAccessDenied      = "FileUploadAccessDenied"
	FileUploadMiscError         = "FileUploadMiscError"
)

// UsesStorage reports whether a task names a container of its account's storage account.
func UsesStorage(spec *TaskSpec) bool {
	return spec.Declared.Checkpoint != nil || ReadsStorage(TaskInputs(spec)) ||
		slices.ContainsFunc(spec.OutputFiles, func(file OutputFile) bool { return file.Destination.Container.Extra.Name != "" })
}

// ReadsStorage reports whether any resource file comes from the account's storage account.
func ReadsStorage(files []ResourceFile) bool {
	return slices.ContainsFunc(files, func(file ResourceFile) bool { return file.AutoStorageContainerName != "" })
}

// TaskInputs lists a task's resource files, with those that its instances share.
func TaskInputs(spec *TaskSpec) []ResourceFile {
	if settings := spec.MultiInstanceSettings; settings != nil {
		return slices.Concat(spec.ResourceFiles, settings.CommonResourceFiles)
	}
	return spec.ResourceFiles
}

// PoolInputs lists the resource files of a pool's start task.
func PoolInputs(spec *PoolSpec) []ResourceFile {
	if spec.StartTask == nil {
		return nil
	}
	return spec.StartTask.ResourceFiles
}

// JobInputs lists the resource files of a job's manager, preparation and release tasks, and of its auto pool.
func JobInputs(spec *JobSpec) []ResourceFile {
	var files []ResourceFile
	if task := spec.JobManagerTask; task != nil {
		files = append(files, task.ResourceFiles...)
	}
	if task := spec.JobPreparationTask; task != nil {
		files = append(files, task.ResourceFiles...)
	}
	if task := spec.JobReleaseTask; task != nil {
		files = append(files, task.ResourceFiles...)
	}
	if auto := spec.PoolInfo.AutoPool; auto != nil {
		files = append(files, PoolInputs(&auto.Pool)...)
	}
	return files
}
