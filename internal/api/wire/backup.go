package wire

import "time"

// FailureTrailer says why a streamed reply ended early.
const FailureTrailer = "Batchhub-Failure"

// Backup describes a backup.
type Backup struct {
	// Format is the version of the archive's layout, and Schema the version of the rows in it.
	Format int   `json:"format"`
	Schema int64 `json:"schema"`
	// Version is the version of batchhub that wrote the backup.
	Version  string    `json:"version"`
	Taken    time.Time `json:"taken"`
	EngineID string    `json:"engineId"`
	Port     int       `json:"port,omitempty"`
	BackupContents
}

// BackupContents is what a backup holds. It is known only once the backup has been written.
type BackupContents struct {
	// Rows counts the rows of each table.
	Rows map[string]int64 `json:"rows,omitempty"`
	// UnstartedTasks counts the queued tasks of arrays that have no row yet.
	UnstartedTasks int64 `json:"unstartedTasks,omitempty"`
	Files          int64 `json:"files,omitempty"`
	FileBytes      int64 `json:"fileBytes,omitempty"`
	// External gives the url of each storage account that has one. Its blobs are not in the backup.
	External map[string]string `json:"external,omitempty"`
}

// RestoreReport is what a restore did to the records of a backup.
type RestoreReport struct {
	// Requeued counts the tasks that were running.
	Requeued    int `json:"requeued"`
	EndedFaults int `json:"endedFaults"`
}

// RestoreRequest is how a running engine should restore a backup.
type RestoreRequest struct {
	// Locations are each OLD=NEW.
	Locations []string
	// KeepAddress keeps the engine at its address, for a caller that could not follow it to the backup's port.
	KeepAddress bool
}
