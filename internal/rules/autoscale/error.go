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

// Error is a syntax or evaluation error at one position in a formula.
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

// problem is an Error that has no position yet: functions and operators do not know where they are used.
type problem struct {
	code    string
	message string
	values  []wire.NameValue
}

func problemf(format string, args ...any) *problem {
	return &problem{code: AutoScalingFormulaEvaluationError, message: fmt.Sprintf(format, args...)}
}

type position struct{ line, column int }

// locate turns a problem into an Error at this position. It passes nil through.
func (p position) locate(cause *problem) *Error {
	if cause == nil {
		return nil
	}
	place := []wire.NameValue{{Name: "Line", Value: strconv.Itoa(p.line)}, {Name: "Column", Value: strconv.Itoa(p.column)}}
	return &Error{
		Code:    cause.code,
		Message: fmt.Sprintf("Line %d, column %d: %s", p.line, p.column, cause.message),
		Line:    p.line,
		Column:  p.column,
		Values:  append(place, cause.values...),
	}
}

// syntaxError is locate for a problem that Parse finds.
func (p position) syntaxError(cause *problem) *Error {
	if cause == nil {
		return nil
	}
	return p.locate(&problem{code: AutoScalingFormulaSyntaxError, message: cause.message})
}

func (p position) syntaxErrorf(format string, args ...any) *Error {
	return p.syntaxError(problemf(format, args...))
}

func (p position) tooLong(format string, args ...any) *Error {
	return p.locate(&problem{code: AutoScalingFormulaTooLong, message: fmt.Sprintf(format, args...)})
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
