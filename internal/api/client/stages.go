package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func stageRequest(method string, id wire.StageID, body any, more ...string) request {
	return request{method: method, path: accountPath(id.Job.Account, "jobs", id.Job.Name, "stages", id.Name) + path(more...), body: body}
}

// Stage reads how far a task or an array has come, with all that feeds it.
func (c *Client) Stage(ctx context.Context, id wire.StageID) (*wire.StageStatus, error) {
	return receive[wire.StageStatus](ctx, c, stageRequest(http.MethodGet, id, nil))
}

// SetStage changes a single task's place in its pipeline. An array's is part of its template.
func (c *Client) SetStage(ctx context.Context, id wire.TaskID, stage wire.Stage) error {
	return c.send(ctx, stageRequest(http.MethodPut, wire.StageID(id), stage))
}

// CheckStage gives the error that declaring a task or an array with these producers and dependencies would.
func (c *Client) CheckStage(ctx context.Context, job wire.JobID, spec wire.TaskSpec) error {
	return c.send(ctx, stageRequest(http.MethodPost, wire.StageID{Job: job, Name: spec.ID}, spec, "problems", "query"))
}

// RerunForStage runs failed tasks, or those whose outputs are lost, again.
func (c *Client) RerunForStage(ctx context.Context, id wire.StageID, rerun wire.StageRerun) error {
	return c.send(ctx, stageRequest(http.MethodPost, id, rerun, "rerun"))
}

// Prospects says which tasks of a stage would run again if it were fed as given.
func (c *Client) Prospects(ctx context.Context, id wire.StageID, stage wire.Stage) ([]wire.TaskProspect, error) {
	return receiveAll[wire.TaskProspect](ctx, c, stageRequest(http.MethodPost, id, stage, "prospects", "query"))
}

// Outputs lists what the completed tasks of a stage have uploaded.
func (c *Client) Outputs(ctx context.Context, id wire.StageID) ([]wire.TaskOutput, error) {
	return receiveAll[wire.TaskOutput](ctx, c, stageRequest(http.MethodGet, id, nil, "outputs"))
}

// LostOutputs lists those of a stage's outputs that have gone from storage, or changed there.
func (c *Client) LostOutputs(ctx context.Context, id wire.StageID) ([]wire.LostOutput, error) {
	return receiveAll[wire.LostOutput](ctx, c, stageRequest(http.MethodGet, id, nil, "outputs", "lost"))
}

// Leftovers lists the blobs under a prefix that deleted tasks of an account left behind.
func (c *Client) Leftovers(ctx context.Context, id wire.AccountID, container, prefix string) ([]wire.Leftover, error) {
	query := url.Values{"container": {container}, "prefix": {prefix}}
	return receiveAll[wire.Leftover](ctx, c, request{method: http.MethodGet, path: accountPath(id, "leftovers"), query: query})
}

// RunInputs lists the files that a run gets from its task's producers. It fails with InputsChanging if they are being made again.
func (c *Client) RunInputs(ctx context.Context, run int64) ([]wire.TaskOutput, error) {
	return receiveAll[wire.TaskOutput](ctx, c, request{method: http.MethodGet, path: path("runs", strconv.FormatInt(run, 10), "inputs")})
}
