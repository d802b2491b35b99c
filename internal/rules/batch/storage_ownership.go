package batch

import (
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// StorageOwnership says whose a storage account is.
type StorageOwnership struct {
	Exists bool
	// LinkedBy lists the accounts that link it. A link outlasts the storage account, and holds its name.
	LinkedBy []wire.AccountID
	// KeptFor says whose it is while no account links it. Terraform makes it before its account, and deletes it after.
	KeptFor []wire.AccountID
}

// UsableBy reports whether a principal has its role in the storage account's blobs.
func (o StorageOwnership) UsableBy(p wire.Principal) bool {
	if len(o.LinkedBy) > 0 {
		return slices.ContainsFunc(o.LinkedBy, p.Covers)
	}
	return !p.Limited() || slices.ContainsFunc(o.KeptFor, p.Covers)
}

// SharedBeyond reports whether an account that a principal does not cover links the storage account.
func (o StorageOwnership) SharedBeyond(p wire.Principal) bool {
	return slices.ContainsFunc(o.LinkedBy, func(id wire.AccountID) bool { return !p.Covers(id) })
}

// StorageOwnership says whose a storage account is, or would be if it were made.
func (s *State) StorageOwnership(id wire.StorageID) (o StorageOwnership) {
	name := id.String()
	for accountID, a := range s.accounts {
		if a.Spec.StorageAccountID == name {
			o.LinkedBy = append(o.LinkedBy, accountID)
		}
	}
	if st := s.storages[name]; st != nil {
		o.Exists, o.KeptFor = true, st.KeptFor
	}
	return o
}

// KeepStorageFor says whose the storage account that an account now links is to be once no account does.
func (s *State) KeepStorageFor(linker wire.AccountID, accounts []wire.AccountID) {
	a := s.accounts[linker]
	if a == nil {
		return
	}
	if st := s.storages[a.Spec.StorageAccountID]; st != nil && !slices.Equal(st.KeptFor, accounts) {
		st.KeptFor = accounts
		s.save(st)
	}
}
