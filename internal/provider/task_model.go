package provider

import (
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

const (
	commandLineDoc = "The program and its arguments, split into words as a shell would, but run without one: " +
		"`echo $AZ_BATCH_POOL_ID` prints that very text. " +
		"To expand a variable, write `/bin/sh -c 'echo $AZ_BATCH_POOL_ID'`."
	retryDoc        = "How many retries follow a non-zero exit; -1 is no limit."
	slotsDoc        = "How many of a node's slots a task takes."
	taskPackagesDoc = "Packages that the node unpacks before the task starts. New content reruns no task, unless its `content_sha256` is in `triggers`."
)

// commonTaskModel is what a task and a task array share.
type commonTaskModel struct {
	programModel
	attemptPolicyModel
	stageModel
	ID                string                  `tfsdk:"id"`
	Name              string                  `tfsdk:"name"`
	JobID             string                  `tfsdk:"job_id"`
	OutputFiles       []outputFileModel       `tfsdk:"output_files"`
	Checkpoint        *checkpointModel        `tfsdk:"checkpoint"`
	ExitConditions    *exitConditionsModel    `tfsdk:"exit_conditions"`
	Packages          []packageReferenceModel `tfsdk:"application_packages"`
	DependsOnTasks    []string                `tfsdk:"depends_on_tasks"`
	RequiredSlots     int                     `tfsdk:"required_slots"`
	Resources         *resourcesModel         `tfsdk:"resources"`
	Triggers          map[string]string       `tfsdk:"triggers"`
	TaskRetryMaximum  *int                    `tfsdk:"task_retry_maximum"`
	MaxWallClockTime  string                  `tfsdk:"max_wall_clock_time"`
	RetentionTime     string                  `tfsdk:"retention_time"`
	WaitForCompletion bool                    `tfsdk:"wait_for_completion"`
	Succeeded         *bool                   `tfsdk:"succeeded"`
}

// commonTaskAttributes have RequiresReplace exactly where a change runs a task again.
var commonTaskAttributes = programAttributes("").WithRequiresReplace().With(tfschema.Attributes{
	"name": nameAttribute,
	"job_id": {Type: types.StringType, Required: true, RequiresReplace: true, Spelling: jobID,
		Description: "The id of the job."},
	"output_files":         outputFiles("").WithRequiresReplace(),
	"checkpoint":           checkpoint.WithRequiresReplace(),
	"exit_conditions":      exitConditions.WithRequiresReplace(),
	"application_packages": packageReferences("", taskPackagesDoc).WithRequiresReplace(),
	"depends_on_tasks": {Type: tfschema.StringSet, RequiresReplace: true, Spelling: tfschema.AnyCase, APIProperty: "dependsOn.taskIds",
		Description: "The names of tasks, or of whole arrays, in the same job that must succeed first."},
	"required_slots": {Type: types.Int64Type, Default: 1, RequiresReplace: true, APIProperty: "requiredSlots",
		Description: slotsDoc},
	"resources": resourcesAttribute("constraints.batchhub.", "A change reaches attempts that have not begun, and reruns nothing that has succeeded."),
	"triggers": {Type: tfschema.StringMap, RequiresReplace: true,
		Description: "Values that run the work again when they change, such as a package's `content_sha256`."},
	"task_retry_maximum": {Type: types.Int64Type, APIProperty: "constraints.maxTaskRetryCount",
		Description: retryDoc + " Default: the job's."},
	"max_wall_clock_time": wallClockLimit(""),
	"retention_time": {Type: types.StringType, Default: wire.DefaultRetention.String(), Spelling: duration, APIProperty: "constraints.retentionTime",
		Description: "How long a task's directory stays on its node after it has completed."},
}).With(attemptPolicyAttributes("constraints.batchhub.", "Default: the job's.")).With(stageAttributes)

// rerunArguments are those that a task's digest and an array's revision follow from. A test holds them to wire.TaskSpec.Digest.
// A new job_id also runs the work again, but as the same work in another place.
var rerunArguments = slices.DeleteFunc(commonTaskAttributes.Names(), func(name string) bool {
	return !commonTaskAttributes[name].RequiresReplace || name == "job_id"
})

func (m *commonTaskModel) job() wire.JobID { return ignoreError(wire.ParseJobID(m.JobID)) }

func (m *commonTaskModel) spec() wire.TaskSpec {
	policy := m.policy()
	policy.Resources = m.Resources.spec()
	return wire.TaskSpec{
		ID: m.Name, Program: m.program(), RequiredSlots: m.RequiredSlots, DependsOn: wire.DependsOn{TaskIDs: m.DependsOnTasks},
		OutputFiles: mapSlice(m.OutputFiles, outputFileModel.spec), ApplicationPackageReferences: mapSlice(m.Packages, packageReferenceModel.spec),
		ExitConditions: mapPointer(m.ExitConditions, exitConditionsModel.spec),
		Declared: wire.TaskDeclaration{
			Triggers: m.Triggers, Checkpoint: mapPointer(m.Checkpoint, checkpointModel.spec), Managed: true, Stage: m.stage(m.job()),
		},
		Constraints: wire.TaskConstraints{
			MaxWallClockTime: limitOf(m.MaxWallClockTime), RetentionTime: limitOf(m.RetentionTime), MaxTaskRetryCount: m.TaskRetryMaximum,
			Policy: policy.OrNil(),
		},
	}
}

func (m *commonTaskModel) fill(id string, job wire.JobID, spec *wire.TaskSpec) {
	*m = commonTaskModel{
		ID: id, Name: spec.ID, JobID: job.String(), programModel: programOf(spec.Program),
		OutputFiles: mapSlice(spec.OutputFiles, outputFileOf), Packages: mapSlice(spec.ApplicationPackageReferences, packageReferenceOf),
		Checkpoint: mapPointer(spec.Declared.Checkpoint, checkpointOf), ExitConditions: mapPointer(spec.ExitConditions, exitConditionsOf),
		DependsOnTasks: sortedSet(spec.DependsOn.TaskIDs), RequiredSlots: spec.RequiredSlots, Triggers: spec.Declared.Triggers,
		TaskRetryMaximum: spec.Constraints.MaxTaskRetryCount, MaxWallClockTime: spec.Constraints.MaxWallClockTime.String(),
		RetentionTime: spec.Constraints.RetentionTime.String(), WaitForCompletion: m.WaitForCompletion, Resources: resourcesOf(spec.Resources()),
		attemptPolicyModel: attemptPolicyOf(orZero(spec.Constraints.Policy)), stageModel: stageOf(id, job, &spec.Declared.Stage),
	}
}

type taskModel struct {
	commonTaskModel
	ExitCode *int    `tfsdk:"exit_code"`
	Stdout   *string `tfsdk:"stdout"`
	Stderr   *string `tfsdk:"stderr"`
}

var taskAttributes = commonTaskAttributes.With(tfschema.Attributes{
	"id": {Type: types.StringType, Computed: true, Spelling: taskID,
		Description: "`LOCATION/ACCOUNT/jobs/JOB/tasks/NAME`."},
	"wait_for_completion": {Type: types.BoolType, Default: false,
		Description: "Whether the apply waits for the task, and fails if the task does. The next apply then runs it again."},
	"succeeded": {Type: types.BoolType, Computed: true,
		Description: "Whether the task has succeeded, or failed in a way that its `exit_conditions` tolerate, once it has been waited for."},
	"exit_code": {Type: types.Int64Type, Computed: true, Description: "The exit code, once the task has been waited for."},
	"stdout":    {Type: types.StringType, Computed: true, Description: "The last 64 KiB of standard output, once the task has been waited for."},
	"stderr":    {Type: types.StringType, Computed: true, Description: "The last 64 KiB of standard error, once the task has been waited for."},
})

func (m *taskModel) id() wire.TaskID { return ignoreError(wire.ParseTaskID(m.ID)) }

func (m *taskModel) fill(task *wire.Task) {
	id, spec := wire.TaskID{Job: m.id().Job, Name: task.ID}, task.TaskSpec
	spec.Declared = task.Extra.TaskDeclaration
	if task.Extra.InheritsRetryCount {
		spec.Constraints.MaxTaskRetryCount = nil
	}
	m.commonTaskModel.fill(id.String(), id.Job, &spec)
	m.ExitCode, m.Stdout, m.Stderr = nil, nil, nil
	if m.WaitForCompletion && task.State == wire.TaskComplete && !task.Extra.AwaitsInputs {
		m.Succeeded = new(isDone(task))
		m.ExitCode, m.Stdout, m.Stderr = task.ExecutionInfo.ExitCode, new(tailText(task.Extra.Output.Stdout)), new(tailText(task.Extra.Output.Stderr))
	}
}

// isDone reports whether a task has no need to run again.
func isDone(task *wire.Task) bool {
	return task.ExecutionInfo.Result == wire.Success || task.Extra.Satisfies
}

// tailText makes output fit for Terraform, whose strings are UTF-8.
func tailText(tail wire.Tail) string {
	return strings.ToValidUTF8(string(tail.Data), "\uFFFD")
}
