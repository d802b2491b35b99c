package dashboard

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/timeline"
)

const (
	lanesShown = 100
	// spansShown is divided among the lanes of a page. No screen can show more than spansPerLane in one lane.
	spansShown, spansPerLane = 4000, 400
	minWindow                = 10 * time.Second
)

// timelineView is what went on between two times, in Unix milliseconds.
type timelineView struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Since is when the engine started. The timeline has nothing earlier.
	Since    int64                  `json:"since"`
	Lanes    numberedPage[laneView] `json:"lanes"`
	Faults   []timeline.Fault       `json:"faults"`
	Switches []switchView           `json:"switches"`
}

type laneView struct {
	timeline.Lane
	Pool poolLabel `json:"pool"`
}

type poolLabel struct {
	ID string `json:"id"`
	// Serial tells the pool apart from an earlier one of the same name.
	Serial int64 `json:"serial,string"`
	Slots  int   `json:"slots"`
	// State is as in batch.PoolSummary, or "deleted".
	State string `json:"state"`
}

type switchView struct {
	Failover string    `json:"failover"`
	At       int64     `json:"at"`
	To       wire.Side `json:"to"`
}

// timeline takes a window as "from" and "to", or as the "last" seconds. With neither, it shows all that it has.
// "scope" is the id of an account or a pool.
func (d dashboard) timeline(r *http.Request) (any, error) {
	query, now := r.URL.Query(), time.Now().UnixMilli()
	from, fromErr := numberParameter(query, "from")
	to, toErr := numberParameter(query, "to")
	last, lastErr := numberParameter(query, "last")
	page, pageErr := numberParameter(query, "page")
	if err := errors.Join(fromErr, toErr, lastErr, pageErr); err != nil {
		return nil, err
	}
	to = cmp.Or(to, now)
	if last > 0 {
		from = to - last*1000
	}
	if from >= to {
		return nil, wire.Errorf(wire.InvalidQueryParameterValue, "The timeline must begin before it ends.")
	}

	view := timelineView{From: from, To: to, Since: d.started.UnixMilli(), Switches: []switchView{}}
	var lanes []timeline.Lane
	var accounts []batch.AccountSummary
	failovers := watch(d, func(s operations) []wire.Failover {
		lanes, accounts, view.Faults = s.Lanes(from), s.Summary(), s.FaultHistory()
		return s.Failovers()
	})
	scope := wire.Fold(query.Get("scope"))
	lanes = slices.DeleteFunc(lanes, func(lane timeline.Lane) bool {
		return lane.Born > to || scope != "" && !strings.HasPrefix(wire.Fold(lane.Pool.ID.String())+"/", scope+"/")
	})
	if from == 0 {
		view.From = to - minWindow.Milliseconds()
		for _, lane := range lanes {
			view.From = min(view.From, max(lane.Born, view.Since))
		}
	}
	view.Lanes = pageOfLanes(lanes, accounts, page, to)
	view.Faults = slices.DeleteFunc(view.Faults, func(f timeline.Fault) bool {
		return f.Staged.UnixMilli() > to || f.Ended != 0 && f.Ended < view.From
	})
	for _, f := range failovers {
		for _, change := range f.Switches {
			if at := change.At.UnixMilli(); at >= view.From && at <= to {
				view.Switches = append(view.Switches, switchView{f.Name, at, change.To})
			}
		}
	}
	return view, nil
}

// pageOfLanes puts a pool under the one that it replaced, and a zone's nodes together, so that both show as blocks.
func pageOfLanes(lanes []timeline.Lane, accounts []batch.AccountSummary, page, to int64) numberedPage[laneView] {
	slices.SortFunc(lanes, func(a, b timeline.Lane) int {
		return cmp.Or(
			cmp.Compare(a.Pool.ID.Account.Location, b.Pool.ID.Account.Location), wire.CompareNames(a.Pool.ID.Account.Name, b.Pool.ID.Account.Name),
			cmp.Compare(a.Pool.Serial, b.Pool.Serial), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Node, b.Node),
		)
	})
	states := map[int64]string{}
	for _, account := range accounts {
		for _, pool := range account.Pools {
			states[pool.Serial] = pool.State
		}
	}
	chosen := pageOf(lanes, page, lanesShown)
	views := numberedPage[laneView]{Items: []laneView{}, Page: chosen.Page, Size: chosen.Size, Total: chosen.Total}
	for _, lane := range chosen.Items {
		lane.Spans = thinSpans(lane.Spans, to, min(spansPerLane, spansShown/len(chosen.Items)))
		pool := lane.Pool
		views.Items = append(views.Items, laneView{lane, poolLabel{pool.ID.String(), pool.Serial, pool.Slots, cmp.Or(states[pool.Serial], "deleted")}})
	}
	return views
}

// thinSpans drops the spans that start after to, and merges the rest until there are at most limit.
// Running attempts are merged only with each other, which takes a node with very many slots.
func thinSpans(spans []timeline.Span, to int64, limit int) []timeline.Span {
	spans = slices.DeleteFunc(spans, func(span timeline.Span) bool { return span.Start > to })
	ended := len(spans)
	for ended > 0 && spans[ended-1].Counts[timeline.Running] > 0 {
		ended--
	}
	running := timeline.Thin(spans[ended:], limit/2)
	return append(timeline.Thin(spans[:ended], limit-len(running)), running...)
}
