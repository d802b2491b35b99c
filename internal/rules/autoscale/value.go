package autoscale

import (
	"math"
	"slices"
	"strings"
	"time"
)

// kind is a set of types. A value has one type, but before a run "c ? 1 : time()" has two.
type kind uint8

const (
	double kind = 1 << iota
	vector
	str
	timestamp
	interval

	// anyKind is what stop() counts as: it gives no value, so no use of it can be wrong.
	anyKind = double | vector | str | timestamp | interval
)

func (k kind) mayBe(other kind) bool {
	return k&other != 0
}

func (k kind) String() string {
	var names []string
	for i, name := range []string{"a double", "a vector", "a string", "a timestamp", "an interval"} {
		if k.mayBe(1 << i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// expect is the type check that Parse and Evaluate share.
func (k kind) expect(wanted kind, subject string) *problem {
	switch {
	case k.mayBe(wanted):
		return nil
	case k == vector && wanted == double:
		return problemf("%s must be a double, not a vector. %s", subject, reduceAdvice)
	default:
		return problemf("%s must be %s, not %s.", subject, wanted, k)
	}
}

const reduceAdvice = "Reduce the vector with avg, min, max or val."

// value uses the one field that its kind calls for. Elements are shared, so they are never changed.
type value struct {
	kind     kind
	number   float64
	elements []float64
	text     string
	moment   time.Time
	span     time.Duration
}

func doubleValue(number float64) value       { return value{kind: double, number: number} }
func vectorValue(elements []float64) value   { return value{kind: vector, elements: elements} }
func stringValue(text string) value          { return value{kind: str, text: text} }
func timestampValue(moment time.Time) value  { return value{kind: timestamp, moment: moment.UTC()} }
func intervalValue(span time.Duration) value { return value{kind: interval, span: span} }

func truthValue(holds bool) value {
	if holds {
		return doubleValue(1)
	}
	return doubleValue(0)
}

func (v value) finite() bool {
	notFinite := func(number float64) bool { return math.IsNaN(number) || math.IsInf(number, 0) }
	return !notFinite(v.number) && !slices.ContainsFunc(v.elements, notFinite)
}
