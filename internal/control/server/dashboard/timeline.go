package dashboard

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

// timelineView is what went on between two times, in Unix milliseconds.
type timelineView struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Since is the time up to which the history has been pruned, or 0.
	Since int64                      `json:"since"`
	Lanes numberedPage[history.Lane] `json:"lanes"`
	incidentsView
}

// timeline takes a window as "from" and "to", or as the "last" seconds. With neither, it shows all that it has.
// "scope" is a region, or the id of an account or a pool.
func (d dashboard) timeline(r *http.Request) (any, error) {
	query := r.URL.Query()
	from, fromErr := numberParameter(query, "from")
	to, toErr := numberParameter(query, "to")
	last, lastErr := numberParameter(query, "last")
	page, pageErr := numberParameter(query, "page")
	if err := errors.Join(fromErr, toErr, lastErr, pageErr); err != nil {
		return nil, err
	}
	if err := permit(r, query.Get("scope")); err != nil {
		return nil, err
	}
	past, err := d.Engine.Past(r.Context())
	if err != nil {
		return nil, err
	}
	to = cmp.Or(to, past.Now.UnixMilli())
	if last > 0 {
		from = max(1, to-last*time.Second.Milliseconds())
	}
	if from >= to {
		return nil, wire.Errorf(wire.InvalidQueryParameterValue, "The timeline must begin before it ends.")
	}
	t, err := past.Timeline(history.TimelineQuery{Scope: query.Get("scope"), From: from, To: to, Page: page})
	if err != nil {
		return nil, err
	}
	view := timelineView{
		From: t.From, To: t.To, Since: t.Pruned, Lanes: numberedPage[history.Lane]{t.Lanes, t.Page, history.LanesPerPage, t.Nodes},
		incidentsView: viewOfIncidents(t.Incidents),
	}
	d.labelPools(t.Lanes)
	return view, nil
}

// labelPools gives each lane's pool its state as in batch.PoolSummary, or "deleted".
func (d dashboard) labelPools(lanes []history.Lane) {
	states := map[int64]string{}
	for _, account := range watch(d, operations.Summary) {
		for _, pool := range account.Pools {
			states[pool.Serial] = pool.State
		}
	}
	for i := range lanes {
		lanes[i].Pool.State = cmp.Or(states[lanes[i].Pool.Serial], "deleted")
	}
}
