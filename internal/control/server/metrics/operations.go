package metrics

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// operations is all that this package uses of the rules.
type operations interface {
	Summary() []batch.AccountSummary
	Machines() []wire.JoinedMachine
	Faults() []wire.Fault
	StorageOwnership(id wire.StorageID) batch.StorageOwnership
	Failovers() []wire.Failover
}

func rules(e *engine.Engine) engine.Access[operations] {
	return engine.Narrow(e, func(s *batch.State) operations { return s })
}
