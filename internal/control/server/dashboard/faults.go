package dashboard

import (
	"net/http"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/timeline"
)

type faultsView struct {
	// Faults is ordered newest first, as are the switches of each failover.
	Faults    []timeline.Fault `json:"faults"`
	Failovers []failoverRow    `json:"failovers"`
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

func (d dashboard) faults(*http.Request) (any, error) {
	view := faultsView{Faults: watch(d, operations.FaultHistory), Failovers: []failoverRow{}}
	slices.Reverse(view.Faults)
	for _, f := range watch(d, operations.Failovers) {
		row := failoverRow{
			Name: f.Name, Primary: f.PrimaryJobID, Standby: f.StandbyJobID, Remote: f.PrimaryEndpoint, Active: f.Active, Wanted: f.Wanted,
			Reachable: f.PrimaryReachable, Problem: f.Problem, Duplicates: f.Duplicates.Count, Switches: []switchRow{},
		}
		if lag, known := d.Failovers.Lag(&f); known {
			row.Lag = new(lag.Milliseconds())
		}
		for _, s := range slices.Backward(f.Switches) {
			row.Switches = append(row.Switches, switchRow{
				s.At, s.To, s.Automatic, s.Forced, time.Duration(s.RecoveryTime).Milliseconds(), time.Duration(s.RecoveryPoint).Milliseconds(), s.Resubmitted,
			})
		}
		view.Failovers = append(view.Failovers, row)
	}
	return view, nil
}
