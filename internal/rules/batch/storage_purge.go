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
	// Tasks gives, for each of Blobs, the folded name of the task that uploaded it. It is empty for a checkpoint. Version 0.1.0 left it out.
	Tasks []string `json:"tasks,omitempty"`
	Due   bool     `json:"due,omitempty"`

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
func (s *State) recordOrphanedBlobs(j *job, name string, tasks ...*task) {
	p := &purge{Name: name}
	for _, t := range tasks {
		if t.Spec.Declared.Managed {
			p.add(j, t.key(), t.Uploaded...)
			p.add(j, t.key(), t.earlierOnly()...)
			if checkpoint := t.checkpoint(); checkpoint.Name != "" && t.Placed.Node != "" && t.Execution.Result != wire.Success {
				p.add(j, "", checkpoint)
			}
		}
	}
	s.storePurge(j, p)
}

func (p *purge) add(j *job, task string, blobs ...wire.BlobID) {
	for _, blob := range blobs {
		if blob.Storage == j.account.storageID() {
			p.Blobs, p.Tasks = append(p.Blobs, blob), append(p.Tasks, task)
		}
	}
}

func (s *State) storePurge(j *job, p *purge) {
	if len(p.Blobs) > 0 {
		p.Serial, p.Job = s.nextSerial(), j.Serial
		s.linkPurge(j, p)
		s.save(p)
	}
}

// purgeFor has the blobs left under the name of a task or an array deleted, before its new tasks run.
// A task that keeps its last output takes over those of its predecessor instead.
func (s *State) purgeFor(j *job, name string, added ...*task) {
	if len(j.deferredPurges[name]) == 0 {
		return
	}
	heirs := map[string]*task{}
	for _, t := range added {
		if st := t.stage(); st != nil && st.Stage.KeepLastOutput {
			heirs[t.key()] = t
		}
	}
	due := &purge{Name: name, Due: true}
	for _, p := range j.deferredPurges[name] {
		for i, blob := range p.Blobs {
			owner := name
			if p.Tasks != nil {
				owner = p.Tasks[i]
			}
			if heir := heirs[owner]; heir != nil {
				heir.Earlier = append(heir.Earlier, blob)
			} else {
				due.Blobs = append(due.Blobs, blob)
			}
		}
	}
	s.cancelPurges(j, name)
	s.storePurge(j, due)
}

// earlierOnly lists the blobs of a task's predecessors that it has not written again.
func (t *task) earlierOnly() []wire.BlobID {
	if len(t.Earlier) == 0 {
		return nil
	}
	own := map[wire.BlobID]bool{}
	for _, blob := range t.Uploaded {
		own[blob] = true
	}
	return slices.DeleteFunc(slices.Clone(t.Earlier), func(blob wire.BlobID) bool { return own[blob] })
}

// purgeEarlierOutputs has what a task's predecessors left deleted, if it has succeeded.
func (s *State) purgeEarlierOutputs(t *task) {
	if t.Execution.Result == wire.Success && len(t.Earlier) > 0 {
		p := &purge{Name: t.key(), Due: true}
		p.add(t.job, t.key(), t.earlierOnly()...)
		s.storePurge(t.job, p)
		t.Earlier = nil
	}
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
