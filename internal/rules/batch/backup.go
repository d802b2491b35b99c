package batch

import (
	"cmp"
	"encoding/json"
	"slices"
	"sort"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
)

// BackupOwners lists the accounts and storage accounts of a backup, whose files and blobs are kept outside the records.
type BackupOwners struct {
	Accounts []wire.AccountID
	Storages []wire.StorageSpec
}

// Add adds a record if it is an account or a storage account.
func (h *BackupOwners) Add(kind string, data []byte) (err error) {
	switch kind {
	case accountKind:
		var a account
		err = json.Unmarshal(data, &a)
		h.Accounts = append(h.Accounts, a.Spec.ID())
	case storageKind:
		var st storage
		err = json.Unmarshal(data, &st)
		h.Storages = append(h.Storages, st.Spec)
	}
	return err
}

// UnstartedCounter counts the tasks of a backup that have no record. Show it all records first, and then all tasks.
type UnstartedCounter struct {
	Count int64
	// serials has the spans of the blocks, as serials. They are in order from the first task on.
	serials [][2]int64
	sorted  bool
}

// AddRecord counts the tasks of a record if it is a block.
func (c *UnstartedCounter) AddRecord(kind string, data []byte) error {
	if kind != blockKind {
		return nil
	}
	var b block
	err := json.Unmarshal(data, &b)
	for _, span := range b.Unstarted {
		c.serials = append(c.serials, [2]int64{b.serialOf(span[0]), b.serialOf(span[1])})
	}
	c.Count += int64(b.Unstarted.count())
	return err
}

// AddTask takes a task off the count if it has got its record since that of its block was written.
func (c *UnstartedCounter) AddTask(serial int64) {
	if !c.sorted {
		slices.SortFunc(c.serials, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
		c.sorted = true
	}
	if i := sort.Search(len(c.serials), func(i int) bool { return c.serials[i][1] > serial }); i < len(c.serials) && c.serials[i][0] <= serial {
		c.Count--
	}
}

// ExternalEffect describes what an engine with this record would change outside its data directory, or gives "" if nothing.
func (r Record) ExternalEffect() (what string, err error) {
	switch r.Kind {
	case storageKind:
		var st storage
		err = json.Unmarshal(r.Data, &st)
		if st.Spec.URL != "" {
			what = "the blobs of storage account " + st.Spec.ID().String() + " at " + st.Spec.URL
		}
	case regionKind:
		var declared region
		err = json.Unmarshal(r.Data, &declared)
		if declared.Spec.Kind().OnCluster() {
			what = "the " + declared.Spec.RemoteObjects() + " of region " + declared.Spec.Name
		}
	case failoverKind:
		var f failover
		err = json.Unmarshal(r.Data, &f)
		if f.Spec.PrimaryEndpoint != "" {
			what = "the primary of failover " + f.Spec.Name + " at " + f.Spec.PrimaryEndpoint
		}
	}
	return what, err
}

// Disposable reports whether a restore may overwrite the record. A fault lingers after all else has been destroyed,
// and a named token may be what the restore is made with.
func (r Record) Disposable() bool { return r.Kind == faultKind || r.Kind == tokenKind }

// SafeToOverwrite reports whether the State holds nothing that a restore would overwrite.
func (s *State) SafeToOverwrite() bool { return s.Empty() && len(s.regions)+len(s.failovers) == 0 }

// AdaptBackup adapts a backup's records to a new engine, which has none of their nodes, and passes the changes to commit.
// The State must not be used afterwards.
func (s *State) AdaptBackup(moves wire.LocationMoves, commit func(*Changes) error) (report wire.RestoreReport, err error) {
	if err := s.checkMoves(moves); err != nil {
		return report, err
	}
	for _, f := range inOrder(s.faults) {
		if !f.Expired {
			report.EndedFaults++
			s.recordFaultEnd(f)
		}
		if f.Spec.Keep { // Terraform would stage the fault again if it found it missing.
			f.Expired = true
			s.save(f)
		} else {
			s.eraseFault(f)
		}
	}
	for _, t := range s.attempts {
		if t.job.hub == nil && (t.Attempt.Stop == nil || t.Attempt.Stop.Termination == "") {
			report.Requeued++
		}
	}
	for _, n := range inOrder(s.nodes) {
		s.abandonAttempts(n, history.Restored)
		s.removeNode(n)
	}
	// Job actions must be applied here. The next engine works out every other step of Settle from the records.
	for s.justCompleted.drain(s.applyJobAction) {
		continue
	}
	flush := func() error {
		changes := s.TakeChanges()
		err := commit(changes)
		s.Committed(changes)
		return err
	}
	if err := s.relocate(moves, flush); err != nil {
		return report, err
	}
	return report, flush()
}
