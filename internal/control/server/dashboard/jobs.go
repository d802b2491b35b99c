package dashboard

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

type jobRow struct {
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	DisplayName string          `json:"displayName"`
	Account     string          `json:"account"`
	Pool        string          `json:"pool"`
	State       wire.JobState   `json:"state"`
	Held        bool            `json:"held"`
	Created     time.Time       `json:"created"`
	Counts      wire.TaskCounts `json:"counts"`
	Obstacle    *wire.Waiting   `json:"obstacle"`
	Tolerated   int             `json:"tolerated"`
	MovingTo    string          `json:"movingTo"`
	// Workers is set on the job that runs a hub's workers.
	Workers bool `json:"workers"`
	// Ending is as wire.Forecast gives it.
	Ending string `json:"ending"`

	id wire.JobID
}

func rowOfJob(account wire.AccountID, job *wire.Job) jobRow {
	id := wire.JobID{Account: account, Name: job.ID}
	return jobRow{
		id: id, ID: id.String(), Name: job.ID, DisplayName: job.DisplayName,
		Account: account.String(), Pool: job.ExecutionInfo.PoolID,
		State: job.State, Held: job.Extra.Held, Created: job.CreationTime, Counts: job.Extra.TaskCounts, Obstacle: job.Extra.Obstacle,
		Tolerated: job.Extra.Tolerated, MovingTo: job.Extra.MovingTo, Workers: runsWorkers(id),
	}
}

// runsWorkers reports whether a job is a hub's. No user's job has a colon in its name.
func runsWorkers(id wire.JobID) bool { return strings.HasSuffix(wire.Fold(id.Name), ":workers") }

func (d dashboard) jobExists(id wire.JobID) bool {
	return watch(d, func(s operations) bool {
		_, err := s.JobSerial(id)
		return err == nil
	})
}

type jobsView struct {
	numberedPage[jobRow]
	Schedules numberedPage[scheduleRow] `json:"schedules"`
}

func (d dashboard) jobs(r *http.Request) (any, error) {
	page, err := numberParameter(r.URL.Query(), "page")
	schedulePage, scheduleErr := numberParameter(r.URL.Query(), "schedules")
	accounts, search := d.accounts(r), wire.NewMatch(r.URL.Query().Get("search"))
	view := jobsView{d.jobRows(accounts, search, page, pageSize), pageOf(d.scheduleRows(accounts, search), schedulePage, schedulesShown)}
	d.forecasts.fill(r.Context(), view.Items, time.Now())
	return view, cmp.Or(err, scheduleErr)
}

// matches looks in a job's or a schedule's names. A text with a slash also matches the start of its id, which is how a schedule links to its jobs.
func matches(match wire.Match, id fmt.Stringer, names ...string) bool {
	return match.In(names...) || strings.Contains(match.String(), "/") && strings.HasPrefix(wire.Fold(id.String()), match.String())
}

// jobRows lists the jobs with unfinished tasks first, and then the newest. Only the jobs on the page are read in full, with their obstacles.
func (d dashboard) jobRows(accounts []batch.AccountSummary, search wire.Match, page int64, size int) numberedPage[jobRow] {
	var jobs []batch.JobSummary
	for _, account := range accounts {
		for _, job := range account.Jobs {
			if matches(search, job.ID, job.ID.Name, job.DisplayName) {
				jobs = append(jobs, job)
			}
		}
	}
	idle := func(job batch.JobSummary) bool { return job.Counts.Unfinished() == 0 || job.State.Ended() }
	slices.SortFunc(jobs, func(a, b batch.JobSummary) int {
		return cmp.Or(falseFirst(idle(a), idle(b)), b.Created.Compare(a.Created), wire.CompareNames(a.ID.Name, b.ID.Name))
	})
	chosen := pageOf(jobs, page, size)
	return watch(d, func(s operations) numberedPage[jobRow] {
		rows := numberedPage[jobRow]{Items: []jobRow{}, Page: chosen.Page, Size: size, Total: chosen.Total}
		for _, listed := range chosen.Items {
			if job, err := s.Job(listed.ID); err == nil { // It may have gone meanwhile.
				rows.Items = append(rows.Items, rowOfJob(listed.ID.Account, &job))
			}
		}
		return rows
	})
}

type jobView struct {
	jobRow
	Tasks []taskRow `json:"tasks"`
	// Next is the parameter "after" of the next page, if there is one.
	Next string `json:"next"`
}

func (d dashboard) job(r *http.Request) (any, error) {
	id, err := idParameter(r, wire.ParseJobID)
	if err != nil {
		return nil, err
	}
	job, err := engine.Get(r.Context(), rules(d.Engine), func(s operations) (wire.Job, error) { return s.Job(id) })
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	found, err := d.Engine.FindTasks(r.Context(), id, wire.TaskSearch{
		State: wire.TaskFilter(query.Get("state")), Match: wire.NewMatch(query.Get("search")), After: query.Get("after"), Size: pageSize,
	})
	rows := []jobRow{rowOfJob(id.Account, &job)}
	d.forecasts.fill(r.Context(), rows, time.Now())
	view := jobView{jobRow: rows[0], Tasks: []taskRow{}, Next: found.Next}
	for i := range found.Tasks {
		view.Tasks = append(view.Tasks, rowOfTask(id, &found.Tasks[i]))
	}
	return view, err
}
