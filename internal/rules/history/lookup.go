package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	attemptsPerRead = 200
	entriesPerPage  = 1000
)

// eachAttemptOf visits, newest first, the attempts of the tasks that have had a name in the given jobs.
func (p *Past) eachAttemptOf(jobs []wire.Event, task string, visit func(*Attempt) bool) error {
	for _, job := range jobs {
		for i := range p.Running {
			if a := &p.Running[i]; a.Job == job.Serial && strings.EqualFold(a.Task, task) && !visit(a) {
				return nil
			}
		}
		for upTo := p.Serial; upTo > 0; {
			attempts, err := p.AttemptsOf(job.Serial, wire.Fold(task), upTo, attemptsPerRead)
			if err != nil {
				return err
			}
			for i := range attempts {
				if !visit(&attempts[i]) {
					return nil
				}
			}
			upTo = 0
			if len(attempts) == attemptsPerRead {
				upTo = attempts[attemptsPerRead-1].Serial - 1
			}
		}
	}
	return nil
}

// namesakes lists the jobs that have had an id, newest first.
func (p *Past) namesakes(id string) ([]wire.Event, error) {
	jobs, err := p.jobsOf(id)
	return slices.DeleteFunc(jobs, func(job wire.Event) bool { return !strings.EqualFold(job.ID, id) }), err
}

// TaskAttempts lists the latest attempts, up to a limit for each name, of the tasks that have had those names. Each name's are in order.
func (p *Past) TaskAttempts(job string, tasks []string, limit int) ([]wire.Attempt, error) {
	jobs, err := p.namesakes(job)
	views := []wire.Attempt{}
	for i := 0; i < len(tasks) && err == nil; i++ {
		first := len(views)
		err = p.eachAttemptOf(jobs, tasks[i], func(a *Attempt) bool {
			views = append(views, a.View())
			return len(views)-first < limit
		})
		slices.Reverse(views[first:])
	}
	return views, err
}

// FindAttempt reads one attempt with its output. current is the serial of the task that has the name now, or 0.
func (p *Past) FindAttempt(job string, query wire.AttemptQuery, current int64) (*wire.Attempt, error) {
	jobs, err := p.namesakes(job)
	if err != nil {
		return nil, err
	}
	var found *Attempt
	task, replaced, most := current, 0, 0
	err = p.eachAttemptOf(jobs, query.Task, func(a *Attempt) bool {
		if task != 0 && a.TaskSerial != task {
			replaced++
		}
		task = a.TaskSerial
		if replaced == query.Replaced {
			most = max(most, a.Number)
			if a.Number == query.Number || query.Number == 0 {
				found = a
			}
		}
		return found == nil && replaced <= query.Replaced
	})
	switch {
	case err != nil:
		return nil, err
	case found != nil:
		return p.withOutput(found)
	case query.Number > most && most > 0:
		return nil, wire.Errorf(wire.AttemptNotFound, "Task %.100s has had %s, so it has no attempt %d.",
			query.Task, wire.Count(most, "attempt"), query.Number)
	case most > 0:
		return nil, wire.Errorf(wire.AttemptNotFound, "Attempt %d of task %.100s is no longer in the history.", query.Number, query.Task)
	case query.Replaced > 0:
		return nil, wire.Errorf(wire.AttemptNotFound, "The history holds %s of the name %.100s.", wire.Count(replaced, "replaced task"), query.Task)
	default:
		return nil, wire.Errorf(wire.AttemptNotFound, "The history holds no attempt of task %.100s.", query.Task)
	}
}

// Attempt reads an attempt that has ended, with its output.
func (p *Past) Attempt(serial int64) (*wire.Attempt, error) {
	found, err := p.Attempts([]int64{serial})
	if len(found) == 0 {
		return nil, cmp.Or[error](err, wire.Errorf(wire.AttemptNotFound, "That attempt is no longer in the history."))
	}
	return p.withOutput(&found[0])
}

func (p *Past) withOutput(a *Attempt) (*wire.Attempt, error) {
	view := a.View()
	if a.Outcome == Running {
		return &view, nil
	}
	output, err := p.Output(a.Serial)
	view.Output = &output
	return &view, err
}

// viewsOf completes facts with their details. It leaves out the attempts that have been pruned since.
func (p *Past) viewsOf(facts []Facts) ([]wire.Attempt, error) {
	var serials []int64
	for _, f := range facts {
		serials = append(serials, f.Serial)
	}
	attempts, err := p.BySerial(serials)
	views := []wire.Attempt{}
	for _, serial := range serials {
		if a := attempts[serial]; a != nil {
			views = append(views, a.View())
		}
	}
	return views, err
}

// BySerial finds attempts, ended or running.
func (p *Past) BySerial(serials []int64) (map[int64]*Attempt, error) {
	stored, err := p.Attempts(serials)
	found := make(map[int64]*Attempt, len(stored))
	for _, all := range [][]Attempt{stored, p.Running} {
		for i := range all {
			found[all[i].Serial] = &all[i]
		}
	}
	return found, err
}

// Page reads what follows a serial. The last page adds what has not ended.
func (p *Past) Page(after int64) (wire.HistoryPage, error) {
	read, err := p.Entries(after, entriesPerPage)
	page, last := wire.HistoryPage{Entries: []wire.HistoryEntry{}}, p.Serial
	if len(read.Attempts) == entriesPerPage {
		last = min(last, read.Attempts[entriesPerPage-1].Serial)
	}
	if len(read.Events) == entriesPerPage {
		last = min(last, read.Events[entriesPerPage-1].Serial)
	}
	for attempts, events := read.Attempts, read.Events; len(attempts)+len(events) > 0; {
		var serial int64
		var entry wire.HistoryEntry
		if len(events) == 0 || len(attempts) > 0 && attempts[0].Serial < events[0].Serial {
			serial, entry.Attempt, attempts = attempts[0].Serial, new(attempts[0].View()), attempts[1:]
		} else {
			serial, entry.Event, events = events[0].Serial, &events[0].Event, events[1:]
		}
		if serial <= last {
			p.addEntry(&page, entry)
		}
	}
	if last < p.Serial {
		page.Next = last
		return page, err
	}
	for i := range p.Running {
		p.addEntry(&page, wire.HistoryEntry{Attempt: new(p.Running[i].View())})
	}
	for i := range p.Open {
		if p.Open[i].Ended.IsZero() {
			p.addEntry(&page, wire.HistoryEntry{Event: &p.Open[i]})
		}
	}
	return page, err
}

// addEntry adds what the reader may see of an entry.
func (p *Past) addEntry(page *wire.HistoryPage, entry wire.HistoryEntry) {
	visible := entry.Attempt != nil && p.Reader.CoversID(entry.Attempt.Job)
	if entry.Event != nil {
		*entry.Event, visible = p.Reader.EventView(*entry.Event)
	}
	if visible {
		page.Entries = append(page.Entries, entry)
	}
}
