package failover

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// operations is all that this package uses of the rules.
type operations interface {
	Failovers() []wire.Failover
	Failover(name string) (wire.Failover, error)
	AddFailover(spec wire.FailoverSpec, key string) error
	DeleteFailover(name string) error
	ChangeFailoverStatus(name string, change func(*wire.FailoverStatus)) error
}

func rules(e *engine.Engine) engine.Access[operations] {
	return engine.Narrow(e, func(s *batch.State) operations { return s })
}
