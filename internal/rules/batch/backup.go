package batch

import (
	"encoding/json"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// Holdings lists what has bytes outside the records.
type Holdings struct {
	Accounts []wire.AccountID
	Storages []wire.StorageSpec
}

// Note adds a record, if it is of such a thing.
func (h *Holdings) Note(kind string, data []byte) (err error) {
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

// ReachesOutside describes what a record has its engine change beyond the data directory, if anything.
func (r Record) ReachesOutside() (what string, err error) {
	switch r.Kind {
	case storageKind:
		var st storage
		if err = json.Unmarshal(r.Data, &st); st.Spec.URL != "" {
			what = "the blobs of storage account " + st.Spec.ID().String() + " at " + st.Spec.URL
		}
	case regionKind:
		var declared region
		if err = json.Unmarshal(r.Data, &declared); declared.Spec.Kind().Remote() {
			what = "the " + declared.Spec.RemoteObjects() + " of region " + declared.Spec.Name
		}
	case failoverKind:
		var f failover
		if err = json.Unmarshal(r.Data, &f); f.Spec.PrimaryEndpoint != "" {
			what = "the primary of failover " + f.Spec.Name + " at " + f.Spec.PrimaryEndpoint
		}
	}
	return what, err
}

// Disposable reports whether a restore may replace a record. A fault lingers after all else has been destroyed.
func (r Record) Disposable() bool { return r.Kind == faultKind }

// Blank reports whether a restore would replace nothing.
func (s *State) Blank() bool { return s.Empty() && len(s.regions)+len(s.failovers) == 0 }

// Revive readies the records of a backup for an engine that has none of their nodes, and hands the changes to commit.
// The State is of no use afterwards.
func (s *State) Revive(moves wire.Moves, commit func(*Changes) error) (revival wire.Revival, err error) {
	if err := s.checkMoves(moves); err != nil {
		return revival, err
	}
	for _, f := range inOrder(s.faults) {
		if !f.Expired {
			revival.EndedFaults++
		}
		if f.Spec.Keep { // Terraform would stage one again that it found missing.
			f.Expired = true
			s.save(f)
		} else {
			s.eraseFault(f)
		}
	}
	for _, t := range s.attempts {
		if t.job.hub == nil && (t.Attempt.Stop == nil || t.Attempt.Stop.Termination == "") {
			revival.Requeued++
		}
	}
	for _, n := range inOrder(s.nodes) {
		s.abandonAttempts(n)
		s.removeNode(n)
	}
	// Only this step of Settle leaves no trace from which the next engine could work it out.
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
		return revival, err
	}
	return revival, flush()
}
