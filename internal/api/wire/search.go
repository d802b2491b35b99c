package wire

import (
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/mask"
)

// Match is a text to search for. Every search uses it, so that all find the same.
type Match struct {
	folded          string
	skipsSignatures bool
}

// NewMatch ignores the text's letter case, and the spaces around it.
func NewMatch(text string) Match {
	return Match{folded: Fold(strings.TrimSpace(text))}
}

// SkippingSignatures gives a match that does not see the signatures of URLs, so that it cannot be used to guess one.
func (m Match) SkippingSignatures() Match { return Match{m.folded, true} }

// String gives the text as it is compared.
func (m Match) String() string { return m.folded }

// Empty reports whether there is no text, which matches everything.
func (m Match) Empty() bool { return m.folded == "" }

// In reports whether the text is a part of any of the fields.
func (m Match) In(fields ...string) bool {
	for _, field := range fields {
		if m.skipsSignatures {
			field = mask.Signatures(field)
		}
		if strings.Contains(Fold(field), m.folded) {
			return true
		}
	}
	return m.Empty()
}

// TaskFilter selects tasks by the state that people see. The empty one selects all.
type TaskFilter string

// The filters. A task that waits on a node for its job's preparation counts as running.
const (
	QueuedTasks    TaskFilter = "queued"
	RunningTasks   TaskFilter = "running"
	SucceededTasks TaskFilter = "succeeded"
	FailedTasks    TaskFilter = "failed"
)

// Count gives how many tasks the filter selects. It fails if the filter is unknown.
func (f TaskFilter) Count(counts TaskCounts) (int, error) {
	count, known := map[TaskFilter]int{
		"": counts.Total(), QueuedTasks: counts.Active, RunningTasks: counts.Running, SucceededTasks: counts.Succeeded, FailedTasks: counts.Failed,
	}[f]
	if !known {
		return 0, Errorf(InvalidQueryParameterValue, "The parameter state takes queued, running, succeeded or failed.")
	}
	return count, nil
}

// TaskSearch asks for one page of a job's tasks.
type TaskSearch struct {
	State TaskFilter
	// Match is looked for in each task's name, display name and item.
	Match Match
	// After is the Next of the page before.
	After string
	Size  int
}

// TaskPage is what a TaskSearch finds.
type TaskPage struct {
	Tasks []Task `json:"tasks"`
	// Next is empty on the last page.
	Next string `json:"next,omitempty"`
}
