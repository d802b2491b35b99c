package timeline

import "math/bits"

// Outcome is how an attempt ended, or Running.
type Outcome int

// The outcomes.
const (
	Succeeded Outcome = iota
	Failed
	Requeued
	Terminated
	Running
)

// OutcomeNames is by Outcome.
var OutcomeNames = [...]string{"succeeded", "failed", "requeued", "terminated", "running"}

// Span is one attempt on a node, or several that have been merged. Times in this package are Unix milliseconds.
type Span struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Task is empty in a merged span, and so is Job if they were of several jobs.
	Job  string `json:"job,omitempty"`
	Task string `json:"task,omitempty"`
	// Counts is by Outcome.
	Counts [len(OutcomeNames)]int32 `json:"counts"`
}

// Attempt makes the span of one.
func Attempt(job, task string, start, end int64, outcome Outcome) Span {
	span := Span{Start: start, End: end, Job: job, Task: task}
	span.Counts[outcome] = 1
	return span
}

func (s *Span) absorb(other *Span) {
	s.Start, s.End, s.Task = min(s.Start, other.Start), max(s.End, other.End), ""
	if s.Job != other.Job {
		s.Job = ""
	}
	for outcome, count := range other.Counts {
		s.Counts[outcome] += count
	}
}

// merge joins, in place, the neighbours that ended within one grain of time.
// Grains are powers of two, so that the same spans fall together from one call to the next.
func merge(spans []Span, grainAt func(end int64) int64) []Span {
	kept := spans[:min(1, len(spans))]
	for i := 1; i < len(spans); i++ {
		span, last := &spans[i], &kept[len(kept)-1]
		if shift := bits.Len64(uint64(max(0, grainAt(span.End)))); span.End>>shift == last.End>>shift {
			last.absorb(span)
		} else {
			kept = append(kept, *span)
		}
	}
	clear(spans[len(kept):])
	return kept
}

// Thin merges spans, in place and evenly over time, until at most that many are left.
func Thin(spans []Span, most int) []Span {
	for grain := int64(1); len(spans) > max(1, most); grain *= 2 {
		spans = merge(spans, func(int64) int64 { return grain })
	}
	return spans
}

// thinByAge is Thin with a grain that grows with age, so that the latest attempts are the last to lose their names.
func thinByAge(spans []Span, most int) []Span {
	const finest = 1.0 / 1024
	now := spans[len(spans)-1].End
	for share := finest; len(spans) > most; share *= 2 {
		spans = merge(spans, func(end int64) int64 { return int64(float64(max(1, now-end)) * share) })
	}
	return spans
}
