package batch

import (
	"cmp"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// ReplaceJobSettings sets all of a job's changeable properties.
func (s *State) ReplaceJobSettings(id wire.JobID, settings wire.JobSettings) error {
	j, err := s.writableJob(id)
	if err != nil {
		return err
	}
	spec := j.Spec
	spec.JobSettings = settings
	return s.changeJob(j, spec, false)
}

// PatchJob sets some of a job's changeable properties.
func (s *State) PatchJob(id wire.JobID, patch wire.JobPatch) error {
	j, err := s.job(id)
	if err != nil {
		return err
	}
	declared := patch.Extra != nil && j.State != wire.JobDeleting
	if err := j.checkNotEnded(); err != nil && !declared {
		return err
	}
	spec := j.Spec
	setIfGiven(&spec.PoolInfo, patch.PoolInfo)
	setIfGiven(&spec.Priority, patch.Priority)
	setIfGiven(&spec.MaxParallelTasks, patch.MaxParallelTasks)
	setIfGiven(&spec.AllowTaskPreemption, patch.AllowTaskPreemption)
	setIfGiven(&spec.Constraints, patch.Constraints)
	setIfGiven(&spec.OnAllTasksComplete, patch.OnAllTasksComplete)
	setIfGiven(&spec.Metadata, patch.Metadata)
	setIfGiven(&spec.NetworkConfiguration, patch.NetworkConfiguration)
	if update := patch.Extra; update != nil {
		spec.DisplayName = update.DisplayName
		spec.CommonEnvironmentSettings = update.CommonEnvironmentSettings
		spec.Declared = update.JobDeclaration
		spec.Declared.CreationID = j.Spec.Declared.CreationID
	}
	return s.changeJob(j, spec, declared)
}

func (s *State) changeJob(j *job, spec wire.JobSpec, declared bool) error {
	spec = clone(wire.KeepPasswords(spec, j.Spec))
	if err := validate.NormalizeJobUpdate(&spec, j.schedule != nil).First(); err != nil {
		return err
	}
	if err := j.checkAutoPoolChange(spec.PoolInfo.AutoPool); err != nil {
		return err
	}
	if !strings.EqualFold(cmp.Or(spec.PoolInfo.PoolID, j.AutoPool), j.poolName()) && j.State != wire.JobDisabled && !j.State.Ended() {
		return wire.Errorf(wire.OperationInvalidForCurrentState,
			"Job %s is %s, and its pool changes only while it is disabled. Disable it, change the pool, and enable it.", j.Spec.ID, j.State).About("poolInfo")
	}
	if j.Spec.OnAllTasksComplete == wire.TerminateJob && spec.OnAllTasksComplete != wire.TerminateJob && !declared {
		return wire.Errorf(wire.InvalidPropertyValue, "Once onAllTasksComplete is terminatejob, it cannot be set back.").About("onAllTasksComplete")
	}
	j.Spec = spec
	s.withdrawBacklogs(j) // Their runs have the old variables.
	s.applyKeepAlive(j)
	s.updateStamp(&j.Stamp)
	s.jobChanged(j)
	return nil
}

// MoveJob changes the pool of a job that is running. Its running tasks finish
// where they are, even if that pool shrinks or is deleted under them.
func (s *State) MoveJob(id wire.JobID, to wire.PoolInfo) error {
	p := validate.ID("poolId", to.PoolID)
	j, err := s.writableJob(id)
	if err = cmp.Or(err, p.First()); err != nil {
		return err
	}
	j.Spec.PoolInfo = wire.PoolInfo{PoolID: to.PoolID}
	for _, t := range j.placedTasks() {
		placed, node := t.placedAttempt()
		placed.Overlaps = !strings.EqualFold(s.nodes[node].pool.Spec.ID, to.PoolID)
		s.saveTask(t)
	}
	s.updateStamp(&j.Stamp)
	s.jobChanged(j)
	return nil
}
