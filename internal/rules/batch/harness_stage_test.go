package batch_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/testing/pipeline"
)

const outputContainer = "work"

// workshop stands in for storage, its janitor, and the staging and the programs of a pipeline's tasks.
type workshop struct {
	blobs pipeline.Files
	// broken holds the tasks that fail, by the name of their blob.
	broken map[string]bool
	runs   []pipeline.Run
}

func newWorkshop() *workshop { return &workshop{blobs: pipeline.Files{}, broken: map[string]bool{}} }

func sumOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// stageSpec declares a stage whose program a workshop can run.
func stageSpec(s *pipeline.Stage, stage wire.Stage) wire.TaskSpec {
	return taskSpec(s.Name, command(fmt.Sprint("work ", s.Name, " ", s.Script, s.Salt, s.Constant)), func(spec *wire.TaskSpec) {
		spec.Declared.Managed, spec.Declared.Stage = true, stage
		spec.OutputFiles = []wire.OutputFile{{
			FilePattern: "out", UploadOptions: wire.UploadOptions{UploadCondition: wire.OnSuccess},
			Destination: wire.OutputDestination{Container: wire.OutputContainer{Container: wire.Container{Extra: wire.ContainerExtra{Name: outputContainer}}}},
		}}
	})
}

// step deletes the old outputs that are due, or else ends one run, which pick chooses. It reports whether there was anything to do.
func (k *workshop) step(w *world, pick func(n int) int) bool {
	w.sync()
	if due := w.DuePurges(); len(due) > 0 {
		for _, serial := range sortedKeys(due) {
			for _, blob := range due[serial] {
				delete(k.blobs, blob.Name)
			}
			w.Purged(serial)
		}
		return true
	}
	alive := w.agent.alive()
	if len(alive) == 0 {
		return false
	}
	r := alive[pick(len(alive))]
	w.agent.end(r, k.execute(w, r))
	w.sync()
	return true
}

// drain goes on until nothing is left to do, even a little later.
func (k *workshop) drain(w *world) {
	first := func(int) int { return 0 }
	for idle := 0; idle < 2; {
		idle++
		if k.step(w, first) {
			idle = 0
		} else {
			w.pass(100 * time.Millisecond)
		}
	}
}

func (k *workshop) execute(w *world, r *modelRun) agentwire.RunResult {
	inputs, result := pipeline.Files{}, agentwire.RunResult{}
	for token, more := "", r.Staging.FromProducers; more; {
		page, err := w.RunInputs(batch.LocalHost, r.ID, token)
		if err != nil {
			return agentwire.RunResult{Stopped: true}
		}
		for _, input := range page.Outputs {
			inputs[input.Name] = k.blobs[input.Name]
			if sumOf(k.blobs[input.Name]) != input.SHA256 {
				result.Stopped, result.LostInputs = true, append(result.LostInputs, input)
			}
		}
		token, more = page.Next, page.Next != ""
	}
	if result.Stopped || !w.IsCurrentRun(r.ID) {
		result.Stopped = true
		return result
	}
	key, item := r.variable(wire.KeyVariable), r.variable(wire.ItemVariable)
	if key == "" {
		key = pipeline.SingleKey
	}
	task := r.Args[1] + "/" + key
	signature := pipeline.Signature(get(strconv.Atoi(r.Args[2])), item, inputs)
	k.runs = append(k.runs, pipeline.Run{Task: task, Signature: signature, Succeeded: !k.broken[task]})
	if k.broken[task] {
		return agentwire.RunResult{ExitCode: 1}
	}
	k.blobs[task] = pipeline.Output(get(strconv.Atoi(r.Args[3])), r.Args[4] == "true", item, inputs)
	result.Uploaded = []wire.BlobID{{Storage: r.Staging.Storage, Container: outputContainer, Name: task}}
	result.Outputs = []wire.OutputBlob{{Container: outputContainer, Name: task, SHA256: sumOf(k.blobs[task])}}
	return result
}

// ran drains a world, and names in order the tasks that have run since the last call.
func (k *workshop) ran(w *world) []string {
	k.drain(w)
	names := []string{}
	for _, run := range k.runs {
		names = append(names, run.Task)
	}
	k.runs = nil
	slices.Sort(names)
	return names
}

// outputs lists what a stage's tasks have recorded.
func (w *world) outputs(id wire.StageID) (outputs []wire.TaskOutput) {
	for token, more := "", true; more; {
		page := get(w.Outputs(id, token))
		outputs, token, more = append(outputs, page.Outputs...), page.Next, page.Next != ""
	}
	return outputs
}
