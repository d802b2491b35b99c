package batch

import (
	"slices"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// purge lists the blobs that managed tasks had uploaded when they were deleted.
// It becomes due only when a task of the same name is added, so that destroying work never destroys its results.
// While it is due, the job starts no task.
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

// recordOrphanedBlobs makes a purge of the blobs of tasks that are being deleted. It takes only those in the linked storage
// account: a result can come from a merge or a remote node, and neither may have another account's blobs deleted.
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

// makePurgesDue has the blobs left by a deleted task or array deleted before a new one of that name runs.
func (s *State) makePurgesDue(j *job, name string) {
	for _, p := range j.deferredPurges[name] {
		p.Due = true
		s.linkPurge(j, p)
		s.save(p)
	}
	delete(j.deferredPurges, name)
}

// cancelPurges drops the purges of a name whose new task runs in the other job of a pair, since that may have rewritten the blobs.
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

// Purged records that a purge's blobs have been deleted.
func (s *State) Purged(serial int64) {
	if p := s.duePurges[serial]; p != nil {
		delete(s.duePurges, serial)
		p.job.purging--
		s.staleJobs.add(p.job)
		s.erase(p)
	}
}
