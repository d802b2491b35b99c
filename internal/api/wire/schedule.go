package wire

import (
	"cmp"
	"fmt"
	"time"
)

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
	// Declared is nil in an update that leaves it as it is, as those of Azure's clients do. See Updated.
	Declared *RecurrenceDeclaration `json:"batchhub,omitempty"`
}

// RecurrenceDeclaration is what batchhub adds to a Recurrence.
type RecurrenceDeclaration struct {
	// Cron takes the place of an interval. It is read in TimeZone, or else in UTC.
	Cron     string `json:"cron,omitempty"`
	TimeZone string `json:"timeZone,omitempty"`
	// KeepJobs is how many ended jobs stay. Without it, all do.
	KeepJobs *int `json:"keepJobs,omitempty"`
}

// Extra is Declared, or empty.
func (r *Recurrence) Extra() RecurrenceDeclaration {
	return *cmp.Or(r.Declared, &RecurrenceDeclaration{})
}

// HasInterval reports whether there is an interval that ever passes.
func (r *Recurrence) HasInterval() bool {
	return r.RecurrenceInterval != nil && *r.RecurrenceInterval != Unlimited
}

// Updated gives the result of an update. A client that knows nothing of batchhub's additions leaves them as they are,
// except that an interval replaces a cron expression.
func (r *Recurrence) Updated(update Recurrence) *Recurrence {
	kept := r.Extra()
	if update.HasInterval() {
		kept.Cron, kept.TimeZone = "", ""
	}
	update.Declared = cmp.Or(update.Declared, &kept)
	return &update
}

// Describe says how often jobs are made.
func (r *Recurrence) Describe() string {
	switch extra := r.Extra(); {
	case extra.Cron != "":
		return fmt.Sprintf("%q in %s", extra.Cron, cmp.Or(extra.TimeZone, "UTC"))
	case r.HasInterval():
		return "every " + time.Duration(*r.RecurrenceInterval).String()
	default:
		return "once"
	}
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

// NextRun is when the next job is due, or zero if none will be made as things stand.
func (s *Schedule) NextRun() time.Time {
	if s.State != ScheduleActive {
		return time.Time{}
	}
	return s.ExecutionInfo.NextRunTime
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
