package batch

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/history"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// peerNodePrefix goes before the id of a node of the other side, so that it matches no node of this engine.
const peerNodePrefix = "other-side-"

// Merge applies a page of the other job's changes. Both jobs reach the same state in whatever order they merge.
// Of two definitions, the later wins. Of two results, a success wins, then the later generation, then the higher resultRank.
func (s *State) Merge(id wire.JobID, mirror *wire.Mirror) error {
	j, err := s.pairedJob(id)
	if err != nil {
		return err
	}
	err = validate.Mirror(mirror)
	for i := range mirror.Arrays {
		err = cmp.Or(err, validate.NormalizeArray(&mirror.Arrays[i].ArraySpec).First())
	}
	tasks, tasksErr := j.normalizeMirroredTasks(mirror)
	if err = cmp.Or(err, tasksErr); err != nil || j.State == wire.JobDeleting {
		return err
	}
	// An error in reading the archive leaves the page partly merged, which does no harm: it is sent again.
	j.invalidateDiagnosis()
	s.merging = true
	defer func() { s.merging = false }()
	for _, key := range slices.Sorted(maps.Keys(mirror.Deleted)) {
		err = cmp.Or(err, s.mergeDeletion(j, key, mirror.Deleted[key]))
	}
	for i := range mirror.Arrays {
		err = cmp.Or(err, s.mergeArray(j, &mirror.Arrays[i]))
	}
	for i := range mirror.Tasks {
		err = cmp.Or(err, s.mergeTask(j, &mirror.Tasks[i], tasks[i]))
	}
	if err == nil && mirror.Ended != "" && !j.State.Ended() {
		s.terminateJob(j, mirror.Ended)
	}
	return err
}

// normalizeMirroredTasks validates and normalizes a page's tasks and templates, and gives each task's declaration.
func (j *job) normalizeMirroredTasks(mirror *wire.Mirror) ([]declaration, error) {
	normalize := func(spec *wire.TaskSpec) error {
		return cmp.Or(validate.NormalizeTask(spec).First(), j.account.checkTask(spec))
	}
	templates := make([]*template, len(mirror.Templates))
	for i := range mirror.Templates {
		if err := normalize(&mirror.Templates[i]); err != nil {
			return nil, err
		}
		templates[i] = newTemplate(mirror.Templates[i])
	}
	tasks := make([]declaration, len(mirror.Tasks))
	for i := range mirror.Tasks {
		t := &mirror.Tasks[i]
		if t.Item == nil {
			if err := normalize(&t.Spec); err != nil {
				return nil, err
			}
			tasks[i] = declaration{spec: t.Spec}
			continue
		}
		if t.Array == "" || !mirror.HasTemplateOf(t) {
			return nil, wire.Errorf(wire.InvalidPropertyValue, "Task %.100s has an item, so it needs an array and a template of its page.", t.Spec.ID).
				About("tasks.template")
		}
		own := wire.NewTaskSpec()
		own.ID, own.CommandLine, own.Constraints = t.Spec.ID, "true", t.Spec.Constraints
		if err := normalize(new(t.Item.Apply(own))); err != nil {
			return nil, err
		}
		tasks[i] = templates[t.Template].declare(t.Spec.ID, t.Spec.Constraints, *t.Item)
	}
	return tasks, nil
}

func (j *job) hasDeleted(key string, origin time.Time) bool {
	deleted := j.deletions[key]
	return deleted != nil && !origin.After(deleted.Origin)
}

// deleteCopy deletes a task that the other job has deleted or replaced. Its outputs are purged by whichever side runs its replacement.
func (s *State) deleteCopy(t *task) {
	s.recordOrphanedBlobs(t.job, t.key(), t)
	s.deleteTask(t)
}

func (s *State) mergeDeletion(j *job, key string, origin time.Time) error {
	if origin.After(j.Pair.LatestDeleted) {
		j.Pair.LatestDeleted = wire.ClampTime(origin)
		s.save(j)
	}
	if a := j.arrays[key]; a != nil && !a.Origin.After(origin) {
		return s.deleteArray(a)
	}
	if !j.hasTask(key) {
		return nil
	}
	t, err := s.taskOf(j, key)
	if err == nil && !t.CreationTime.After(origin) {
		s.deleteCopy(t)
	}
	return err
}

// dropItems deletes those of an array's tasks that its next spec lacks, or gives other work.
func (s *State) dropItems(a *array, next *wire.ArraySpec) error {
	s.dissolveBlocks(a)
	sameWork := a.Spec.Template.Digest() == next.Template.Digest()
	tasks, err := s.recordedTasksExcept(a, func(old listedItem) bool {
		_, listed := next.Items[old.key]
		return listed && sameWork && next.Item(old.key) == old.Item
	})
	for _, t := range tasks {
		s.deleteCopy(t)
	}
	return err
}

func (s *State) mergeArray(j *job, other *wire.MirroredArray) error {
	key := wire.Fold(other.Template.ID)
	a := j.arrays[key]
	if j.hasDeleted(key, other.Origin) || j.hasTask(key) || a != nil && !other.Modified.After(a.Modified) {
		return nil
	}
	items := packItems(sortedItems(&other.ArraySpec), s.config.ItemsPerPage)
	if a == nil {
		s.cancelPurges(j, key) // Its tasks may have run on the other side already.
		a = s.addArray(j, other.ArraySpec, items)
	} else if err := s.dropItems(a, &other.ArraySpec); err != nil {
		return err
	}
	s.setArraySpec(a, other.ArraySpec, items)
	a.Provisional, a.Origin, a.Modified = other.Provisional, other.Origin, other.Modified
	s.refreshDependency(j, key)
	return nil
}

func (s *State) mergeTask(j *job, other *wire.MirroredTask, declared declaration) error {
	key, owner := wire.Fold(other.Spec.ID), int64(0)
	if other.Array != "" {
		a := j.arrays[wire.Fold(other.Array)]
		if a == nil {
			return nil
		}
		item, listed, err := a.itemFor(other.Spec.ID)
		if !listed {
			return err
		}
		owner = a.Serial
		if declared.template == nil {
			declared = declared.asItemOf(a, item)
		}
		if !declared.isItemOf(a, item) { // It is from an edit that has lost to this job's.
			return nil
		}
	}
	if j.hasDeleted(key, other.Origin) || j.arrays[key] != nil {
		return nil
	}
	var t *task
	if j.hasTask(key) {
		var err error
		if t, err = s.taskOf(j, key); err != nil {
			return err
		}
	}
	// Tasks with the same name and the same work are one task, as when a client has sent it to both sides. Otherwise the later wins.
	if t != nil && (t.Array != owner || !declared.sameWork(t)) {
		if !other.Origin.After(t.CreationTime) {
			return nil
		}
		s.deleteCopy(t)
		t = nil
	}
	if t == nil {
		if j.held() || other.Started {
			s.cancelPurges(j, key)
		}
		t = s.addTask(j, declared, owner)
		s.changeTask(t, func() {
			t.CreationTime = other.Origin
			t.LastModified = other.Modified
			t.Peer.Home = other.Home
			t.KeptMet, t.Earlier = other.KeptMet, other.Earlier
		})
	}
	s.mergeProgress(t, other)
	s.mergeDefinition(t, other)
	return nil
}

// resultRank orders two results of one task, the better one higher. On a tie, each side keeps its own.
func resultRank(result wire.Result, satisfies bool) int {
	switch {
	case result == wire.Success:
		return 2
	case satisfies:
		return 1
	}
	return 0
}

// mergeDefinition merges what can change without replacing the task: its constraints, its creation time and the dependencies kept met.
func (s *State) mergeDefinition(t *task, other *wire.MirroredTask) {
	met := other.KeptMet
	if other.Started && t.State == wire.TaskActive { // What it depends on may have been deleted before its result came here.
		met = wire.FoldedSet(slices.Concat(met, t.Spec.DependsOn.TaskIDs))
	}
	met = slices.DeleteFunc(slices.Clone(met), func(key string) bool {
		return t.State != wire.TaskActive || t.job.hasTask(key) || t.job.arrays[key] != nil || slices.Contains(t.KeptMet, key)
	})
	if len(met) == 0 && !other.Origin.After(t.CreationTime) && !other.Modified.After(t.LastModified) {
		return
	}
	s.changeTask(t, func() {
		t.KeptMet = wire.FoldedSet(slices.Concat(t.KeptMet, met))
		if other.Origin.After(t.CreationTime) {
			t.CreationTime = other.Origin // A deletion on either side then applies to both copies.
		}
		if other.Modified.After(t.LastModified) {
			t.Spec.Constraints, t.LastModified = other.Spec.Constraints, other.Modified
			t.Spec.Declared.Stage = other.Spec.Declared.Stage
			s.declareTaskStage(t)
		}
	})
}

func (s *State) mergeProgress(t *task, other *wire.MirroredTask) {
	outcome := other.Outcome
	if other.Generation < t.Peer.Generation && (outcome == nil || outcome.Execution.Result != wire.Success) {
		return
	}
	if t.Assigned != nil && outcome != nil { // It was assigned just before its job was paired.
		s.withdrawAssignment(t)
		s.unassign(t)
	}
	if other.Generation > t.Peer.Generation && t.State == wire.TaskRunning {
		s.abandonAttempt(t, history.FailedOver)
	}
	if other.Generation > t.Peer.Generation && t.State == wire.TaskComplete && t.Execution.Result != wire.Success {
		s.reactivate(t)
	}
	adopts := outcome != nil &&
		(t.State != wire.TaskComplete || resultRank(outcome.Execution.Result, outcome.Satisfies) > resultRank(t.Execution.Result, t.Satisfies))
	ranHere := t.startedHere()
	if adopts && t.State == wire.TaskRunning {
		s.abandonAttempt(t, history.FailedOver)
	}
	if t.State == wire.TaskComplete && !adopts && (t.Peer.Started || !other.Started) {
		return
	}
	s.changeTask(t, func() {
		t.Peer.Generation = max(t.Peer.Generation, other.Generation)
		t.Peer.Started = t.Peer.Started || other.Started
		t.Peer.Runs = other.State == wire.TaskRunning
		t.mergePause(other.Pause)
		if adopts {
			t.adopt(outcome, s.now)
			t.Peer.Adopted, t.Peer.RanHere = true, ranHere
		}
		s.recordDuplicate(t)
	})
	t.job.Pair.tookOver = t.job.Pair.tookOver && !t.Peer.Runs
	if adopts && t.job.Pair.released {
		s.justCompleted.add(t)
	}
}

func (t *task) adopt(outcome *wire.Outcome, now time.Time) {
	t.Execution = outcome.Execution
	t.Satisfies = outcome.Satisfies
	t.Usage = outcome.Usage
	t.Uploaded, t.Lineage = outcome.Uploaded, outcome.Lineage
	t.Subtasks = nil
	if t.Execution.Result != wire.Success {
		t.Execution.Result = wire.Failure
	} else {
		t.Earlier = nil
	}
	t.Placed = (placement{})
	if outcome.Node != "" {
		t.Placed = placement{Pool: outcome.Pool, Node: peerNodePrefix + strings.TrimPrefix(outcome.Node, peerNodePrefix), Zone: outcome.Zone}
	}
	t.keepOutput(*cmp.Or(outcome.Output, &wire.Output{}))
	t.EarlierOutputStart = time.Time{}
	t.Enter(wire.TaskComplete, now)
}
