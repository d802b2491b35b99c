package wire

// Severity is how serious a finding is.
type Severity string

// The severities.
const (
	// High means that one failure stops the work, until someone acts or the failure ends.
	High Severity = "high"
	// Medium delays the work, or wastes nodes.
	Medium Severity = "medium"
	// Low costs some work being done again, or is yet to come.
	Low Severity = "low"
)

// Finding is something that would keep work from surviving a failure.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	// Resource is the id of what to change.
	Resource string `json:"resource"`
	Message  string `json:"message"`
}
