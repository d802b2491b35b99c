package peerapi

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
)

// operations is all that this package uses of the rules.
type operations interface {
	Pair(id wire.JobID, request wire.Pairing) (wire.PairedJob, error)
	PackageStorage(id wire.AccountID) (wire.StorageID, error)
	Merge(id wire.JobID, mirror *wire.Mirror) error
}

func rules(e *engine.Engine) engine.Access[operations] {
	return engine.Narrow(e, func(s *batch.State) operations { return s })
}
