package dashboard

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	dt "github.com/batchhub/terraform-provider-batchhub/internal/api/durabletask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hub"
)

const (
	eventsShown = 200
	// maxPayloadBytes is how much of a payload is shown in a list. A whole one may be megabytes long, and has a view of its own.
	maxPayloadBytes = 2000
)

type hubRow struct {
	ID      string          `json:"id"`
	Profile wire.HubProfile `json:"profile"`
	Managed bool            `json:"managed"`
	Target  int             `json:"target"`
	// Job is the id of the job that runs the hub's managed workers.
	Job        string               `json:"job"`
	Workers    []wire.HubWorker     `json:"workers"`
	Owners     []string             `json:"owners"`
	Instances  queueView            `json:"instanceQueue"`
	Activities queueView            `json:"activityQueue"`
	Counts     map[string]int       `json:"counts"`
	Entities   int                  `json:"entities"`
	Decisions  []wire.ScaleDecision `json:"decisions"`
	Problems   []string             `json:"problems"`
}

type queueView struct {
	Length int `json:"length"`
	// Wait is in milliseconds.
	Wait int64 `json:"wait"`
}

func rowOfHub(h *engine.HubSummary) hubRow {
	queue := func(q wire.Queue) queueView { return queueView{q.Length, time.Duration(q.Wait).Milliseconds()} }
	row := hubRow{
		ID: h.ID.String(), Profile: h.Profile, Managed: h.Managed, Target: h.Fleet.Target, Workers: append([]wire.HubWorker{}, h.Load.Workers...),
		Owners: append([]string{}, h.Load.PartitionOwners...), Instances: queue(h.Load.Instances), Activities: queue(h.Load.Activities),
		Counts: h.Load.Counts, Entities: h.Load.Entities, Decisions: h.Fleet.Decisions, Problems: h.Problems,
	}
	if h.Fleet.Job != "" {
		row.Job = wire.JobID{Account: h.ID.Account, Name: h.Fleet.Job}.String()
	}
	if !h.Managed && len(row.Workers) == 0 && row.Instances.Length+row.Activities.Length > 0 {
		row.Problems = append(row.Problems, "It has work, and no worker is connected.")
	}
	return row
}

func (d dashboard) hubs(r *http.Request) (any, error) {
	page, err := numberParameter(r.URL.Query(), "page")
	var rows []hubRow
	for _, h := range d.Engine.HubSummaries() {
		if holder(r).Covers(h.ID.Account) {
			rows = append(rows, rowOfHub(&h))
		}
	}
	wire.SortByName(rows, func(row hubRow) string { return row.ID })
	return pageOf(rows, page, pageSize), err
}

type instanceRow struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Status  string    `json:"status"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
}

func rowOfInstance(in *dt.Orchestration) instanceRow {
	return instanceRow{in.InstanceId, truncate(in.Name), wire.Fold(in.Status.String()), in.Created.AsTime(), in.Updated.AsTime()}
}

type hubView struct {
	hubRow
	Page []instanceRow `json:"instances"`
	Next string        `json:"next"`
}

func (d dashboard) hubSerial(ctx context.Context, id wire.HubID) (int64, error) {
	return engine.Get(ctx, rules(d.Engine), func(s operations) (int64, error) {
		_, serial, err := s.Hub(id)
		return serial, err
	})
}

func (d dashboard) hub(r *http.Request) (any, error) {
	ctx, parameters := engine.IgnoreOutages(r.Context()), r.URL.Query()
	id, err := idParameter(r, wire.ParseHubID)
	if err != nil {
		return nil, err
	}
	query := hub.Query{Match: wire.NewMatch(parameters.Get("search")), After: parameters.Get("after"), PageSize: pageSize}
	if query.Hub, err = d.hubSerial(ctx, id); err != nil {
		return nil, err
	}
	query.Statuses = slices.DeleteFunc(slices.Clone(dt.Statuses), func(status dt.Status) bool {
		return parameters.Get("state") != "" && !strings.EqualFold(status.String(), parameters.Get("state"))
	})
	if len(query.Statuses) == 0 {
		return nil, wire.Errorf(wire.InvalidQueryParameterValue, "The parameter state takes an orchestration's status, such as running.")
	}
	declared, err := d.Engine.Hub(ctx, id)
	if err != nil {
		return nil, err
	}
	view := hubView{hubRow: rowOfHub(new(engine.SummarizeHub(id.Account, &declared))), Page: []instanceRow{}}
	records, next, err := d.Engine.Instances(ctx, query)
	for _, record := range records {
		view.Page = append(view.Page, rowOfInstance(record.Orchestration))
	}
	view.Next = next
	return view, err
}

func truncate(text string) string {
	if len(text) <= maxPayloadBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxPayloadBytes], "") + "…"
}
