package wire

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
	// Source is where that came from. It is kept for the provider.
	Source string `json:"source,omitempty"`
}

// UploadCondition is after which exits an output file is uploaded.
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
}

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

// Staging is what an agent moves before and after a run.
type Staging struct {
	Account AccountID `json:"account"`
	// Storage is the account's storage account, if it has one.
	Storage  StorageID      `json:"storage,omitzero"`
	Packages []Install      `json:"packages,omitempty"`
	Inputs   []ResourceFile `json:"inputs,omitempty"`
	Outputs  []OutputFile   `json:"outputs,omitempty"`
	// Checkpoint is restored first, and saved every CheckpointInterval and when the run fails or is stopped.
	// It is deleted once the run has succeeded.
	Checkpoint         BlobID   `json:"checkpoint,omitzero"`
	CheckpointInterval Duration `json:"checkpointInterval,omitempty"`
	// Obstacle, if set, is why the run fails before it starts.
	Obstacle *FailureInfo `json:"obstacle,omitempty"`
}

// Install is a package that a node unpacks once.
type Install struct {
	Package
	Variable string `json:"variable"`
}
