package autoscale_test

import (
	"math"
	"strings"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

func wantFailures(t *testing.T, in autoscale.Inputs, cases map[string]string) {
	t.Helper()
	for text, message := range cases {
		_, err := parse(t, text).Evaluate(in)
		wantError(t, text, err, "AutoScalingFormulaEvaluationError", message)
	}
}

func TestImpossibleArithmeticFailsTheRun(t *testing.T) {
	const (
		zero      = "The divisor is 0. Test for that first, as in b == 0 ? 0 : a / b."
		notFinite = "The result is not a finite number. Look for an overflow, or a logarithm of 0 or less."
		tooLong   = "The interval is longer than 290 years. Use a shorter one."
	)
	wantFailures(t, sampled(now, histories{autoscale.CPUPercent: {math.NaN()}}), map[string]string{
		"x = 1 / $CurrentDedicatedNodes":         "Line 1, column 7: " + zero,
		"x = lg(2, 4) / lg(2, 1)":                "Line 1, column 14: " + zero,
		"x = TimeInterval_Day / 0":               "Line 1, column 22: " + zero,
		"x = 1e308 * 10":                         "Line 1, column 11: " + notFinite,
		"x = max(1, log(0))":                     "Line 1, column 12: " + notFinite,
		"x = ln(1, -1)":                          "Line 1, column 5: " + notFinite,
		"x = $CPUPercent":                        "Line 1, column 5: " + notFinite,
		"x = 1e300 * TimeInterval_Year":          "Line 1, column 11: " + tooLong,
		"a = TimeInterval_Year * 200; x = a + a": "Line 1, column 36: " + tooLong,
		`x = time("1600") - time()`:              "Line 1, column 18: " + tooLong,
		`x = time("9999") + TimeInterval_Year`:   "Line 1, column 18: The timestamp is outside the years 1 to 9999. Use a shorter interval.",
		"x = lg(1, 2) + lg(1, 2, 3)": "Line 1, column 14: + needs vectors of one length, but these have 2 and 3 elements. " +
			"Take both from the same window.",
	})
}

func TestBadArgumentValuesFailTheRun(t *testing.T) {
	const advice = " Test len(v) first, or add a fallback as in max(0, v)."
	wantFailures(t, autoscale.Inputs{Now: now}, map[string]string{
		"x = avg($ActiveTasks.GetSample(1))": "Line 1, column 5: The function needs 1 or more values, and got 0." + advice,
		"x = percentile(lg(), 50)":           "Line 1, column 5: The function needs 1 or more values, and got 0." + advice,
		"x = std(1)":                         "Line 1, column 5: The function needs 2 or more values, and got 1." + advice,
		"x = val(lg(1, 2), 2)":               "Line 1, column 5: A vector of length 2 has no element 2. Count from 0, and test len(v) first.",
		"x = val(lg(1, 2), -1)":              "Line 1, column 5: A vector of length 2 has no element -1. Count from 0, and test len(v) first.",
		"x = percentile(lg(1, 2), -1)":       "Line 1, column 5: -1 is not a percentage. Use a number from 0 to 100.",
		"x = $ActiveTasks.GetSample(-1)":     "Line 1, column 18: -1 is not a count of samples. Use 0 or more.",
		`s = "noon"; x = time(s)`: `Line 1, column 17: "noon" is not a time. ` +
			`Write it like "2025-03-04T14:30:00Z" or "Tue, 04 Mar 2025 14:30:00 GMT".`,
	})
}

func TestTypeErrorsThatDependOnABranchFailTheRun(t *testing.T) {
	const s = "s = 1 ? \"a\" : 0 ? 1 : time();\n"
	wantFailures(t, autoscale.Inputs{Now: now}, map[string]string{
		s + "x = s * 2":            "Line 2, column 7: * cannot be applied to a string and a double. Write numbers without quotes.",
		s + "x = s && 1":           "Line 2, column 7: && cannot be applied to a string and a double. Make each side a comparison.",
		s + "x = !s":               "Line 2, column 5: The operand of ! must be a double, not a string.",
		s + "x = s ? 1 : 2":        "Line 2, column 7: The condition before ? must be a double, not a string.",
		s + "x = s.day":            "Line 2, column 7: The value before .day must be a timestamp, not a string.",
		s + "x = sum(s)":           "Line 2, column 5: sum cannot take a string. Write sum(a, b, ...) with doubles and vectors.",
		s + "$TargetDedicated = s": "Line 2, column 1: $TargetDedicated must be a double, not a string.",
		s + "$NodeDeallocationOption = s": `Line 2, column 1: "a" is not a deallocation option. ` +
			`Use one of: requeue, terminate, taskcompletion, retaineddata.`,
	})
}

func TestGrowingVectorsFailTheRun(t *testing.T) {
	const message = "The run has handled more than 2000000 vector elements. Use shorter windows or fewer vectors."
	wantFailures(t, sampled(now, histories{autoscale.ActiveTasks: repeat(1, 4000)}), map[string]string{
		"v = ceil(1, 1);" + strings.Repeat("\nv = ceil(v, v);", 99):                       "Line 19, column 5: " + message,
		"v = $ActiveTasks.GetSample(4000);\nx = sum(" + strings.Repeat("v,", 4000) + "v)": "Line 2, column 1007: " + message,
	})
}

func TestEveryStatementCanAverageADayOfSamples(t *testing.T) {
	text := strings.Repeat("$TargetDedicatedNodes = avg($ActiveTasks.GetSample(TimeInterval_Day) * 2);", 100)
	if got := evaluate(t, text, sampled(now, histories{autoscale.ActiveTasks: repeat(3, 2880)})).TargetDedicated; got != 6 {
		t.Errorf("got %d nodes, want 6", got)
	}
}
