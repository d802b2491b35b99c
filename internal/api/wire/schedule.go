package wire

import "time"

// ScheduleState is where a job schedule is in its life.
type ScheduleState string

// The schedule states.
const (
	ScheduleActive      ScheduleState = "active"
	ScheduleDisabled    ScheduleState = "disabled"
	ScheduleTerminating ScheduleState = "terminating"
	ScheduleComplete    ScheduleState = "completed"
	ScheduleDeleting    ScheduleState = "deleting"
)

// ScheduleID is LOCATION/ACCOUNT/schedules/NAME.
type ScheduleID struct {
	Account AccountID
	Name    string
}

func (id ScheduleID) String() string { return id.Account.String() + "/schedules/" + id.Name }

// ParseScheduleID reads a job schedule's id.
func ParseScheduleID(text string) (ScheduleID, error) {
	account, names, err := parseID(text, "a job schedule", "LOCATION/ACCOUNT/schedules/NAME")
	return ScheduleID{account, names[0]}, err
}

// Recurrence says when jobs are made. An empty one makes a single job at once.
type Recurrence struct {
	DoNotRunUntil time.Time `json:"doNotRunUntil,omitzero"`
	DoNotRunAfter time.Time `json:"doNotRunAfter,omitzero"`
	// StartWindow is how late a job may still be made.
	StartWindow        *Duration `json:"startWindow,omitempty"`
	RecurrenceInterval *Duration `json:"recurrenceInterval,omitempty"`
}

// ScheduleSettings are the properties of a schedule that can change. As a patch, what is absent stays.
type ScheduleSettings struct {
	Schedule *Recurrence `json:"schedule,omitempty"`
	// JobSpecification is a job without an id.
	JobSpecification *JobSpec     `json:"jobSpecification,omitempty"`
	Metadata         *[]NameValue `json:"metadata,omitempty"`
}

// ScheduleSpec is the body that adds a job schedule.
type ScheduleSpec struct {
	ID          string `json:"id"`
	DisplayName string `json:"displayName,omitempty"`
	ScheduleSettings
	Declared ScheduleDeclaration `json:"batchhub,omitzero"`
}

// ScheduleDeclaration is what batchhub adds to a schedule's declaration.
type ScheduleDeclaration struct {
	CreationID string `json:"creationId,omitempty"`
	// Disabled adds the schedule disabled, so that it makes no first job.
	Disabled bool `json:"disabled,omitempty"`
}

// Schedule is a job schedule as it is read back.
type Schedule struct {
	ScheduleSpec
	Stamp
	Lifecycle[ScheduleState]
	URL           string            `json:"url"`
	ExecutionInfo ScheduleExecution `json:"executionInfo"`
	// Stats comes with $expand=stats.
	Stats *JobStats `json:"stats,omitempty"`
}

// ScheduleExecution is what a schedule has done and will do.
type ScheduleExecution struct {
	NextRunTime time.Time  `json:"nextRunTime,omitzero"`
	RecentJob   *RecentJob `json:"recentJob,omitempty"`
	EndTime     time.Time  `json:"endTime,omitzero"`
}

// RecentJob is the last job that a schedule made.
type RecentJob struct {
	ID  string `json:"id"`
	URL string `json:"url"`
}
