package engine

import (
	"context"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

// Past opens the history. Only the copying of what has not ended takes the engine's lock.
func (e *Engine) Past(ctx context.Context) (*history.Past, error) {
	return e.past(ctx, (*batch.State).Present)
}

// JobPast opens the history for questions about one job, which need not exist, and the latest of its series before it.
func (e *Engine) JobPast(ctx context.Context, id wire.JobID) (*history.Past, error) {
	return e.past(ctx, func(s *batch.State) history.Present { return s.JobPresent(id) })
}

// EndedPast opens the history for questions about what has ended, and about faults and failovers. It copies no job, node or running attempt.
func (e *Engine) EndedPast(ctx context.Context) (*history.Past, error) {
	return e.past(ctx, (*batch.State).Incidents)
}

// past returns once all that had ended before the present is in the store.
func (e *Engine) past(ctx context.Context, present func(*batch.State) history.Present) (*history.Past, error) {
	now, err := Get(WithIntent(ctx, Reading), e.fullAccess(), func(s *batch.State) (history.Present, error) { return present(s), nil })
	return &history.Past{Source: e.config.Store.HistorySource(ctx), Present: now, Reader: *PrincipalOf(ctx)}, err
}

// HistoryPage reads what follows a serial. Only the last page needs all that has not ended, so only that one copies it.
func (e *Engine) HistoryPage(ctx context.Context, after int64) (wire.HistoryPage, error) {
	read := func(past *history.Past, err error) (wire.HistoryPage, error) {
		if err != nil {
			return wire.HistoryPage{}, err
		}
		return past.Page(after)
	}
	if page, err := read(e.EndedPast(ctx)); err != nil || page.Next != 0 {
		return page, err
	}
	return read(e.Past(ctx))
}

// Report answers a query, whose ids it checks.
func (e *Engine) Report(ctx context.Context, query wire.ReportQuery) (*wire.Report, error) {
	var past *history.Past
	job, err := wire.ParseJobID(query.Job)
	account, accountErr := wire.ParseAccountID(query.Account)
	switch {
	case query.Job != "" && err != nil:
		return nil, wire.Errorf(wire.InvalidPropertyValue, "%.500v.", err).About("job")
	case query.Account != "" && accountErr != nil:
		return nil, wire.Errorf(wire.InvalidPropertyValue, "%.500v.", accountErr).About("account")
	case query.Job != "":
		query.Job, query.Account = job.String(), ""
	case query.Account != "":
		query.Account = account.String()
	}
	if query.Job != "" && query.Since == 0 {
		past, err = e.JobPast(ctx, job)
	} else {
		past, err = e.Past(ctx)
	}
	if err != nil {
		return nil, err
	}
	return past.Report(query)
}

// Forecast foresees a job's unfinished work.
func (e *Engine) Forecast(ctx context.Context, id wire.JobID) (*wire.Forecast, error) {
	past, err := e.JobPast(ctx, id)
	if err != nil {
		return nil, err
	}
	return past.Forecast(id.String())
}

// RecentAttempts gives, for each of some nodes, the attempts that last ended there and those that run there, oldest first.
func (e *Engine) RecentAttempts(ctx context.Context, nodes []string) (byNode [][]history.Attempt, err error) {
	var ended [][]int64
	err = e.fullAccess().Do(ctx, func(s *batch.State) error {
		ended, byNode = s.RecentAttempts(nodes)
		return nil
	})
	if err != nil {
		return nil, err
	}
	stored, err := (&history.Past{Source: e.config.Store.HistorySource(ctx)}).BySerial(slices.Concat(ended...))
	for i, serials := range ended {
		for _, serial := range slices.Backward(serials) {
			if a := stored[serial]; a != nil {
				byNode[i] = slices.Insert(byNode[i], 0, *a)
			}
		}
	}
	return byNode, err
}
