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
	fewestRounds, mostRounds = 3, 12
	roundsBudget             = time.Second
	// mostWorkloadRounds is for a workload, which otherwise has one.
	mostWorkloadRounds = 3
	// doubtfulRatio gets a scenario all its rounds. Noise goes away in those, and growth does not.
	doubtfulRatio = 13
)

// scalingScenario is a list of steps, each of which is measured unless it only prepares the next.
type scalingScenario struct {
	name  string
	steps []step
	// alone gives each round a new, empty engine. The other scenarios share a full one, and leave it as they found it.
	alone bool
}

func shared(name string, steps ...step) scalingScenario {
	return scalingScenario{name: name, steps: steps}
}

func workload(name string, steps ...step) scalingScenario {
	return scalingScenario{name: name, steps: steps, alone: true}
}

func scenarios() []scalingScenario {
	return slices.Concat(batchScenarios(), adminScenarios(), hubScenarios(), commandScenarios(), workloads())
}

// samples holds the least processor time of each step, by its place in the scenario.
// Noise, such as a garbage collection that falls into a short step, only ever adds to it.
type samples map[int]time.Duration

func (s samples) addRound(w *world, steps []step) {
	w.beginRound()
	for i, step := range steps {
		for range max(1, step.repeats) {
			if spent := w.measure(step); step.name != "" && (s[i] == 0 || spent < s[i]) {
				s[i] = spent
			}
		}
	}
}

// comparison is what one scenario took at both sizes.
type comparison struct{ small, large samples }

func (c comparison) ratio(step int) float64 { return float64(c.large[step]) / float64(c.small[step]) }

func (c comparison) doubtful() bool {
	for step := range c.small {
		if c.ratio(step) > doubtfulRatio {
			return true
		}
	}
	return false
}

// compareShared takes the two worlds by turns, so that the machine's drift falls on both.
func compareShared(steps []step, small, large *world) comparison {
	c, began := comparison{samples{}, samples{}}, time.Now()
	for round := 0; round < mostRounds && (round < fewestRounds || time.Since(began) < roundsBudget || c.doubtful()); round++ {
		c.small.addRound(small, steps)
		c.large.addRound(large, steps)
	}
	return c
}

// compareAlone runs the small size once more than the large, so that noise there cannot hide growth.
func compareAlone(b *testing.B, steps []step) comparison {
	c := comparison{samples{}, samples{}}
	run := func(into samples, scale int) {
		w := newWorld(b, scale)
		into.addRound(w, steps)
		w.discard()
	}
	run(c.small, 1)
	for round := 0; round == 0 || round < mostWorkloadRounds && c.doubtful(); round++ {
		run(c.large, 10)
		run(c.small, 1)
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
					report(b, milliseconds(runs[run].small[i]), "ms-at-1x")
					report(b, milliseconds(runs[run].large[i]), "ms-at-10x")
					report(b, runs[run].ratio(i), "ratio")
					run++
				})
				if group.Failed() {
					return
				}
			}
		})
	}
}
