package wire

import "time"

// FaultKind is the kind of failure that a fault stages.
type FaultKind string

// The kinds of fault.
const (
	NodeFault        FaultKind = "node"
	ZoneFault        FaultKind = "zone"
	RegionFault      FaultKind = "region"
	PreemptionFault  FaultKind = "preemption"
	MaintenanceFault FaultKind = "maintenance"
	ThrottleFault    FaultKind = "throttle"
)

// Impairment is what a fault does to a node.
type Impairment string

// The impairments. Under each, the node's heartbeats stop and it takes no command.
const (
	// Partition lets the node's processes run on.
	Partition Impairment = "partition"
	// Crash kills the node's processes, and their results are lost.
	Crash Impairment = "crash"
	// Eviction is a Crash of which the platform gives notice.
	Eviction Impairment = "eviction"
)

const (
	// PastFaultsHeader lets a call with a token through staged outages and throttles. Only an admin's may then add work.
	// In a call with a task hub's key, its value is the engine's token.
	PastFaultsHeader = "Batchhub-Past-Faults"
	// OutageHeader marks the refusal of a region whose control plane is down.
	OutageHeader = "Batchhub-Outage"
	// DefaultCallsPerSecond is what a throttle lets through unless it says otherwise.
	DefaultCallsPerSecond = 5
)

// FaultSpec stages a fault. Location, Zone, AccountID and PoolID narrow down what it affects.
type FaultSpec struct {
	ID        string    `json:"id"`
	Kind      FaultKind `json:"kind"`
	Location  string    `json:"location,omitempty"`
	Zone      string    `json:"zone,omitempty"`
	AccountID string    `json:"accountId,omitempty"`
	PoolID    string    `json:"poolId,omitempty"`
	// NodeCount defaults to 1 for a node fault, and to all nodes for the other kinds.
	NodeCount *int `json:"nodeCount,omitempty"`
	// Mode defaults to Crash.
	Mode           Impairment `json:"mode,omitempty"`
	CallsPerSecond *int       `json:"callsPerSecond,omitempty"`
	Duration       *Duration  `json:"duration,omitempty"`
	// Keep holds the record after the fault has expired, until it is deleted.
	Keep bool `json:"keep,omitempty"`
}

// Fault is a fault as it is read back.
type Fault struct {
	FaultSpec
	InForce bool      `json:"inForce"`
	Staged  time.Time `json:"staged"`
	Expires time.Time `json:"expires,omitzero"`
	// Nodes names the nodes that the fault affected.
	Nodes []string `json:"nodes"`
}

// ErrFaultsNotAllowed is the error of an engine that does not allow faults.
func ErrFaultsNotAllowed() *Error {
	return Errorf(FaultsNotAllowed, "This engine stages no faults. To rehearse outages on it, start it with \"batchhub serve --allow-faults\".")
}
