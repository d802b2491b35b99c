package dashboard

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// reportRows is the number of jobs, and of pools, on one page of a report.
const reportRows = 10

// reportView is a wire.Report whose unbounded lists come in pages.
type reportView struct {
	*wire.Report
	incidentsView
	Jobs  numberedPage[wire.NamedFigures] `json:"jobs"`
	Pools numberedPage[wire.PoolFigures]  `json:"pools"`
	// NodeCoreHours and NodeCost add up all the pools.
	NodeCoreHours float64  `json:"node_core_hours"`
	NodeCost      *float64 `json:"node_cost"`
	JobExists     bool     `json:"job_exists"`
}

// report takes the id of a "job" or of an "account", and the "last" seconds, as a wire.ReportQuery does.
func (d dashboard) report(r *http.Request) (any, error) {
	query := r.URL.Query()
	last, lastErr := numberParameter(query, "last")
	jobPage, jobPageErr := numberParameter(query, "jobs")
	poolPage, poolPageErr := numberParameter(query, "pools")
	if err := errors.Join(lastErr, jobPageErr, poolPageErr); err != nil {
		return nil, err
	}
	if err := cmp.Or(permit(r, query.Get("job")), permit(r, query.Get("account"))); err != nil {
		return nil, err
	}
	const century = 100 * 365 * 24 * 3600
	since := wire.Duration(time.Duration(min(last, century)) * time.Second)
	report, err := d.Engine.Report(r.Context(), wire.ReportQuery{Job: query.Get("job"), Account: query.Get("account"), Since: since})
	if wire.HasCode(err, wire.JobNotFound) && d.isSchedule(query.Get("job")) { // It has made no job yet.
		report, err = &wire.Report{Job: query.Get("job"), OneRun: since == 0}, nil
	}
	if err != nil {
		return nil, err
	}
	view := reportView{
		Report: report, incidentsView: viewOfIncidents(report.Events),
		Jobs: pageOf(report.Jobs, jobPage, reportRows), Pools: pageOf(report.Pools, poolPage, reportRows),
	}
	view.NodeCoreHours, view.NodeCost = report.NodeTotals()
	if job, err := wire.ParseJobID(report.Job); err == nil {
		view.JobExists = d.jobExists(job)
	}
	return view, nil
}

// isSchedule reports whether a job's id has the name of a schedule, and so stands for that schedule's jobs.
func (d dashboard) isSchedule(jobID string) bool {
	id, err := wire.ParseJobID(jobID)
	return err == nil && watch(d, func(s operations) bool {
		_, err := s.Schedule(wire.ScheduleID(id))
		return err == nil
	})
}
