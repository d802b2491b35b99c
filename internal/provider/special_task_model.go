package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

type preparationModel struct {
	programModel
	TaskRetryMaximum int    `tfsdk:"task_retry_maximum"`
	MaxWallClockTime string `tfsdk:"max_wall_clock_time"`
	WaitForSuccess   bool   `tfsdk:"wait_for_success"`
	RerunOnReboot    bool   `tfsdk:"rerun_on_node_reboot_after_success"`
}

type releaseModel struct {
	programModel
	MaxWallClockTime string `tfsdk:"max_wall_clock_time"`
}

type managerModel struct {
	programModel
	Name                 string                  `tfsdk:"name"`
	OutputFiles          []outputFileModel       `tfsdk:"output_files"`
	Packages             []packageReferenceModel `tfsdk:"application_packages"`
	RequiredSlots        int                     `tfsdk:"required_slots"`
	TaskRetryMaximum     *int                    `tfsdk:"task_retry_maximum"`
	MaxWallClockTime     string                  `tfsdk:"max_wall_clock_time"`
	AuthenticationToken  bool                    `tfsdk:"authentication_token"`
	KillJobOnCompletion  bool                    `tfsdk:"kill_job_on_completion"`
	RunExclusive         bool                    `tfsdk:"run_exclusive"`
	AllowLowPriorityNode bool                    `tfsdk:"allow_low_priority_node"`
}

func wallClockLimit(prefix string) tfschema.Attribute {
	return tfschema.Attribute{Type: types.StringType, Spelling: timeLimit, APIProperty: prefix + "constraints.maxWallClockTime",
		Description: "A task is killed and fails this long after it started, retries included."}
}

var specialTaskAttributes = tfschema.Attributes{
	"job_preparation_task": {
		Description: "Runs on a node before the job's first task there.",
		SingleNested: programAttributes("jobPreparationTask.").With(tfschema.Attributes{
			"task_retry_maximum": {Type: types.Int64Type, Default: 0, APIProperty: "jobPreparationTask.constraints.maxTaskRetryCount",
				Description: retryDoc},
			"max_wall_clock_time": wallClockLimit("jobPreparationTask."),
			"wait_for_success": {Type: types.BoolType, Default: true,
				Description: "Whether a node takes the job's tasks only after this has succeeded."},
			"rerun_on_node_reboot_after_success": {Type: types.BoolType, Default: true, Description: "Whether it runs again on a node that has rebooted."},
		})},
	"job_release_task": {APIProperty: "jobReleaseTask",
		Description: "Runs on every prepared node when the job ends or is destroyed. It needs a `job_preparation_task`.",
		SingleNested: programAttributes("jobReleaseTask.").With(tfschema.Attributes{
			"max_wall_clock_time": {Type: types.StringType, Default: wire.MaxJobReleaseTime.String(),
				Spelling: duration, APIProperty: "jobReleaseTask.maxWallClockTime",
				Description: "It is killed after this long, which is at most the default."},
		})},
	"job_manager_task": {
		Description: "A task that comes with the job and starts first. It can add the others through the Batch API.",
		SingleNested: programAttributes("jobManagerTask.").With(tfschema.Attributes{
			"name": {Type: types.StringType, Default: "manager", Spelling: tfschema.AnyCase, APIProperty: "jobManagerTask.id",
				Description: nameAttribute.Description},
			"output_files":         outputFiles("jobManagerTask."),
			"application_packages": packageReferences("jobManagerTask.", taskPackagesDoc),
			"required_slots":       {Type: types.Int64Type, Default: 1, APIProperty: "jobManagerTask.requiredSlots", Description: slotsDoc},
			"task_retry_maximum": {Type: types.Int64Type, APIProperty: "jobManagerTask.constraints.maxTaskRetryCount",
				Description: retryDoc + " Default: the job's."},
			"max_wall_clock_time": wallClockLimit("jobManagerTask."),
			"authentication_token": {Type: types.BoolType, Default: true, APIProperty: "authenticationTokenSettings",
				Description: "Whether it gets a token in `AZ_BATCH_AUTHENTICATION_TOKEN`, which opens its own job and nothing else."},
			"kill_job_on_completion": {Type: types.BoolType, Default: true,
				Description: "Whether the job ends when this task completes, killing the tasks that still run."},
			"run_exclusive": {Type: types.BoolType, Default: true,
				Description: "Whether it has its node to itself. On a pool of one node, no other task then runs beside it."},
			"allow_low_priority_node": {Type: types.BoolType, Default: true, Description: "Whether it may run on a spot node."},
		})},
}

func (m preparationModel) spec() wire.JobPreparationTask {
	return wire.JobPreparationTask{
		Program: m.program(), Constraints: wire.Limits{MaxWallClockTime: durationOf(m.MaxWallClockTime), MaxTaskRetryCount: &m.TaskRetryMaximum},
		WaitForSuccess: &m.WaitForSuccess, RerunOnNodeRebootAfterSuccess: &m.RerunOnReboot,
	}
}

func preparationOf(task wire.JobPreparationTask) preparationModel {
	return preparationModel{
		programModel: programOf(task.Program), TaskRetryMaximum: orZero(task.Constraints.MaxTaskRetryCount),
		MaxWallClockTime: durationText(task.Constraints.MaxWallClockTime),
		WaitForSuccess:   wire.UnlessFalse(task.WaitForSuccess), RerunOnReboot: wire.UnlessFalse(task.RerunOnNodeRebootAfterSuccess),
	}
}

func (m releaseModel) spec() wire.JobReleaseTask {
	return wire.JobReleaseTask{Program: m.program(), MaxWallClockTime: durationOf(m.MaxWallClockTime)}
}

func releaseOf(task wire.JobReleaseTask) releaseModel {
	if task.MaxWallClockTime == nil {
		task.MaxWallClockTime = new(wire.MaxJobReleaseTime)
	}
	return releaseModel{programOf(task.Program), task.MaxWallClockTime.String()}
}

func (m managerModel) spec() wire.JobManagerTask {
	task := wire.JobManagerTask{
		ID: m.Name, Program: m.program(), RequiredSlots: &m.RequiredSlots,
		OutputFiles: mapSlice(m.OutputFiles, outputFileModel.spec), ApplicationPackageReferences: mapSlice(m.Packages, packageReferenceModel.spec),
		Constraints:         wire.Limits{MaxWallClockTime: durationOf(m.MaxWallClockTime), MaxTaskRetryCount: m.TaskRetryMaximum},
		KillJobOnCompletion: &m.KillJobOnCompletion, RunExclusive: &m.RunExclusive, AllowLowPriorityNode: &m.AllowLowPriorityNode,
	}
	if m.AuthenticationToken {
		task.AuthenticationTokenSettings.Access = []string{"job"}
	}
	return task
}

func managerOf(task wire.JobManagerTask) managerModel {
	return managerModel{
		programModel: programOf(task.Program), Name: task.ID, RequiredSlots: task.Task().RequiredSlots,
		OutputFiles: mapSlice(task.OutputFiles, outputFileOf), Packages: mapSlice(task.ApplicationPackageReferences, packageReferenceOf),
		TaskRetryMaximum: task.Constraints.MaxTaskRetryCount, MaxWallClockTime: durationText(task.Constraints.MaxWallClockTime),
		AuthenticationToken: len(task.AuthenticationTokenSettings.Access) > 0, KillJobOnCompletion: wire.UnlessFalse(task.KillJobOnCompletion),
		RunExclusive: wire.UnlessFalse(task.RunExclusive), AllowLowPriorityNode: wire.UnlessFalse(task.AllowLowPriorityNode),
	}
}
