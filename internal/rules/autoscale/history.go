package autoscale

import (
	"fmt"
	"math"
	"sort"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// defaultSamplePercent is the share of a window's samples that GetSample wants unless told otherwise.
const defaultSamplePercent = 70

type method struct {
	signature
	call func(h *history, args []value) (value, *problem)
}

const bound = timestamp | interval

var methods = map[string]method{
	"GetSample": {signature{
		usage: "%[1]s(count) or %[1]s(start [, end] [, percent]), where start and end are intervals or timestamps",
		forms: []form{
			returns(vector, double|bound),
			returns(vector, bound, double|bound),
			returns(vector, bound, bound, double),
		},
		checkValue: checkCountOrPercent,
	}, (*history).getSample},
	"GetSamplePercent": {signature{
		usage: "%s(start [, end]), where start and end are intervals or timestamps",
		forms: []form{returns(double, bound), returns(double, bound, bound)},
	}, func(h *history, args []value) (value, *problem) {
		_, percent := h.window(args)
		return doubleValue(percent), nil
	}},
	"Count": {signature{usage: "%s()", forms: []form{returns(double)}}, func(h *history, _ []value) (value, *problem) {
		return doubleValue(float64(len(h.samples))), nil
	}},
	"GetSamplePeriod": {signature{usage: "%s()", forms: []form{returns(interval)}}, func(h *history, _ []value) (value, *problem) {
		return intervalValue(h.period), nil
	}},
	"HistoryBeginTime": {signature{usage: "%s()", forms: []form{returns(timestamp)}}, func(h *history, _ []value) (value, *problem) {
		if len(h.samples) == 0 {
			return value{}, h.empty()
		}
		return timestampValue(h.samples[0].At), nil
	}},
}

func checkCountOrPercent(index int, arg value) *problem {
	if index > 0 {
		return checkPercent(arg)
	}
	if arg.number < 0 {
		return problemf("%s is not a count of samples. Use 0 or more.", formatDouble(arg.number))
	}
	return nil
}

// history is one metric's samples up to now, oldest first.
type history struct {
	metric  Metric
	samples []Sample
	now     time.Time
	period  time.Duration
	// gapsBefore[i] counts the gaps among samples[:i+1], so that no window has to be scanned for them.
	gapsBefore []int
}

func newHistory(metric Metric, in Inputs) *history {
	h := &history{metric: metric, now: in.Now, period: in.SamplePeriod}
	if h.period <= 0 {
		h.period = DefaultSamplePeriod
	}
	if in.Samples != nil {
		h.samples = in.Samples(metric)
	}
	h.samples = h.samples[:h.countUntil(h.now)]
	h.gapsBefore = make([]int, len(h.samples))
	for i := 1; i < len(h.samples); i++ {
		h.gapsBefore[i] = h.gapsBefore[i-1]
		if h.isGap(h.samples[i-1].At, h.samples[i].At) {
			h.gapsBefore[i]++
		}
	}
	return h
}

// isGap reports whether a sample is missing between two times, as opposed to merely late.
func (h *history) isGap(from, to time.Time) bool {
	return to.Sub(from) >= h.period+h.period/2
}

func (h *history) countUntil(moment time.Time) int {
	return sort.Search(len(h.samples), func(i int) bool { return h.samples[i].At.After(moment) })
}

func (h *history) momentOf(edge value) time.Time {
	moment := edge.moment
	if edge.kind == interval {
		moment = h.now.Add(-edge.span)
	}
	if moment.After(h.now) {
		return h.now
	}
	return moment
}

// window returns the samples between one or two bounds, excluding the older bound and including
// the newer, and what percentage they are of the samples that the window could hold.
func (h *history) window(bounds []value) (samples []Sample, percent float64) {
	older, newer := h.momentOf(bounds[0]), h.now
	if len(bounds) == 2 {
		newer = h.momentOf(bounds[1])
	}
	if older.After(newer) {
		older, newer = newer, older
	}
	first, end := h.countUntil(older), h.countUntil(newer)
	samples = h.samples[first:end]
	// Jitter can push a sample over an edge, so a count alone would find a full window short.
	if first > 0 && first < end && h.gapsBefore[first-1] == h.gapsBefore[end-1] && !h.isGap(h.samples[end-1].At, newer) {
		return samples, 100
	}
	possible := max(1, newer.Sub(older)/h.period)
	return samples, min(100, 100*float64(len(samples))/float64(possible))
}

func (h *history) getSample(args []value) (value, *problem) {
	if args[0].kind == double {
		count := int(min(args[0].number, float64(len(h.samples))))
		return valuesOf(h.samples[len(h.samples)-count:]), nil
	}
	wanted := float64(defaultSamplePercent)
	if last := args[len(args)-1]; last.kind == double {
		wanted, args = last.number, args[:len(args)-1]
	}
	samples, received := h.window(args)
	if received < wanted {
		return value{}, h.insufficient(wanted, received, "Test GetSamplePercent for the same window first, or ask for a lower percentage.")
	}
	return valuesOf(samples), nil
}

func (h *history) latest() (value, *problem) {
	if len(h.samples) == 0 {
		return value{}, h.empty()
	}
	return doubleValue(h.samples[len(h.samples)-1].Value), nil
}

func valuesOf(samples []Sample) value {
	elements := make([]float64, len(samples))
	for i, sample := range samples {
		elements[i] = sample.Value
	}
	return vectorValue(elements)
}

func (h *history) empty() *problem {
	return h.insufficient(100, 0, fmt.Sprintf("It has none yet. Test $%s.Count() first.", h.metric))
}

func (h *history) insufficient(wanted, received float64, advice string) *problem {
	// Rounding down keeps 69.6 from reading as "70% wanted, 70% received".
	variable, wantedText, receivedText := "$"+string(h.metric), formatDouble(wanted), formatDouble(math.Floor(received))
	return &problem{
		code:    InsufficientSampleData,
		message: fmt.Sprintf("%s has too few samples: %s%% wanted, %s%% received. %s", variable, wantedText, receivedText, advice),
		values: []wire.NameValue{
			{Name: "Variable", Value: variable},
			{Name: "WantedPercent", Value: wantedText},
			{Name: "ReceivedPercent", Value: receivedText},
		},
	}
}
