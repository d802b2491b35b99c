package autoscale

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// The codes of an Error. Parse gives the first two, and Evaluate the others.
const (
	AutoScalingFormulaSyntaxError     = "AutoScalingFormulaSyntaxError"
	AutoScalingFormulaTooLong         = "AutoScalingFormulaTooLong"
	InsufficientSampleData            = "InsufficientSampleData"
	AutoScalingFormulaEvaluationError = "AutoScalingFormulaEvaluationError"
)

// Error is a fault at one place in a formula.
type Error struct {
	Code string
	// Message stands by itself: "Line 1, column 5: ", then the cause and the remedy.
	Message string
	// Line and Column count from 1, in characters.
	Line, Column int
	// Values holds Line and Column. InsufficientSampleData adds Variable, WantedPercent and ReceivedPercent.
	Values []wire.NameValue
}

// Error gives the message, which starts with the line and column.
func (e *Error) Error() string {
	return e.Message
}

// fault is an Error that has no place yet: functions and operators do not know where they are used.
type fault struct {
	code    string
	message string
	values  []wire.NameValue
}

func faultf(format string, args ...any) *fault {
	return &fault{code: AutoScalingFormulaEvaluationError, message: fmt.Sprintf(format, args...)}
}

type position struct{ line, column int }

// fail gives a fault its place. It passes nil through.
func (p position) fail(f *fault) *Error {
	if f == nil {
		return nil
	}
	place := []wire.NameValue{{Name: "Line", Value: strconv.Itoa(p.line)}, {Name: "Column", Value: strconv.Itoa(p.column)}}
	return &Error{
		Code:    f.code,
		Message: fmt.Sprintf("Line %d, column %d: %s", p.line, p.column, f.message),
		Line:    p.line,
		Column:  p.column,
		Values:  append(place, f.values...),
	}
}

// refuse is fail for a fault that is found before any run.
func (p position) refuse(f *fault) *Error {
	if f == nil {
		return nil
	}
	return p.fail(&fault{code: AutoScalingFormulaSyntaxError, message: f.message})
}

func (p position) refusef(format string, args ...any) *Error {
	return p.refuse(faultf(format, args...))
}

func (p position) tooLong(format string, args ...any) *Error {
	return p.fail(&fault{code: AutoScalingFormulaTooLong, message: fmt.Sprintf(format, args...)})
}

// suggest offers the known name that is nearest to a wrong one, or other advice if none is near.
func suggest(name string, known []string, otherwise string) string {
	fold := func(name string) string { return strings.ToLower(strings.TrimPrefix(name, "$")) }
	advice, best := otherwise, 0.55
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		if similarity := levenshtein.Match(fold(name), fold(candidate), nil); similarity > best {
			advice, best = "Did you mean "+candidate+"?", similarity
		}
	}
	return advice
}

func useOneOf(names []string) string {
	return "Use one of: " + strings.Join(names, ", ") + "."
}
