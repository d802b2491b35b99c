package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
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

func wallClockLimit(prefix string) attribute {
	return attribute{of: types.StringType, spelling: timeLimit, property: prefix + "constraints.maxWallClockTime",
		doc: "A task is killed and fails this long after it started, retries included."}
}

var ownTaskAttributes = attributes{
	"job_preparation_task": {
		doc: "Runs on a node before the job's first task there.",
		object: programAttributes("jobPreparationTask.").with(attributes{
			"task_retry_maximum":                 {of: types.Int64Type, preset: 0, property: "jobPreparationTask.constraints.maxTaskRetryCount", doc: retryDoc},
			"max_wall_clock_time":                wallClockLimit("jobPreparationTask."),
			"wait_for_success":                   {of: types.BoolType, preset: true, doc: "Whether a node takes the job's tasks only after this has succeeded."},
			"rerun_on_node_reboot_after_success": {of: types.BoolType, preset: true, doc: "Whether it runs again on a node that has rebooted."},
		})},
	"job_release_task": {property: "jobReleaseTask",
		doc: "Runs on every prepared node when the job ends or is destroyed. It needs a `job_preparation_task`.",
		object: programAttributes("jobReleaseTask.").with(attributes{
			"max_wall_clock_time": {of: types.StringType, preset: wire.LongestRelease.String(), spelling: duration, property: "jobReleaseTask.maxWallClockTime",
				doc: "It is killed after this long, which is at most the default."},
		})},
	"job_manager_task": {
		doc: "A task that comes with the job and starts first. It can add the others through the Batch API.",
		object: programAttributes("jobManagerTask.").with(attributes{
			"name":                 {of: types.StringType, preset: "manager", spelling: anyCase, property: "jobManagerTask.id", doc: nameAttribute.doc},
			"output_files":         outputFiles("jobManagerTask."),
			"application_packages": packageReferences("jobManagerTask.", taskPackagesDoc),
			"required_slots":       {of: types.Int64Type, preset: 1, property: "jobManagerTask.requiredSlots", doc: slotsDoc},
			"task_retry_maximum":   {of: types.Int64Type, property: "jobManagerTask.constraints.maxTaskRetryCount", doc: retryDoc + " Default: the job's."},
			"max_wall_clock_time":  wallClockLimit("jobManagerTask."),
			"authentication_token": {of: types.BoolType, preset: true, property: "authenticationTokenSettings",
				doc: "Whether it gets a token in `AZ_BATCH_AUTHENTICATION_TOKEN`, which opens its own job and nothing else."},
			"kill_job_on_completion":  {of: types.BoolType, preset: true, doc: "Whether the job ends when this task completes, killing the tasks that still run."},
			"run_exclusive":           {of: types.BoolType, preset: true, doc: "Whether it has its node to itself. On a pool of one node, no other task then runs beside it."},
			"allow_low_priority_node": {of: types.BoolType, preset: true, doc: "Whether it may run on a spot node."},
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
		task.MaxWallClockTime = new(wire.LongestRelease)
	}
	return releaseModel{programOf(task.Program), task.MaxWallClockTime.String()}
}

func (m managerModel) spec() wire.JobManagerTask {
	task := wire.JobManagerTask{
		ID: m.Name, Program: m.program(), RequiredSlots: &m.RequiredSlots,
		OutputFiles: each(m.OutputFiles, outputFileModel.spec), ApplicationPackageReferences: each(m.Packages, packageReferenceModel.spec),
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
		OutputFiles: each(task.OutputFiles, outputFileOf), Packages: each(task.ApplicationPackageReferences, packageReferenceOf),
		TaskRetryMaximum: task.Constraints.MaxTaskRetryCount, MaxWallClockTime: durationText(task.Constraints.MaxWallClockTime),
		AuthenticationToken: len(task.AuthenticationTokenSettings.Access) > 0, KillJobOnCompletion: wire.UnlessFalse(task.KillJobOnCompletion),
		RunExclusive: wire.UnlessFalse(task.RunExclusive), AllowLowPriorityNode: wire.UnlessFalse(task.AllowLowPriorityNode),
	}
}
