package batch

import (
	"cmp"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const duplicatesListed = 1000

// pairing is a job's side of a failover.
type pairing struct {
	Failover string `json:"failover"`
	pairingFormat1
	Duplicates wire.Duplicates `json:"duplicates"`
	// EndedActive is set if the job ended as the active side, so that the other ends too, even after a switch.
	EndedActive bool `json:"endedActive,omitempty"`
	// LatestDeleted is the latest Origin of the deletions that the job has merged. The other job holds those against new work for a while.
	LatestDeleted time.Time `json:"latestDeleted,omitzero"`

	// released lets the job start tasks. It is not stored, since after a restart the other job may have taken over.
	released bool
	// tookOver is set once no task is assumed to be running in the other job.
	tookOver bool
	log      *changeLog
}

// deletion records that a task or an array of a paired job was deleted. It is kept until the other job has merged it.
type deletion struct {
	entity
	Job    int64     `json:"job"`
	Key    string    `json:"key"`
	Origin time.Time `json:"origin"`
}

func (j *job) linkDeletion(d *deletion) { j.deletions[d.Key] = d }

// peerState is what a task knows of its copy in the other job.
type peerState struct {
	Generation int    `json:"generation,omitempty"`
	Home       string `json:"home,omitempty"`
	// Runs is set while the copy is running, and keeps the task from starting here.
	Runs    bool `json:"runs,omitempty"`
	Started bool `json:"started,omitempty"`
	// Adopted is set if the task's result is the copy's. RanHere then says whether it had started here too.
	Adopted   bool `json:"adopted,omitempty"`
	RanHere   bool `json:"ranHere,omitempty"`
	Duplicate bool `json:"duplicate,omitempty"`
}

func (j *job) held() bool { return j.Pair != nil && !j.Pair.released }

func (t *task) home() string {
	return cmp.Or(t.Peer.Home, t.job.account.Spec.Name+"/"+t.job.Spec.ID)
}

func (t *task) startedHere() bool {
	return t.Peer.RanHere || !t.Peer.Adopted && !t.Execution.StartTime.IsZero()
}

func (s *State) recordDuplicate(t *task) {
	if pair := t.job.Pair; pair != nil && t.Peer.Started && t.startedHere() && !t.Peer.Duplicate {
		t.Peer.Duplicate = true
		pair.Duplicates.Count++
		if len(pair.Duplicates.Names) < duplicatesListed {
			pair.Duplicates.Names = append(slices.Clip(pair.Duplicates.Names), t.Spec.ID)
		}
		s.save(t.job)
	}
}

func (s *State) recordDeletion(j *job, key string, origin time.Time) {
	if j.Pair == nil || s.merging {
		return
	}
	if last := j.deletions[key]; last != nil {
		s.erase(last)
	}
	deleted := &deletion{entity: entity{Serial: s.nextSerial()}, Job: j.Serial, Key: key, Origin: origin}
	j.linkDeletion(deleted)
	s.save(deleted)
}

// creationTimeFor dates a new task or array later than a deleted one of the same name, even if the other side's clock is ahead.
func (s *State) creationTimeFor(j *job, key string) time.Time {
	return s.timestampAfter(latest(orZero(j.deletions[key]).Origin, orZero(j.Pair).LatestDeleted))
}

// timestampAfter gives the current time, or a microsecond after last if the clock has not passed that.
func (s *State) timestampAfter(last time.Time) time.Time {
	if s.now.After(last) {
		return s.now
	}
	return wire.ClampTime(last.Add(time.Microsecond))
}

// Pair carries out what a failover asks of one of its jobs.
func (s *State) Pair(id wire.JobID, request wire.Pairing) (wire.PairedJob, error) {
	j, err := s.job(id)
	if err != nil {
		return wire.PairedJob{}, err
	}
	if j.Pair != nil && request.Failover != "" && j.Pair.Failover != request.Failover {
		return wire.PairedJob{}, wire.Errorf(wire.OperationInvalidForCurrentState,
			"Job %s is paired by another failover. Delete that, or if its engine is gone, run \"batchhub failover unpair %s\".", id, id)
	}
	switch action := request.Action; {
	case action == wire.Unpair || action == wire.UnpairIdle || action == wire.UnpairEmpty:
		return wire.PairedJob{}, s.unpair(j, action)
	case action != wire.Look && action != wire.Hold && action != wire.Release || request.Failover == "" || j.hub != nil:
		return wire.PairedJob{}, wire.Errorf(wire.InvalidPropertyValue, "A pairing needs a failover, a known action, and a job of the user's own.")
	case j.Pair == nil:
		if err := j.checkPairable(); err != nil {
			return wire.PairedJob{}, err
		}
		j.Pair = &pairing{Failover: request.Failover}
		s.save(j)
	}
	if request.Action == wire.Release && j.held() {
		s.reviewStagesOf(j)
	}
	if request.Action != wire.Look {
		// A release that was on its way when the region went down must not take effect.
		j.Pair.released = request.Action == wire.Release && !s.regionDown(j.account.Spec.Location)
	}
	if request.Alone && !j.Pair.tookOver {
		s.takeOver(j)
	}
	s.staleJobs.add(j)
	view := wire.PairedJob{
		Released: j.Pair.released, Ended: j.State.Ended(), Unfinished: j.counts.Unfinished(), Running: j.counts.Running, Duplicates: j.Pair.Duplicates,
		TakesTemplates: true,
	}
	if wait := explain(j).capacityWait(1, wire.Resources{}); wait.Outlook != wire.Moving {
		view.Obstacle = wait.Message
	}
	return view, nil
}

// takeOver queues the tasks that the other job was running.
func (s *State) takeOver(j *job) {
	j.Pair.tookOver = true
	for _, t := range inOrder(j.tasks) {
		if t.Peer.Runs {
			s.changeTask(t, func() { t.Peer.Runs = false })
		}
	}
}

func (s *State) unpair(j *job, how wire.PairAction) error {
	if j.Pair == nil {
		return nil
	}
	if how == wire.UnpairEmpty {
		if err := s.dropCopies(j); err != nil {
			return err
		}
	}
	if how == wire.UnpairIdle && j.counts.Unfinished() > 0 && !j.State.Ended() {
		s.disableJob(j, wire.Wait)
	}
	s.takeOver(j)
	j.Pair = nil
	s.reviewStagesOf(j)
	eraseAll(s, j.deletions)
	s.jobChanged(j)
	return nil
}

func (s *State) dropCopies(j *job) error {
	copies, err := s.tasksOf(j, slices.Compact(slices.Sorted(j.recordedKeys())))
	if err != nil {
		return err
	}
	for _, t := range copies {
		s.deleteTask(t)
	}
	for _, a := range inOrder(j.arrays) {
		s.eraseArray(a)
	}
	return nil
}

// holdPairedJobs stops the paired jobs of a region that goes down from starting tasks, since their failovers may switch without them.
func (s *State) holdPairedJobs(location string) {
	for _, a := range s.accountsInOrder() {
		for _, j := range inOrder(a.jobs) {
			if j.Pair != nil && a.Spec.Location == location {
				j.Pair.released = false
				s.staleJobs.add(j)
			}
		}
	}
}
