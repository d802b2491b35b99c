package adminapi

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/server/httpjson"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

const arrayBodyLimit = 64 << 20

func jobID(r *http.Request) wire.JobID {
	return wire.JobID{Account: accountID(r), Name: r.PathValue("job")}
}

func arrayID(r *http.Request) wire.ArrayID {
	return wire.ArrayID{Job: jobID(r), Name: r.PathValue("array")}
}

func (a api) moveJob(r *http.Request) (any, error) {
	var to wire.PoolInfo
	if err := httpjson.Read(r, wire.BodyLimit, &to); err != nil {
		return nil, err
	}
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error {
		job, err := s.Job(jobID(r))
		if err = cmp.Or(err, principal(r).RequireForSettingsOf(&job)); err != nil {
			return err
		}
		return s.MoveJob(jobID(r), to)
	})
}

func (a api) listArrays(r *http.Request) (any, error) {
	names, err := engine.Get(r.Context(), rules(a.Engine), func(s operations) ([]string, error) { return s.ArrayNames(arrayID(r).Job) })
	return wire.List[string]{Value: names}, err
}

func (a api) getArray(r *http.Request) (any, error) {
	withItems := r.URL.Query().Get("$expand") == "items"
	return engine.Get(r.Context(), rules(a.Engine), func(s operations) (wire.Array, error) { return s.Array(arrayID(r), withItems) })
}

func (a api) putArray(r *http.Request) (any, error) {
	id, put := arrayID(r), wire.ArrayPut{ArraySpec: wire.ArraySpec{Template: wire.NewTaskSpec()}}
	if err := httpjson.Read(r, arrayBodyLimit, &put); err != nil {
		return nil, err
	}
	put.Template.ID = cmp.Or(put.Template.ID, id.Name)
	if !strings.EqualFold(put.Template.ID, id.Name) {
		return nil, wire.Errorf(wire.InvalidPropertyValue, "The template's id must be the array's name, %s.", id.Name).About("id")
	}
	ctx := r.Context()
	if put.DryRun {
		ctx = engine.WithIntent(ctx, engine.Reading)
	}
	return a.Engine.PutArray(ctx, id.Job, put)
}

func (a api) terminateArray(r *http.Request) (any, error) {
	var progress batch.ArrayTermination
	for !progress.Done {
		if err := rules(a.Engine).Do(r.Context(), func(s operations) error { return s.TerminateArray(arrayID(r), &progress) }); err != nil {
			return nil, err
		}
	}
	return wire.ArrayTerminated{Tasks: progress.Terminated}, nil
}

func (a api) deleteArray(r *http.Request) (any, error) {
	return nil, rules(a.Engine).Do(r.Context(), func(s operations) error { return s.DeleteArray(arrayID(r)) })
}
