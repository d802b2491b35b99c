package dashboard

import (
	"net/http"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

type faultsView struct {
	// Faults is ordered newest first, as are the switches of each failover.
	Faults    []faultView   `json:"faults"`
	Failovers []failoverRow `json:"failovers"`
}

// faultView has an Ended of 0 while the fault is in force.
type faultView struct {
	wire.Fault
	Ended int64 `json:"ended"`
}

func viewOfFault(event wire.Event) faultView {
	if event.Ended.IsZero() {
		return faultView{Fault: *event.Fault}
	}
	return faultView{*event.Fault, event.Ended.UnixMilli()}
}

// failoverRow and switchRow have their durations in milliseconds.
type failoverRow struct {
	Name    string `json:"name"`
	Primary string `json:"primary"`
	Standby string `json:"standby"`
	// Remote is the endpoint of a primary on another engine.
	Remote     string      `json:"remote"`
	Active     wire.Side   `json:"active"`
	Wanted     wire.Side   `json:"wanted"`
	Reachable  bool        `json:"reachable"`
	Problem    string      `json:"problem"`
	Lag        *int64      `json:"lag"`
	Duplicates int         `json:"duplicates"`
	Switches   []switchRow `json:"switches"`
}

type switchRow struct {
	At            time.Time `json:"at"`
	To            wire.Side `json:"to"`
	Automatic     bool      `json:"automatic"`
	Forced        bool      `json:"forced"`
	RecoveryTime  int64     `json:"recoveryTime"`
	RecoveryPoint int64     `json:"recoveryPoint"`
	Resubmitted   int       `json:"resubmitted"`
}

func (d dashboard) faults(r *http.Request) (any, error) {
	past, err := d.Engine.EndedPast(r.Context())
	if err != nil {
		return nil, err
	}
	incidents, err := past.Incidents("", 0, past.Now.UnixMilli())
	if err != nil {
		return nil, err
	}
	view, switches := faultsView{Faults: []faultView{}, Failovers: []failoverRow{}}, map[string][]*wire.Switch{}
	for _, e := range incidents {
		if e.Fault != nil {
			view.Faults = append(view.Faults, viewOfFault(e))
		} else if e.Switch != nil {
			switches[e.ID] = append(switches[e.ID], e.Switch)
		}
	}
	// Of the older faults, only those in force are shown.
	older := view.Faults[:len(view.Faults)-len(latest(view.Faults))]
	view.Faults = append(slices.DeleteFunc(slices.Clone(older), func(f faultView) bool { return !f.InForce }), latest(view.Faults)...)
	slices.Reverse(view.Faults)
	for _, f := range d.failovers(r) {
		row := failoverRow{
			Name: f.Name, Primary: f.PrimaryJobID, Standby: f.StandbyJobID, Remote: f.PrimaryEndpoint, Active: f.Active, Wanted: f.Wanted,
			Reachable: f.PrimaryReachable, Problem: f.Problem, Duplicates: f.Duplicates.Count, Switches: []switchRow{},
		}
		if lag, known := d.Failovers.Lag(&f); known {
			row.Lag = new(lag.Milliseconds())
		}
		for _, s := range slices.Backward(latest(switches[f.Name])) {
			row.Switches = append(row.Switches, switchRow{
				s.At, s.To, s.Automatic, s.Forced, time.Duration(s.RecoveryTime).Milliseconds(), time.Duration(s.RecoveryPoint).Milliseconds(), s.Resubmitted,
			})
		}
		view.Failovers = append(view.Failovers, row)
	}
	return view, nil
}
