package benchmark

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	// A scenario in the shared worlds is repeated mostRounds times, or only fewestRounds once it has taken roundsBudget.
	fewestRounds, mostRounds = 3, 15
	roundsBudget             = time.Second
)

// scalingScenario is a list of steps, each of which is measured unless it only prepares the next.
type scalingScenario struct {
	name  string
	steps []step
	// alone gives each round a new, empty engine. The other scenarios share a full one, and leave it as they found it.
	alone bool
}

func shared(name string, steps ...step) scalingScenario { return scalingScenario{name: name, steps: steps} }

func workload(name string, steps ...step) scalingScenario {
	return scalingScenario{name: name, steps: steps, alone: true}
}

func scenarios() []scalingScenario {
	return slices.Concat(batchScenarios(), adminScenarios(), hubScenarios(), commandScenarios(), workloads())
}

// samples holds the processor times of each step, by its place in the scenario.
type samples map[int][]time.Duration

func (s samples) median(step int) time.Duration {
	return slices.Sorted(slices.Values(s[step]))[len(s[step])/2]
}

func (s samples) addRound(w *world, steps []step) {
	w.beginRound()
	for i, step := range steps {
		for range max(1, step.repeats) {
			s[i] = append(s[i], w.measure(step))
		}
	}
}

// comparison is what one scenario took at both sizes.
type comparison struct{ small, large samples }

// compareShared takes the two worlds by turns, so that the machine's drift falls on both.
func compareShared(steps []step, small, large *world) comparison {
	c, began := comparison{samples{}, samples{}}, time.Now()
	for round := 0; round < fewestRounds || round < mostRounds && time.Since(began) < roundsBudget; round++ {
		c.small.addRound(small, steps)
		c.large.addRound(large, steps)
	}
	return c
}

// compareAlone repeats only the small run, which is the one that noise can sway.
func compareAlone(b *testing.B, steps []step) comparison {
	c := comparison{samples{}, samples{}}
	for _, scale := range []int{1, 10, 1, 1} {
		w := newWorld(b, scale)
		if scale == 1 {
			c.small.addRound(w, steps)
		} else {
			c.large.addRound(w, steps)
		}
		w.discard()
	}
	return c
}

var unfitForName = regexp.MustCompile(`[^\w.=-]+`)

// benchmarkName has nothing that -bench would read as a level or as an operator.
func benchmarkName(name string) string {
	name = strings.NewReplacer(mainAccount, "/account", admin, "/admin", "{", "", "}", "").Replace(name)
	return strings.Trim(unfitForName.ReplaceAllString(name, "_"), "_")
}

// BenchmarkScaling gives the ratio of the processor time that each step takes in a world ten times as large.
func BenchmarkScaling(b *testing.B) {
	var small, large *world
	for _, s := range scenarios() {
		b.Run(s.name, func(group *testing.B) {
			if !s.alone && small == nil {
				small, large = fullWorld(b, group, 1), fullWorld(b, group, 10)
			}
			if s.alone && small != nil { // Their heartbeats would take a share of the machine.
				small.discard()
				large.discard()
				small, large = nil, nil
			}
			var runs []comparison
			for i, step := range s.steps {
				if step.name == "" {
					continue
				}
				run := 0 // With -count, the steps' runs of the same number come from one comparison.
				group.Run(benchmarkName(step.name), func(b *testing.B) {
					if run == len(runs) && s.alone {
						runs = append(runs, compareAlone(b, s.steps))
					} else if run == len(runs) {
						small.b, large.b = b, b
						runs = append(runs, compareShared(s.steps, small, large))
					}
					before, after := runs[run].small.median(i), runs[run].large.median(i)
					run++
					report(b, milliseconds(before), "ms-at-1x")
					report(b, milliseconds(after), "ms-at-10x")
					report(b, float64(after)/float64(before), "ratio")
				})
				if group.Failed() {
					return
				}
			}
		})
	}
}
