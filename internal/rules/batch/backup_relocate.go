package batch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// tasksPerFlush bounds the completed tasks that a relocation holds in memory.
const tasksPerFlush = 5000

// checkMoves checks that the new regions can host what is moved. It reports every obstacle, so that one try shows all that must change.
func (s *State) checkMoves(moves wire.LocationMoves) error {
	used := map[string]bool{}
	for id := range s.accounts {
		used[id.Location] = true
	}
	for _, st := range s.storages {
		used[st.Spec.Location], used[cmp.Or(st.Spec.SecondaryLocation, st.Spec.Location)] = true, true
	}
	for _, from := range slices.Sorted(maps.Keys(moves)) {
		if !used[from] {
			return fmt.Errorf("the backup has nothing in %s; its locations are: [%s]", from, strings.Join(slices.Sorted(maps.Keys(used)), ", "))
		}
		if _, err := s.catalog.Region(moves[from]); err != nil {
			return fmt.Errorf("the new region must be built in, or declared in the backup. %s", err.Message.Value)
		}
	}

	var obstacles []string
	note := func(what string, problems validate.Problems) {
		for _, problem := range problems {
			obstacles = append(obstacles, what+": "+problem.Message.Value)
		}
	}
	taken := map[string]string{}
	claim := func(what, id string) {
		if other := taken[moves.ID(id)]; other != "" {
			obstacles = append(obstacles, fmt.Sprintf("%s %s: It would get the same id as %s. Move one of the two to another region.", what, id, other))
		}
		taken[moves.ID(id)] = id
	}
	for _, st := range inOrder(s.storages) {
		claim("Storage account", st.Spec.ID().String())
		if spec := moves.Storage(st.Spec); spec != st.Spec {
			note("Storage account "+st.Spec.ID().String(), slices.Concat(validate.NormalizeStorage(&spec), validate.StorageRegion(&spec, s.catalog)))
		}
	}
	for _, a := range s.accountsInOrder() {
		claim("Account", a.Spec.ID().String())
		if moves[a.Spec.Location] != "" && !a.Deleting {
			s.checkAccountMove(a, moves.Account(a.Spec), note)
		}
	}
	if len(obstacles) > 0 {
		return fmt.Errorf("the new region cannot host all that is in the backup; "+
			"choose another, or restore in place, change what is named here, and take a new backup:\n  %s", strings.Join(obstacles, "\n  "))
	}
	return nil
}

func (s *State) checkAccountMove(a *account, moved wire.AccountSpec, note func(what string, problems validate.Problems)) {
	id := a.Spec.ID()
	region, _ := s.catalog.Region(moved.Location) // It has been looked up already.
	note("Account "+id.String(), validate.AccountRegion(&moved, s.catalog))
	checkPool := func(what string, spec *wire.PoolSpec) {
		note(what, region.CheckPool(spec, moved.PoolAllocationMode, s.now))
	}
	for _, p := range inOrder(a.pools) {
		if p.State != wire.PoolDeleting {
			checkPool("Pool "+wire.PoolID{Account: id, Name: p.Spec.ID}.String(), &p.Spec)
		}
	}
	for _, c := range inOrder(a.schedules) {
		if auto := c.Spec.JobSpecification.PoolInfo.AutoPool; auto != nil && c.State != wire.ScheduleComplete {
			checkPool("The auto pool of schedule "+wire.ScheduleID{Account: id, Name: c.Spec.ID}.String(), &auto.Pool)
		}
	}
}

// relocate rewrites every record that names a moved location, but for regions' declarations and the names of blobs.
// It does not update the State's indexes.
func (s *State) relocate(moves wire.LocationMoves, flush func() error) error {
	if len(moves) == 0 {
		return nil
	}
	for _, st := range inOrder(s.storages) {
		st.Spec, st.KeptFor = moves.Storage(st.Spec), moves.Accounts(st.KeptFor)
		s.save(st)
	}
	for _, t := range inOrder(s.tokens.byName) {
		t.Spec.Accounts = moves.Accounts(t.Spec.Accounts)
		s.save(t)
	}
	for _, f := range inOrder(s.faults) {
		f.Spec.Location = moves.Of(f.Spec.Location)
		f.Spec.AccountID = moves.ID(f.Spec.AccountID)
		f.Spec.PoolID = moves.ID(f.Spec.PoolID)
		s.save(f)
	}
	for _, f := range inOrder(s.failovers) {
		f.Spec = moves.Failover(f.Spec)
		s.save(f)
	}
	purges := inOrder(s.duePurges)
	for _, a := range s.accountsInOrder() {
		a.Spec = moves.Account(a.Spec)
		s.save(a)
		for _, p := range inOrder(a.packages) {
			p.Spec.Blob.Storage.Location = moves.Of(p.Spec.Blob.Storage.Location)
			s.save(p)
		}
		for _, j := range inOrder(a.jobs) {
			purges = append(purges, slices.Concat(inOrder(j.deferredPurges)...)...)
			if err := s.relocateTasks(j, moves, flush); err != nil {
				return err
			}
		}
	}
	for _, p := range purges {
		moves.Blobs(p.Blobs)
		s.save(p)
	}
	return nil
}

func (s *State) relocateTasks(j *job, moves wire.LocationMoves, flush func() error) error {
	for _, key := range slices.Compact(slices.Sorted(j.recordedKeys())) { // A task in a block has no blobs.
		t, err := s.taskOf(j, key)
		if err != nil {
			return err
		}
		if uploaded, earlier := moves.Blobs(t.Uploaded), moves.Blobs(t.Earlier); uploaded || earlier {
			s.saveTask(t)
		}
		if len(s.journal.tasks) >= tasksPerFlush {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return nil
}
