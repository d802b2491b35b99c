package main

import (
	"fmt"
	"slices"
	"strings"
)

const (
	width, labelWidth, longestBar = 720, 220, 420
	rowHeight, barHeight          = 26, 16
)

type bar struct{ label, benchmark, unit string }

var panels = []struct {
	title string
	bars  []bar
}{
	{"Empty tasks a second", []bar{
		{"xargs (records nothing)", "ShortTasks", "xargs-tasks/s"},
		{"batchhub, SQLite", "ShortTasks", "tasks/s"},
		{"batchhub, PostgreSQL", "ShortTasksOnPostgreSQL", "tasks/s"},
		{"GNU parallel", "GNUParallel", "tasks/s"},
		{"Nomad", "Nomad", "tasks/s"},
	}},
	{"Orchestrations of five activities a second, by the worker's language", []bar{
		{"batchhub, SQLite, Go", "Orchestrations", "go-orchestrations/s"},
		{"batchhub, PostgreSQL, Go", "OrchestrationsOnPostgreSQL", "go-orchestrations/s"},
		{"batchhub, SQLite, JS", "Orchestrations", "orchestrations/s"},
		{"batchhub, PostgreSQL, JS", "OrchestrationsOnPostgreSQL", "orchestrations/s"},
		{"Temporal's dev server, Go", "Orchestrations", "temporal-orchestrations/s"},
	}},
}

// chart is an SVG with a bar for each median, and a line across its range. What was not measured is left out.
func chart(all figures) string {
	var body strings.Builder
	y := 0
	for _, panel := range panels {
		measured := slices.DeleteFunc(slices.Clone(panel.bars), func(b bar) bool { return all.find(b.benchmark, b.unit) == nil })
		if len(measured) == 0 {
			continue
		}
		y += rowHeight * 3 / 2
		fmt.Fprintf(&body, `<text x="16" y="%d" font-weight="bold">%s</text>`+"\n", y-8, panel.title)
		highest := 0.0
		for _, b := range measured {
			highest = max(highest, slices.Max(all.find(b.benchmark, b.unit).values))
		}
		x := func(value float64) float64 { return labelWidth + longestBar*value/highest }
		for _, b := range measured {
			f, colour := all.find(b.benchmark, b.unit), "#a8b1bd"
			if strings.HasPrefix(b.label, "batchhub") {
				colour = "#4c8bf5"
			}
			middle, end := y+rowHeight/2, x(slices.Max(f.values))
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-10, middle+5, b.label)
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>`,
				labelWidth, middle-barHeight/2, x(f.median())-labelWidth, barHeight, colour)
			fmt.Fprintf(&body, `<path d="M%.1f %dH%.1f" stroke="#1f2328"/>`, x(slices.Min(f.values)), middle, end)
			fmt.Fprintf(&body, `<text x="%.1f" y="%d">%s</text>`+"\n", end+8, middle+5, short(f.median()))
			y += rowHeight
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="14" fill="#1f2328">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, width, y+rowHeight/2, body.String())
}
