package dashboard

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// operations is all that this package uses of the rules.
type operations interface {
	Faults() []wire.Fault
	Failovers() []wire.Failover
	Hub(id wire.HubID) (wire.Hub, int64, error)
	Machines() []wire.JoinedMachine
	Summary() []batch.AccountSummary
	Job(id wire.JobID) (wire.Job, error)
	JobSerial(id wire.JobID) (int64, error)
	Task(id wire.TaskID) (wire.Task, int64, error)
	ArrayNames(id wire.JobID) ([]string, error)
	Schedule(id wire.ScheduleID) (wire.Schedule, error)
	Schedules(id wire.AccountID, page batch.Page) ([]wire.Schedule, error)
	TaskFolder(id wire.TaskID) (batch.Folder, error)
}

func rules(e *engine.Engine) engine.Access[operations] {
	return engine.Narrow(e, func(s *batch.State) operations { return s })
}
