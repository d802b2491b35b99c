package autoscale_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

// now is a Tuesday.
var now = time.Date(2025, 3, 4, 14, 30, 0, 0, time.UTC)

type histories map[autoscale.Metric][]float64

// sampled gives inputs whose samples are 30 s apart, the last one taken at the given moment.
func sampled(at time.Time, all histories) autoscale.Inputs {
	return autoscale.Inputs{Now: at, Samples: func(metric autoscale.Metric) []autoscale.Sample {
		var samples []autoscale.Sample
		for i, value := range all[metric] {
			age := time.Duration(len(all[metric])-1-i) * 30 * time.Second
			samples = append(samples, autoscale.Sample{At: at.Add(-age), Value: value})
		}
		return samples
	}}
}

func repeat(value float64, count int) []float64 {
	return slices.Repeat([]float64{value}, count)
}

func parse(t *testing.T, text string) *autoscale.Formula {
	t.Helper()
	formula, err := autoscale.Parse(text)
	if err != nil {
		t.Fatalf("%.200q was refused: %v", text, err)
	}
	return formula
}

func evaluate(t *testing.T, text string, in autoscale.Inputs) autoscale.Result {
	t.Helper()
	result, err := parse(t, text).Evaluate(in)
	if err != nil {
		t.Fatalf("%.200q failed: %v", text, err)
	}
	return result
}

// wantValues checks how the results show each expression. It may use v, which is [1,3,5,7], and none, which is [].
func wantValues(t *testing.T, in autoscale.Inputs, cases map[string]string) {
	t.Helper()
	for expression, want := range cases {
		text := evaluate(t, "v = floor(1, 3, 5, 7); none = floor(); x = "+expression, in).Text
		if _, got, _ := strings.Cut(text, ";x="); got != want {
			t.Errorf("%s is %s, want %s", expression, got, want)
		}
	}
}

func wantError(t *testing.T, text string, err *autoscale.Error, code, message string) {
	t.Helper()
	if err == nil {
		t.Errorf("%.200q gave no error, want %s", text, message)
	} else if err.Code != code || err.Error() != message {
		t.Errorf("%.200q\n got %s: %s\nwant %s: %s", text, err.Code, err, code, message)
	}
}

const (
	guardedAverage = `w = 3 * TimeInterval_Minute; load = $PendingTasks.GetSamplePercent(w) >= 70 ? avg($PendingTasks.GetSample(w)) : 1; ` +
		`$TargetDedicatedNodes = min(load, 8);`
	nodesForSlots = `$TargetDedicatedNodes = (max($PendingTasks.GetSample(1)) + $TaskSlotsPerNode - 1) / $TaskSlotsPerNode`
	officeHours   = `$here = time() + TimeInterval_Hour * -6; $open = $here.weekday >= 1 && $here.weekday <= 5 && $here.hour >= 9 && $here.hour < 17; ` +
		`$TargetDedicatedNodes = $open ? 6 : 1;`
	startupGrace = `span = TimeInterval_Minute * 10; ` +
		`$TargetDedicatedNodes = time() - time("Tue, 04 Mar 2025 14:25:00 GMT") < span ? 2 : ` +
		`max($RunningTasks.GetSample(span, 50), $ActiveTasks.GetSample(span, 50)) > 0 ? $TargetDedicatedNodes : 0;`
	halveWhenIdle = `n = max(0, $ActiveTasks.GetSample(1)); $TargetDedicatedNodes = n > 0 ? n : $TargetDedicatedNodes / 2; ` +
		`$NodeDeallocationOption = taskcompletion;`
	replaceLost = `lost = min(6, max(0, $PreemptedNodeCount.GetSample(180 * TimeInterval_Second))); ` +
		`$TargetDedicatedNodes = lost; $TargetLowPriorityNodes = 6 - lost;`
	growWhenHot = `hot = min($CPUPercent.GetSample(TimeInterval_Minute * 2)) > 0.75; ` +
		`$TargetDedicated = !hot ? $CurrentDedicatedNodes : $CurrentDedicatedNodes * 1.5;`
	vectorSums = `v = $RunningTasks.GetSample(TimeInterval_Minute, 3 * TimeInterval_Minute); ` +
		`$TargetDedicatedNodes = sum(v * 2) / len(v) + range(v) - val(v, 0) - lg(8);`
	strictAverage = `$TargetDedicatedNodes = avg($ActiveTasks.GetSample(TimeInterval_Minute * 10, 80));`
	stopEarly     = `$TargetDedicatedNodes = 3; $TargetDedicated = 9; stop(); $TargetDedicatedNodes = 5;`
)

func TestTypicalFormulasGiveTheirTargets(t *testing.T) {
	for _, c := range []struct {
		name, formula          string
		later                  time.Duration
		target                 int
		history                histories
		dedicated, lowPriority int
	}{
		{name: "full history is averaged", formula: guardedAverage, history: histories{autoscale.PendingTasks: {2, 4, 6, 8, 10, 12}}, dedicated: 7},
		{name: "short history falls back", formula: guardedAverage, history: histories{autoscale.PendingTasks: {10, 12}}, dedicated: 1},
		{name: "ten tasks on four slots", formula: nodesForSlots, history: histories{autoscale.PendingTasks: {10}}, dedicated: 3},
		{name: "no tasks on four slots", formula: nodesForSlots, history: histories{autoscale.PendingTasks: {0}}, dedicated: 0},
		{name: "before opening", formula: officeHours, dedicated: 1},
		{name: "at opening", formula: officeHours, later: 30 * time.Minute, dedicated: 6},
		{name: "on Saturday", formula: officeHours, later: 4*24*time.Hour + 30*time.Minute, dedicated: 1},
		{name: "within the grace", formula: startupGrace, target: 2, dedicated: 2},
		{name: "idle after the grace", formula: startupGrace, target: 2, later: 10 * time.Minute,
			history: histories{autoscale.RunningTasks: repeat(0, 20), autoscale.ActiveTasks: repeat(0, 20)}, dedicated: 0},
		{name: "idle pool halves", formula: halveWhenIdle, target: 5, history: histories{autoscale.ActiveTasks: {0}}, dedicated: 2},
		{name: "busy pool follows its tasks", formula: halveWhenIdle, target: 5, history: histories{autoscale.ActiveTasks: {9}}, dedicated: 9},
		{
			name: "preempted nodes are replaced", formula: replaceLost, history: histories{autoscale.PreemptedNodeCount: {0, 0, 1, 2, 2, 1}},
			dedicated: 2, lowPriority: 4,
		},
		{name: "hot throughout", formula: growWhenHot, history: histories{autoscale.CPUPercent: {0.8, 0.9, 0.85, 0.95}}, dedicated: 6},
		{name: "cool once", formula: growWhenHot, history: histories{autoscale.CPUPercent: {0.8, 0.5, 0.85, 0.95}}, dedicated: 4},
		{name: "window in the past", formula: vectorSums, history: histories{autoscale.RunningTasks: {1, 3, 5, 7, 9, 9}}, dedicated: 10},
		{name: "just enough samples", formula: strictAverage, history: histories{autoscale.ActiveTasks: repeat(4, 16)}, dedicated: 4},
		{name: "stop keeps the long name's value", formula: stopEarly, dedicated: 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := sampled(now.Add(c.later), c.history)
			in.TargetDedicated, in.CurrentDedicated, in.TaskSlotsPerNode = c.target, 4, 4
			if got := evaluate(t, c.formula, in); got.TargetDedicated != c.dedicated || got.TargetLowPriority != c.lowPriority {
				t.Errorf("got %+v, want %d dedicated and %d low-priority", got, c.dedicated, c.lowPriority)
			}
		})
	}
}

func TestOneSampleShortFailsTheRun(t *testing.T) {
	result, err := parse(t, strictAverage).Evaluate(sampled(now, histories{autoscale.ActiveTasks: repeat(4, 15)}))
	wantError(t, strictAverage, err, "InsufficientSampleData", "Line 1, column 29: $ActiveTasks has too few samples: 80% wanted, 75% received. "+
		"Test GetSamplePercent for the same window first, or ask for a lower percentage.")
	if result != (autoscale.Result{}) {
		t.Errorf("a failed run decided %+v", result)
	}
}

func TestNewPoolFailsWithBothPercentages(t *testing.T) {
	_, err := parse(t, `$TargetDedicatedNodes = max(1, avg($PendingTasks.GetSample(TimeInterval_Minute * 10)));`).Evaluate(autoscale.Inputs{Now: now})
	want := []wire.NameValue{
		{Name: "Line", Value: "1"}, {Name: "Column", Value: "36"}, {Name: "Variable", Value: "$PendingTasks"},
		{Name: "WantedPercent", Value: "70"}, {Name: "ReceivedPercent", Value: "0"},
	}
	if err == nil || err.Code != "InsufficientSampleData" || err.Line != 1 || err.Column != 36 || !slices.Equal(err.Values, want) ||
		!strings.HasPrefix(err.Message, "Line 1, column 36: $PendingTasks has too few samples: 70% wanted, 0% received.") {
		t.Errorf("got %#v", err)
	}
}

func TestNewPoolStartsWhenTheCallIsGuarded(t *testing.T) {
	const guarded = `w = TimeInterval_Minute * 10;
		$TargetDedicatedNodes = max(1, $PendingTasks.GetSamplePercent(w) < 70 ? 1 : avg($PendingTasks.GetSample(w)));`
	if got := evaluate(t, guarded, autoscale.Inputs{Now: now}).TargetDedicated; got != 1 {
		t.Errorf("got %d nodes, want 1", got)
	}
}

func TestUsesListsTheHistoriesThatAreRead(t *testing.T) {
	formula := parse(t, `x = 0 ? $RunningTasks : $CPUPercent.Count() + $CPUPercent.Count() + $CurrentDedicated.Count() + $TaskSlotsPerNode`)
	if got, want := formula.Uses(), []autoscale.Metric{"CPUPercent", "CurrentDedicatedNodes", "RunningTasks"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
