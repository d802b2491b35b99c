package wire

// DiskFullRemedy ends every message about a full disk.
const DiskFullRemedy = `Make room with "batchhub clean", "batchhub cancel" or "batchhub storage delete".`

// Clean removes the directories of an account's tasks that are not running, or those of one job or task. Their records stay.
type Clean struct {
	Job  string `json:"job,omitempty"`
	Task string `json:"task,omitempty"`
	// DryRun only says what would be removed.
	DryRun bool `json:"dryRun,omitempty"`
}

// Cleaned is the reply to a Clean.
type Cleaned struct {
	Directories int   `json:"directories"`
	Bytes       int64 `json:"bytes"`
	// BytesByJob adds up to less than Bytes if a node has files of more than agentwire.CleanEntryLimit jobs.
	BytesByJob map[string]int64 `json:"bytesByJob"`
	// Problems says which nodes could not be cleaned, and why.
	Problems []string `json:"problems,omitempty"`
}
