package provider

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/host/workdir"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// maxRemakes is how often a download has lost outputs made again. If they are lost each time, something keeps overwriting them.
const maxRemakes = 3

// resultFile is an output that a download gets, and where it is.
type resultFile struct {
	wire.TaskOutput
	stage   wire.StageID
	storage wire.StorageID
}

func (m *downloadModel) producers() []wire.Results { return mapSlice(m.InputsFrom, resultsOf) }

// resultsMirror lists the outputs of a download's producers, by their paths in its folder. It gives no mirror while a producer has yet to settle.
func (c *connection) resultsMirror(ctx context.Context, m *downloadModel) (*workdir.Mirror, map[string]resultFile, error) {
	mirror := &workdir.Mirror{Dir: m.Directory, Source: m.source(), Blobs: map[string]wire.Blob{}, Adopts: true}
	files := map[string]resultFile{}
	for _, from := range m.producers() {
		job, err := c.ActiveSide(ctx, from.Job)
		if err != nil {
			return nil, nil, err
		}
		id := wire.StageID{Job: job, Name: from.Name}
		status, err := c.Stage(ctx, id)
		if err != nil || !status.Settled || status.Version != from.Version {
			return nil, nil, err
		}
		if status.UploadsElsewhere {
			return nil, nil, validate.ErrUnrecordedOutputs(from.Name).About("inputs_from")
		}
		if m.StorageAccountID != "" && m.storage() != status.Storage && job.Is(from.Job) {
			return nil, nil, invalid("storage_account_id",
				"The outputs of %s are not in storage account %s. With inputs_from, leave it out.", from.Name, m.storage())
		}
		outputs, err := c.Outputs(ctx, id)
		if err != nil {
			return nil, nil, err
		}
		for _, output := range outputs {
			if m.Container != "" && output.Container != m.Container || !strings.HasPrefix(output.Name, m.Prefix) {
				continue
			}
			path := m.pathOf(output.Name)
			if other, taken := files[path]; taken && other.SHA256 != output.SHA256 {
				return nil, nil, fmt.Errorf("tasks %s and %s both made a file named %q, with different contents. "+
					"Give each its own path, or download them to different folders", other.Task, output.Task, output.Name)
			}
			files[path] = resultFile{output, id, status.Storage}
			mirror.Blobs[path] = wire.Blob{Container: output.Container, Name: output.Name, SHA256: output.SHA256}
		}
	}
	return mirror, files, nil
}

// awaitResults waits until all the tasks of a task or an array have succeeded, and runs those again that failed in an earlier apply.
func (c *connection) awaitResults(ctx context.Context, from wire.Results) error {
	return c.OnActiveSide(ctx, from.Job, func(ctx context.Context, job wire.JobID) error {
		id, what := wire.StageID{Job: job, Name: from.Name}, "task "+from.Name
		if from.Array {
			what = "task array " + from.Name
		}
		if err := c.restoreProducers(ctx, job, []string{from.String()}); err != nil {
			return err
		}
		ctx = withEndlessOutageWait(ctx)
		status, err := c.awaitPipeline(ctx, what, id, true)
		switch failed := status.TaskCounts.Failed - status.Tolerated; {
		case err == nil && status.Version != from.Version:
			return validate.ErrOtherVersion(from.Name).About("inputs_from")
		case err != nil || status.Settled:
			return explainWait(ctx, err, "%s, which goes on", what)
		case failed == 0:
			return fmt.Errorf("%s has tasks that were deleted, or whose exit conditions block it", what)
		case from.Array:
			what = someTasks(failed, status.TaskCounts.Total()) + " of array " + from.Name
		}
		return c.failureOf(ctx, job.Account, status, what+" failed")
	})
}

// remakeLost has those of the files to fetch made again that storage no longer has as they were recorded. It names one of them, if there is any.
func (c *connection) remakeLost(ctx context.Context, files map[string]resultFile, fetch []string) (first string, _ error) {
	needed := map[wire.StageID][]wire.TaskOutput{}
	for _, path := range fetch {
		needed[files[path].stage] = append(needed[files[path].stage], files[path].TaskOutput)
	}
	for id, outputs := range needed {
		lost, err := c.LostOutputs(ctx, id)
		if err != nil {
			return "", err
		}
		isLost := map[wire.TaskOutput]bool{}
		for _, output := range lost {
			isLost[output.TaskOutput] = true
		}
		outputs = slices.DeleteFunc(outputs, func(output wire.TaskOutput) bool { return !isLost[output] && output.SHA256 != "" })
		if len(outputs) == 0 {
			continue
		}
		first = outputs[0].Name
		rerun := wire.StageRerun{Lost: mapSlice(outputs, func(output wire.TaskOutput) wire.MadeBy { return output.MadeBy })}
		if err := c.RerunForStage(ctx, id, rerun); err != nil {
			return "", err
		}
	}
	return first, nil
}

// intactResults waits until storage has every file that a download's folder lacks.
func (c *connection) intactResults(ctx context.Context, m *downloadModel) (*workdir.Mirror, map[string]resultFile, error) {
	for remakes := 0; ; {
		for _, from := range m.producers() {
			if err := c.awaitResults(ctx, from); err != nil {
				return nil, nil, err
			}
		}
		mirror, files, err := c.resultsMirror(ctx, m)
		if err != nil {
			return nil, nil, err
		} else if mirror == nil { // Another consumer has had some of it made again meanwhile.
			continue
		}
		todo, err := mirror.Compare(ctx)
		if err != nil {
			return nil, nil, err
		}
		lost, err := c.remakeLost(ctx, files, todo.Fetch)
		if err != nil || lost == "" {
			return mirror, files, err
		}
		remakes++
		if remakes > maxRemakes {
			return nil, nil, fmt.Errorf("%q was made again %d times, and was gone or changed each time. "+
				"Something else writes or deletes that blob; give each task's output a path of its own", lost, maxRemakes)
		}
	}
}

// openResult fails at the end of a file that is not the one recorded, so that it is never put in place.
func (c *connection) openResult(ctx context.Context, file resultFile) (io.ReadCloser, error) {
	content, err := c.OpenBlob(ctx, wire.BlobID{Storage: file.storage, Container: file.Container, Name: file.Name})
	if err != nil {
		return nil, err
	}
	return &verifiedReader{content, sha256.New(), file.SHA256}, nil
}

type verifiedReader struct {
	io.ReadCloser
	hash hash.Hash
	want string
}

func (r *verifiedReader) Read(data []byte) (int, error) {
	n, err := r.ReadCloser.Read(data)
	r.hash.Write(data[:n])
	if errors.Is(err, io.EOF) && hex.EncodeToString(r.hash.Sum(nil)) != r.want {
		err = errors.New("it has changed in storage just now; apply again, and it is made again")
	}
	return n, err
}
