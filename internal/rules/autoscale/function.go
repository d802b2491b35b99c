package autoscale

import (
	"math"
	"slices"
	"time"
)

type function struct {
	signature
	call func(in Inputs, args []value) (value, *problem)
}

const listItem = double | vector

var functions = map[string]function{
	"avg":   statistic(1, mean),
	"min":   statistic(1, slices.Min[[]float64]),
	"max":   statistic(1, slices.Max[[]float64]),
	"range": statistic(1, func(list []float64) float64 { return slices.Max(list) - slices.Min(list) }),
	"std":   statistic(2, sampleDeviation),
	"sum":   statistic(0, sum),
	"norm":  statistic(0, func(list []float64) float64 { return math.Sqrt(sumOfSquares(list, 0)) }),
	"len":   statistic(0, func(list []float64) float64 { return float64(len(list)) }),

	"lg":    elementwise(math.Log2),
	"ln":    elementwise(math.Log),
	"log":   elementwise(log10),
	"ceil":  elementwise(math.Ceil),
	"floor": elementwise(math.Floor),
	"round": elementwise(math.Round),

	"val": {signature{usage: "%s(vector, index)", forms: []form{returns(double, vector, double)}}, elementAt},
	"percentile": {signature{
		usage:      "%s(vector, percent)",
		forms:      []form{returns(double, vector, double)},
		checkValue: func(_ int, arg value) *problem { return checkPercent(arg) },
	}, percentile},
	"time": {signature{
		usage: `%[1]s() or %[1]s("2025-03-04T14:30:00Z")`,
		forms: []form{returns(timestamp), returns(timestamp, str)},
		checkValue: func(_ int, arg value) *problem {
			_, p := parseTime(arg.text, time.Time{})
			return p
		},
	}, timeOf},
	"rand": {signature{usage: "%s()", forms: []form{returns(double)}}, random},
}

func flatten(args []value) []float64 {
	var list []float64
	for _, arg := range args {
		if arg.kind == double {
			list = append(list, arg.number)
		}
		list = append(list, arg.elements...)
	}
	return list
}

// statistic makes a function that reduces a list of at least so many values to a double.
func statistic(least int, reduce func([]float64) float64) function {
	list := form{rest: listItem, result: double}
	if least > 0 {
		list.params = []kind{listItem}
	}
	return function{
		signature{usage: "%s(a, b, ...) with doubles and vectors", forms: []form{list}},
		func(_ Inputs, args []value) (value, *problem) {
			values := flatten(args)
			if len(values) < least {
				return value{}, tooFewValues(least, len(values))
			}
			return doubleValue(reduce(values)), nil
		},
	}
}

func tooFewValues(least, have int) *problem {
	return problemf("The function needs %d or more values, and got %d. Test len(v) first, or add a fallback as in max(0, v).", least, have)
}

// elementwise makes a function that gives a double for one double, and a vector for any other list.
func elementwise(apply func(float64) float64) function {
	return function{
		signature{usage: "%s(a, ...) with doubles and vectors", forms: []form{
			returns(double, double),
			returns(vector, vector),
			returns(vector),
			{params: []kind{listItem, listItem}, rest: listItem, result: vector},
		}},
		func(_ Inputs, args []value) (value, *problem) {
			if len(args) == 1 && args[0].kind == double {
				return doubleValue(apply(args[0].number)), nil
			}
			values := flatten(args)
			for i, number := range values {
				values[i] = apply(number)
			}
			return vectorValue(values), nil
		},
	}
}

func sum(list []float64) float64 {
	total := 0.0
	for _, number := range list {
		total += number
	}
	return total
}

func mean(list []float64) float64 {
	return sum(list) / float64(len(list))
}

func sumOfSquares(list []float64, center float64) float64 {
	total := 0.0
	for _, number := range list {
		total += (number - center) * (number - center)
	}
	return total
}

func sampleDeviation(list []float64) float64 {
	return math.Sqrt(sumOfSquares(list, mean(list)) / float64(len(list)-1))
}

// log10 is exact for powers of ten. math.Log10(1000) is just under 3, which would be cut to 2 nodes.
func log10(number float64) float64 {
	logarithm := math.Log10(number)
	if whole := math.Round(logarithm); math.Pow(10, whole) == number {
		return whole
	}
	return logarithm
}

func elementAt(_ Inputs, args []value) (value, *problem) {
	elements, index := args[0].elements, args[1].number
	if index < 0 || index >= float64(len(elements)) {
		return value{}, problemf("A vector of length %d has no element %s. Count from 0, and test len(v) first.", len(elements), formatDouble(index))
	}
	return doubleValue(elements[int(index)]), nil
}

// percentile uses the nearest rank, so its result is always one of the elements.
func percentile(_ Inputs, args []value) (value, *problem) {
	sorted := slices.Sorted(slices.Values(args[0].elements))
	if len(sorted) == 0 {
		return value{}, tooFewValues(1, 0)
	}
	rank := int(math.Ceil(args[1].number * float64(len(sorted)) / 100))
	return doubleValue(sorted[max(rank, 1)-1]), nil
}

func timeOf(in Inputs, args []value) (value, *problem) {
	if len(args) == 0 {
		return timestampValue(in.Now), nil
	}
	moment, p := parseTime(args[0].text, in.Now)
	return timestampValue(moment), p
}

func random(in Inputs, _ []value) (value, *problem) {
	if in.Random == nil {
		return doubleValue(0.5), nil
	}
	return doubleValue(in.Random()), nil
}
