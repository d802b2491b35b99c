package wire

// Severity is how much a finding puts at stake.
type Severity string

// The severities.
const (
	// High stops the work in one failure, until someone acts or the failure ends.
	High Severity = "high"
	// Medium delays the work, or wastes nodes.
	Medium Severity = "medium"
	// Low costs some work being done again, or is yet to come.
	Low Severity = "low"
)

// Finding is something that would keep work from riding out a failure.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	// Resource is the id of what to change.
	Resource string `json:"resource"`
	Message  string `json:"message"`
}
