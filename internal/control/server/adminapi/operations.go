package adminapi

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/batch"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

// operations is all that this package uses of the rules.
type operations interface {
	Account(id wire.AccountID) (wire.Account, error)
	AddAccount(spec wire.AccountSpec, keys wire.Keys) error
	Accounts() []wire.Account
	UpdateAccount(spec wire.AccountSpec) error
	DeleteAccount(id wire.AccountID) error
	RenewKey(id wire.AccountID, name wire.KeyName, key string) error
	FindingsFor(reader wire.Principal, id wire.AccountID) ([]wire.Finding, error)

	JoinScope(token string) (string, error)
	JoinMachine(joinToken string, join wire.MachineJoin) error
	CheckIn(host string, checkIn wire.MachineCheckIn) (wire.JoinedMachine, error)
	Machines() []wire.JoinedMachine
	DrainMachine(name string, drained bool) error
	RemoveMachine(name string) error

	IsCurrentRun(run int64) bool
	Task(id wire.TaskID) (wire.Task, int64, error)

	PlanClean(id wire.AccountID, request wire.Clean) (batch.CleanPlan, error)
	Claim(id wire.JobID, claim wire.Claim) error

	Failovers() []wire.Failover
	Failover(name string) (wire.Failover, error)
	UpdateFailover(spec wire.FailoverSpec) error
	Pair(id wire.JobID, request wire.Pairing) (wire.PairedJob, error)

	StageFault(spec wire.FaultSpec) (wire.Fault, error)
	Faults() []wire.Fault
	Fault(id string) (wire.Fault, error)
	DeleteFault(id string) error

	AddHub(id wire.AccountID, spec wire.HubSpec, key string) error
	UpdateHub(id wire.AccountID, spec wire.HubSpec) error

	Job(id wire.JobID) (wire.Job, error)
	MoveJob(id wire.JobID, to wire.PoolInfo) error
	ArrayNames(id wire.JobID) (names []string, _ error)
	Array(id wire.ArrayID, withItems bool) (wire.Array, error)
	TerminateArray(id wire.ArrayID, progress *batch.ArrayTermination) error
	DeleteArray(id wire.ArrayID) error

	Stage(id wire.StageID) (wire.StageStatus, error)
	SetStage(id wire.TaskID, stage wire.Stage) error
	CheckStage(id wire.JobID, spec *wire.TaskSpec) error
	RerunForStage(id wire.StageID, rerun wire.StageRerun) error
	Prospects(id wire.StageID, proposed wire.Stage, token string) ([]wire.TaskProspect, string, error)
	Outputs(id wire.StageID, token string) (batch.OutputPage, error)
	RunInputs(host string, run int64, token string) (batch.OutputPage, error)
	Orphans(id wire.AccountID) ([]batch.Orphans, error)

	AddToken(spec wire.NewToken) (wire.NamedToken, error)
	Tokens() []wire.NamedToken

	StorageOwnership(id wire.StorageID) batch.StorageOwnership
	KeepStorageFor(linker wire.AccountID, accounts []wire.AccountID)

	NodeScope(token string) (batch.NodeGrant, error)

	Package(id wire.PackageID) (wire.Package, error)

	Catalog() *catalog.Catalog
	AddRegion(spec catalog.Declaration) error
	Region(name string) (catalog.Declaration, error)
	UpdateRegion(spec catalog.Declaration) error
	DeleteRegion(name string) error
}

func rules(e *engine.Engine) engine.Access[operations] {
	return engine.Narrow(e, func(s *batch.State) operations { return s })
}
