package batch

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const failedTasksShown = 10

// array is a named set of tasks that is declared, and depended on, as one.
type array struct {
	entity
	Job         int64          `json:"job"`
	Spec        wire.ArraySpec `json:"spec"`
	Provisional bool           `json:"provisional,omitempty"`
	// Origin is when the array was first made, on either side of a failover.
	Origin   time.Time `json:"origin"`
	Modified time.Time `json:"modified"`

	job    *job
	counts wire.TaskCounts
	// satisfied counts the tasks that let dependents run. tolerated counts the failed ones among them.
	satisfied, tolerated int
	// lastActive is the key of the task for anyActiveTask to try first. highestOrder is the highest Order that a task has had.
	lastActive   string
	highestOrder int64
	// template is nil until currentTemplate has made it.
	template *template
	// keys and shortened are nil until sortedKeys has made them. shortened gives the keys of the tasks whose names do not end in them.
	keys      []string
	shortened map[string]string

	stage *stage
	// receipts counts those of its tasks, and outputs is the sum of theirs.
	receipts int
	outputs  wire.Fingerprint
}

func (a *array) key() string { return wire.Fold(a.Spec.Template.ID) }

// keyOf gives the key of the item that a task's name stands for.
func (a *array) keyOf(name string) string {
	if len(name) == wire.MaxIDLength {
		a.sortedKeys()
	}
	return cmp.Or(a.shortened[name], name[min(len(name), len(a.Spec.Template.ID)+1):])
}

func (a *array) sortedKeys() []string {
	if a.keys == nil {
		a.keys, a.shortened = slices.Sorted(maps.Keys(a.Spec.Items)), map[string]string{}
		for _, key := range a.keys {
			if len(a.Spec.Template.ID)+1+len(key) > wire.MaxIDLength {
				a.shortened[a.Spec.TaskName(key)] = key
			}
		}
	}
	return a.keys
}

func (a *array) currentTemplate() *template {
	if a.template == nil {
		a.template = newTemplate(a.Spec.Template)
	}
	return a.template
}

func (s *State) setArraySpec(a *array, spec wire.ArraySpec) {
	a.Spec = spec
	a.template, a.keys = nil, nil
	a.stage = s.declareStage(a.job, stageSpecOf(&spec.Template), a)
	a.job.invalidateDiagnosis()
	s.save(a)
}

func (s *State) linkArray(j *job, a *array) {
	a.job = j
	j.arrays[a.key()], j.arraysBySerial[a.Serial] = a, a
	a.stage = s.declareStage(j, stageSpecOf(&a.Spec.Template), a)
}

// owns reports whether the task of that name exists and is one of the array's.
func (a *array) owns(name string) bool {
	key := wire.Fold(name)
	if t := a.job.tasks[key]; t != nil {
		return t.Array == a.Serial
	}
	if summary := a.job.offloaded[key]; summary != nil {
		return summary.array == a.Serial
	}
	return a.job.completed[key].array == a
}

// anyActiveTask gives one queued task to stand for all, since they wait for the same things.
// It picks, and remembers, the last in the queue, which stays active longest.
func (a *array) anyActiveTask() *task {
	if a.counts.Active == 0 {
		return nil
	}
	if t := a.job.peekTask(a.lastActive); t != nil && t.Array == a.Serial && t.State == wire.TaskActive {
		return t
	}
	var last int64
	for t := range a.job.unfinished() {
		if t.array == a.Serial && t.active && t.order > last {
			a.lastActive, last = wire.Fold(t.name), t.order
		}
	}
	return a.job.peekTask(a.lastActive)
}

func (s *State) array(id wire.ArrayID) (*array, error) {
	j, err := s.job(id.Job)
	if err != nil {
		return nil, err
	}
	if a := j.arrays[wire.Fold(id.Name)]; a != nil {
		return a, nil
	}
	return nil, wire.Errorf(wire.TaskArrayNotFound, "Task array %s does not exist in job %s.", id.Name, j.Spec.ID)
}

// arrayPlan is what PutArray has to do. It holds only the folded names of tasks, so making it reads none from the archive.
type arrayPlan struct {
	change                        wire.ArrayChange
	remove, reactivate, constrain []string
	addKeys                       []string
}

// PutArray makes a job's tasks match an array. Unchanged tasks are left alone.
func (s *State) PutArray(id wire.JobID, put wire.ArrayPut) (wire.ArrayChange, error) {
	j, err := s.job(id)
	if err != nil {
		return wire.ArrayChange{}, err
	}
	a := j.arrays[wire.Fold(put.Template.ID)]
	if a != nil {
		put.Template = wire.KeepPasswords(put.Template, a.Spec.Template)
	}
	if err := validate.NormalizeArray(&put.ArraySpec).First(); err != nil {
		return wire.ArrayChange{}, err
	}
	if a == nil || put.Create && !a.Provisional && a.Spec.Template.Declared.CreationID != put.Template.Declared.CreationID {
		err = j.checkNameFree(put.Template.ID, "id")
	}
	if !put.DryRun { // A dry run serves a Terraform plan, which may be about to give the account what it lacks.
		err = cmp.Or(err, j.account.checkTask(&put.Template), s.checkStage(j, &put.Template),
			s.checkContainer(j.account, "", &put.Template.Program, j.poolName()))
	}
	if err = cmp.Or(err, j.checkTask(&put.Template), s.takeItems(j, &put.ArraySpec)); err != nil {
		return wire.ArrayChange{}, err
	}
	plan, err := planArray(j, a, &put)
	if err == nil && (len(plan.addKeys)+len(plan.reactivate) > 0 || j.State == wire.JobDeleting) {
		err = j.checkNotEnded()
	}
	if err != nil {
		return wire.ArrayChange{}, err
	}
	if !put.DryRun {
		err = s.applyArray(j, a, &put, plan)
	}
	return plan.change, err
}

func planArray(j *job, a *array, put *wire.ArrayPut) (*arrayPlan, error) {
	plan := &arrayPlan{}
	kept := map[string]bool{}
	if a != nil {
		plan.compareTasks(a, put, kept)
	}
	for _, key := range slices.Sorted(maps.Keys(put.Items)) {
		if kept[key] {
			continue
		}
		if name := put.TaskName(key); a == nil || !a.owns(name) {
			if err := j.checkNameFree(name, "items"); err != nil {
				return nil, err
			}
		}
		plan.addKeys = append(plan.addKeys, key)
	}
	plan.change.Added = len(plan.addKeys) - plan.change.Changed
	plan.change.Reactivated = len(plan.reactivate)
	plan.change.Kept = len(kept) - len(plan.reactivate)
	return plan, nil
}

func (plan *arrayPlan) compareTasks(a *array, put *wire.ArrayPut, kept map[string]bool) {
	sameWork := a.Spec.Template.Digest() == put.Template.Digest()
	newConstraints := !reflect.DeepEqual(a.Spec.Template.Constraints, put.Template.Constraints)
	for _, key := range a.sortedKeys() {
		name := wire.Fold(a.Spec.TaskName(key))
		if !a.owns(name) {
			continue
		}
		_, wanted := put.Items[key]
		done, completed := a.job.completed[name]
		if wanted && sameWork && put.Item(key) == a.Spec.Item(key) {
			kept[key] = true
			if newConstraints {
				plan.constrain = append(plan.constrain, name)
			}
			if put.RerunFailed && completed && !done.succeeded && !done.satisfies {
				plan.reactivate = append(plan.reactivate, name)
			}
			continue
		}
		plan.remove = append(plan.remove, name)
		if wanted {
			plan.change.Changed++
		} else {
			plan.change.Removed++
		}
		if !completed {
			plan.change.Interrupted++
		}
	}
}

// applyArray carries out a plan. It first reads all that it needs from the archive, so that it cannot fail half way.
func (s *State) applyArray(j *job, a *array, put *wire.ArrayPut, plan *arrayPlan) error {
	removed, removedErr := s.tasksOf(j, plan.remove)
	kept, keptErr := s.tasksOf(j, wire.FoldedSet(slices.Concat(plan.constrain, plan.reactivate)))
	if err := cmp.Or(removedErr, keptErr); err != nil {
		return err
	}
	s.recordOrphanedBlobs(j, wire.Fold(put.Template.ID), removed...)
	for _, t := range removed {
		s.deleteTask(t)
	}
	if a == nil {
		a = s.addArray(j, put.ArraySpec)
	}
	s.setArraySpec(a, put.ArraySpec)
	a.Provisional = put.Provisional
	a.Modified = s.timestampAfter(a.Modified)
	s.logArray(a)
	for _, t := range kept {
		s.keepInMemory(t)
		if len(plan.constrain) > 0 {
			s.setConstraints(t, put.Template.Constraints)
		}
	}
	for _, key := range plan.reactivate {
		s.reactivate(j.tasks[key])
	}
	added := make([]*task, len(plan.addKeys))
	for i, key := range plan.addKeys {
		added[i] = s.addTask(j, a.currentTemplate().declare(put.TaskName(key), put.Template.Constraints, put.Item(key)), a.Serial)
	}
	s.purgeFor(j, a.key(), added...)
	s.refreshDependency(j, a.key())
	return nil
}

func (s *State) addArray(j *job, spec wire.ArraySpec) *array {
	a := &array{entity: entity{Serial: s.nextSerial()}, Job: j.Serial, Spec: spec}
	a.Origin = s.creationTimeFor(j, a.key())
	s.resetDependency(j, a.key())
	s.linkArray(j, a)
	return a
}

// DeleteArray removes an array and its tasks.
func (s *State) DeleteArray(id wire.ArrayID) error {
	a, err := s.array(id)
	if err != nil {
		return err
	}
	return s.deleteArray(a)
}

func (s *State) deleteArray(a *array) error {
	j := a.job
	tasks, err := s.tasksOf(j, a.taskKeysExcept(nil))
	if err != nil {
		return err
	}
	s.keepDependencyMet(j, a.key())
	s.recordOrphanedBlobs(j, a.key(), tasks...)
	for _, t := range tasks {
		s.deleteTask(t)
	}
	s.eraseArray(a)
	return nil
}

// taskKeysExcept lists the folded names of an array's tasks, except those of the items to keep.
func (a *array) taskKeysExcept(keep map[string]string) (keys []string) {
	for _, item := range a.sortedKeys() {
		if _, kept := keep[item]; !kept && a.owns(a.Spec.TaskName(item)) {
			keys = append(keys, wire.Fold(a.Spec.TaskName(item)))
		}
	}
	return keys
}

func (s *State) eraseArray(a *array) {
	j := a.job
	j.invalidateDiagnosis()
	s.undeclareStage(a.stage)
	delete(j.arrays, a.key())
	delete(j.arraysBySerial, a.Serial)
	s.refreshDependency(j, a.key())
	s.recordDeletion(j, a.key(), a.Origin)
	s.erase(a)
}

// ArrayNames lists a job's arrays.
func (s *State) ArrayNames(id wire.JobID) (names []string, _ error) {
	j, err := s.job(id)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(j.arrays)) {
		names = append(names, j.arrays[key].Spec.Template.ID)
	}
	return names, nil
}

// Array reads an array and how far it has come.
func (s *State) Array(id wire.ArrayID, withItems bool) (wire.Array, error) {
	a, err := s.array(id)
	if err != nil {
		return wire.Array{}, err
	}
	view := wire.Array{
		ArraySpec: wire.ArraySpec{
			Template: wire.WithoutPasswords(a.Spec.Template), Matrix: a.Spec.Matrix, Repeat: a.Spec.Repeat, Unlisted: a.Spec.Unlisted,
		},
		Progress: wire.Progress{
			TaskCounts: a.counts, Tolerated: a.tolerated, Purging: a.job.purging > 0, AwaitsInputs: a.stage.awaitsInputs(),
			Obstacle: explain(a.job).obstacle(a.anyActiveTask()),
		},
		MissingTasks: len(a.Spec.Items) - a.counts.Total(),
	}
	if withItems {
		view.Items = maps.Clone(a.Spec.Items)
		maps.DeleteFunc(view.Items, func(key, _ string) bool { return !a.owns(a.Spec.TaskName(key)) })
		view.Inputs = maps.Clone(a.Spec.Inputs)
		maps.DeleteFunc(view.Inputs, func(key, _ string) bool { return !a.owns(a.Spec.TaskName(key)) })
	}
	if a.counts.Failed > a.tolerated && a.counts.Unfinished() == 0 {
		view.FailedTasks = a.failedTasks(failedTasksShown)
	}
	return view, nil
}

// failedTasks names the first tasks that have failed, and are not tolerated.
func (a *array) failedTasks(limit int) (names []string) {
	for _, key := range a.sortedKeys() {
		name := a.Spec.TaskName(key)
		if done := a.job.completed[wire.Fold(name)]; done.array == a && !done.succeeded && !done.satisfies {
			names = append(names, name)
		}
		if len(names) == limit {
			break
		}
	}
	return names
}

func (a *array) hasItemFor(name string) bool {
	_, listed := a.Spec.Items[a.keyOf(name)]
	return listed
}
