package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// highestRatio bounds how much longer a step may take at ten times the size. It leaves room
// above the 10 of linear work for sorting, caches and noise.
const highestRatio = 15

// deepListingRatio is for the one case whose answer itself is not linear: each entry has its whole
// path, so a tree ten times as deep has a hundred times the bytes of names.
const deepListingRatio = 40

func (f *figure) ratioLimit() float64 {
	if strings.HasPrefix(f.benchmark, "Scaling/deep-files/") {
		return deepListingRatio
	}
	return highestRatio
}

func (f *figure) isScaling() bool { return strings.HasPrefix(f.benchmark, "Scaling/") }

// tabulateScaling puts the highest ratio last, and fails if any is too high.
func tabulateScaling(out io.Writer, all figures) error {
	ratios := slices.DeleteFunc(slices.Clone(all), func(f *figure) bool { return !f.isScaling() || f.unit != "ratio" })
	if len(ratios) == 0 {
		return nil
	}
	slices.SortStableFunc(ratios, func(a, b *figure) int { return cmp.Compare(a.median(), b.median()) })
	table, tooHigh := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), 0
	fmt.Fprintln(table, "RATIO\tMS AT 1X\tMS AT 10X\tSTEP")
	for _, f := range ratios {
		small, large := all.find(f.benchmark, "ms-at-1x"), all.find(f.benchmark, "ms-at-10x")
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", short(f.median()), short(small.median()), short(large.median()), f.benchmark)
		if f.median() > f.ratioLimit() {
			tooHigh++
		}
	}
	if err := table.Flush(); err != nil || tooHigh == 0 {
		return err
	}
	return fmt.Errorf("the ratio is above %d for %d of the %d steps", highestRatio, tooHigh, len(ratios))
}
