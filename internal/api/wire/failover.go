package wire

import (
	"slices"
	"time"
)

// Side is one of the two jobs of a failover.
type Side string

// The sides.
const (
	Primary Side = "primary"
	Standby Side = "standby"
)

// Other is the opposite side.
func (s Side) Other() Side {
	if s == Primary {
		return Standby
	}
	return Primary
}

// DefaultSyncInterval is how often a failover copies changes unless it says otherwise.
const DefaultSyncInterval = Duration(5 * time.Second)

// FailoverSpec pairs two jobs. It is kept by the standby's engine.
type FailoverSpec struct {
	Name         string `json:"name"`
	PrimaryJobID string `json:"primaryJobId"`
	StandbyJobID string `json:"standbyJobId"`
	// These are for a primary on another engine.
	PrimaryEndpoint  string `json:"primaryEndpoint,omitempty"`
	PrimaryAccessKey string `json:"primaryAccessKey,omitempty"`
	// PrimaryKeyVersion is kept for the provider. It is above 0 for a key that is write-only there.
	PrimaryKeyVersion int `json:"primaryKeyVersion,omitempty"`
	// PrimaryCA is the PEM to trust at PrimaryEndpoint.
	PrimaryCA string `json:"primaryCa,omitempty"`
	// AutomaticAfter is how long the primary may be out of reach before the standby takes over by itself.
	AutomaticAfter *Duration `json:"automaticAfter,omitempty"`
	SyncInterval   Duration  `json:"syncInterval,omitempty"`
	// DeclaredActive is the side to begin on. After that it and FailbackTrigger are only kept for the provider.
	DeclaredActive  Side   `json:"declaredActive,omitempty"`
	FailbackTrigger string `json:"failbackTrigger,omitempty"`
	CreationID      string `json:"creationId,omitempty"`
}

// Job is the id of one side's job.
func (f *FailoverSpec) Job(side Side) JobID {
	id, _ := ParseJobID(map[Side]string{Primary: f.PrimaryJobID, Standby: f.StandbyJobID}[side]) // It was checked when it was set.
	return id
}

// FailoverStatus is what a failover has done.
type FailoverStatus struct {
	Active Side `json:"active"`
	// Wanted differs from Active while a switch waits.
	Wanted Side `json:"wanted"`
	// Established is set once both jobs have been paired.
	Established bool `json:"established"`
	// Problem says why a side is out of reach, changes are not copied, or a switch waits.
	Problem          string `json:"problem,omitempty"`
	PrimaryReachable bool   `json:"primaryReachable"`
	// Synced is when changes were last copied. It is not saved again while there are no changes.
	Synced time.Time `json:"synced,omitzero"`
	// Switches holds the last few changes of side, oldest first.
	Switches   []Switch   `json:"switches,omitempty"`
	Duplicates Duplicates `json:"duplicates"`
}

// LastFailover is the latest switch that was not an orderly failback, or nil.
func (s *FailoverStatus) LastFailover() *Switch {
	for _, change := range slices.Backward(s.Switches) {
		if change.To == Standby || change.Forced {
			return &change
		}
	}
	return nil
}

// Switch is one change of sides.
type Switch struct {
	At        time.Time `json:"at"`
	To        Side      `json:"to"`
	Automatic bool      `json:"automatic,omitempty"`
	// Forced is true if the other side was out of reach. Only then are the next two above zero.
	Forced bool `json:"forced,omitempty"`
	// RecoveryTime runs from the last reply of the lost side to the switch.
	RecoveryTime Duration `json:"recoveryTime"`
	// RecoveryPoint is how old the copy was when that side was found to be lost.
	RecoveryPoint Duration `json:"recoveryPoint"`
	// Resubmitted counts the tasks that the new side took over unfinished.
	Resubmitted int `json:"resubmitted"`
}

// Duplicates are the tasks that were started on both sides. Names holds the first thousand.
type Duplicates struct {
	Count int      `json:"count"`
	Names []string `json:"names,omitempty"`
}

// Failover is a failover as it is read back.
type Failover struct {
	FailoverSpec
	FailoverStatus
	// A Batch client that signs as the account Name with Key reaches the active side at Endpoint. Keys are left out of listings.
	Endpoint string `json:"endpoint"`
	Key      string `json:"key,omitempty"`
}

// SwitchRequest asks a failover to change sides.
type SwitchRequest struct {
	To Side `json:"to"`
}
