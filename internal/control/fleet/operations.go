package fleet

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// operations is all that this package uses of the rules.
type operations interface {
	TakeLocalDemand() batch.Demand
	MachineDemand() batch.Demand
	Clusters() map[string]wire.Fleet
	ClusterDemand(location string) batch.Demand
	HostRemoved(host string) bool
	NodeRanOutOfMemory(host string)
	SetHosting(host string, hosting batch.Hosting)
}

func rules(e *engine.Engine) engine.Access[operations] {
	return engine.Narrow(e, func(s *batch.State) operations { return s })
}
