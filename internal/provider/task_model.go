package provider

import (
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const (
	commandLineDoc = "The program and its arguments, split into words as a shell would, but run without one: `echo $AZ_BATCH_POOL_ID` prints that very text. " +
		"To expand a variable, write `/bin/sh -c 'echo $AZ_BATCH_POOL_ID'`."
	retryDoc        = "How many more tries follow a non-zero exit; -1 is no limit."
	slotsDoc        = "How many of a node's slots a task takes."
	taskPackagesDoc = "Packages that the node unpacks before the task starts. New content reruns no task, unless its `content_sha256` is in `triggers`."
)

// workModel is what a task and a task array share.
type workModel struct {
	programModel
	ID                string                  `tfsdk:"id"`
	Name              string                  `tfsdk:"name"`
	JobID             string                  `tfsdk:"job_id"`
	OutputFiles       []outputFileModel       `tfsdk:"output_files"`
	Checkpoint        *checkpointModel        `tfsdk:"checkpoint"`
	ExitConditions    *exitConditionsModel    `tfsdk:"exit_conditions"`
	Packages          []packageReferenceModel `tfsdk:"application_packages"`
	DependsOnTasks    []string                `tfsdk:"depends_on_tasks"`
	RequiredSlots     int                     `tfsdk:"required_slots"`
	Triggers          map[string]string       `tfsdk:"triggers"`
	TaskRetryMaximum  *int                    `tfsdk:"task_retry_maximum"`
	MaxWallClockTime  string                  `tfsdk:"max_wall_clock_time"`
	RetentionTime     string                  `tfsdk:"retention_time"`
	WaitForCompletion bool                    `tfsdk:"wait_for_completion"`
	Succeeded         *bool                   `tfsdk:"succeeded"`
}

var workAttributes = programAttributes("").replacing().with(attributes{
	"name": nameAttribute,
	"job_id": {of: types.StringType, required: true, replaces: true, spelling: jobID,
		doc: "The id of the job."},
	"output_files":         outputFiles("").replacing(),
	"checkpoint":           checkpoint.replacing(),
	"exit_conditions":      exitConditions.replacing(),
	"application_packages": packageReferences("", taskPackagesDoc).replacing(),
	"depends_on_tasks": {of: stringSet, replaces: true, spelling: anyCase, property: "dependsOn.taskIds",
		doc: "The names of tasks, or of whole arrays, in the same job that must succeed first."},
	"required_slots": {of: types.Int64Type, preset: 1, replaces: true, property: "requiredSlots",
		doc: slotsDoc},
	"triggers": {of: stringMap, replaces: true,
		doc: "Values that run the work again when they change, such as an array's `revision`."},
	"task_retry_maximum": {of: types.Int64Type, property: "constraints.maxTaskRetryCount",
		doc: retryDoc + " Default: the job's."},
	"max_wall_clock_time": wallClockLimit(""),
	"retention_time": {of: types.StringType, preset: wire.DefaultRetention.String(), spelling: duration, property: "constraints.retentionTime",
		doc: "How long a task's directory stays on its node after it has completed."},
})

func (m *workModel) job() wire.JobID { return valid(wire.ParseJobID(m.JobID)) }

func (m *workModel) spec() wire.TaskSpec {
	return wire.TaskSpec{
		ID: m.Name, Program: m.program(), RequiredSlots: m.RequiredSlots, DependsOn: wire.DependsOn{TaskIDs: m.DependsOnTasks},
		OutputFiles: each(m.OutputFiles, outputFileModel.spec), ApplicationPackageReferences: each(m.Packages, packageReferenceModel.spec),
		ExitConditions: maybe(m.ExitConditions, exitConditionsModel.spec),
		Declared:       wire.TaskDeclaration{Triggers: m.Triggers, Checkpoint: maybe(m.Checkpoint, checkpointModel.spec), Managed: true},
		Constraints: wire.TaskConstraints{
			MaxWallClockTime: limitOf(m.MaxWallClockTime), RetentionTime: limitOf(m.RetentionTime), MaxTaskRetryCount: m.TaskRetryMaximum,
		},
	}
}

func (m *workModel) fill(id string, job wire.JobID, spec *wire.TaskSpec) {
	*m = workModel{
		ID: id, Name: spec.ID, JobID: job.String(), programModel: programOf(spec.Program),
		OutputFiles: each(spec.OutputFiles, outputFileOf), Packages: each(spec.ApplicationPackageReferences, packageReferenceOf),
		Checkpoint: maybe(spec.Declared.Checkpoint, checkpointOf), ExitConditions: maybe(spec.ExitConditions, exitConditionsOf),
		DependsOnTasks: distinct(spec.DependsOn.TaskIDs), RequiredSlots: spec.RequiredSlots, Triggers: spec.Declared.Triggers,
		TaskRetryMaximum: spec.Constraints.MaxTaskRetryCount, MaxWallClockTime: spec.Constraints.MaxWallClockTime.String(),
		RetentionTime: spec.Constraints.RetentionTime.String(), WaitForCompletion: m.WaitForCompletion,
	}
}

type taskModel struct {
	workModel
	ExitCode *int    `tfsdk:"exit_code"`
	Stdout   *string `tfsdk:"stdout"`
	Stderr   *string `tfsdk:"stderr"`
}

var taskAttributes = workAttributes.with(attributes{
	"id": {of: types.StringType, output: true, spelling: taskID,
		doc: "`LOCATION/ACCOUNT/jobs/JOB/tasks/NAME`."},
	"wait_for_completion": {of: types.BoolType, preset: false,
		doc: "Whether the apply waits for the task, and fails if the task does. The next apply then runs it again."},
	"succeeded": {of: types.BoolType, output: true,
		doc: "Whether the task has succeeded, or failed in a way that its `exit_conditions` tolerate, once it has been waited for."},
	"exit_code": {of: types.Int64Type, output: true, doc: "The exit code, once the task has been waited for."},
	"stdout":    {of: types.StringType, output: true, doc: "The last 64 KiB of standard output, once the task has been waited for."},
	"stderr":    {of: types.StringType, output: true, doc: "The last 64 KiB of standard error, once the task has been waited for."},
})

func (m *taskModel) id() wire.TaskID { return valid(wire.ParseTaskID(m.ID)) }

func (m *taskModel) fill(task *wire.Task) {
	id, spec := wire.TaskID{Job: m.id().Job, Name: task.ID}, task.TaskSpec
	spec.Declared = task.Extra.TaskDeclaration
	if task.Extra.InheritsRetryCount {
		spec.Constraints.MaxTaskRetryCount = nil
	}
	m.workModel.fill(id.String(), id.Job, &spec)
	m.ExitCode, m.Stdout, m.Stderr = nil, nil, nil
	if m.WaitForCompletion && task.State == wire.TaskComplete {
		m.Succeeded = new(isDone(task))
		m.ExitCode, m.Stdout, m.Stderr = task.ExecutionInfo.ExitCode, new(text(task.Extra.Output.Stdout)), new(text(task.Extra.Output.Stderr))
	}
}

// isDone reports whether a task has no need to run again.
func isDone(task *wire.Task) bool {
	return task.ExecutionInfo.Result == wire.Success || task.Extra.Satisfies
}

// text makes output fit for Terraform, whose strings are UTF-8.
func text(tail wire.Tail) string {
	return strings.ToValidUTF8(string(tail.Data), "\uFFFD")
}
