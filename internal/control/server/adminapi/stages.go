package adminapi

import (
	"net/http"
	"strconv"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

func stageID(r *http.Request) wire.StageID {
	return wire.StageID{Job: jobID(r), Name: r.PathValue("stage")}
}

func skipToken(r *http.Request) string { return r.URL.Query().Get("$skiptoken") }

// pageOf links a page to the next, unless that has no token.
func pageOf[T any](r *http.Request, values []T, next string) wire.List[T] {
	page := wire.List[T]{Value: values}
	if query := r.URL.Query(); next != "" {
		query.Set("$skiptoken", next)
		page.NextLink = r.URL.EscapedPath() + "?" + query.Encode()
	}
	return page
}

func (a api) getStage(r *http.Request) (any, error) {
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.StageStatus, error) { return s.Stage(stageID(r)) })
}

func (a api) setStage(r *http.Request) (any, error) {
	var stage wire.Stage
	if err := httpjson.Read(r, arrayBodyLimit, &stage); err != nil {
		return nil, err
	}
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error { return s.SetStage(wire.TaskID(stageID(r)), stage) })
}

func (a api) checkStage(r *http.Request) (any, error) {
	var spec wire.TaskSpec
	if err := httpjson.Read(r, arrayBodyLimit, &spec); err != nil {
		return nil, err
	}
	spec.ID = stageID(r).Name
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error { return s.CheckStage(jobID(r), &spec) })
}

func (a api) rerunForStage(r *http.Request) (any, error) {
	var rerun wire.StageRerun
	if err := httpjson.Read(r, arrayBodyLimit, &rerun); err != nil {
		return nil, err
	}
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error { return s.RerunForStage(stageID(r), rerun) })
}

func (a api) queryProspects(r *http.Request) (any, error) {
	var stage wire.Stage
	if err := httpjson.Read(r, arrayBodyLimit, &stage); err != nil {
		return nil, err
	}
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.List[wire.TaskProspect], error) {
		prospects, next, err := s.Prospects(stageID(r), stage, skipToken(r))
		return pageOf(r, prospects, next), err
	})
}

func (a api) outputPage(r *http.Request) (batch.OutputPage, error) {
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (batch.OutputPage, error) { return s.Outputs(stageID(r), skipToken(r)) })
}

func (a api) listOutputs(r *http.Request) (any, error) {
	page, err := a.outputPage(r)
	return pageOf(r, page.Outputs, page.Next), err
}

func (a api) listLostOutputs(r *http.Request) (any, error) {
	page, err := a.outputPage(r)
	if err != nil {
		return nil, err
	}
	lost, err := a.Blobs.Lost(r.Context(), page.Storage, page.Outputs)
	return pageOf(r, lost, page.Next), err
}

func (a api) listLeftovers(r *http.Request) (any, error) {
	orphans, err := engine.Get(r.Context(), rules(a.Engine), func(s operations) ([]batch.Orphans, error) { return s.Orphans(accountID(r)) })
	if err != nil {
		return nil, err
	}
	leftovers, err := a.Blobs.Leftovers(r.Context(), orphans, r.URL.Query().Get("container"), r.URL.Query().Get("prefix"))
	return pageOf(r, leftovers, ""), err
}

// listRunInputs waits for a commit only before it refuses. The inputs that it lists are those that the run began with, which are durable.
func (a api) listRunInputs(r *http.Request) (any, error) {
	run, _ := strconv.ParseInt(r.PathValue("run"), 10, 64) // No run has the number 0.
	var page batch.OutputPage
	list := func(s operations) (err error) {
		page, err = s.RunInputs(hostOf(r), run, skipToken(r))
		return err
	}
	err := engine.Peek(rules(a.Engine), list)
	if err != nil {
		err = rules(a.Engine).Do(r.Context(), list)
	}
	return pageOf(r, page.Outputs, page.Next), err
}
