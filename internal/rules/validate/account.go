package validate

import (
	"maps"
	"regexp"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
)

var accountNamePattern = regexp.MustCompile(`^[a-z0-9]{3,24}$`)

func (p *Problems) accountName(name string) {
	if p.required("name", name) && !accountNamePattern.MatchString(name) {
		p.invalid("name", "%.100q is not a valid account name. Use 3 to 24 lower-case letters and digits.", name)
	}
}

// NormalizeAccount checks all that does not depend on the catalog.
func NormalizeAccount(spec *wire.AccountSpec) Problems {
	var p Problems
	p.accountName(spec.Name)
	if spec.StorageAccountID != "" {
		if id, err := wire.ParseStorageID(spec.StorageAccountID); err != nil {
			p.invalid("storageAccountId", "%v.", err)
		} else {
			spec.StorageAccountID = id.String()
		}
	}
	p.required("location", spec.Location)
	spec.Location = wire.FoldLocation(spec.Location)
	normalizeEnum(&p, "poolAllocationMode", &spec.PoolAllocationMode, wire.BatchService, wire.UserSubscription)
	for i := range spec.AllowedAuthenticationModes {
		normalizeEnum(&p, "allowedAuthenticationModes", &spec.AllowedAuthenticationModes[i], wire.SharedKey, wire.TaskAuthenticationToken)
	}
	p.notNegative("quotas.dedicatedCores", spec.Quotas.DedicatedCores)
	p.notNegative("quotas.lowPriorityCores", spec.Quotas.LowPriorityCores)
	p.notNegative("quotas.pools", spec.Quotas.Pools)
	p.notNegative("quotas.activeJobs", spec.Quotas.ActiveJobs)
	for _, family := range slices.Sorted(maps.Keys(spec.Quotas.DedicatedCoresPerFamily)) {
		p.notNegative("quotas.dedicatedCoresPerFamily", spec.Quotas.DedicatedCoresPerFamily[family])
	}
	return p
}

// AccountRegion checks an account against the catalog.
func AccountRegion(spec *wire.AccountSpec, regions *catalog.Catalog) Problems {
	region, err := regions.Region(spec.Location)
	if err != nil {
		return Problems{err}
	}
	var p Problems
	for _, family := range slices.Sorted(maps.Keys(spec.Quotas.DedicatedCoresPerFamily)) {
		normalizeEnum(&p, "quotas.dedicatedCoresPerFamily", &family, region.Families()...)
	}
	return p
}

// ModeChange refuses a new allocation mode for an account that has pools.
func ModeChange(pools int) Problems {
	if pools == 0 {
		return nil
	}
	return Problems{wire.Errorf(wire.OperationInvalidForCurrentState,
		"The allocation mode changes only while an account has no pools, and this one has %d. Delete them first.", pools).About("poolAllocationMode")}
}

// ErrNoStorage is the error for something that needs a storage account, in an account that links none.
func ErrNoStorage(id wire.AccountID, what string) *wire.Error {
	return wire.Errorf(wire.StorageNotLinked, "%s need a storage account, and account %s links none. Set its storage_account_id.", what, id)
}

// NormalizeKeyName checks the name of one of an account's keys.
func NormalizeKeyName(name *wire.KeyName) Problems {
	var p Problems
	normalizeEnum(&p, "keyName", name, wire.PrimaryKey, wire.SecondaryKey)
	return p
}
