// This program reads the output of the benchmarks, prints each figure's median and range, and draws the chart.
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// figure is one unit of one benchmark, with a value for each run.
type figure struct {
	benchmark, unit string
	values          []float64
}

func (f *figure) median() float64 {
	sorted, n := slices.Sorted(slices.Values(f.values)), len(f.values)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

type figures []*figure

func (all figures) find(benchmark, unit string) *figure {
	if i := slices.IndexFunc(all, func(f *figure) bool { return f.benchmark == benchmark && f.unit == unit }); i >= 0 {
		return all[i]
	}
	return nil
}

// result matches a benchmark's line, and captures its name and its figures.
var result = regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?[ \t]+\d+[ \t]+(.+)$`)

func parse(output string) (all figures) {
	for _, line := range result.FindAllStringSubmatch(output, -1) {
		for pair := range slices.Chunk(strings.Fields(line[2]), 2) {
			value, err := strconv.ParseFloat(pair[0], 64)
			if err != nil || len(pair) < 2 {
				break
			}
			if f := all.find(line[1], pair[1]); f != nil {
				f.values = append(f.values, value)
			} else {
				all = append(all, &figure{line[1], pair[1], []float64{value}})
			}
		}
	}
	return all
}

// short formats a value with three significant digits, or with all those before the point.
func short(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func tabulate(out io.Writer, all figures) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "BENCHMARK\tMEDIAN\tUNIT\tRANGE\tRUNS")
	for _, f := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s to %s\t%d\n",
			f.benchmark, short(f.median()), f.unit, short(slices.Min(f.values)), short(slices.Max(f.values)), len(f.values))
	}
	return table.Flush()
}

func run(resultsFile, chartFile string) error {
	output, err := os.ReadFile(resultsFile)
	if err != nil {
		return err
	}
	all := parse(string(output))
	if err := os.WriteFile(chartFile, []byte(chart(all)), 0o600); err != nil {
		return err
	}
	if speeds := slices.DeleteFunc(slices.Clone(all), (*figure).isScaling); len(speeds) > 0 {
		if err := tabulate(os.Stdout, speeds); err != nil {
			return err
		}
	}
	return tabulateScaling(os.Stdout, all)
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: report RESULTS CHART")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}
