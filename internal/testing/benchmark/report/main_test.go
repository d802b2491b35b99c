package main

import (
	"strings"
	"testing"
)

const threeRuns = `cpu: any
BenchmarkShortTasks-2   	       1	      1200 tasks/s	  0.8000 of-xargs
BenchmarkShortTasks-2   	       1	       900.0 tasks/s	  0.6000 of-xargs
BenchmarkShortTasks-2   	       1	      1000 tasks/s	  0.7123 of-xargs
BenchmarkHubTuning/entity-batch=50-2   	       1	      12.34 operations/s
PASS
`

func TestEachFigureGetsItsMedianAndRange(t *testing.T) {
	var table strings.Builder
	if err := tabulate(&table, parse(threeRuns)); err != nil {
		t.Fatal(err)
	}
	const want = "BENCHMARK MEDIAN UNIT RANGE RUNS ShortTasks 1000 tasks/s 900 to 1200 3 ShortTasks 0.712 of-xargs 0.6 to 0.8 3 " +
		"HubTuning/entity-batch=50 12.3 operations/s 12.3 to 12.3 1"
	if got := strings.Join(strings.Fields(table.String()), " "); got != want {
		t.Errorf("got %s", got)
	}
}

func TestTheChartShowsOnlyWhatWasMeasured(t *testing.T) {
	if svg := chart(parse(threeRuns)); !strings.Contains(svg, ">1000<") || strings.Contains(svg, "Nomad") || strings.Contains(svg, "Orchestrations") {
		t.Error(svg)
	}
}

func TestScalingIsSortedByRatioAndFailsAboveTheLimit(t *testing.T) {
	const steep = "BenchmarkScaling/chain/add-2 1 2 ms-at-1x 200 ms-at-10x 100 ratio\n"
	const linear = "BenchmarkScaling/tasks/run-2 1 3 ms-at-1x 30 ms-at-10x 10 ratio\n"
	var table strings.Builder
	if err := tabulateScaling(&table, parse(threeRuns+steep+linear)); err == nil || !strings.Contains(err.Error(), "1 of the 2") {
		t.Errorf("got error %v", err)
	}
	if got := strings.Join(strings.Fields(table.String()), " "); !strings.HasSuffix(got, "STEP 10 3 30 Scaling/tasks/run 100 2 200 Scaling/chain/add") {
		t.Errorf("got %s", got)
	}
	if err := tabulateScaling(&table, parse(linear)); err != nil {
		t.Error(err)
	}
}
