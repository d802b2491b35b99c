// Package autoscale is the Azure Batch autoscale formula language.
//
// Parse reports the errors that can be found without a pool, and Evaluate turns
// a pool's figures into its targets. The package does no I/O, reads no clock
// and draws no random numbers: all of that comes in through Inputs.
package autoscale

import (
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// The limits on a formula's text. The first two are Azure's.
const (
	// MaxLength is in characters. CRLF counts as one, and a leading byte order mark as none.
	MaxLength = 8192
	// MaxStatements leaves out empty statements.
	MaxStatements = 100
	// MaxDepth bounds how far parentheses, calls, signs and conditions nest.
	MaxDepth = 100
)

// DefaultSamplePeriod is the time between two samples on Azure.
const DefaultSamplePeriod = 30 * time.Second

// Formula is a checked formula. It never changes, so it is safe for concurrent use.
type Formula struct {
	statements []statement
	uses       []Metric
}

// Sample is a metric's value at one moment.
type Sample struct {
	At    time.Time
	Value float64
}

// Inputs is all that a run knows of its pool and of the world.
type Inputs struct {
	Now time.Time
	// SamplePeriod is the time between two samples. 0 means DefaultSamplePeriod.
	SamplePeriod time.Duration

	TargetDedicated    int
	TargetLowPriority  int
	CurrentDedicated   int
	CurrentLowPriority int
	TaskSlotsPerNode   int
	// Deallocation is what $NodeDeallocationOption starts as. Empty means requeue.
	Deallocation wire.Deallocation

	// Samples gives a metric's history, oldest first. A run asks at most once for each
	// metric, and neither changes nor keeps the slice. Nil means that there is no history.
	Samples func(metric Metric) []Sample
	// Random gives a number from 0 to 1. Nil makes rand() 0.5.
	Random func() float64
}

// Result is what a run decided.
type Result struct {
	// The targets are whole numbers from 0 to math.MaxInt32. A target that the formula does not assign stays as in Inputs.
	TargetDedicated   int
	TargetLowPriority int
	Deallocation      wire.Deallocation
	// Text is the "results" property of Batch's AutoScaleRun.
	Text string
}

// Parse reads and checks a formula, and reports its first error.
func Parse(text string) (*Formula, *Error) {
	tokens, err := tokenize(text)
	if err != nil {
		return nil, err
	}
	statements, err := parseStatements(tokens)
	if err != nil {
		return nil, err
	}
	uses, err := checkStatements(statements)
	if err != nil {
		return nil, err
	}
	return &Formula{statements: statements, uses: uses}, nil
}

// Uses lists by name the metrics that a run may ask Inputs.Samples for. A plain
// variable such as $CurrentDedicatedNodes is listed only if a method is called on it.
func (f *Formula) Uses() []Metric {
	return slices.Clone(f.uses)
}

// Evaluate runs the formula once. A run that fails decides nothing.
func (f *Formula) Evaluate(in Inputs) (Result, *Error) {
	r := newRun(in)
	for _, s := range f.statements {
		if err := r.execute(s); err == errStopped {
			break
		} else if err != nil {
			return Result{}, err
		}
	}
	return r.result(), nil
}
