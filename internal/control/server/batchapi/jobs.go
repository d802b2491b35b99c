package batchapi

import (
	"net/http"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

func jobID(job wire.Job) string { return job.ID }

func (c *call) readJob(s *batch.State) (wire.Job, error) {
	return s.Job(c.job())
}

func (c *call) jobStamp(s *batch.State) (wire.Stamp, string, error) {
	job, err := c.readJob(s)
	return job.Stamp, job.URL, err
}

func (c *call) changeJob(status int, body any, operation func(*batch.State) error) error {
	return c.change(status, body, c.revised(c.jobStamp, operation))
}

func addJob(c *call) error {
	spec := wire.NewJobSpec()
	return c.changeJob(http.StatusCreated, &spec, func(s *batch.State) error {
		c.r.SetPathValue("job", spec.ID)
		return s.AddJob(c.account, spec)
	})
}

func listJobs(c *call) error {
	return list(c, maxPageSize, jobID, fromState(c, c.account, (*batch.State).Jobs), c.jobStats)
}

func getJob(c *call) error {
	return show(c, c.readJob, func(job *wire.Job) error { return c.admit(job.Stamp, job.URL) }, c.jobStats)
}

func patchJob(c *call) error {
	var patch wire.JobPatch
	if err := readUpdate(c, &patch, c.readJob); err != nil {
		return err
	}
	return c.changeJob(http.StatusOK, nil, func(s *batch.State) error { return s.PatchJob(c.job(), patch) })
}

func updateJob(c *call) error {
	settings := wire.NewJobSettings()
	if err := readUpdate(c, &settings, c.readJob); err != nil {
		return err
	}
	return c.changeJob(http.StatusOK, nil, func(s *batch.State) error { return s.ReplaceJobSettings(c.job(), settings) })
}

func deleteJob(c *call) error {
	return c.change(http.StatusAccepted, nil, c.guarded(c.jobStamp, func(s *batch.State) error { return s.DeleteJob(c.job()) }))
}

func disableJob(c *call) error {
	var body wire.JobDisable
	return c.changeJob(http.StatusAccepted, &body, func(s *batch.State) error { return s.DisableJob(c.job(), body.DisableTasks) })
}

func enableJob(c *call) error {
	return c.changeJob(http.StatusAccepted, nil, func(s *batch.State) error { return s.EnableJob(c.job()) })
}

func terminateJob(c *call) error {
	var body wire.JobTerminate
	return c.changeJob(http.StatusAccepted, &body, func(s *batch.State) error { return s.TerminateJob(c.job(), body.TerminateReason) })
}

func listPreparations(c *call) error {
	return list(c, maxPageSize, func(status wire.Preparation) string { return status.NodeID }, fromState(c, c.job(), (*batch.State).Preparations))
}

func getTaskCounts(c *call) error {
	return show(c, func(s *batch.State) (wire.JobTaskCounts, error) { return s.TaskCounts(c.job()) })
}
