package provider

import (
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/hostjson"
)

const unlimited = "unlimited"

type hubModel struct {
	hubSettingsModel
	ID               string           `tfsdk:"id"`
	Name             string           `tfsdk:"name"`
	AccountID        string           `tfsdk:"account_id"`
	HostingPlan      wire.HostingPlan `tfsdk:"hosting_plan"`
	HostJSON         string           `tfsdk:"host_json"`
	Workers          *hubWorkersModel `tfsdk:"workers"`
	Tasks            *hubTasksModel   `tfsdk:"tasks"`
	ForceDestroy     bool             `tfsdk:"force_destroy"`
	Endpoint         string           `tfsdk:"endpoint"`
	AccessKey        string           `tfsdk:"access_key"`
	ConnectionString string           `tfsdk:"connection_string"`
	RenderedHostJSON string           `tfsdk:"rendered_host_json"`
}

// hubSettingsModel is what a host.json can hold too.
type hubSettingsModel struct {
	Profile          wire.HubProfile `tfsdk:"profile"`
	PartitionCount   *int            `tfsdk:"partition_count"`
	MaxActivities    *int            `tfsdk:"max_concurrent_activity_functions"`
	MaxOrchestrators *int            `tfsdk:"max_concurrent_orchestrator_functions"`
	MaxEntityBatch   *int            `tfsdk:"max_entity_operation_batch_size"`
	FunctionTimeout  string          `tfsdk:"function_timeout"`
	Cache            *hubCacheModel  `tfsdk:"instance_cache"`
}

type hubCacheModel struct {
	Enabled     *bool   `tfsdk:"enabled"`
	IdleTimeout *string `tfsdk:"idle_timeout"`
	SizeMB      *int    `tfsdk:"size_mb"`
}

type hubWorkersModel struct {
	environmentModel
	CommandLine        string                  `tfsdk:"command_line"`
	ResourceFiles      []resourceFileModel     `tfsdk:"resource_files"`
	Packages           []packageReferenceModel `tfsdk:"application_packages"`
	Container          *containerModel         `tfsdk:"container"`
	Resources          *resourcesModel         `tfsdk:"resources"`
	PoolID             string                  `tfsdk:"pool_id"`
	RuntimeConcurrency *int                    `tfsdk:"runtime_concurrency"`
	Min                int                     `tfsdk:"min"`
	Max                int                     `tfsdk:"max"`
	TargetLatency      string                  `tfsdk:"target_latency"`
	IdleTimeout        string                  `tfsdk:"idle_timeout"`
}

type hubTasksModel struct {
	JobID string `tfsdk:"job_id"`
}

var (
	hubID = tfschema.ParsedBy(wire.ParseHubID)
	// durationOrUnlimited has a word for no limit, since an absent value means the default.
	durationOrUnlimited = tfschema.Spelling{Parse: func(text string) (string, error) {
		limit, err := wire.ParseDuration(text)
		if limit == wire.Unlimited || text == "-1" || strings.EqualFold(text, unlimited) {
			return unlimited, nil
		}
		return limit.String(), err
	}}
)

var hubSettingsAttributes = tfschema.Attributes{
	"profile": {Type: types.StringType, Optional: true, Computed: true, RequiresReplace: true,
		Spelling: tfschema.OneOf("azure_storage", "netherite", "mssql"), APIProperty: "profile",
		Description: "The Durable Functions storage provider whose partitions, cache and defaults the hub follows. Default: `azure_storage`."},
	"partition_count": {Type: types.Int64Type, Optional: true, Computed: true, RequiresReplace: true, APIProperty: "partitionCount",
		Description: "How many partitions the instances are spread over, and so the most workers that run orchestrators. " +
			"For `azure_storage`, 1 to 16 and by default 4; for `netherite`, 1 to 32 and by default 12; `mssql` has none."},
	"max_concurrent_activity_functions": {Type: types.Int64Type, Optional: true, Computed: true, APIProperty: "maxConcurrentActivityFunctions",
		Description: "The most activities that one worker holds at once. The default follows the profile and the hosting plan."},
	"max_concurrent_orchestrator_functions": {Type: types.Int64Type, Optional: true, Computed: true, APIProperty: "maxConcurrentOrchestratorFunctions",
		Description: "The most orchestrations and entities that one worker runs at once; those that wait do not count. " +
			"The default follows the profile and the hosting plan."},
	"max_entity_operation_batch_size": {Type: types.Int64Type, Optional: true, Computed: true, APIProperty: "maxEntityOperationBatchSize",
		Description: "The most operations of an entity in one work item. Default: 5000, or 50 on the consumption plan."},
	"function_timeout": {Type: types.StringType, Optional: true, Computed: true, Spelling: durationOrUnlimited, APIProperty: "functionTimeout",
		Description: "How long a function may run before it fails, or `unlimited`. Default: 30 minutes; on the consumption plan 5, and at most 10."},
	"instance_cache": {Optional: true, Computed: true, Description: "Keeps histories in the engine's memory between work items. It changes no result.",
		SingleNested: tfschema.Attributes{
			"enabled": {Type: types.BoolType, Optional: true, Computed: true, APIProperty: "cacheEnabled",
				Description: "Default: on for `netherite`, and off for `azure_storage`. `mssql` has no cache."},
			"idle_timeout": {Type: types.StringType, Optional: true, Computed: true, Spelling: duration, APIProperty: "cacheIdleTimeout",
				Description: "For `azure_storage`: how long an idle instance stays. Default: 30 seconds."},
			"size_mb": {Type: types.Int64Type, Optional: true, Computed: true, APIProperty: "cacheSizeMB",
				Description: "For `netherite`: the cache's size. Default: 400, or 100 on the consumption plan."},
		}},
}

var hubAttributes = hubSettingsAttributes.With(tfschema.Attributes{
	"id": {Type: types.StringType, Computed: true, Spelling: hubID, Description: "`LOCATION/ACCOUNT/hubs/NAME`."},
	"name": {Type: types.StringType, Required: true, RequiresReplace: true, Spelling: tfschema.AnyCase, APIProperty: "name",
		Description: "Up to 50 letters, digits, hyphens and underscores, with a letter first. Callers send it as the gRPC metadata `taskhub`."},
	"account_id": accountIDArgument,
	"hosting_plan": {Type: types.StringType, Default: string(wire.Premium),
		Spelling: tfschema.OneOf("premium", "consumption"), APIProperty: "hostingPlan",
		Description: "The Azure Functions plan whose defaults and longest `function_timeout` apply."},
	"host_json": {Type: types.StringType, Spelling: anyLines,
		Description: "The text of a [host.json](../guides/host-json.md) to take settings from. Arguments win over it."},
	"workers": {Description: "Has the engine run your worker program on a pool, as many times as the queues call for. " +
		"Workers that you start yourself need none of this.",
		SingleNested: programAttributes("workers.").With(tfschema.Attributes{
			"pool_id": {Type: types.StringType, Required: true, Spelling: poolID, APIProperty: "workers.poolId",
				Description: "The id of a pool in the same account, on which each worker takes a slot. " +
					"On a change, the workers finish what they hold and start again there."},
			"environment": {Type: tfschema.StringMap, APIProperty: "workers.environmentSettings",
				Description: "Environment variables, beside the [`BATCHHUB_HUB_` ones](../guides/durable-task-sdks.md#connecting) that every worker gets."},
			"application_packages": packageReferences("workers.", "Packages that a node unpacks before it starts a worker. "+
				"On a change, the workers finish what they hold and start again."),
			"resources": resourcesAttribute("workers.", "On a change, the workers finish what they hold and start again."),
			"runtime_concurrency": {Type: types.Int64Type, APIProperty: "workers.runtimeConcurrency",
				Description: "How many functions the program can run at once. The plan warns of a limit above it; it limits nothing itself."},
			"min": {Type: types.Int64Type, Default: 0, APIProperty: "workers.min", Description: "How many workers stay when there is no work."},
			"max": {Type: types.Int64Type, Default: wire.DefaultMaxWorkers, APIProperty: "workers.max", Description: "The most workers."},
			"target_latency": {Type: types.StringType, Default: wire.DefaultTargetLatency.String(), Spelling: duration, APIProperty: "workers.targetLatency",
				Description: "How long work may wait before workers are added."},
			"idle_timeout": {Type: types.StringType, Default: wire.DefaultWorkerIdle.String(), Spelling: duration, APIProperty: "workers.idleTimeout",
				Description: "How long a worker must have been needless before it is stopped."},
		}).WithWriteOnly("environment")},
	"tasks": {Description: "Gives orchestrations the activity [`batchhub.runTask`](../guides/orchestrating-tasks.md), which runs a Batch task.",
		SingleNested: tfschema.Attributes{
			"job_id": {Type: types.StringType, Required: true, Spelling: jobID, APIProperty: "tasks.jobId",
				Description: "The id of the job, in the same account, that gets the tasks. On a change, those that have been added stay where they are."},
		}},
	"force_destroy": {Type: types.BoolType, Default: false,
		Description: "Whether destroying or replacing it deletes unfinished instances. Otherwise that fails. It must have been applied beforehand."},
	"endpoint": {Type: types.StringType, Computed: true, Description: "The `HOST:PORT` that workers and clients connect to."},
	"access_key": {Type: types.StringType, Computed: true, Sensitive: true,
		Description: "The key that they send as the gRPC metadata `authorization: Bearer KEY`."},
	"connection_string": {Type: types.StringType, Computed: true, Sensitive: true,
		Description: "`Endpoint=HOST:PORT;TaskHub=NAME;AccessKey=KEY;TLS=false`, or `TLS=true` where the engine is served with it: " +
			"one secret, for your program to split. No SDK reads it by itself."},
	"rendered_host_json": {Type: types.StringType, Computed: true, Description: "The effective settings as a host.json."},
})

func (m *hubModel) id() wire.HubID          { return ignoreError(wire.ParseHubID(m.ID)) }
func (m *hubModel) account() wire.AccountID { return ignoreError(wire.ParseAccountID(m.AccountID)) }

// file is empty for a host_json that is absent or not known yet.
func (m *hubModel) file() hostjson.File { return ignoreError(hostjson.Parse(m.HostJSON)) }

func (m *hubModel) spec() wire.HubSpec {
	fromFile, _ := m.file().Settings(m.Profile) // The plan reports those problems that matter.
	return wire.HubSpec{
		Name: m.Name, HostingPlan: m.HostingPlan, HubSettings: m.settings().Or(fromFile),
		Workers: mapPointer(m.Workers, hubWorkersModel.spec), Tasks: mapPointer(m.Tasks, hubTasksModel.spec),
		HostJSON: m.HostJSON, ForceDestroy: m.ForceDestroy,
	}
}

func (m *hubModel) fill(hub *wire.Hub) {
	id := wire.HubID{Account: m.id().Account, Name: hub.Name}
	*m = hubModel{
		hubSettingsModel: hubSettingsOf(hub.HubSettings), ID: id.String(), Name: hub.Name, AccountID: id.Account.String(),
		HostingPlan: hub.HostingPlan, HostJSON: hub.HostJSON, ForceDestroy: hub.ForceDestroy, Endpoint: hub.Endpoint, AccessKey: hub.Key,
		ConnectionString: connectionString(hub), RenderedHostJSON: hostjson.Render(hub.Name, hub.HubSettings),
	}
	if hub.Tasks != nil {
		m.Tasks = &hubTasksModel{wire.JobID{Account: id.Account, Name: hub.Tasks.JobID}.String()}
	}
	if w := hub.Workers; w != nil {
		m.Workers = &hubWorkersModel{
			environmentModel: splitEnvironment(w.EnvironmentSettings, w.WriteOnly), CommandLine: w.CommandLine,
			ResourceFiles: mapSlice(w.ResourceFiles, resourceFileOf), Packages: mapSlice(w.ApplicationPackageReferences, packageReferenceOf),
			PoolID: wire.PoolID{Account: id.Account, Name: w.PoolID}.String(), RuntimeConcurrency: w.RuntimeConcurrency,
			Container: mapPointer(w.ContainerSettings, containerOf), Resources: resourcesOf(w.Resources),
			Min: w.Min, Max: w.Max, TargetLatency: w.TargetLatency.String(), IdleTimeout: w.IdleTimeout.String(),
		}
	}
}

// connectionString is empty for a reader from whom the key is hidden.
func connectionString(hub *wire.Hub) string {
	if hub.Key == "" {
		return ""
	}
	return fmt.Sprintf("Endpoint=%s;TaskHub=%s;AccessKey=%s;TLS=%t", hub.Endpoint, hub.Name, hub.Key, hub.TLS)
}

func (m hubSettingsModel) settings() wire.HubSettings {
	cache, timeout := orZero(m.Cache), durationOf(m.FunctionTimeout)
	if m.FunctionTimeout == unlimited {
		timeout = new(wire.Unlimited)
	}
	return wire.HubSettings{
		Profile: m.Profile, PartitionCount: m.PartitionCount, MaxActivities: m.MaxActivities, MaxOrchestrators: m.MaxOrchestrators,
		MaxEntityBatch: m.MaxEntityBatch, FunctionTimeout: timeout,
		CacheEnabled: cache.Enabled, CacheIdleTimeout: durationOf(orZero(cache.IdleTimeout)), CacheSizeMB: cache.SizeMB,
	}
}

func hubSettingsOf(s wire.HubSettings) hubSettingsModel {
	return hubSettingsModel{
		s.Profile, s.PartitionCount, s.MaxActivities, s.MaxOrchestrators, s.MaxEntityBatch, durationText(s.FunctionTimeout),
		&hubCacheModel{s.CacheEnabled, mapPointer(s.CacheIdleTimeout, wire.Duration.String), s.CacheSizeMB},
	}
}

func (m hubWorkersModel) pool() wire.PoolID { return ignoreError(wire.ParsePoolID(m.PoolID)) }

func (m hubWorkersModel) spec() wire.HubWorkers {
	environment, writeOnly := m.join()
	return wire.HubWorkers{
		Program: wire.Program{CommandLine: m.CommandLine, EnvironmentSettings: environment,
			ResourceFiles: mapSlice(m.ResourceFiles, resourceFileModel.spec), ContainerSettings: mapPointer(m.Container, containerModel.spec)},
		ApplicationPackageReferences: mapSlice(m.Packages, packageReferenceModel.spec),
		PoolID:                       m.pool().Name, WriteOnly: writeOnly, RuntimeConcurrency: m.RuntimeConcurrency, Min: m.Min, Max: m.Max,
		TargetLatency: orZero(durationOf(m.TargetLatency)), IdleTimeout: orZero(durationOf(m.IdleTimeout)), Resources: m.Resources.spec(),
	}
}

func (m hubTasksModel) job() wire.JobID     { return ignoreError(wire.ParseJobID(m.JobID)) }
func (m hubTasksModel) spec() wire.HubTasks { return wire.HubTasks{JobID: m.job().Name} }
