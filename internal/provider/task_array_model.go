package provider

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type taskArrayModel struct {
	commonTaskModel
	Items      map[string]string `tfsdk:"items"`
	TaskNames  []string          `tfsdk:"task_names"`
	Revision   string            `tfsdk:"revision"`
	InputFiles *inputFilesModel  `tfsdk:"input_files"`
}

var taskArrayAttributes = commonTaskAttributes.With(tfschema.Attributes{
	"id": {Type: types.StringType, Computed: true, Spelling: arrayID,
		Description: "`LOCATION/ACCOUNT/jobs/JOB/arrays/NAME`."},
	"items": {Type: tfschema.StringMap, KeepEmpty: true,
		Description: "A task for each entry, up to 100,000. It is named `NAME-KEY`, and gets the value in `BATCHHUB_ITEM`. " +
			"A new or changed entry runs that task only, and a removed one deletes it and its outputs. Give this or `input_files`."},
	"input_files": inputFiles,
	"wait_for_completion": {Type: types.BoolType, Default: false,
		Description: "Whether the apply waits for the tasks, and fails if any does. The next apply then runs only the failed ones again."},
	"task_names": {Type: tfschema.StringList, Computed: true,
		Description: "The names of the tasks, in order of key. " +
			"With `input_files` it is null, to keep the plan short; the `batchhub_task_array` data source lists them."},
	"revision": {Type: types.StringType, Computed: true,
		Description: "Known at plan, and changed by every edit that runs or removes a task. Put it in a later step's `triggers`."},
	"succeeded": {Type: types.BoolType, Computed: true,
		Description: "Whether every task has succeeded, or failed in a way that `exit_conditions` tolerate, once they have been waited for."},
})

func (m *taskArrayModel) id() wire.ArrayID { return ignoreError(wire.ParseArrayID(m.ID)) }

func (m *taskArrayModel) arraySpec() *wire.ArraySpec {
	return &wire.ArraySpec{Template: m.spec(), Items: m.Items}
}

func taskNames(spec *wire.ArraySpec) []string {
	names := []string{}
	for _, key := range slices.Sorted(maps.Keys(spec.Items)) {
		names = append(names, spec.TaskName(key))
	}
	return names
}

func (m *taskArrayModel) fill(array *wire.Array) {
	id := wire.ArrayID{Job: m.id().Job, Name: array.Template.ID}
	m.commonTaskModel.fill(id.String(), id.Job, &array.Template)
	m.Items, m.TaskNames = nil, nil
	m.Revision = array.Revision()
	if m.InputFiles != nil || len(array.Inputs) > 0 {
		files, digest := orZero(m.InputFiles), inputsDigest(&array.ArraySpec)
		m.InputFiles = &inputFilesModel{cmp.Or(files.Dir, exportedPath(digest)), cmp.Or(files.Pattern, everyFile), len(array.Items), digest}
	} else {
		m.Items, m.TaskNames = map[string]string{}, taskNames(&array.ArraySpec)
		maps.Copy(m.Items, array.Items)
	}
	if m.WaitForCompletion {
		m.Succeeded = new(array.TaskCounts.Succeeded+array.Tolerated == len(array.Items))
	}
}
