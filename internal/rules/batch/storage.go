package batch

import (
	"cmp"
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// storage is the record of a storage account. Its blobs are kept elsewhere.
type storage struct {
	entity
	Spec wire.StorageSpec `json:"spec"`
	// KeptFor is as in StorageOwnership.
	KeptFor []wire.AccountID `json:"keptFor,omitempty"`
}

func (s *State) linkStorage(st *storage) {
	s.storages[st.Spec.ID().String()] = st
	s.everUsed = true
}

func (s *State) storage(id wire.StorageID) (*storage, error) {
	if st := s.storages[id.String()]; st != nil {
		return st, nil
	}
	return nil, wire.Errorf(wire.StorageNotFound, "Storage account %s does not exist.", id)
}

func (s *State) normalizeStorage(spec *wire.StorageSpec) error {
	return cmp.Or(validate.NormalizeStorage(spec).First(), validate.StorageRegion(spec, s.catalog).First())
}

// AddStorage makes a storage account, which belongs to the given accounts until one links it.
func (s *State) AddStorage(spec wire.StorageSpec, keptFor ...wire.AccountID) error {
	if err := s.normalizeStorage(&spec); err != nil {
		return err
	}
	if _, err := s.storage(spec.ID()); err == nil {
		return wire.Errorf(wire.StorageExists, "Storage account %s exists already.", spec.ID()).About("name")
	}
	st := &storage{entity: entity{Serial: s.nextSerial()}, Spec: spec, KeptFor: keptFor}
	s.linkStorage(st)
	s.save(st)
	return nil
}

// UpdateStorage replaces a storage account's settings. A new URL moves no blob.
func (s *State) UpdateStorage(spec wire.StorageSpec) error {
	if err := s.normalizeStorage(&spec); err != nil {
		return err
	}
	st, err := s.storage(spec.ID())
	if err == nil {
		spec.CreationID, spec.Origin = st.Spec.CreationID, st.Spec.Origin
		st.Spec = spec
		s.save(st)
	}
	return err
}

// DeleteStorage removes a storage account's record. An account that links it then has no storage until it is made again.
func (s *State) DeleteStorage(id wire.StorageID) error {
	st, err := s.storage(id)
	if err == nil {
		delete(s.storages, id.String())
		s.erase(st)
	}
	return err
}

// Storage reads a storage account.
func (s *State) Storage(id wire.StorageID) (wire.Storage, error) {
	st, err := s.storage(id)
	if err != nil {
		return wire.Storage{}, err
	}
	return s.storageView(st), nil
}

// Storages lists the storage accounts.
func (s *State) Storages() []wire.Storage {
	return pageOf(s.storages, Page{Size: len(s.storages)}, s.storageView)
}

// storageView describes a storage account, with its outages.
// One that is in a single zone is always in the region's first, so that a user knows which zone to take down.
func (s *State) storageView(st *storage) wire.Storage {
	view := wire.Storage{StorageSpec: st.Spec}
	if s.regionDown(st.Spec.Location) {
		view.Outage = "Storage account " + st.Spec.ID().String() + " is in region " + st.Spec.Location + ", which is down."
	}
	if second := st.Spec.SecondaryLocation; second != "" && s.regionDown(second) {
		view.CopyOutage = "The copy of storage account " + st.Spec.ID().String() + " is in region " + second + ", which is down."
	} else if second != "" {
		view.FailedOver = s.downSince(st.Spec.Location)
	}
	region, err := s.catalog.Region(st.Spec.Location)
	if err != nil || len(region.Zones) == 0 {
		return view
	}
	zones := region.Zones
	if st.Spec.Replication != wire.ZRS {
		view.Zone = zones[0]
		zones = zones[:1]
	}
	if view.Outage == "" && !slices.ContainsFunc(zones, func(zone string) bool { return !s.zoneDown(region.Name, zone) }) {
		view.Outage = "Storage account " + st.Spec.ID().String() + " is " + string(st.Spec.Replication) + ", and every zone that holds its data is down."
	}
	return view
}

// storageID is zero for an account that links none.
func (a *account) storageID() wire.StorageID {
	id, _ := wire.ParseStorageID(a.Spec.StorageAccountID) // It was checked when it was set.
	return id
}

func (a *account) checkStorageLinked(usesStorage bool) error {
	if usesStorage && a.Spec.StorageAccountID == "" {
		return validate.ErrNoStorage(a.Spec.ID(), "Containers that are given by name")
	}
	return nil
}
