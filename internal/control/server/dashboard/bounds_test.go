package dashboard

import (
	"fmt"
	"testing"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/timeline"
)

func TestAPageOfTheTimelineIsBoundedAndCountsEveryAttempt(t *testing.T) {
	const ended, running = 1000, 64
	lanes := make([]timeline.Lane, lanesShown+1)
	for i := range lanes {
		for at := range int64(ended + running) {
			outcome := map[bool]timeline.Outcome{true: timeline.Succeeded, false: timeline.Running}[at < ended]
			lanes[i].Spans = append(lanes[i].Spans, timeline.Attempt("job", "task", at, min(at+1, ended), outcome))
		}
	}
	page, spans, attempts := pageOfLanes(lanes, nil, 0, 2*ended), 0, [2]int32{}
	for _, lane := range page.Items {
		for _, span := range lane.Spans {
			spans, attempts = spans+1, [2]int32{attempts[0] + span.Counts[timeline.Succeeded], attempts[1] + span.Counts[timeline.Running]}
		}
	}
	if spans > spansShown || attempts != [2]int32{lanesShown * ended, lanesShown * running} || page.Total != len(lanes) {
		t.Errorf("%d spans count %v, on a page of %d of %d lanes", spans, attempts, len(page.Items), page.Total)
	}
}

func TestACrowdedZoneStillShowsItsOneUnusableNode(t *testing.T) {
	var nodes []batch.NodeSummary
	for i := range 1000 {
		nodes = append(nodes, batch.NodeSummary{ID: fmt.Sprint(i), Zone: "1", State: wire.NodeIdle, Usable: true})
	}
	zone := zonesOf(append(nodes, batch.NodeSummary{ID: "lost", Zone: "1", State: wire.NodeUnusable}))["1"]
	if len(zone.Nodes) != nodesShown || zone.Nodes[0].ID != "lost" || zone.Counts[wire.NodeIdle] != 1000 {
		t.Errorf("%d nodes are shown, from %v, of %v", len(zone.Nodes), zone.Nodes[0], zone.Counts)
	}
}
