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

// OutcomeNames is indexed by Outcome.
var OutcomeNames = [...]string{"succeeded", "failed", "requeued", "terminated", "running"}

// Span is one attempt on a node, or several that have been merged. Times in this package are Unix milliseconds.
type Span struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Task is empty in a merged span, and so is Job if they were of several jobs.
	Job  string `json:"job,omitempty"`
	Task string `json:"task,omitempty"`
	// Counts has the number of attempts, indexed by Outcome.
	Counts [len(OutcomeNames)]int32 `json:"counts"`
}

// Attempt returns the span of a single attempt.
func Attempt(job, task string, start, end int64, outcome Outcome) Span {
	span := Span{Start: start, End: end, Job: job, Task: task}
	span.Counts[outcome] = 1
	return span
}

func (s *Span) absorb(other *Span) {
	s.Start, s.End = min(s.Start, other.Start), max(s.End, other.End)
	s.Task = ""
	if s.Job != other.Job {
		s.Job = ""
	}
	for outcome, count := range other.Counts {
		s.Counts[outcome] += count
	}
}

// merge joins, in place, neighbouring spans that ended in the same interval, whose length resolutionAt gives.
// Lengths are rounded to powers of two, so that the same spans fall together from one call to the next.
func merge(spans []Span, resolutionAt func(end int64) int64) []Span {
	kept := spans[:min(1, len(spans))]
	for i := 1; i < len(spans); i++ {
		span, last := &spans[i], &kept[len(kept)-1]
		if shift := bits.Len64(uint64(max(0, resolutionAt(span.End)))); span.End>>shift == last.End>>shift {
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
	for resolution := int64(1); len(spans) > max(1, most); resolution *= 2 {
		spans = merge(spans, func(int64) int64 { return resolution })
	}
	return spans
}

// thinByAge is like Thin, but merges older spans more coarsely, so that the latest attempts are the last to lose their names.
func thinByAge(spans []Span, most int) []Span {
	const finest = 1.0 / 1024
	now := spans[len(spans)-1].End
	for share := finest; len(spans) > most; share *= 2 {
		spans = merge(spans, func(end int64) int64 { return int64(float64(max(1, now-end)) * share) })
	}
	return spans
}
