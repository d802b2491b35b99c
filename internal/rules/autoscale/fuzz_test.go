package autoscale_test

import (
	"math"
	"slices"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

func FuzzFormula(f *testing.F) {
	for _, seed := range []string{
		guardedAverage, nodesForSlots, officeHours, startupGrace, halveWhenIdle,
		replaceLost, growWhenHot, vectorSums, strictAverage, stopEarly,
		"\ufeffx = 1e308; // note\r\ny = x > 0 ? stop() : “a”",
		"v = ceil(1, 2); v = lg(v, v) / v; x = percentile(v, 50) + std(v) * norm(v)",
		`s = rand() ? "2025" : time(); x = $DiskBytes.GetSample(time(s), -TimeInterval_Year, 0); $NodeDeallocationOption = s`,
		"x = $CurrentDedicated.HistoryBeginTime() + $FailedTasks.GetSamplePeriod() * $FailedTasks.Count()",
	} {
		f.Add(seed, uint8(20))
	}
	f.Fuzz(func(t *testing.T, text string, held uint8) {
		formula, err := autoscale.Parse(text)
		if err != nil {
			wantPlacedError(t, err, autoscale.AutoScalingFormulaSyntaxError, autoscale.AutoScalingFormulaTooLong)
			return
		}
		in := autoscale.Inputs{Now: now, TargetDedicated: 2, CurrentDedicated: 2, TaskSlotsPerNode: 4}
		in.Samples = func(metric autoscale.Metric) []autoscale.Sample {
			if !slices.Contains(formula.Uses(), metric) {
				t.Errorf("Uses leaves out %s", metric)
			}
			return sampled(now, histories{metric: repeat(3, int(held))}).Samples(metric)
		}
		result, err := formula.Evaluate(in)
		if err != nil {
			wantPlacedError(t, err, autoscale.InsufficientSampleData, autoscale.AutoScalingFormulaEvaluationError)
			return
		}
		if min(result.TargetDedicated, result.TargetLowPriority) < 0 || max(result.TargetDedicated, result.TargetLowPriority) > math.MaxInt32 {
			t.Errorf("a target is out of range: %+v", result)
		}
		if len(result.Text) > 140<<10 {
			t.Errorf("the results have %d bytes", len(result.Text))
		}
		if again, _ := formula.Evaluate(in); again != result {
			t.Errorf("one run gave %+v, and the next %+v", result, again)
		}
	})
}

func wantPlacedError(t *testing.T, err *autoscale.Error, codes ...string) {
	t.Helper()
	if !slices.Contains(codes, err.Code) || err.Line < 1 || err.Column < 1 || len(err.Message) > 2048 {
		t.Errorf("got %#v", err)
	}
}
