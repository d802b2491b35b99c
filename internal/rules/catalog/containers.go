package catalog

import (
	"cmp"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// CheckContainer refuses a program's container, if the region's nodes can start none. prefix leads to the program.
func (r *Region) CheckContainer(prefix string, program wire.Program) *wire.Error {
	return r.refuseContainers(program.ContainerSettings != nil, prefix+"containerSettings")
}

// CheckPoolContainers is CheckContainer for a pool's container configuration and start task.
func (r *Region) CheckPoolContainers(spec *wire.PoolSpec) *wire.Error {
	configured := spec.VirtualMachineConfiguration.ContainerConfiguration != nil
	problem := r.refuseContainers(configured, "virtualMachineConfiguration.containerConfiguration")
	if spec.StartTask != nil {
		problem = cmp.Or(problem, r.CheckContainer("startTask.", spec.StartTask.Program))
	}
	return problem
}

// CheckJobContainers is CheckContainer for a job's manager, preparation and release tasks, and its auto pool.
func (r *Region) CheckJobContainers(spec *wire.JobSpec) (problem *wire.Error) {
	if task := spec.JobManagerTask; task != nil {
		problem = r.CheckContainer("jobManagerTask.", task.Program)
	}
	if task := spec.JobPreparationTask; task != nil {
		problem = cmp.Or(problem, r.CheckContainer("jobPreparationTask.", task.Program))
	}
	if task := spec.JobReleaseTask; task != nil {
		problem = cmp.Or(problem, r.CheckContainer("jobReleaseTask.", task.Program))
	}
	if auto := spec.PoolInfo.AutoPool; auto != nil {
		problem = cmp.Or(problem, r.CheckPoolContainers(&auto.Pool))
	}
	return problem
}

// ContainerRefusal is the message for a container that the region's nodes cannot start. It is "" if they can.
func (r *Region) ContainerRefusal() string {
	if obstacle := r.ContainerObstacle(); obstacle != "" {
		return "A container cannot run in region " + r.Name + ": " + obstacle + "."
	}
	return ""
}

func (r *Region) refuseContainers(wanted bool, property string) *wire.Error {
	if !wanted || r.ContainerObstacle() == "" {
		return nil
	}
	return wire.Errorf(wire.InvalidPropertyValue, "%s", r.ContainerRefusal()).About(property)
}
