package batchapi

import (
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

func jobID(job wire.Job) string { return job.ID }

func (c *call) readJob(s operations) (wire.Job, error) {
	return s.Job(c.job())
}

func (c *call) jobStamp(s operations) (wire.Stamp, string, error) {
	job, err := c.readJob(s)
	return job.Stamp, job.URL, err
}

func (c *call) changeJob(status int, body any, operation func(operations) error) error {
	return c.change(status, body, c.withNewETag(c.jobStamp, operation))
}

// permitAutoPool keeps a submitter from making a pool by way of a job.
func (c *call) permitAutoPool(spec *wire.JobSpec) error {
	if spec == nil || spec.PoolInfo.AutoPool == nil {
		return nil
	}
	return c.principal.RequireFor("An auto pool is a pool. Name one that exists, with poolId.", wire.Owner)
}

// permitSettings leaves to owners the changes of a job that reach a hub or a pool. pool is nil if that stays as it is.
func (c *call) permitSettings(s operations, pool *wire.PoolInfo) error {
	if c.principal.Role.Includes(wire.Owner) {
		return nil
	}
	job, err := c.readJob(s)
	if err != nil {
		return err
	}
	if auto := job.PoolInfo.AutoPool; auto != nil && pool != nil && pool.AutoPool != nil && pool.AutoPool.KeepAlive != auto.KeepAlive {
		return c.principal.RequireFor("keepAlive decides whether a pool is deleted.", wire.Owner)
	}
	return c.principal.RequireForSettingsOf(&job)
}

func addJob(c *call) error {
	spec := wire.NewJobSpec()
	return c.changeJob(http.StatusCreated, &spec, func(s operations) error {
		c.r.SetPathValue("job", spec.ID)
		if err := c.permitAutoPool(&spec); err != nil {
			return err
		}
		return s.AddJob(c.account, spec)
	})
}

func listJobs(c *call) error {
	return list(c, maxPageSize, jobID, fromState(c, c.account, operations.Jobs), c.expandJobStats)
}

func getJob(c *call) error {
	return show(c, c.readJob, func(job *wire.Job) error { return c.applyReadConditions(job.Stamp, job.URL) }, c.expandJobStats)
}

func patchJob(c *call) error {
	var patch wire.JobPatch
	if err := readUpdate(c, &patch, c.readJob); err != nil {
		return err
	}
	return c.changeJob(http.StatusOK, nil, func(s operations) error {
		if err := c.permitSettings(s, patch.PoolInfo); err != nil {
			return err
		}
		return s.PatchJob(c.job(), patch)
	})
}

func updateJob(c *call) error {
	settings := wire.NewJobSettings()
	if err := readUpdate(c, &settings, c.readJob); err != nil {
		return err
	}
	return c.changeJob(http.StatusOK, nil, func(s operations) error {
		if err := c.permitSettings(s, &settings.PoolInfo); err != nil {
			return err
		}
		return s.ReplaceJobSettings(c.job(), settings)
	})
}

func deleteJob(c *call) error {
	return c.change(http.StatusAccepted, nil, c.withConditions(c.jobStamp,
		c.forcible(c.forceJobEnd, wire.JobBeingDeleted, func(s operations) error { return s.DeleteJob(c.job()) })))
}

func disableJob(c *call) error {
	var body wire.JobDisable
	return c.changeJob(http.StatusAccepted, &body, func(s operations) error {
		if pool := c.r.Header.Get(wire.MovingToHeader); pool != "" {
			return s.DisableJobToMove(c.job(), body.DisableTasks, pool)
		}
		return s.DisableJob(c.job(), body.DisableTasks)
	})
}

func enableJob(c *call) error {
	return c.changeJob(http.StatusAccepted, nil, func(s operations) error { return s.EnableJob(c.job()) })
}

func terminateJob(c *call) error {
	var body wire.JobTerminate
	return c.changeJob(http.StatusAccepted, &body,
		c.forcible(c.forceJobEnd, wire.JobBeingTerminated, func(s operations) error { return s.TerminateJob(c.job(), body.TerminateReason) }))
}

func (c *call) forceJobEnd(s operations) error { return s.ForceJobEnd(c.job()) }

func listPreparations(c *call) error {
	return list(c, maxPageSize, func(status wire.Preparation) string { return status.NodeID }, fromState(c, c.job(), operations.Preparations))
}

func getTaskCounts(c *call) error {
	return show(c, func(s operations) (wire.JobTaskCounts, error) { return s.TaskCounts(c.job()) })
}
