package autoscale_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

// aged gives every metric one sample for each age in seconds, with the age as its value.
func aged(ages ...float64) autoscale.Inputs {
	var samples []autoscale.Sample
	for _, age := range ages {
		samples = append(samples, autoscale.Sample{At: now.Add(-time.Duration(age * float64(time.Second))), Value: age})
	}
	return autoscale.Inputs{Now: now, Samples: func(autoscale.Metric) []autoscale.Sample { return samples }}
}

func TestGetSampleByCountTakesWhatThereIs(t *testing.T) {
	wantValues(t, aged(9000, 8000, 7000), map[string]string{
		"$ActiveTasks.GetSample(2)": "[8000,7000]", "$ActiveTasks.GetSample(1.9)": "[7000]",
		"$ActiveTasks.GetSample(0)": "[]", "$ActiveTasks.GetSample(1e300)": "[9000,8000,7000]",
	})
	wantValues(t, autoscale.Inputs{Now: now}, map[string]string{"$ActiveTasks.GetSample(1)": "[]"})
}

func TestWindowLeavesOutItsOlderEnd(t *testing.T) {
	wantValues(t, aged(150, 120, 90, 60, 30, 0), map[string]string{
		"$ActiveTasks.GetSample(TimeInterval_Minute)":                                   "[30,0]",
		"$ActiveTasks.GetSample(TimeInterval_Minute, 2 * TimeInterval_Minute)":          "[90,60]",
		"$ActiveTasks.GetSample(2 * TimeInterval_Minute, TimeInterval_Minute)":          "[90,60]",
		`$ActiveTasks.GetSample(time("2025-03-04T14:29Z"))`:                             "[30,0]",
		`$ActiveTasks.GetSample(time("2025-03-04T14:28Z"), time("2025-03-04T14:29Z"))`:  "[90,60]",
		`$ActiveTasks.GetSample(time("2025-03-04T14:28Z"), TimeInterval_Minute)`:        "[90,60]",
		`$ActiveTasks.GetSample(TimeInterval_Minute, time("2030"))`:                     "[30,0]",
		"$ActiveTasks.GetSample(TimeInterval_Hour, 5)":                                  "[150,120,90,60,30,0]",
		"$ActiveTasks.GetSample(2 * TimeInterval_Minute, 4 * TimeInterval_Minute, 50)":  "[150,120]",
		"$ActiveTasks.GetSample(TimeInterval_Hour, TimeInterval_Day, 0)":                "[]",
		"$ActiveTasks.GetSamplePercent(TimeInterval_Minute, 5 * TimeInterval_Minute)":   "50",
		"$ActiveTasks.GetSamplePercent(TimeInterval_Zero)":                              "0",
		"$ActiveTasks.GetSamplePercent(TimeInterval_Second)":                            "100",
		"$ActiveTasks.GetSamplePercent(TimeInterval_Zero, 10 * TimeInterval_Minute)":    "30",
		`$ActiveTasks.GetSamplePercent(time() - 4 * TimeInterval_Minute, time("2030"))`: "75",
	})
}

func TestSamplePercentForgivesJitterButNotGaps(t *testing.T) {
	for name, c := range map[string]struct {
		ages []float64
		want string
	}{
		"on time":                 {[]float64{120, 90, 60, 30, 0}, "100"},
		"both edges just missed":  {[]float64{120.4, 89, 61, 30.3}, "100"},
		"both edges just reached": {[]float64{119.8, 90, 60, 30, 0.1}, "100"},
		"always late":             {[]float64{140, 105, 70, 35}, "100"},
		"a young pool":            {[]float64{85, 55, 25}, "75"},
		"one missed in between":   {[]float64{120, 90, 30, 0}, "75"},
		"the first one missed":    {[]float64{120, 60, 30, 0}, "75"},
		"the newest minute lacks": {[]float64{150, 120, 90, 60}, "50"},
		"only older samples":      {[]float64{150, 120}, "0"},
		"more than expected":      {[]float64{50, 40, 30, 20, 10, 0}, "100"},
	} {
		t.Run(name, func(t *testing.T) {
			wantValues(t, aged(c.ages...), map[string]string{"$ActiveTasks.GetSamplePercent(2 * TimeInterval_Minute)": c.want})
		})
	}
}

func TestShorterPeriodExpectsMoreSamples(t *testing.T) {
	in := aged(2, 1, 0)
	in.SamplePeriod = time.Second
	wantValues(t, in, map[string]string{
		"$ActiveTasks.GetSamplePeriod()": "PT1S", "$ActiveTasks.GetSamplePercent(10 * TimeInterval_Second)": "30",
	})
}

func TestHistoryEndsNow(t *testing.T) {
	wantValues(t, aged(60, 30, -30), map[string]string{
		"$ActiveTasks": "30", "$ActiveTasks.Count()": "2", "$ActiveTasks.GetSamplePeriod()": "PT30S",
		"$ActiveTasks.HistoryBeginTime()": "2025-03-04T14:29:00.000Z",
	})
}

func TestEachMetricIsAskedForOnceUnderItsName(t *testing.T) {
	if len(autoscale.Metrics) != 21 {
		t.Errorf("there are %d metrics, want 21", len(autoscale.Metrics))
	}
	for _, metric := range autoscale.Metrics {
		var asked []autoscale.Metric
		in := autoscale.Inputs{Samples: func(metric autoscale.Metric) []autoscale.Sample {
			asked = append(asked, metric)
			return nil
		}}
		evaluate(t, "a = $"+string(metric)+".Count(); b = $"+string(metric)+".GetSample(1)", in)
		if len(asked) != 1 || asked[0] != metric {
			t.Errorf("$%s asked for %v", metric, asked)
		}
	}
}

func TestPlainVariablesAreCurrentAsNumbersAndSampledByMethods(t *testing.T) {
	in := sampled(now, histories{autoscale.CurrentDedicatedNodes: {8, 9}})
	in.CurrentDedicated, in.CurrentLowPriority, in.TaskSlotsPerNode = 1, 2, 3
	wantValues(t, in, map[string]string{
		"$CurrentDedicatedNodes": "1", "$CurrentDedicated": "1", "$CurrentLowPriorityNodes": "2", "$TaskSlotsPerNode": "3",
		"$CurrentDedicatedNodes.GetSample(2)": "[8,9]", "$CurrentDedicated.GetSample(1)": "[9]",
	})
}

func TestMissingSamplesAreReportedAtTheVariable(t *testing.T) {
	const none = "$FailedTasks has too few samples: 100% wanted, 0% received. It has none yet. Test $FailedTasks.Count() first."
	for text, message := range map[string]string{
		"x = 1 + $FailedTasks":                "Line 1, column 9: " + none,
		"x = $FailedTasks.HistoryBeginTime()": "Line 1, column 5: " + none,
		"w = 90 * TimeInterval_Second;\nx = $ActiveTasks.GetSample(w, 67)": "Line 2, column 5: $ActiveTasks has too few samples: " +
			"67% wanted, 66% received. " +
			"Test GetSamplePercent for the same window first, or ask for a lower percentage.",
	} {
		_, err := parse(t, text).Evaluate(sampled(now, histories{autoscale.ActiveTasks: {1, 1}}))
		wantError(t, text, err, "InsufficientSampleData", message)
	}
}
