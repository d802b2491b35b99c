package autoscale_test

import (
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

func TestOperatorsOnDoubles(t *testing.T) {
	wantValues(t, autoscale.Inputs{}, map[string]string{
		"7 + 2": "9", "7 - 2": "5", "7 * 2": "14", "7 / 2": "3.5", "-7": "-7", "!7": "0", "!0": "1",
		"2 && 3": "1", "2 && 0": "0", "0 && 3": "0", "2 || 0": "1", "0 || -3": "1", "0 || 0": "0",
	})
}

func TestOperatorsOnVectors(t *testing.T) {
	wantValues(t, autoscale.Inputs{}, map[string]string{
		"v + 1": "[2,4,6,8]", "v - 1": "[0,2,4,6]", "v * 2": "[2,6,10,14]", "v / 2": "[0.5,1.5,2.5,3.5]",
		"v + v": "[2,6,10,14]", "v - v": "[0,0,0,0]", "v * v": "[1,9,25,49]", "v / v": "[1,1,1,1]",
		"none * 2": "[]",
	})
}

func TestOperatorsOnIntervalsAndTimestamps(t *testing.T) {
	wantValues(t, autoscale.Inputs{Now: now}, map[string]string{
		"TimeInterval_Minute * 1.5":               "PT1M30S",
		"TimeInterval_Hour / 4":                   "PT15M",
		"2 * TimeInterval_Day":                    "P2D",
		"TimeInterval_Hour + TimeInterval_Second": "PT1H1S",
		"TimeInterval_Minute - TimeInterval_Hour": "-PT59M",
		"-TimeInterval_Hour":                      "-PT1H",
		"time() + TimeInterval_Hour":              "2025-03-04T15:30:00.000Z",
		"TimeInterval_Millisecond + time()":       "2025-03-04T14:30:00.001Z",
		"time() - TimeInterval_Week":              "2025-02-25T14:30:00.000Z",
		`time() - time("2025-03-03")`:             "P1DT14H30M",
	})
}

func TestComparisonsOrderEachType(t *testing.T) {
	for less, more := range map[string]string{"-1": "2", `"B"`: `"a"`, `time("2025")`: "time()", "TimeInterval_Hour": "TimeInterval_Day"} {
		// The answers for a lesser, an equal and a greater left side.
		for operator, want := range map[string][3]string{
			"<": {"1", "0", "0"}, "<=": {"1", "1", "0"}, "==": {"0", "1", "0"},
			">": {"0", "0", "1"}, ">=": {"0", "1", "1"}, "!=": {"1", "0", "1"},
		} {
			wantValues(t, autoscale.Inputs{Now: now}, map[string]string{
				less + operator + more: want[0], less + operator + less: want[1], more + operator + less: want[2],
			})
		}
	}
}

func TestOnlyWhatDecidesIsEvaluated(t *testing.T) {
	wantValues(t, autoscale.Inputs{}, map[string]string{
		"0 && 1 / 0": "0", "5 || 1 / 0": "1", "1 ? 2 : 1 / 0": "2", "0 ? 1 / 0 : 3": "3",
	})
}

func TestIntervalConstants(t *testing.T) {
	wantValues(t, autoscale.Inputs{}, map[string]string{
		"TimeInterval_Zero": "PT0S", "TimeInterval_100ns": "PT0.0000001S", "TimeInterval_Microsecond": "PT0.000001S",
		"TimeInterval_Millisecond": "PT0.001S", "TimeInterval_Second": "PT1S", "TimeInterval_Minute": "PT1M",
		"TimeInterval_Hour": "PT1H", "TimeInterval_Day": "P1D", "TimeInterval_Week": "P7D", "TimeInterval_Year": "P365D",
	})
}
