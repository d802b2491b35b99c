package provider

import (
	"cmp"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// jobSettingsModel is what a job shares with those that a schedule makes.
type jobSettingsModel struct {
	commonEnvironmentModel
	attemptPolicyModel
	PoolID             string                `tfsdk:"pool_id"`
	Priority           int                   `tfsdk:"priority"`
	TaskRetryMaximum   int                   `tfsdk:"task_retry_maximum"`
	MaxWallClockTime   string                `tfsdk:"max_wall_clock_time"`
	OnAllTasksComplete wire.CompletionAction `tfsdk:"on_all_tasks_complete"`
	Preparation        *preparationModel     `tfsdk:"job_preparation_task"`
	Release            *releaseModel         `tfsdk:"job_release_task"`
	Manager            *managerModel         `tfsdk:"job_manager_task"`
	DisplayName        string                `tfsdk:"display_name"`
	Metadata           map[string]string     `tfsdk:"metadata"`
}

type jobModel struct {
	jobSettingsModel
	ID                string            `tfsdk:"id"`
	Name              string            `tfsdk:"name"`
	AccountID         string            `tfsdk:"account_id"`
	OnPoolChange      wire.TaskHandling `tfsdk:"on_pool_change"`
	OnDestroy         wire.TaskHandling `tfsdk:"on_destroy"`
	Enabled           *bool             `tfsdk:"enabled"`
	ExpectedTaskCount *int              `tfsdk:"expected_task_count"`
}

var completionAction = tfschema.OneOf("noaction", "terminatejob")

var jobSettingsAttributes = tfschema.Attributes{
	"priority": {Type: types.Int64Type, Default: 0, APIProperty: "priority",
		Description: "From -1000 to 1000. Tasks of a higher priority start first, and displace none that run."},
	"task_retry_maximum": {Type: types.Int64Type, Default: 0, APIProperty: "constraints.maxTaskRetryCount",
		Description: retryDoc + " It holds for tasks that set none."},
	"max_wall_clock_time": {Type: types.StringType, Spelling: timeLimit, APIProperty: "constraints.maxWallClockTime",
		Description: "The job ends this long after it was made, killing its running tasks."},
	"common_environment_properties": {Type: tfschema.StringMap, APIProperty: "commonEnvironmentSettings",
		Description: "Environment variables for its tasks. A change reaches those that have not started."},
	"display_name": displayName,
	"metadata":     metadata,
}.With(attemptPolicyAttributes("batchhub.", "It holds for tasks that set none.")).WithWriteOnly("common_environment_properties")

var jobAttributes = jobSettingsAttributes.With(specialTaskAttributes.WithRequiresReplace()).With(tfschema.Attributes{
	"id": {Type: types.StringType, Computed: true, Spelling: jobID,
		Description: "`LOCATION/ACCOUNT/jobs/NAME`."},
	"name":       nameAttribute,
	"account_id": accountIDArgument,
	"pool_id": {Type: types.StringType, Required: true, Spelling: poolID, APIProperty: "poolInfo.poolId",
		Description: "The id of a pool in the same account, which need not exist yet. A change moves the job, with its tasks."},
	"on_pool_change": {Type: types.StringType, Default: "wait", Spelling: tfschema.OneOf("wait", "requeue", "terminate", "overlap"),
		Description: "What a move does to running tasks: " +
			"let them finish first, start them again on the new pool, fail them, or let them finish while queued ones start on the new pool."},
	"on_destroy": {Type: types.StringType, Default: "terminate", Spelling: tfschema.OneOf("terminate", "wait"),
		Description: "Whether destroying the job, or a task or array declared in it, kills unfinished tasks or waits for them."},
	"enabled": {Type: types.BoolType, Default: true,
		Description: "A disabled job starts no task. Those that run go on."},
	"on_all_tasks_complete": {Type: types.StringType, Default: "noaction", Spelling: completionAction, APIProperty: "onAllTasksComplete",
		Description: "Whether the job ends once all its tasks have completed. An ended job takes no more tasks. " +
			"`terminatejob` needs `expected_task_count` or a `job_manager_task`."},
	"expected_task_count": {Type: types.Int64Type,
		Description: "`terminatejob` waits until the job has this many tasks, so that it does not end before they are added."},
})

var nameAttribute = tfschema.Attribute{Type: types.StringType, Required: true, RequiresReplace: true, Spelling: tfschema.AnyCase, APIProperty: "id",
	Description: "Up to 64 letters, digits, hyphens and underscores."}

func (m *jobModel) id() wire.JobID          { return ignoreError(wire.ParseJobID(m.ID)) }
func (m *jobModel) account() wire.AccountID { return ignoreError(wire.ParseAccountID(m.AccountID)) }
func (m *jobModel) enabled() bool           { return m.Enabled == nil || *m.Enabled }

func (m *jobSettingsModel) pool() wire.PoolID { return ignoreError(wire.ParsePoolID(m.PoolID)) }

func (m *jobSettingsModel) settings() wire.JobSpec {
	spec := wire.NewJobSpec()
	spec.DisplayName = m.DisplayName
	spec.UsesTaskDependencies = true
	spec.PoolInfo.PoolID = m.pool().Name
	spec.Priority = m.Priority
	spec.OnAllTasksComplete = m.OnAllTasksComplete
	spec.Constraints = wire.JobConstraints{MaxWallClockTime: new(limitOf(m.MaxWallClockTime)), MaxTaskRetryCount: m.TaskRetryMaximum}
	spec.CommonEnvironmentSettings, spec.Declared.WriteOnly = environmentModel(m.commonEnvironmentModel).join()
	spec.Declared.AttemptPolicy = m.policy()
	spec.Metadata = wire.NameValues(m.Metadata)
	spec.JobPreparationTask = mapPointer(m.Preparation, preparationModel.spec)
	spec.JobReleaseTask = mapPointer(m.Release, releaseModel.spec)
	spec.JobManagerTask = mapPointer(m.Manager, managerModel.spec)
	return spec
}

func jobSettingsOf(account wire.AccountID, spec *wire.JobSpec) jobSettingsModel {
	return jobSettingsModel{
		PoolID: wire.PoolID{Account: account, Name: spec.PoolInfo.PoolID}.String(), Priority: spec.Priority,
		TaskRetryMaximum: spec.Constraints.MaxTaskRetryCount, MaxWallClockTime: durationText(spec.Constraints.MaxWallClockTime),
		commonEnvironmentModel: commonEnvironmentModel(splitEnvironment(spec.CommonEnvironmentSettings, spec.Declared.WriteOnly)),
		attemptPolicyModel:     attemptPolicyOf(spec.Declared.AttemptPolicy),
		OnAllTasksComplete:     spec.OnAllTasksComplete,
		Preparation:            mapPointer(spec.JobPreparationTask, preparationOf), Release: mapPointer(spec.JobReleaseTask, releaseOf),
		Manager:     mapPointer(spec.JobManagerTask, managerOf),
		DisplayName: spec.DisplayName, Metadata: wire.ValuesByName(spec.Metadata),
	}
}

func (m *jobModel) spec() wire.JobSpec {
	spec := m.settings()
	spec.ID = m.Name
	spec.Declared.OnPoolChange = m.OnPoolChange
	spec.Declared.OnDestroy = m.OnDestroy
	spec.Declared.ExpectedTaskCount = orZero(m.ExpectedTaskCount)
	return spec
}

func (m *jobModel) patch() wire.JobPatch {
	spec := m.spec()
	return wire.JobPatch{
		PoolInfo: &spec.PoolInfo, Priority: &spec.Priority, Constraints: &spec.Constraints,
		OnAllTasksComplete: &spec.OnAllTasksComplete, Metadata: new(orEmpty(spec.Metadata)),
		Extra: &wire.JobUpdate{JobDeclaration: spec.Declared, DisplayName: spec.DisplayName, CommonEnvironmentSettings: spec.CommonEnvironmentSettings},
	}
}

func (m *jobModel) fill(job *wire.Job) {
	account, enabled := m.id().Account, !job.State.Disabled()
	if job.State.Ended() {
		enabled = m.enabled() // It is neither, and no apply could change that.
	}
	job.Declared = job.Extra.JobDeclaration
	*m = jobModel{
		ID: wire.JobID{Account: account, Name: job.ID}.String(), Name: job.ID, AccountID: account.String(),
		OnPoolChange: cmp.Or(job.Extra.OnPoolChange, wire.Wait), OnDestroy: cmp.Or(job.Extra.OnDestroy, wire.Terminate), Enabled: &enabled,
		jobSettingsModel: jobSettingsOf(account, &job.JobSpec), ExpectedTaskCount: orNull(job.Extra.ExpectedTaskCount),
	}
}
