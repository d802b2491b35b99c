package provider

import (
	"crypto/rand"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const versionLength = 10

var resultsSpelling = tfschema.ParsedBy(wire.ParseResults)

// stageModel is the place of a task or an array in a pipeline.
type stageModel struct {
	InputsFrom     []string `tfsdk:"inputs_from"`
	KeepLastOutput bool     `tfsdk:"keep_last_output"`
	Results        string   `tfsdk:"results"`
}

var stageAttributes = tfschema.Attributes{
	"inputs_from": {Type: tfschema.StringList, Spelling: resultsSpelling, APIProperty: validate.InputsFromProperty,
		Description: "The `results` of tasks and arrays in the same account. A task waits for that work, gets exactly the files that it uploaded, " +
			"under their blob names, and runs again when their bytes change. See [Pipelines](../guides/pipelines.md)."},
	"keep_last_output": {Type: types.BoolType, Default: false,
		Description: "Whether a task's earlier outputs stay in storage until its new run has succeeded. Otherwise they are deleted before it starts."},
	"results": {Type: types.StringType, Computed: true,
		Description: "Stands for this work and its outputs, in another's `inputs_from` or `items_from`. " +
			"It is unknown in a plan that changes what this work runs, or waits for it again, and new after that apply."},
}

func resultsOf(text string) wire.Results { return ignoreError(wire.ParseResults(text)) }

// newVersion is for work whose results the plan left unknown.
func newVersion() string { return wire.Fold(rand.Text()[:versionLength]) }

func (m *stageModel) stage(job wire.JobID) wire.Stage {
	return wire.Stage{
		Version: resultsOf(m.Results).Version, KeepLastOutput: m.KeepLastOutput,
		InputsFrom: mapSlice(m.InputsFrom, func(text string) wire.Producer { return resultsOf(text).For(job) }),
	}
}

func stageOf(id string, job wire.JobID, stage *wire.Stage) stageModel {
	return stageModel{
		InputsFrom:     mapSlice(stage.InputsFrom, func(p wire.Producer) string { return p.Results(job).String() }),
		KeepLastOutput: stage.KeepLastOutput, Results: id + "@" + stage.CurrentVersion(),
	}
}

// renewResults gives the work a new version, if the plan left its results unknown.
func (m *commonTaskModel) renewResults() {
	if m.Results == "" {
		m.Results = m.ID + "@" + newVersion()
	}
}

// checkAccounts refuses results from another account. The engine cannot, since it is told only their jobs' names.
func (m *commonTaskModel) checkAccounts(argument string, all ...string) (problems validate.Problems) {
	for _, text := range all {
		if from := resultsOf(text); text != "" && m.JobID != "" && from.Job.Account != m.job().Account {
			problems = append(problems, validate.ErrFeedAcrossAccounts(from.ID(), "job "+m.JobID).About(argument))
		}
	}
	return problems
}
