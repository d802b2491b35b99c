package provider

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

type taskArrayModel struct {
	commonTaskModel
	Items      map[string]string `tfsdk:"items"`
	TaskNames  []string          `tfsdk:"task_names"`
	Revision   string            `tfsdk:"revision"`
	InputFiles *inputFilesModel  `tfsdk:"input_files"`
	Matrix     wire.Matrix       `tfsdk:"matrix"`
	ItemsFrom  string            `tfsdk:"items_from"`
	// ListTaskNames is nil in a state that is older than the argument.
	ListTaskNames *bool `tfsdk:"list_task_names"`
}

// itemArguments are the ways to give an array its items.
var itemArguments = []string{"items", "input_files", "matrix", "items_from"}

var taskArrayAttributes = commonTaskAttributes.With(tfschema.Attributes{
	"id": {Type: types.StringType, Computed: true, Spelling: arrayID,
		Description: "`LOCATION/ACCOUNT/jobs/JOB/arrays/NAME`."},
	"items": {Type: tfschema.StringMap, KeepEmpty: true,
		Description: "A task for each entry, up to 100,000. It is named `NAME-KEY`, and gets the value in `BATCHHUB_ITEM`. " +
			"A new or changed entry runs that task only, and a removed one deletes it and its outputs. " +
			"Give one of this, `input_files`, `matrix` and `items_from`."},
	"container":   arrayContainer(),
	"input_files": inputFiles,
	"matrix":      matrixAttribute,
	"items_from": {Type: types.StringType, Spelling: resultsSpelling, APIProperty: validate.ItemsFromProperty,
		Description: "The `results` of another array. This one gets a task for each of its items, with the same key and item. " +
			"A task starts as soon as that item has succeeded, gets the files that it uploaded, and runs again when their bytes change."},
	"list_task_names": {Type: types.BoolType, Default: true,
		Description: "Whether `task_names` lists the tasks of an array with `items`. Turn it off above 2,000 items, " +
			"since Terraform's memory grows with the square of the list's length. A change runs nothing again. Other kinds of array never list theirs."},
	"wait_for_completion": {Type: types.BoolType, Default: false,
		Description: "Whether the apply waits for the tasks, and fails if any does. The next apply then runs only the failed ones again."},
	"task_names": {Type: tfschema.StringList, Computed: true,
		Description: "The names of the tasks, in order of key. " +
			"It is null unless the array has `items` and `list_task_names`; the `batchhub_task_array` data source lists them."},
	"revision": {Type: types.StringType, Computed: true,
		Description: "Changed by every edit that runs or removes a task, and by `-replace`. It is for `triggers`; `results` reruns far less."},
	"succeeded": {Type: types.BoolType, Computed: true,
		Description: "Whether every task has succeeded, or failed in a way that `exit_conditions` tolerate, once they have been waited for."},
})

// arrayContainer takes a new password in place, since an update sends the whole template. A single task has no such call.
func arrayContainer() tfschema.Attribute {
	container := commonTaskAttributes["container"]
	container.InPlaceAt = "registry.password_version"
	return container
}

func (m *taskArrayModel) id() wire.ArrayID { return ignoreError(wire.ParseArrayID(m.ID)) }

// producers lists the results that the array takes, as far as they are known.
func (m *taskArrayModel) producers() []string {
	if m.ItemsFrom == "" {
		return m.InputsFrom
	}
	return append(slices.Clip(m.InputsFrom), m.ItemsFrom)
}

func (m *taskArrayModel) arraySpec() *wire.ArraySpec {
	spec := &wire.ArraySpec{
		Template: m.spec(), Items: m.Items, Matrix: m.Matrix, Repeat: repeatOf(m.Revision), Unlisted: !wire.UnlessFalse(m.ListTaskNames),
	}
	if len(m.Matrix) > 0 {
		spec.Items = matrixItems(m.Name, m.Matrix)
	}
	if m.ItemsFrom != "" {
		spec.Template.Declared.Stage.ItemsFrom = new(resultsOf(m.ItemsFrom).For(m.job()))
	}
	return spec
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
	files := m.InputFiles
	m.Items, m.TaskNames, m.InputFiles, m.Matrix, m.ItemsFrom = nil, nil, nil, nil, ""
	switch from := array.Template.Declared.Stage.ItemsFrom; {
	case from != nil:
		if array.MissingTasks > 0 {
			from.Version = "incomplete" // Nothing else in the state would show that, and have the next apply add them again.
		}
		m.ItemsFrom = from.Results(id.Job).String()
	case len(array.Matrix) > 0:
		m.Matrix = array.Matrix
	case files != nil || len(array.Inputs) > 0:
		given, digest := orZero(files), inputsDigest(&array.ArraySpec)
		m.InputFiles = &inputFilesModel{cmp.Or(given.Dir, exportedPath(digest)), cmp.Or(given.Pattern, everyFile), len(array.Items), digest}
	default:
		m.Items = map[string]string{}
		maps.Copy(m.Items, array.Items)
		if !array.Unlisted {
			m.TaskNames = taskNames(&array.ArraySpec)
		}
	}
	m.Revision, m.ListTaskNames = array.Revision(), new(!array.Unlisted)
	if m.WaitForCompletion {
		m.Succeeded = new(array.TaskCounts.Succeeded+array.Tolerated == len(array.Items) && !array.AwaitsInputs)
	}
}
