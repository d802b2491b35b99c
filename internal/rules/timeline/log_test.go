package timeline

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const epoch = 1_800_000_000_000

func totals(lanes ...Lane) (spans int, counts [len(OutcomeNames)]int32) {
	for _, lane := range lanes {
		spans += len(lane.Spans)
		for _, span := range lane.Spans {
			for outcome, count := range span.Counts {
				counts[outcome] += count
			}
		}
	}
	return spans, counts
}

func TestEveryAttemptIsCountedWithinTheBudgetAsNodesAreAdded(t *testing.T) {
	var log Log
	var lanes []*Lane
	for i := range int64(400_000) {
		if i%400 == 0 {
			lanes = append(lanes, log.Open(Pool{}, fmt.Sprint("node", i), "", epoch+i))
		}
		log.Record(lanes[int(i)%len(lanes)], Attempt("job", "task", epoch+i, epoch+i+1, Outcome(i%4)))
	}
	spans, counts := totals(log.Lanes(0)...)
	if spans > spanBudget || counts != [...]int32{100_000, 100_000, 100_000, 100_000, 0} {
		t.Errorf("%d spans count %v", spans, counts)
	}
}

func TestMergingKeepsAnOutageOpenAndTheLatestNames(t *testing.T) {
	const outageFrom, outageTo, end = epoch + 300_000, epoch + 330_000, epoch + 1_000_000
	var log Log
	lane := log.Open(Pool{}, "node", "", epoch)
	for at := int64(epoch); at < end; at += 10 {
		if at < outageFrom || at >= outageTo {
			log.Record(lane, Attempt("job", fmt.Sprint(at), at, at+10, Succeeded))
		}
	}
	if last := lane.Spans[len(lane.Spans)-20]; last.Task != fmt.Sprint(end-200) {
		t.Errorf("the twentieth from the end is %+v", last)
	}
	thinned := Thin(slices.Clone(lane.Spans), 200)
	if spans, counts := totals(Lane{Spans: thinned}); spans > 200 || counts[Succeeded] != 97_000 {
		t.Errorf("%d spans count %v", spans, counts)
	}
	for _, span := range thinned {
		if span.Start < outageTo && span.End > outageFrom {
			t.Errorf("%+v covers the outage", span)
		}
	}
}

func TestAClockThatStandsStillOrGoesBackKeepsALaneBounded(t *testing.T) {
	for _, step := range []int64{0, -1000} {
		var log Log
		lane := log.Open(Pool{}, "node", "", epoch)
		for i := range int64(10_000) {
			log.Record(lane, Attempt("job", "task", epoch+i*step, epoch+i*step, Failed))
		}
		if spans, counts := totals(*lane); spans > maxSpans || counts[Failed] != 10_000 {
			t.Errorf("with steps of %d, %d spans count %v", step, spans, counts)
		}
	}
}

func TestOnlyTheLatestDepartedNodesPhasesAndFaultsAreKept(t *testing.T) {
	var log Log
	stays := log.Open(Pool{}, "stays", "", epoch)
	for i := range int64(2 * departedKept) {
		log.Close(log.Open(Pool{}, fmt.Sprint("node", i), "", epoch+i), epoch+i)
		log.EndFault(wire.Fault{}, epoch+i)
		stays.Enter([]wire.NodeState{wire.NodeIdle, wire.NodeRebooting}[i%2], epoch+i)
	}
	got := []int{len(log.Lanes(0)), len(log.Lanes(epoch + 2*departedKept - 1)), len(stays.Phases), len(log.Faults())}
	if want := []int{departedKept + 1, 2, phasesKept, faultsKept}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAHistogramsBucketsIncludeTheirBounds(t *testing.T) {
	var h Histogram
	for _, took := range []time.Duration{-time.Hour, time.Second, time.Second + 1, 48 * time.Hour} {
		h.Observe(took)
	}
	if b := h.Buckets(); b[0.25] != 1 || b[1] != 2 || b[86400] != 3 || h.Count != 4 || int(h.Seconds) != 48*3600+2 {
		t.Errorf("got %+v, with buckets %v", h, b)
	}
}

// BenchmarkRecord is what the timeline adds to each attempt.
func BenchmarkRecord(b *testing.B) {
	var log Log
	lane, at := log.Open(Pool{}, "node", "", epoch), int64(epoch)
	b.ReportAllocs()
	for b.Loop() {
		at++
		log.Record(lane, Attempt("job", "task", at, at+1, Succeeded))
	}
}
