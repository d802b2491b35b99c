package autoscale_test

import (
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/rules/autoscale"
)

func TestStatisticsFlattenTheirList(t *testing.T) {
	wantValues(t, autoscale.Inputs{}, map[string]string{
		"avg(v, 9)": "5", "min(4, v)": "1", "max(v, 2, v)": "7", "max(0, none)": "0", "range(v, -1)": "8",
		"sum(v, 4)": "20", "sum(none)": "0", "sum()": "0", "len(v, 0, v)": "9", "len(none)": "0",
		"norm(3, 4)": "5", "norm(v, 4)": "10", "norm(none)": "0", "std(1, 3, 5)": "2",
	})
}

func TestLogarithmsAndRoundingGiveADoubleOnlyForOneDouble(t *testing.T) {
	wantValues(t, autoscale.Inputs{}, map[string]string{
		"lg(8)": "3", "lg(2, 1024)": "[1,10]", "lg(none)": "[]", "lg(none, 8)": "[3]",
		"ln(1)": "0", "round(ln(10) * 1000)": "2303", "ln(v / v)": "[0,0,0,0]",
		"log(1000)": "3", "log(0.1, 1e15)": "[-1,15]", "round(log(2) * 1000)": "301",
		"ceil(1.1)": "2", "ceil(v / 2)": "[1,2,3,4]", "floor(-1.1)": "-2", "round(2.5, -2.5, 2.4)": "[3,-3,2]",
	})
}

func TestValAndPercentilePickAnElement(t *testing.T) {
	wantValues(t, autoscale.Inputs{}, map[string]string{
		"val(v, 0)": "1", "val(v, 3)": "7", "val(v, 1.9)": "3",
		"percentile(v, 0)": "1", "percentile(v, 50)": "3", "percentile(v, 51)": "5", "percentile(v, 100)": "7",
		"percentile(v * -1, 25)": "-7",
	})
}

func TestFunctionsLeaveTheirArgumentsAlone(t *testing.T) {
	wantValues(t, autoscale.Inputs{}, map[string]string{
		"0; v = v * -1; a = percentile(v, 50); b = ceil(v / 2); v = v * -1; c = lg(v); x = v": "[1,3,5,7]",
	})
}

func TestRandComesFromTheInputs(t *testing.T) {
	wantValues(t, autoscale.Inputs{}, map[string]string{"rand()": "0.5"})
	wantValues(t, autoscale.Inputs{Random: func() float64 { return 0.25 }}, map[string]string{"rand()": "0.25"})
}

func TestTimeReadsBothFormats(t *testing.T) {
	wantValues(t, autoscale.Inputs{Now: now}, map[string]string{
		`time()`:                                  "2025-03-04T14:30:00.000Z",
		`time("")`:                                "2025-03-04T14:30:00.000Z",
		`time("2024")`:                            "2024-01-01T00:00:00.000Z",
		`time("2024-02")`:                         "2024-02-01T00:00:00.000Z",
		`time("2024-02-29")`:                      "2024-02-29T00:00:00.000Z",
		`time("2024-02-29T10:20+01:00")`:          "2024-02-29T09:20:00.000Z",
		`time("2024-02-29T10:20:30.456789Z")`:     "2024-02-29T10:20:30.456Z",
		`time("2024-02-29T10:20:30")`:             "2024-02-29T10:20:30.000Z",
		`time("Thu, 29 Feb 2024 10:20:30 GMT")`:   "2024-02-29T10:20:30.000Z",
		`time("Thu, 29 Feb 2024 10:20:30 +0130")`: "2024-02-29T08:50:30.000Z",
		`time("1 Feb 24 10:20 PST")`:              "2024-02-01T18:20:00.000Z",
		"time(\" 1\u00a0feb 2024  10:20 gmt \")":  "2024-02-01T10:20:00.000Z",
	})
}

func TestTimestampMembersAreInUTC(t *testing.T) {
	in := autoscale.Inputs{Now: now.Add(15 * time.Second).In(time.FixedZone("", 13*3600))}
	wantValues(t, in, map[string]string{
		"time().year": "2025", "time().month": "3", "time().day": "4", "time().weekday": "2",
		"time().hour": "14", "time().minute": "30", "time().second": "15", `time("2025-03-09").weekday`: "0",
	})
}
