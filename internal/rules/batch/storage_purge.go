package batch

import (
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// purge lists what managed tasks had uploaded when they were deleted. Until it
// is due it only waits for a namesake, so destroying work never destroys its
// results. Once it is, the job starts nothing until the blobs are gone.
type purge struct {
	entity
	Job int64 `json:"job"`
	// Name is the folded name of the task or the array.
	Name  string        `json:"name"`
	Blobs []wire.BlobID `json:"blobs"`
	Due   bool          `json:"due,omitempty"`

	job *job
}

func (s *State) linkPurge(j *job, p *purge) {
	p.job = j
	if p.Due {
		s.duePurges[p.Serial] = p
		j.purging++
		s.staleJobs.add(j)
	} else {
		j.deferredPurges[p.Name] = append(j.deferredPurges[p.Name], p)
	}
}

// recordOrphanedBlobs notes the blobs of tasks that are being deleted. Only those in the account's own storage account
// count: a result can come from a merge or from a remote node, and neither may reach another's blobs.
func (s *State) recordOrphanedBlobs(j *job, name string, due bool, tasks ...*task) {
	p := &purge{Job: j.Serial, Name: name, Due: due}
	for _, t := range tasks {
		if t.Spec.Declared.Managed {
			p.Blobs = append(p.Blobs, t.Uploaded...)
			if checkpoint := t.checkpoint(); checkpoint.Name != "" && t.Placed.Node != "" && t.Execution.Result != wire.Success {
				p.Blobs = append(p.Blobs, checkpoint)
			}
		}
	}
	linked := j.account.storageID()
	p.Blobs = slices.DeleteFunc(p.Blobs, func(blob wire.BlobID) bool { return blob.Storage != linked })
	if len(p.Blobs) > 0 {
		p.Serial = s.nextSerial()
		s.linkPurge(j, p)
		s.save(p)
	}
}

// makePurgesDue has the leftovers of a name deleted before its new holder runs.
func (s *State) makePurgesDue(j *job, name string) {
	for _, p := range j.deferredPurges[name] {
		p.Due = true
		s.linkPurge(j, p)
		s.save(p)
	}
	delete(j.deferredPurges, name)
}

// cancelPurges forgets the leftovers of a name whose new holder runs in the other job of a pair, as the blobs may be its by now.
func (s *State) cancelPurges(j *job, name string) {
	for _, p := range j.deferredPurges[name] {
		s.erase(p)
	}
	delete(j.deferredPurges, name)
}

func (s *State) dropPurges(j *job) {
	for _, p := range slices.Concat(inOrder(j.deferredPurges)...) {
		s.erase(p)
	}
	for _, p := range inOrder(s.duePurges) {
		if p.job == j {
			s.Purged(p.Serial)
		}
	}
}

// DuePurges gives the blobs to delete, by the serial to call Purged with.
func (s *State) DuePurges() map[int64][]wire.BlobID {
	due := make(map[int64][]wire.BlobID, len(s.duePurges))
	for serial, p := range s.duePurges {
		due[serial] = p.Blobs
	}
	return due
}

// PurgeDue reports whether a purge's blobs are still to be deleted.
func (s *State) PurgeDue(serial int64) bool {
	return s.duePurges[serial] != nil
}

// Purged notes that a purge's blobs are gone.
func (s *State) Purged(serial int64) {
	if p := s.duePurges[serial]; p != nil {
		delete(s.duePurges, serial)
		p.job.purging--
		s.staleJobs.add(p.job)
		s.erase(p)
	}
}
