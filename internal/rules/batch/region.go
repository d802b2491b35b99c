package batch

import (
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/catalog"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// region is a region that a user declared.
type region struct {
	entity
	Spec catalog.Declaration `json:"spec"`
}

func (s *State) linkRegion(r *region) {
	s.regions[wire.FoldLocation(r.Spec.Name)] = r
	s.rebuildCatalog()
}

func (s *State) rebuildCatalog() {
	var declarations []catalog.Declaration
	for _, r := range inOrder(s.regions) {
		declarations = append(declarations, r.Spec)
	}
	s.catalog = catalog.Builtin().With(declarations...)
	for _, a := range s.accountsInOrder() {
		for _, p := range inOrder(a.pools) {
			s.staleSizes.add(p)
		}
	}
	s.RestartFailureTimers()
	s.sendPace()
}

func (s *State) region(name string) (*region, error) {
	if r := s.regions[wire.FoldLocation(name)]; r != nil {
		return r, nil
	}
	return nil, wire.Errorf(wire.RegionNotFound, "Region %.100s has not been declared.", name)
}

// Region reads a region's declaration.
func (s *State) Region(name string) (catalog.Declaration, error) {
	r, err := s.region(name)
	if err != nil {
		return catalog.Declaration{}, err
	}
	return r.Spec, nil
}

// AddRegion declares a region, or overrides a built-in one.
func (s *State) AddRegion(spec catalog.Declaration) error {
	if err := validate.NormalizeRegion(&spec).First(); err != nil {
		return err
	}
	if _, err := s.region(spec.Name); err == nil {
		return wire.Errorf(wire.RegionExists, "Region %s is declared already.", spec.Name).About("name")
	}
	r := &region{entity: entity{Serial: s.nextSerial()}, Spec: spec}
	s.keepingPrices(func() { s.linkRegion(r) })
	s.save(r)
	return nil
}

// UpdateRegion replaces a declaration. It removes no node: a pool whose size or zones are withdrawn only stops growing there.
func (s *State) UpdateRegion(spec catalog.Declaration) error {
	if err := validate.NormalizeRegion(&spec).First(); err != nil {
		return err
	}
	r, err := s.region(spec.Name)
	if err != nil {
		return err
	}
	spec.CreationID = r.Spec.CreationID
	keepJoinToken(spec.Machines, r.Spec.Machines)
	r.Spec = spec
	s.keepingPrices(func() { s.linkRegion(r) })
	s.dropUnprovidedNodes()
	s.save(r)
	return nil
}

// DeleteRegion withdraws a declaration, and removes its machines. A built-in region is then as it was before.
func (s *State) DeleteRegion(name string) error {
	r, err := s.region(name)
	if err != nil {
		return err
	}
	location := wire.FoldLocation(name)
	for _, a := range s.accountsInOrder() {
		if a.Spec.Location == location && !catalog.IsBuiltin(location) {
			return wire.Errorf(wire.RegionInUse, "Region %s still has account %s. Delete that first.", location, a.Spec.Name)
		}
	}
	for _, st := range inOrder(s.storages) {
		if (st.Spec.Location == location || st.Spec.SecondaryLocation == location) && !catalog.IsBuiltin(location) {
			return wire.Errorf(wire.RegionInUse, "Region %s still holds storage account %s. Delete that first.", location, st.Spec.Name)
		}
	}
	for _, m := range s.machinesOf(location) {
		s.removeMachine(m)
	}
	delete(s.regions, location)
	s.erase(r)
	s.keepingPrices(s.rebuildCatalog)
	s.dropUnprovidedNodes()
	return nil
}
