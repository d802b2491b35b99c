package batch

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// PreparedArray is a put whose items have been checked, sorted and encoded, which needs no State. It serves one call of PutArray.
type PreparedArray struct {
	// put lacks its Items and Inputs.
	put    wire.ArrayPut
	sorted []listedItem
	items  *itemList
	err    error
}

// PrepareArray does the part of a put that takes time for each item.
func (c Config) PrepareArray(put wire.ArrayPut) *PreparedArray {
	p := &PreparedArray{put: put, err: validate.ArrayItems(&put.ArraySpec).First()}
	p.put.Items, p.put.Inputs = nil, nil
	if p.err == nil {
		p.sorted = sortedItems(&put.ArraySpec)
		p.items = packItems(p.sorted, c.ItemsPerPage)
	}
	return p
}

// arrayPlan is what PutArray has to do. It holds only the folded names of tasks, so making it reads none from the archive.
type arrayPlan struct {
	change wire.ArrayChange
	// These are of the tasks that have a record.
	remove, reactivate, constrain []string
	// keptOfBlocks gives, for each block that may lose tasks, those that stay.
	keptOfBlocks   map[*block]spans
	newConstraints bool
	add            []listedItem
}

// PutArray makes a job's tasks match an array. Unchanged tasks are left alone.
func (s *State) PutArray(id wire.JobID, next *PreparedArray) (wire.ArrayChange, error) {
	j, err := s.job(id)
	if err != nil {
		return wire.ArrayChange{}, err
	}
	put := &next.put
	a := j.arrays[wire.Fold(put.Template.ID)]
	if a != nil {
		put.Template = wire.KeepPasswords(put.Template, a.Spec.Template)
	}
	if err := cmp.Or(validate.NormalizeArray(&put.ArraySpec).First(), next.err); err != nil {
		return wire.ArrayChange{}, err
	}
	if a == nil || put.Create && !a.Provisional && a.Spec.Template.Declared.CreationID != put.Template.Declared.CreationID {
		err = j.checkNameFree(put.Template.ID, "id")
	}
	if !put.DryRun { // A dry run serves a Terraform plan, which may be about to give the account what it lacks.
		err = cmp.Or(err, j.account.checkTask(&put.Template), s.checkStage(j, &put.Template),
			s.checkContainer(j.account, "", &put.Template.Program, j.poolName()))
	}
	if err = cmp.Or(err, j.checkTask(&put.Template), s.takeItems(j, next)); err != nil {
		return wire.ArrayChange{}, err
	}
	plan, err := planArray(j, a, next)
	if err == nil && (len(plan.add)+len(plan.reactivate) > 0 || j.State == wire.JobDeleting) {
		err = j.checkNotEnded()
	}
	if err == nil && !put.DryRun && a != nil && len(a.blocks) > 0 && j.needsRecords(&put.Template) {
		s.dissolveBlocks(a)
		plan, err = planArray(j, a, next)
	}
	if err != nil {
		return wire.ArrayChange{}, err
	}
	if !put.DryRun {
		err = s.applyArray(j, a, next, plan)
	}
	return plan.change, err
}

// needsRecords reports whether an array's tasks cannot be in a block, since each has something of its own from the start:
// its copy in the other job of a pair, its inputs, or its wait for several nodes.
func (j *job) needsRecords(template *wire.TaskSpec) bool {
	return j.Pair != nil || template.Declared.Stage.Fed() || template.MultiInstanceSettings != nil
}

func planArray(j *job, a *array, next *PreparedArray) (*arrayPlan, error) {
	plan := &arrayPlan{add: next.sorted}
	if a != nil {
		if err := plan.compare(a, next); err != nil {
			return nil, err
		}
	}
	if j.mayHaveNamesOf(&next.put.ArraySpec, a, len(plan.add)) {
		for _, item := range plan.add {
			if err := j.checkNameFreeFor(a, next.put.TaskName(item.key), "items"); err != nil {
				return nil, err
			}
		}
	}
	plan.change.Added = len(plan.add) - plan.change.Changed
	plan.change.Reactivated = len(plan.reactivate)
	plan.change.Kept = len(next.sorted) - len(plan.add) - len(plan.reactivate)
	return plan, nil
}

// mayHaveNamesOf is false if nothing in the job but the array itself has a name that one of the array's tasks could have.
// It gives up if it would have to look at more names than checking so many tasks one by one does.
func (j *job) mayHaveNamesOf(spec *wire.ArraySpec, own *array, tasks int) bool {
	if len(j.tasks)+len(j.offloaded)+len(j.completed)+len(j.arrays) > tasks || spec.Template.Declared.Stage.ItemsFrom != nil {
		return true
	}
	prefix := wire.Fold(spec.Template.ID) + "-"
	for key, other := range j.arrays {
		if other != own && (strings.HasPrefix(key, prefix) || strings.HasPrefix(prefix, key+"-")) {
			return true
		}
	}
	for key := range j.recordedKeys() {
		if strings.HasPrefix(key, prefix) && (own == nil || !own.hasRecord(key)) {
			return true
		}
	}
	return strings.HasPrefix(wire.Fold(orZero(j.Spec.JobPreparationTask).ID), prefix) ||
		strings.HasPrefix(wire.Fold(orZero(j.Spec.JobReleaseTask).ID), prefix)
}

// compare sorts the tasks that an array has into those that stay and those that go, and leaves only the other items to be added.
func (plan *arrayPlan) compare(a *array, next *PreparedArray) error {
	put := &next.put
	sameWork := a.Spec.Template.Digest() == put.Template.Digest()
	plan.newConstraints = !reflect.DeepEqual(a.Spec.Template.Constraints, put.Template.Constraints)
	plan.add = nil
	reruns := put.RerunFailed && a.counts.Failed > a.tolerated
	if sameWork && a.items.Sum == next.items.Sum && a.counts.Total() == a.items.Size && !plan.newConstraints && !reruns {
		return nil
	}
	kept, at := make([]bool, len(next.sorted)), 0
	keeps := func(old listedItem, completed bool) bool {
		wanted := at < len(next.sorted) && next.sorted[at].key == old.key // Most items follow the same one as before.
		if !wanted {
			at, wanted = slices.BinarySearchFunc(next.sorted, old.key, listedItem.compareKey)
		}
		same := wanted && sameWork && next.sorted[at].Item == old.Item
		if wanted {
			kept[at] = same
			at++
		}
		if !same {
			plan.countRemoval(wanted, completed)
		}
		return same
	}
	if err := cmp.Or(plan.compareRecorded(a, reruns, keeps), plan.compareBlocks(a, keeps)); err != nil {
		return err
	}
	for i, item := range next.sorted {
		if !kept[i] {
			plan.add = append(plan.add, item)
		}
	}
	return nil
}

func (plan *arrayPlan) countRemoval(replaced, completed bool) {
	if replaced {
		plan.change.Changed++
	} else {
		plan.change.Removed++
	}
	if !completed {
		plan.change.Interrupted++
	}
}

func (plan *arrayPlan) compareRecorded(a *array, reruns bool, keeps func(old listedItem, completed bool) bool) error {
	return a.eachRecorded(func(old listedItem, key string) {
		done, completed := a.job.completed[key]
		if !keeps(old, completed) {
			plan.remove = append(plan.remove, key)
			return
		}
		if plan.newConstraints {
			plan.constrain = append(plan.constrain, key)
		}
		if reruns && completed && !done.succeeded && !done.satisfies {
			plan.reactivate = append(plan.reactivate, key)
		}
	})
}

func (plan *arrayPlan) compareBlocks(a *array, keeps func(old listedItem, completed bool) bool) error {
	plan.keptOfBlocks = map[*block]spans{}
	for _, b := range a.blocks {
		var kept spans
		err := b.items.each(func(old listedItem) {
			if b.Unstarted.has(old.index) && keeps(old, false) {
				kept = kept.with(old.index)
			}
		})
		if err != nil {
			return err
		}
		plan.keptOfBlocks[b] = kept
	}
	return nil
}

// applyArray carries out a plan. It first reads all the tasks that it needs from the archive, so that it cannot fail half way.
func (s *State) applyArray(j *job, a *array, next *PreparedArray, plan *arrayPlan) error {
	put := &next.put
	removed, removedErr := s.tasksOf(j, plan.remove)
	kept, keptErr := s.tasksOf(j, wire.FoldedSet(slices.Concat(plan.constrain, plan.reactivate)))
	if err := cmp.Or(removedErr, keptErr); err != nil {
		return err
	}
	s.recordOrphanedBlobs(j, wire.Fold(put.Template.ID), removed...)
	if plan.change.Changed > 0 {
		j.replacements++
	}
	for _, t := range removed {
		s.deleteTask(t)
	}
	if a == nil {
		a = s.addArray(j, put.ArraySpec, next.items)
	}
	for _, b := range a.blocks {
		if stay, compared := plan.keptOfBlocks[b]; compared {
			s.keepOnly(b, stay)
		}
		if plan.newConstraints && b.count > 0 {
			s.setBlockConstraints(b, put.Template.Constraints)
		}
	}
	s.setArraySpec(a, put.ArraySpec, next.items)
	a.Provisional = put.Provisional
	a.Modified = s.timestampAfter(a.Modified)
	s.logArray(a)
	for _, t := range kept {
		s.keepInMemory(t)
		if plan.newConstraints {
			s.setConstraints(t, put.Template.Constraints)
		}
	}
	for _, key := range plan.reactivate {
		s.reactivate(j.tasks[key])
	}
	s.purgeFor(j, a.key(), s.addItems(a, plan.add)...)
	s.refreshDependency(j, a.key())
	return nil
}

// addItems adds the tasks of some of an array's items, as a block if it can. It gives those that got a record.
func (s *State) addItems(a *array, items []listedItem) (added []*task) {
	j, spec := a.job, &a.Spec.Template
	withOldOutputs := keysOfItems(j.deferredPurges, a, items)
	inheritsOutputs := spec.Declared.Stage.KeepLastOutput && len(j.deferredPurges[a.key()])+len(withOldOutputs) > 0
	if len(items) == 0 || j.needsRecords(spec) || inheritsOutputs || len(a.blocks) >= s.config.BlocksPerArray {
		for _, item := range items {
			added = append(added, s.addTask(j, a.currentTemplate().declare(a.Spec.TaskName(item.key), spec.Constraints, item.Item), a.Serial))
		}
		return added
	}
	// The rest is what addTask does for each task.
	for _, key := range keysOfItems(j.dependencies, a, items) {
		s.resetDependency(j, key)
	}
	for _, key := range withOldOutputs {
		s.purgeFor(j, key)
	}
	if len(items) == a.items.Size {
		s.addBlock(a, a.items)
	} else {
		s.addBlock(a, packItems(items, s.config.ItemsPerPage))
	}
	s.expireDiagnosis(j)
	s.setSettled(a.stage, false)
	return nil
}

// keysOfItems lists the keys of a map that are the folded names of the tasks of some of an array's items.
func keysOfItems[V any](byName map[string]V, a *array, items []listedItem) (keys []string) {
	prefix := a.key() + "-"
	ofArray := func(key string) bool { return strings.HasPrefix(key, prefix) }
	if len(byName) < len(items) && !slices.ContainsFunc(slices.Collect(maps.Keys(byName)), ofArray) {
		return nil
	}
	for _, item := range items {
		key := prefix + wire.Fold(item.key)
		if _, listed := byName[key]; listed {
			keys = append(keys, key)
		}
	}
	return keys
}
