package autoscale_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

func TestUnknownNamesGetTheNearestKnownOne(t *testing.T) {
	wantRefusals(t, map[string]string{
		"x = $PendingTask.GetSample(1)": "Line 1, column 5: $PendingTask has no value here. Did you mean $PendingTasks?",
		"x = ActiveTasks":               "Line 1, column 5: ActiveTasks has no value here. Did you mean $ActiveTasks?",
		"x = $targetdedicatednodes":     "Line 1, column 5: $targetdedicatednodes has no value here. Did you mean $TargetDedicatedNodes?",
		"x = TimeInterval_Minutes":      "Line 1, column 5: TimeInterval_Minutes has no value here. Did you mean TimeInterval_Minute?",
		"load = 1;\nx = $load":          "Line 2, column 5: $load has no value here. Did you mean load?",
		"x = y; y = 1":                  "Line 1, column 5: y has no value here. Assign it in an earlier statement.",
		"x = 1 ? 2 : x":                 "Line 1, column 13: x has no value here. Assign it in an earlier statement.",
		"x = Max(1)":                    "Line 1, column 5: Max is not a function. Did you mean max?",
		"x = pow(2, 3)": "Line 1, column 5: pow is not a function. " +
			"Use one of: avg, ceil, floor, len, lg, ln, log, max, min, norm, percentile, rand, range, round, std, sum, time, val, stop.",
		"x = $ActiveTasks.GetSamples(1)": "Line 1, column 18: GetSamples is not a method. Did you mean GetSample?",
		"x = time().hours":               "Line 1, column 12: hours is not a member of a timestamp. Did you mean hour?",
	})
}

func TestKnownNamesUsedWronglyAreRefused(t *testing.T) {
	const needsMetric = "Count is a method of the read-only service variables. Call it on one, as in $PendingTasks.Count."
	wantRefusals(t, map[string]string{
		"x = time":                          "Line 1, column 5: time is a function. Call it with parentheses.",
		"x = $ActiveTasks.Count":            "Line 1, column 18: Count is a method. Call it with parentheses.",
		"x = time().hour()":                 "Line 1, column 12: hour is a member, not a method. Remove the parentheses.",
		"x = Count()":                       "Line 1, column 5: " + needsMetric,
		"a = $ActiveTasks; x = a.Count()":   "Line 1, column 25: " + needsMetric,
		"x = $TargetDedicatedNodes.Count()": "Line 1, column 27: " + needsMetric,
		"$ActiveTasks = 1": "Line 1, column 1: $ActiveTasks is read-only. " +
			"Assign $TargetDedicatedNodes, $TargetLowPriorityNodes or a name of your own.",
		"$CurrentDedicated = 1": "Line 1, column 1: $CurrentDedicated is read-only. " +
			"Assign $TargetDedicatedNodes, $TargetLowPriorityNodes or a name of your own.",
		"TimeInterval_Day = 1": "Line 1, column 1: TimeInterval_Day is a constant, so it cannot be assigned. Choose another name.",
		"requeue = 1":          "Line 1, column 1: requeue is a constant, so it cannot be assigned. Choose another name.",
	})
}

func TestWrongArgumentsAreRefusedWithTheRightCall(t *testing.T) {
	const getSample = "Write GetSample(count) or GetSample(start [, end] [, percent]), where start and end are intervals or timestamps."
	wantRefusals(t, map[string]string{
		"x = avg()": "Line 1, column 5: avg cannot take 0 arguments. Write avg(a, b, ...) with doubles and vectors.",
		"x = max(1, 2, time())": "Line 1, column 5: max cannot take a double and a timestamp. " +
			"Write max(a, b, ...) with doubles and vectors.",
		"x = rand(1)":                          "Line 1, column 5: rand cannot take 1 argument. Write rand().",
		"x = val(1, 0)":                        "Line 1, column 5: val cannot take a double. Write val(vector, index).",
		"x = time(2025)":                       `Line 1, column 5: time cannot take a double. Write time() or time("2025-03-04T14:30:00Z").`,
		"x = $ActiveTasks.GetSample()":         "Line 1, column 18: GetSample cannot take 0 arguments. " + getSample,
		"x = $ActiveTasks.GetSample(1,time())": "Line 1, column 18: GetSample cannot take a double and a timestamp. " + getSample,
		"x = $ActiveTasks.GetSamplePercent(5)": "Line 1, column 18: GetSamplePercent cannot take a double. " +
			"Write GetSamplePercent(start [, end]), where start and end are intervals or timestamps.",
	})
}

func TestBadLiteralArgumentsAreRefused(t *testing.T) {
	const advice = ` is not a time. Write it like "2025-03-04T14:30:00Z" or "Tue, 04 Mar 2025 14:30:00 GMT".`
	wantRefusals(t, map[string]string{
		`x = time("2025-02-30")`:                            `Line 1, column 10: "2025-02-30"` + advice,
		`x = time("4 Mar 2025 14:30 CET")`:                  `Line 1, column 10: "4 Mar 2025 14:30 CET"` + advice,
		"x = percentile(lg(1, 2), 101)":                     "Line 1, column 26: 101 is not a percentage. Use a number from 0 to 100.",
		"x = $ActiveTasks.GetSample(TimeInterval_Day, 150)": "Line 1, column 46: 150 is not a percentage. Use a number from 0 to 100.",
	})
}

func TestBadDeallocationOptionsAreRefused(t *testing.T) {
	const options = " Use one of: requeue, terminate, taskcompletion, retaineddata."
	wantRefusals(t, map[string]string{
		"$NodeDeallocationOption = TaskCompletion":        `Line 1, column 27: "TaskCompletion" is not a deallocation option.` + options,
		`$NodeDeallocationOption = "wait"`:                `Line 1, column 27: "wait" is not a deallocation option.` + options,
		"$NodeDeallocationOption = 1 ? requeue : 2":       `Line 1, column 41: "2" is not a deallocation option.` + options,
		"$NodeDeallocationOption = 1 ? drain : terminate": `Line 1, column 31: "drain" is not a deallocation option.` + options,
		"x = 1; $NodeDeallocationOption = x":              "Line 1, column 34: $NodeDeallocationOption cannot be a double." + options,
	})
}

func TestCertainTypeErrorsAreRefused(t *testing.T) {
	const (
		reduce = " Reduce the vector with avg, min, max or val."
		unit   = " A number becomes an interval when multiplied by a unit, as in 5 * TimeInterval_Minute."
	)
	wantRefusals(t, map[string]string{
		"$TargetDedicatedNodes = $ActiveTasks.GetSample(1)": "Line 1, column 1: $TargetDedicatedNodes must be a double, not a vector." + reduce,
		`$TargetLowPriority = 1 ? "2" : time()`:             "Line 1, column 1: $TargetLowPriority must be a double, not a string or a timestamp.",
		"v = lg(1, 2);\nx = v > 0":                          "Line 2, column 7: > cannot be applied to a vector and a double." + reduce,
		"x = 2 * lg(1, 2)": "Line 1, column 7: * cannot be applied to a double and a vector. " +
			"Put the vector first, or reduce it with avg, min, max or val.",
		"x = time() + 5":           "Line 1, column 12: + cannot be applied to a timestamp and a double." + unit,
		"x = TimeInterval_Day > 5": "Line 1, column 22: > cannot be applied to an interval and a double." + unit,
		`x = "1" + 1`: "Line 1, column 9: + cannot be applied to a string and a double. " +
			"Write numbers without quotes.",
		"x = time() + time()": "Line 1, column 12: + cannot be applied to a timestamp and a timestamp. " +
			"Change the operator or one of its sides.",
		"x = 1 && time()": "Line 1, column 7: && cannot be applied to a double and a timestamp. " +
			"Make each side a comparison.",
		"x = -time()":                   "Line 1, column 5: The operand of - must be a double or an interval, not a timestamp.",
		"x = !TimeInterval_Day":         "Line 1, column 5: The operand of ! must be a double, not an interval.",
		`x = "a" ? 1 : 2`:               "Line 1, column 9: The condition before ? must be a double, not a string.",
		"x = time(); x = 1; y = x.hour": "Line 1, column 26: The value before .hour must be a timestamp, not a double.",
	})
}

func TestWhatMayWorkIsAccepted(t *testing.T) {
	for _, text := range []string{
		"x = rand() < 1 ? time() : 0; y = x.hour",
		"x = 1; x = time(); y = x.hour",
		"n = 0; x = n > 0 ? 10 / n : 0",
		`s = "never"; x = s == "never" ? time() : time(s)`,
		"max = 3; stop = 2; x = max(max, stop)",
		"ActiveTasks = 1; $requeue = 2",
		// One branch is a vector and the other a double, and max takes both.
		"n = $ActiveTasks.Count() ? $ActiveTasks.GetSample(1) : 0; $TargetDedicatedNodes = max(n)",
	} {
		evaluate(t, text, autoscale.Inputs{Now: now})
	}
}
