package provider

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// A listing leaves out what is part of another resource, such as an array's task or a package's zip.
var (
	regionListing        = &listing{format: "{name}", find: findRegions}
	faultListing         = &listing{format: "{id}", find: findFaults}
	failoverListing      = &listing{format: "{name}", find: findFailovers}
	storageListing       = &listing{format: "{location}/storage/{name}", find: findStorages}
	blobListing          = &listing{"{location}/storage/{storage_account}/{container}/{name}", storageListing, "storage_account_id", findBlobs}
	accountListing       = &listing{format: "{location}/{name}", find: findAccounts}
	packageListing       = &listing{"{location}/{account}/applications/{name}/versions/{version}", accountListing, "account_id", findPackages}
	poolListing          = &listing{"{location}/{account}/pools/{name}", accountListing, "account_id", findPools}
	scheduleListing      = &listing{"{location}/{account}/schedules/{name}", accountListing, "account_id", findSchedules}
	jobListing           = &listing{"{location}/{account}/jobs/{name}", accountListing, "account_id", findJobs}
	taskListing          = &listing{"{location}/{account}/jobs/{job}/tasks/{name}", jobListing, "job_id", findTasks}
	arrayListing         = &listing{"{location}/{account}/jobs/{job}/arrays/{name}", jobListing, "job_id", findArrays}
	hubListing           = &listing{"{location}/{account}/hubs/{name}", accountListing, "account_id", findHubs}
	orchestrationListing = &listing{"{location}/{account}/hubs/{task_hub}/instances/{instance_id}", hubListing, "task_hub_id", findOrchestrations}
)

const (
	beingDeleted = "it is being deleted"
	usesAutoPool = "it has an auto pool, and the resource needs a pool_id"
	bindMounts   = "containerSettings.containerHostBatchBindMounts"
)

func findRegions(ctx context.Context, c *connection, _ string) (all []listedObject, _ error) {
	regions, err := c.Catalog(ctx)
	for _, region := range orZero(regions).Regions {
		if declared, err := c.Region(ctx, region.Name); err == nil {
			all = append(all, listedObject{id: region.Name, skipReason: joinTrueKeys(map[string]bool{
				"only an admin can read its Nomad token and key": declared.SecretsHidden && declared.Nomad != nil,
			})})
		} else if !wire.IsNotFound(err) {
			return nil, err
		}
	}
	return all, err
}

func findFaults(ctx context.Context, c *connection, _ string) ([]listedObject, error) {
	faults, err := c.Faults(ctx)
	return mapSlice(faults, func(fault wire.Fault) listedObject {
		object := listedObject{id: fault.ID}
		if !fault.Keep && (fault.Duration != nil || fault.Kind == wire.MaintenanceFault) {
			object.skipReason = "the engine forgets it when it ends, and Terraform would then stage it again"
		}
		return object
	}), err
}

func findFailovers(ctx context.Context, c *connection, _ string) ([]listedObject, error) {
	failovers, err := c.Failovers(ctx)
	return mapSlice(failovers, func(f wire.Failover) listedObject { return listedObject{id: f.Name} }), err
}

func findStorages(ctx context.Context, c *connection, _ string) ([]listedObject, error) {
	storages, err := c.Storages(ctx)
	return mapSlice(storages, func(storage wire.Storage) listedObject { return listedObject{id: storage.ID().String()} }), err
}

func findBlobs(ctx context.Context, c *connection, parent string) ([]listedObject, error) {
	storage := ignoreError(wire.ParseStorageID(parent))
	blobs, err := c.Blobs(ctx, storage, "", "")
	blobs = slices.DeleteFunc(blobs, func(blob wire.Blob) bool { return blob.Container == wire.PackageContainer })
	return mapSlice(blobs, func(blob wire.Blob) listedObject {
		return listedIfNormalName(wire.BlobID{Storage: storage, Container: blob.Container, Name: blob.Name}.String())
	}), err
}

func listedIfNormalName(id string) listedObject {
	if !tfschema.IsNormalString(id) {
		return listedObject{id: id, skipReason: "its name is not in Unicode's composed form (NFC), so Terraform would ask for another"}
	}
	return listedObject{id: id}
}

func findAccounts(ctx context.Context, c *connection, _ string) ([]listedObject, error) {
	accounts, err := c.Accounts(ctx)
	return mapSlice(accounts, func(account wire.Account) listedObject {
		return listedObject{id: account.ID().String(), skipReason: joinTrueKeys(map[string]bool{beingDeleted: account.Deleting})}
	}), err
}

func findPackages(ctx context.Context, c *connection, parent string) (all []listedObject, _ error) {
	account := ignoreError(wire.ParseAccountID(parent))
	applications, err := c.Applications(ctx, account)
	for _, application := range applications {
		for _, version := range application.Versions {
			all = append(all, listedObject{id: wire.PackageID{Account: account, Name: application.ID, Version: version}.String()})
		}
	}
	return all, err
}

func findPools(ctx context.Context, c *connection, parent string) ([]listedObject, error) {
	account := ignoreError(wire.ParseAccountID(parent))
	jobs, err := c.Jobs(ctx, account)
	if err != nil {
		return nil, err
	}
	auto := map[string]bool{}
	for _, job := range jobs {
		if job.PoolInfo.AutoPool != nil && !job.PoolInfo.AutoPool.KeepAlive {
			auto[job.ExecutionInfo.PoolID] = true
		}
	}
	pools, err := c.Pools(ctx, account)
	return mapSlice(pools, func(pool wire.Pool) listedObject {
		return listedObject{
			id: wire.PoolID{Account: account, Name: pool.ID}.String(),
			skipReason: joinTrueKeys(map[string]bool{beingDeleted: pool.State == wire.PoolDeleting,
				"it is an auto pool, which goes with its job": auto[pool.ID]}),
			unsupported: unsupportedInPool(&pool.PoolSpec),
		}
	}), err
}

func unsupportedInPool(pool *wire.PoolSpec) []string {
	machine := &pool.VirtualMachineConfiguration
	return trueKeys(map[string]bool{
		"startTask.userIdentity": orZero(pool.StartTask).UserIdentity != nil,
		"jobDefaultOrder":        pool.TaskSchedulingPolicy.JobDefaultOrder == wire.OldestJobFirst,
		"networkConfiguration":   pool.NetworkConfiguration != nil, "resourceTags": len(pool.ResourceTags) > 0,
		"rollingUpgradePolicy": orZero(pool.UpgradePolicy).Rolling != nil,
		"osDisk":               machine.OSDisk != wire.OSDisk{}, "securityProfile": machine.SecurityProfile != nil,
		"startTask." + bindMounts: hasBindMounts(orZero(pool.StartTask).Program),
	})
}

func unsupportedInJob(job *wire.JobSpec) []string {
	return trueKeys(map[string]bool{
		"maxParallelTasks": job.MaxParallelTasks > 0, "allowTaskPreemption": job.AllowTaskPreemption,
		"onTaskFailure": job.OnTaskFailure == wire.PerformJobActions, "networkConfiguration": job.NetworkConfiguration != nil,
		"jobManagerTask.displayName":       orZero(job.JobManagerTask).DisplayName != "",
		"jobManagerTask.userIdentity":      orZero(job.JobManagerTask).UserIdentity != nil,
		"jobPreparationTask.userIdentity":  orZero(job.JobPreparationTask).UserIdentity != nil,
		"jobReleaseTask.userIdentity":      orZero(job.JobReleaseTask).UserIdentity != nil,
		"jobManagerTask." + bindMounts:     hasBindMounts(orZero(job.JobManagerTask).Program),
		"jobPreparationTask." + bindMounts: hasBindMounts(orZero(job.JobPreparationTask).Program),
		"jobReleaseTask." + bindMounts:     hasBindMounts(orZero(job.JobReleaseTask).Program),
	})
}

func hasBindMounts(program wire.Program) bool {
	return len(orZero(program.ContainerSettings).BindMounts) > 0
}

func findSchedules(ctx context.Context, c *connection, parent string) ([]listedObject, error) {
	account := ignoreError(wire.ParseAccountID(parent))
	schedules, err := c.Schedules(ctx, account)
	return mapSlice(schedules, func(schedule wire.Schedule) listedObject {
		job := schedule.JobSpecification
		return listedObject{id: wire.ScheduleID{Account: account, Name: schedule.ID}.String(),
			unsupported: unsupportedInJob(job), skipReason: joinTrueKeys(map[string]bool{
				beingDeleted: schedule.State == wire.ScheduleDeleting, usesAutoPool: job.PoolInfo.AutoPool != nil,
				"its jobs have no manager task, which the resource needs": job.JobManagerTask == nil,
			})}
	}), err
}

func findJobs(ctx context.Context, c *connection, parent string) ([]listedObject, error) {
	account := ignoreError(wire.ParseAccountID(parent))
	jobs, err := c.Jobs(ctx, account)
	jobs = slices.DeleteFunc(jobs, func(job wire.Job) bool { return job.Extra.Hub != "" || job.Extra.Schedule != "" })
	return mapSlice(jobs, func(job wire.Job) listedObject {
		return listedObject{
			id: wire.JobID{Account: account, Name: job.ID}.String(), unsupported: unsupportedInJob(&job.JobSpec),
			skipReason: joinTrueKeys(map[string]bool{beingDeleted: job.State == wire.JobDeleting, usesAutoPool: job.PoolInfo.AutoPool != nil}),
		}
	}), err
}

// declaredSide is where to read the tasks that are declared on a job. A standby declares none: they are its primary's.
func (c *connection) declaredSide(ctx context.Context, job wire.JobID) (_ wire.JobID, declares bool, _ error) {
	failovers, err := c.Failovers(ctx)
	if err != nil || slices.ContainsFunc(failovers, func(f wire.Failover) bool { return job.Is(f.Job(wire.Standby)) }) {
		return job, false, err
	}
	side, err := c.ActiveSide(ctx, job)
	return side, err == nil, err
}

func findTasks(ctx context.Context, c *connection, parent string) (all []listedObject, _ error) {
	id := ignoreError(wire.ParseJobID(parent))
	side, declares, err := c.declaredSide(ctx, id)
	if !declares {
		return nil, err
	}
	job, err := c.Job(ctx, side)
	if err != nil {
		return nil, err
	}
	err = c.EachSingleTask(ctx, side, func(task *wire.Task) error {
		if strings.EqualFold(task.ID, orZero(job.JobManagerTask).ID) || task.Extra.Orchestration != "" {
			return nil
		}
		all = append(all, listedObject{id: wire.TaskID{Job: id, Name: task.ID}.String(), unsupported: unsupportedInTask(&task.TaskSpec)})
		return nil
	})
	return all, err
}

func unsupportedInTask(task *wire.TaskSpec) []string {
	uploadsTo := func(matches func(wire.OutputContainer) bool) bool {
		return slices.ContainsFunc(task.OutputFiles, func(file wire.OutputFile) bool { return matches(file.Destination.Container) })
	}
	return trueKeys(map[string]bool{
		"displayName":                            task.DisplayName != "",
		"multiInstanceSettings":                  task.MultiInstanceSettings != nil,
		"userIdentity":                           task.UserIdentity != nil,
		"dependsOn.taskIdRanges":                 len(task.DependsOn.TaskIDRanges) > 0,
		"affinityInfo":                           task.AffinityInfo.AffinityID != "",
		"authenticationTokenSettings":            len(task.AuthenticationTokenSettings.Access) > 0,
		"outputFiles.uploadHeaders":              uploadsTo(func(to wire.OutputContainer) bool { return len(to.UploadHeaders) > 0 }),
		"outputFiles at the root of a container": uploadsTo(func(to wire.OutputContainer) bool { return to.Path == "" }),
		bindMounts:                               hasBindMounts(task.Program),
	})
}

func findArrays(ctx context.Context, c *connection, parent string) ([]listedObject, error) {
	id := ignoreError(wire.ParseJobID(parent))
	side, declares, err := c.declaredSide(ctx, id)
	if !declares {
		return nil, err
	}
	names, err := c.ArrayNames(ctx, side)
	return mapSlice(names, func(name string) listedObject { return listedObject{id: wire.ArrayID{Job: id, Name: name}.String()} }), err
}

func findHubs(ctx context.Context, c *connection, parent string) ([]listedObject, error) {
	account := ignoreError(wire.ParseAccountID(parent))
	hubs, err := c.Hubs(ctx, account)
	return mapSlice(hubs, func(hub wire.Hub) listedObject {
		return listedObject{
			id: wire.HubID{Account: account, Name: hub.Name}.String(), skipReason: joinTrueKeys(map[string]bool{beingDeleted: hub.Deleting}),
			unsupported: trueKeys(map[string]bool{"entities": hub.Load.Entities > 0}),
		}
	}), err
}

func findOrchestrations(ctx context.Context, c *connection, parent string) (all []listedObject, _ error) {
	hub := ignoreError(wire.ParseHubID(parent))
	err := c.WithInstances(ctx, hub, func(in *client.Instances) error {
		instances, _, err := in.Query(ctx, nil, "", math.MaxInt)
		for _, instance := range instances {
			if instance.ParentId.GetValue() == "" {
				object := listedIfNormalName(wire.InstanceID{Hub: hub, ID: instance.InstanceId}.String())
				object.unsupported = trueKeys(map[string]bool{"version": instance.Version.GetValue() != ""})
				all = append(all, object)
			}
		}
		return err
	})
	return all, err
}
