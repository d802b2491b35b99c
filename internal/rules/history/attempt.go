package history

import (
	"cmp"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Outcome is how an attempt ended, or Running. Its numbers are stored.
type Outcome int

// The outcomes.
const (
	Succeeded Outcome = iota
	Failed
	Requeued
	Terminated
	Running
	// Stopped is the end of a hub's worker that was no longer needed.
	Stopped
)

// OutcomeNames is indexed by Outcome.
var OutcomeNames = [...]string{"succeeded", "failed", "requeued", "terminated", "running", "stopped"}

func (o Outcome) endedByItself() bool { return o == Succeeded || o == Failed }

// Cause is why an attempt was requeued. Its numbers are stored.
type Cause int

// The causes.
const (
	NoCause Cause = iota
	NodeLost
	NodePreempted
	NodeRestarted
	NodeRemoved
	SchedulingDisabled
	JobDisabled
	AgentRestarted
	EngineStopped
	DiskFull
	FailedOver
	NotPrepared
	InputsLost
	Restored
	MachineLeft
)

var causes = [...]struct{ name, reason string }{
	NoCause:            {"other", "It was stopped on its node."},
	NodeLost:           {"node_lost", "Its node stopped answering."},
	NodePreempted:      {"node_preempted", "Its spot node was taken back."},
	NodeRestarted:      {"node_restarted", "Its node was rebooted, reimaged or deallocated."},
	NodeRemoved:        {"node_removed", "Its node left the pool, which shrank or was deleted."},
	SchedulingDisabled: {"scheduling_disabled", "Scheduling on its node was disabled."},
	JobDisabled:        {"job_disabled", "Its job was disabled, as it is for a move to another pool."},
	AgentRestarted:     {"processes_lost", "Its node lost its processes, in a crash or with its agent."},
	EngineStopped:      {"engine_stopped", "The engine was stopped."},
	DiskFull:           {"disk_full", "The engine could not record its start."},
	FailedOver:         {"failover", "The other job of its failover took it over."},
	NotPrepared:        {"not_prepared", "Its job's preparation did not succeed on its node."},
	InputsLost:         {"inputs_lost", "Outputs of the work that feeds it had gone."},
	Restored:           {"restored", "The engine was restored from a backup."},
	MachineLeft:        {"machine_left", "Its machine was drained, left its region, or was removed."},
}

// Attempt is one start of a task.
type Attempt struct {
	Facts
	Detail
	// Output is the end of what it printed. A Source reads it only when asked.
	Output wire.Output
}

// Detail is what only a list of attempts shows. It is stored as this JSON, so fields are only ever added.
type Detail struct {
	JobID      string `json:"job"`
	Task       string `json:"task"`
	TaskSerial int64  `json:"taskSerial"`
	Number     int    `json:"number"`
	Retries    int    `json:"retries,omitempty"`
	Requeues   int    `json:"requeues,omitempty"`
	Item       string `json:"item,omitempty"`
	Pool       string `json:"pool"`
	NodeID     string `json:"node"`
	Zone       string `json:"zone,omitempty"`
	ExitCode   *int   `json:"exitCode,omitempty"`

	Failure   *wire.FailureInfo   `json:"failure,omitempty"`
	Container *wire.ContainerInfo `json:"container,omitempty"`
}

// View gives the attempt as callers see it, without its output.
func (a *Attempt) View() wire.Attempt {
	view := wire.Attempt{
		Job: a.JobID, Task: a.Task, TaskSerial: a.TaskSerial, Number: a.Number, Array: a.Array, Item: a.Item,
		Pool: a.Pool, Node: a.NodeID, Zone: a.Zone, Outcome: OutcomeNames[a.Outcome], ExitCode: a.ExitCode, Started: timeOf(a.Start),
		QueueSeconds: seconds(a.queued()), RunSeconds: seconds(a.ran()), CPUSeconds: seconds(a.CPU), PeakMemory: a.PeakMemory, Tolerated: a.Tolerated,
	}
	if a.Outcome != Running {
		view.Serial, view.Ended = a.Serial, timeOf(a.End)
	}
	if a.Outcome == Requeued {
		view.Cause, view.Reason = causes[a.Cause].name, causes[a.Cause].reason
	} else {
		failure := cmp.Or(a.Failure, &wire.FailureInfo{})
		view.Cause, view.Reason = failure.Code, failure.Message
	}
	return view
}

func timeOf(milliseconds int64) time.Time { return time.UnixMilli(milliseconds).UTC() }

func seconds[N int64 | float64](milliseconds N) float64 { return float64(milliseconds) / 1000 }

const millisecondsPerHour = 3600e3

// Changes is what one commit appends.
type Changes struct {
	Attempts []Attempt
	Events   []Entry
}

// Entry is an event that has ended.
type Entry struct {
	Serial int64
	wire.Event
}

// Subject is what a Source finds the entry by.
func (e *Entry) Subject() string {
	if e.Kind == wire.JobEvent {
		return Series(e.ID)
	}
	return wire.Fold(e.ID)
}
