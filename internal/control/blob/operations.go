package blob

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// operations is all that this package uses of the rules.
type operations interface {
	IsCurrentRun(run int64) bool
	IsCheckpoint(id wire.BlobID) bool

	HasAccount(id wire.AccountID) bool
	Account(id wire.AccountID) (wire.Account, error)

	Storages() []wire.Storage
	DuePurges() map[int64][]wire.BlobID
	Purged(serial int64)
	PurgeDue(serial int64) bool

	PackageStorage(id wire.AccountID) (wire.StorageID, error)
	PutPackage(id wire.AccountID, spec wire.Package) error
	Package(id wire.PackageID) (wire.Package, error)
	DeletePackage(id wire.PackageID) error
	IsPackageZip(zip wire.BlobID, name, version string) bool

	Empty() bool
	HasChanges() bool
	Storage(id wire.StorageID) (wire.Storage, error)
	Catalog() *catalog.Catalog
	AddStorage(spec wire.StorageSpec, keptFor ...wire.AccountID) error
	UpdateStorage(spec wire.StorageSpec) error
	DeleteStorage(id wire.StorageID) error
}

func rules(e *engine.Engine) engine.Access[operations] {
	return engine.Narrow(e, func(s *batch.State) operations { return s })
}
