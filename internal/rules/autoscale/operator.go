package autoscale

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// operation is one row of the table of binary operators.
type operation struct {
	operators           []string
	left, right, result kind
	apply               func(operator string, a, b value) (value, *problem)
}

var (
	arithmetic  = []string{"+", "-", "*", "/"}
	additive    = []string{"+", "-"}
	comparisons = []string{"<", "<=", "==", ">=", ">", "!="}
)

var operations = []operation{
	{arithmetic, double, double, double, func(operator string, a, b value) (value, *problem) {
		number, p := calculate(operator, a.number, b.number)
		return doubleValue(number), p
	}},
	{[]string{"&&", "||"}, double, double, double, func(_ string, _, b value) (value, *problem) {
		// The right side is reached only when the left one did not decide.
		return truthValue(b.number != 0), nil
	}},
	{arithmetic, vector, double | vector, vector, calculateEach},
	{[]string{"*", "/"}, interval, double, interval, scaleInterval},
	{[]string{"*"}, double, interval, interval, func(operator string, a, b value) (value, *problem) {
		return scaleInterval(operator, b, a)
	}},
	{additive, interval, interval, interval, func(operator string, a, b value) (value, *problem) {
		addend := signed(operator, b.span)
		return intervalValue(a.span + addend), checkIntervalLength(float64(a.span) + float64(addend))
	}},
	{additive, timestamp, interval, timestamp, func(operator string, a, b value) (value, *problem) {
		return shiftTimestamp(a.moment, signed(operator, b.span))
	}},
	{[]string{"+"}, interval, timestamp, timestamp, func(_ string, a, b value) (value, *problem) {
		return shiftTimestamp(b.moment, a.span)
	}},
	{[]string{"-"}, timestamp, timestamp, interval, func(_ string, a, b value) (value, *problem) {
		span := a.moment.Sub(b.moment)
		return intervalValue(span), checkIntervalLength(float64(span))
	}},
	{comparisons, double, double, double, compare},
	{comparisons, str, str, double, compare},
	{comparisons, timestamp, timestamp, double, compare},
	{comparisons, interval, interval, double, compare},
}

func (o operation) fits(operator string, left, right kind) bool {
	return left.mayBe(o.left) && right.mayBe(o.right) && slices.Contains(o.operators, operator)
}

// binaryKind returns the types that an operator may yield, and a problem if no row can fit.
func binaryKind(operator string, left, right kind) (kind, *problem) {
	var result kind
	for _, o := range operations {
		if o.fits(operator, left, right) {
			result |= o.result
		}
	}
	if result == 0 {
		return 0, mismatch(operator, left, right)
	}
	return result, nil
}

func applyBinary(operator string, a, b value) (value, *problem) {
	for _, o := range operations {
		if o.fits(operator, a.kind, b.kind) {
			return o.apply(operator, a, b)
		}
	}
	return value{}, mismatch(operator, a.kind, b.kind)
}

func mismatch(operator string, left, right kind) *problem {
	advice := "Change the operator or one of its sides."
	switch both := left | right; {
	case left == double && right == vector && slices.Contains(arithmetic, operator):
		advice = "Put the vector first, or reduce it with avg, min, max or val."
	case both.mayBe(vector):
		advice = reduceAdvice
	case operator == "&&" || operator == "||":
		advice = "Make each side a comparison."
	case both == double|str:
		advice = "Write numbers without quotes."
	case both == double|interval || both == double|timestamp:
		advice = "A number becomes an interval when multiplied by a unit, as in 5 * TimeInterval_Minute."
	}
	return problemf("%s cannot be applied to %s and %s. %s", operator, left, right, advice)
}

func unaryKind(operator string, operand kind) (kind, *problem) {
	allowed := double
	if operator == "-" {
		allowed |= interval
	}
	return operand & allowed, operand.expect(allowed, "The operand of "+operator)
}

func applyUnary(operator string, v value) (value, *problem) {
	if _, p := unaryKind(operator, v.kind); p != nil {
		return value{}, p
	}
	if operator == "!" {
		return truthValue(v.number == 0), nil
	}
	v.number, v.span = -v.number, -v.span
	return v, nil
}

func calculate(operator string, a, b float64) (float64, *problem) {
	switch {
	case operator == "+":
		return a + b, nil
	case operator == "-":
		return a - b, nil
	case operator == "*":
		return a * b, nil
	case b == 0:
		return 0, problemf("The divisor is 0. Test for that first, as in b == 0 ? 0 : a / b.")
	default:
		return a / b, nil
	}
}

func calculateEach(operator string, a, b value) (value, *problem) {
	if b.kind == vector && len(a.elements) != len(b.elements) {
		return value{}, problemf("%s needs vectors of one length, but these have %d and %d elements. Take both from the same window.",
			operator, len(a.elements), len(b.elements))
	}
	results := make([]float64, len(a.elements))
	for i, left := range a.elements {
		right := b.number
		if b.kind == vector {
			right = b.elements[i]
		}
		var p *problem
		if results[i], p = calculate(operator, left, right); p != nil {
			return value{}, p
		}
	}
	return vectorValue(results), nil
}

func scaleInterval(operator string, a, b value) (value, *problem) {
	nanoseconds, p := calculate(operator, float64(a.span), b.number)
	return intervalValue(time.Duration(math.Round(nanoseconds))), cmp.Or(p, checkIntervalLength(nanoseconds))
}

func signed(operator string, span time.Duration) time.Duration {
	if operator == "-" {
		return -span
	}
	return span
}

// compare takes two values of one kind, whose unused fields are therefore equal.
func compare(operator string, a, b value) (value, *problem) {
	order := cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text), a.moment.Compare(b.moment), cmp.Compare(a.span, b.span))
	switch {
	case order < 0:
		return truthValue(operator == "<" || operator == "<=" || operator == "!="), nil
	case order > 0:
		return truthValue(operator == ">" || operator == ">=" || operator == "!="), nil
	default:
		return truthValue(operator == "==" || operator == "<=" || operator == ">="), nil
	}
}
