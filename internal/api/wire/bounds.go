package wire

import (
	"math"
	"time"
)

// MaxNesting is how deep a value may nest. The JSON and protobuf decoders stop at
// 10,000 levels, and a value is stored and sent inside others.
const MaxNesting = 9000

// The range of times that can be sent. JSON has four digits for a year, and .NET overflows on anything after LastTime.
var (
	firstTime = time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)
	// LastTime stands for "never".
	LastTime = time.Date(9999, time.December, 31, 23, 59, 59, 999_999_900, time.UTC)
)

// ClampTime gives, in UTC, the nearest time that can be stored and sent.
func ClampTime(t time.Time) time.Time {
	switch {
	case t.Before(firstTime):
		return firstTime
	case t.After(LastTime):
		return LastTime
	}
	return t.UTC()
}

// addCounts adds two counts. It stops at the largest value instead of wrapping, and treats a negative count as 0.
func addCounts[T ~int64](a, b T) T {
	a, b = max(0, a), max(0, b)
	return a + min(b, math.MaxInt64-a)
}

// addAmounts is addCounts for floats. It stops at the largest finite value, since JSON has no infinity.
func addAmounts(a, b float64) float64 {
	return min(max(0, a)+max(0, b), math.MaxFloat64)
}
