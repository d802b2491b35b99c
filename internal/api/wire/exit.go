package wire

// JobAction is what a task's exit does to its job.
type JobAction string

// The job actions.
const (
	JobActionNone      JobAction = "none"
	JobActionDisable   JobAction = "disable"
	JobActionTerminate JobAction = "terminate"
)

// DependencyAction is what a task's exit does to those that depend on it.
type DependencyAction string

// The dependency actions.
const (
	Satisfy DependencyAction = "satisfy"
	Block   DependencyAction = "block"
)

// ExitOptions says what happens after a task has ended in a given way.
type ExitOptions struct {
	JobAction        JobAction        `json:"jobAction,omitempty"`
	DependencyAction DependencyAction `json:"dependencyAction,omitempty"`
}

// ExitConditions picks ExitOptions by how a task's last try ended.
type ExitConditions struct {
	ExitCodes          []ExitCode      `json:"exitCodes,omitempty"`
	ExitCodeRanges     []ExitCodeRange `json:"exitCodeRanges,omitempty"`
	PreProcessingError *ExitOptions    `json:"preProcessingError,omitempty"`
	FileUploadError    *ExitOptions    `json:"fileUploadError,omitempty"`
	// Default covers every other failure.
	Default *ExitOptions `json:"default,omitempty"`
}

// ExitCode gives the options of one code.
type ExitCode struct {
	Code        int         `json:"code"`
	ExitOptions ExitOptions `json:"exitOptions"`
}

// ExitCodeRange gives the options of many codes.
type ExitCodeRange struct {
	Range
	ExitOptions ExitOptions `json:"exitOptions"`
}

// Range includes both of its ends.
type Range struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// Holds reports whether n is in the range.
func (r Range) Holds(n int) bool {
	return r.Start <= n && n <= r.End
}

// EachExitOption visits every set of options in the conditions, which may be nil.
func EachExitOption(conditions *ExitConditions, visit func(*ExitOptions)) {
	if conditions == nil {
		return
	}
	for i := range conditions.ExitCodes {
		visit(&conditions.ExitCodes[i].ExitOptions)
	}
	for i := range conditions.ExitCodeRanges {
		visit(&conditions.ExitCodeRanges[i].ExitOptions)
	}
	for _, options := range []*ExitOptions{conditions.PreProcessingError, conditions.FileUploadError, conditions.Default} {
		if options != nil {
			visit(options)
		}
	}
}
