package wire

import "time"

// NodeFile is an entry of a list of files. Its name is relative to the task's directory, or to the node's.
type NodeFile struct {
	Name        string `json:"name"`
	URL         string `json:"url"`
	IsDirectory bool   `json:"isDirectory"`
	// Properties is absent for a directory.
	Properties *FileProperties `json:"properties,omitempty"`
}

// FileProperties describes a file.
type FileProperties struct {
	ContentLength int64     `json:"contentLength"`
	ContentType   string    `json:"contentType"`
	CreationTime  time.Time `json:"creationTime"`
	LastModified  time.Time `json:"lastModified"`
	FileMode      string    `json:"fileMode"`
}

// LogUpload is the body that saves a node's logs.
type LogUpload struct {
	Container
	StartTime time.Time `json:"startTime"`
	// EndTime cuts the node's own log. A task's output is saved whole.
	EndTime time.Time `json:"endTime,omitzero"`
}

// SavedLogs is the reply to a LogUpload.
type SavedLogs struct {
	Directory string         `json:"virtualDirectoryName"`
	Files     int            `json:"numberOfFilesUploaded"`
	Extra     SavedLogsExtra `json:"batchhub,omitzero"`
}

// SavedLogsExtra is what batchhub adds to SavedLogs.
type SavedLogsExtra struct {
	// Unfinished is how many of the files were still being uploaded.
	Unfinished int `json:"unfinished,omitempty"`
}
