package adminapi

import (
	"context"
	"net/http"
	"strconv"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// A query of attempts names up to tasksPerQuery tasks, and gets the latest attemptsPerTask of each.
const tasksPerQuery, attemptsPerTask = 1000, 100

// Retention keeps the limits of the history.
type Retention interface {
	Retention(context.Context) (wire.Retention, error)
	SetRetention(context.Context, wire.Retention) error
}

func (a api) getRetention(r *http.Request) (any, error) {
	return a.Retention.Retention(r.Context())
}

func (a api) changeRetention(r *http.Request) (any, error) {
	var change wire.Retention
	if err := httpjson.Read(r, wire.BodyLimit, &change); err != nil {
		return nil, err
	}
	if err := validate.Retention(change).First(); err != nil {
		return nil, err
	}
	return nil, a.Retention.SetRetention(r.Context(), change)
}

func (a api) listHistory(r *http.Request) (any, error) {
	after, err := strconv.ParseInt(r.URL.Query().Get("after"), 10, 64)
	if err != nil {
		return nil, wire.Errorf(wire.InvalidQueryParameterValue, "The parameter after takes 0, or the next of the page before.")
	}
	return a.Engine.HistoryPage(r.Context(), after)
}

func (a api) listPastJobs(r *http.Request) (any, error) {
	past, err := a.Engine.Past(r.Context())
	if err != nil {
		return nil, err
	}
	ids, err := past.Jobs(r.PathValue("name"))
	return wire.List[string]{Value: ids}, err
}

func (a api) queryReport(r *http.Request) (any, error) {
	var query wire.ReportQuery
	if err := httpjson.Read(r, wire.BodyLimit, &query); err != nil {
		return nil, err
	}
	// The engine reports an id that is malformed.
	account, _ := wire.ParseAccountID(query.Account)
	if job, err := wire.ParseJobID(query.Job); err == nil {
		account = job.Account
	}
	if account.Name != "" {
		if err := principal(r).RequireIn(account, wire.Viewer); err != nil {
			return nil, err
		}
	}
	return a.Engine.Report(r.Context(), query)
}

func (a api) getForecast(r *http.Request) (any, error) {
	return a.Engine.Forecast(r.Context(), jobID(r))
}

func (a api) queryAttempts(r *http.Request) (any, error) {
	var tasks wire.List[string]
	if err := httpjson.Read(r, wire.BodyLimit, &tasks); err != nil {
		return nil, err
	}
	if len(tasks.Value) > tasksPerQuery {
		return nil, wire.Errorf(wire.InvalidPropertyValue, "Ask for the attempts of up to %d tasks at a time.", tasksPerQuery).About("value")
	}
	past, err := a.Engine.JobPast(r.Context(), jobID(r))
	if err != nil {
		return nil, err
	}
	attempts, err := past.TaskAttempts(jobID(r).String(), tasks.Value, attemptsPerTask)
	return wire.List[wire.Attempt]{Value: attempts}, err
}

func (a api) queryAttempt(r *http.Request) (any, error) {
	var query wire.AttemptQuery
	if err := httpjson.Read(r, wire.BodyLimit, &query); err != nil {
		return nil, err
	}
	current, err := engine.Get(r.Context(), rules(a.Engine), func(s operations) (int64, error) {
		_, serial, err := s.Task(wire.TaskID{Job: jobID(r), Name: query.Task})
		return serial, err
	})
	if err != nil && !wire.IsNotFound(err) {
		return nil, err
	}
	past, err := a.Engine.JobPast(r.Context(), jobID(r))
	if err != nil {
		return nil, err
	}
	return past.FindAttempt(jobID(r).String(), query, current)
}
