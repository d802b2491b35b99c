package batch

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

// ForceJobEnd lets a job that is being terminated or deleted end without waiting for its nodes. It does nothing to any other job.
func (s *State) ForceJobEnd(id wire.JobID) error {
	j, err := s.job(id)
	if err == nil {
		s.forceEnd(j)
	}
	return err
}

// ForceScheduleEnd is ForceJobEnd for each of a schedule's jobs.
func (s *State) ForceScheduleEnd(id wire.ScheduleID) error {
	c, err := s.schedule(id)
	if err != nil {
		return err
	}
	for _, j := range inOrder(c.jobs) {
		s.forceEnd(j)
	}
	return nil
}

// forceEnd kills what a job runs, with no grace, and takes that as done.
func (s *State) forceEnd(j *job) {
	if j.State != wire.JobTerminating && j.State != wire.JobDeleting {
		return
	}
	for _, n := range inOrder(j.assignees) {
		s.abandonBacklog(n)
	}
	for _, t := range inOrder(j.running) {
		s.abandonAttempt(t, history.NoCause)
	}
	for _, prep := range inOrder(j.preparations) {
		s.abandonPrepOrRelease(prep, "Its job was ended by force.")
	}
	j.Ended = s.now // No release task starts once this is set.
	s.jobChanged(j)
}
