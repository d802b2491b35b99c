package history

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Source reads what has been appended and not yet pruned.
type Source interface {
	// Pruned is the serial up to which entries are gone, or 0.
	Pruned() (int64, error)
	// EachFacts visits each job's attempts newest first, until visit returns false. The facts are reused between calls.
	// It need not leave out all that are outside the scan's times.
	EachFacts(scan Scan, visit func(*Facts) bool) error
	// Attempts reads attempts by serial, in any order, and leaves out those that are gone.
	Attempts(serials []int64) ([]Attempt, error)
	// AttemptsOf reads, newest first, the attempts of a job's tasks with a folded name, whose serials are at most upTo.
	AttemptsOf(job int64, key string, upTo int64, limit int) ([]Attempt, error)
	Output(attempt int64) (wire.Output, error)
	// Events reads events in the order in which they ended.
	Events(EventQuery) ([]Entry, error)
	// Entries reads up to limit attempts, and as many events, that follow a serial, oldest first.
	Entries(after int64, limit int) (Changes, error)
}

// Scan picks the attempts of a job, or with 0 of all jobs, that were ready by To and ended at From or later.
type Scan struct {
	Job, From, To int64
}

// EventQuery picks the events of a kind that ended at From or later. An empty Subject stands for all.
type EventQuery struct {
	Kind    wire.EventKind
	Subject string
	From    int64
	// Latest, unless 0, limits them to those that ended last.
	Latest int
}

// Present is what had not ended at one moment, as far as a question needs it.
type Present struct {
	// Serial is the scheduler's at that moment. Later entries are passed over, since they tell of things that are here.
	Serial int64
	Now    time.Time
	// Open holds the events that have not ended, and the switches that failovers remember.
	Open    []wire.Event
	Running []Attempt
	// Backlog is set if the question is about one job, and that exists.
	Backlog *Backlog
}

// Past answers questions about the history up to a Present. All that had ended by then is in the Source.
type Past struct {
	Source
	Present
	// Reader sees only its own accounts.
	Reader wire.Principal
}

// Series is what the jobs that are runs of the same work share: the folded id of a job, or of the schedule that made it.
func Series(jobID string) string {
	series, _, _ := strings.Cut(wire.Fold(jobID), ":job-")
	return series
}

// inScope is wire.Within, but that the empty scope holds everything.
func inScope(id, scope string) bool { return scope == "" || wire.Within(id, scope) }

// eachFacts is EachFacts with the running attempts first, and with only what the scan asks for.
func (p *Past) eachFacts(scan Scan, visit func(*Facts) bool) error {
	scan.To = cmp.Or(scan.To, math.MaxInt64)
	filtered := func(f *Facts) bool {
		return f.Serial > p.Serial || scan.Job != 0 && f.Job != scan.Job || f.End < scan.From || f.Ready > scan.To || visit(f)
	}
	for i := range p.Running {
		if !filtered(&p.Running[i].Facts) {
			return nil
		}
	}
	return p.EachFacts(scan, filtered)
}

// events lists the events of a kind that lasted until from or later, in the order of their starts.
func (p *Past) events(kind wire.EventKind, from int64) ([]wire.Event, error) {
	return p.findEvents(EventQuery{Kind: kind, From: from})
}

// findEvents adds the events that have not ended to those of the Source, and puts all in the order of their starts.
func (p *Past) findEvents(query EventQuery) ([]wire.Event, error) {
	entries, err := p.Events(query)
	events := []wire.Event{}
	// A failover's last switches are both in its record and in the history.
	type switchKey struct {
		id string
		at int64
	}
	switches := map[switchKey]bool{}
	for _, entry := range entries {
		if entry.Serial > p.Serial {
			continue
		}
		events = append(events, entry.Event)
		if entry.Switch != nil {
			switches[switchKey{entry.ID, entry.Started.UnixNano()}] = true
		}
	}
	for _, open := range p.Open {
		if open.Kind == query.Kind && (query.Subject == "" || (&Entry{Event: open}).Subject() == query.Subject) && p.endOf(&open) >= query.From &&
			!switches[switchKey{open.ID, open.Started.UnixNano()}] {
			events = append(events, open)
		}
	}
	events = p.visible(events)
	slices.SortStableFunc(events, func(a, b wire.Event) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Serial, b.Serial), cmp.Compare(a.ID, b.ID))
	})
	return events, err
}

// visible keeps what the reader may see of some events.
func (p *Past) visible(events []wire.Event) []wire.Event {
	if !p.Reader.Limited() {
		return events
	}
	kept := events[:0]
	for _, event := range events {
		if view, visible := p.Reader.EventView(event); visible {
			kept = append(kept, view)
		}
	}
	return kept
}

// endOf is when an event ended, or the present.
func (p *Past) endOf(event *wire.Event) int64 {
	return cmp.Or(event.Ended, p.Now).UnixMilli()
}

// Incidents lists the faults, moves and failovers between two times that touched a scope, which is the id of an account or of what it holds.
func (p *Past) Incidents(scope string, from, to int64) ([]wire.Event, error) {
	all := []wire.Event{}
	for _, kind := range []wire.EventKind{wire.FaultEvent, wire.MoveEvent, wire.FailoverEvent} {
		events, err := p.events(kind, from)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(events, func(e wire.Event) bool { return e.Started.UnixMilli() > to || !touches(&e, scope) })...)
	}
	slices.SortStableFunc(all, func(a, b wire.Event) int { return a.Started.Compare(b.Started) })
	return all, nil
}

func touches(event *wire.Event, scope string) bool {
	account := accountOf(scope)
	isPool := strings.Contains(scope, "/pools/")
	switch fault := event.Fault; {
	case scope == "":
		return true
	case fault != nil && isPool:
		return inScope(scope, cmp.Or(fault.PoolID, fault.AccountID, fault.Location))
	case fault != nil:
		return inScope(account, accountOf(cmp.Or(fault.PoolID, fault.AccountID, fault.Location))) || inScope(fault.PoolID+fault.AccountID, scope)
	case event.Kind == wire.FailoverEvent && isPool:
		return inScope(event.From, account) || inScope(event.To, account)
	default:
		return inScope(event.ID, scope) || inScope(event.From, scope) || inScope(event.To, scope)
	}
}

// accountOf cuts an id down to its account's. A location stays as it is.
func accountOf(id string) string {
	const idSegments = 2
	parts := strings.SplitN(id, "/", idSegments+1)
	return strings.Join(parts[:min(len(parts), idSegments)], "/")
}

// jobsOf lists a job and those of its series that came before it, newest first. A schedule's name begins with its latest job.
// A schedule may have made tens of thousands, so it gives no more than JobsSearched, and reads the older ones only if it must.
func (p *Past) jobsOf(id string) ([]wire.Event, error) {
	for _, latest := range []int{JobsSearched, 0} {
		jobs, err := p.findEvents(EventQuery{Kind: wire.JobEvent, Subject: Series(id), Latest: latest})
		slices.Reverse(jobs)
		first := slices.IndexFunc(jobs, func(job wire.Event) bool { return names(id, job.ID) })
		if err != nil {
			return nil, err
		} else if first >= 0 {
			return jobs[first:min(len(jobs), first+JobsSearched)], nil
		}
	}
	return nil, wire.Errorf(wire.JobNotFound, "Job %.200s does not exist, and the history holds none of that name.", id)
}

// names reports whether an id is that of a job, or of its series.
func names(id, job string) bool {
	return strings.EqualFold(id, job) || wire.Fold(id) == Series(job)
}

// Jobs lists the ids of the jobs, deleted or not, that have a name. A schedule's name gives an id that stands for its jobs.
func (p *Past) Jobs(name string) ([]string, error) {
	jobs, err := p.events(wire.JobEvent, 0)
	ids := []string{}
	for _, job := range jobs {
		for _, id := range []string{wire.Fold(job.ID), Series(job.ID)} {
			if strings.HasSuffix(id, "/jobs/"+wire.Fold(name)) {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// prunedUntil is the time up to which the history is gone, or zero.
func (p *Past) prunedUntil() (time.Time, error) {
	serial, err := p.Pruned()
	if serial == 0 {
		return time.Time{}, err
	}
	return time.UnixMicro(serial).UTC(), err
}
