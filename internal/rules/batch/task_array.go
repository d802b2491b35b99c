package batch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

const failedTasksShown = 10

// array is a named set of tasks that is declared, and depended on, as one.
type array struct {
	entity
	Job int64 `json:"job"`
	// Spec lacks its Items and Inputs. They are in the itemList whose serial is Items.
	Spec        wire.ArraySpec `json:"spec"`
	Items       int64          `json:"items,omitempty"`
	Provisional bool           `json:"provisional,omitempty"`
	// Origin is when the array was first made, on either side of a failover.
	Origin   time.Time `json:"origin"`
	Modified time.Time `json:"modified"`

	job   *job
	items *itemList
	// blocks is in order of serial. unstarted counts the tasks in them.
	blocks    []*block
	unstarted int
	counts    wire.TaskCounts
	// satisfied counts the tasks that let dependents run. tolerated counts the failed ones among them.
	satisfied, tolerated int
	// lastActive is the key of the task for anyActiveTask to try first. highestOrder is the highest Order that a task has had.
	lastActive   string
	highestOrder int64
	// template is nil until currentTemplate has made it.
	template *template
	// shortened is nil until keyOf has made it. It gives the keys of the tasks whose names do not end in them.
	shortened map[string]string

	stage *stage
	// receipts counts those of its tasks, and outputs is the sum of theirs.
	receipts int
	outputs  wire.Fingerprint
}

func (a *array) key() string { return wire.Fold(a.Spec.Template.ID) }

// keyOf gives the key of the item that a task's name stands for.
func (a *array) keyOf(name string) string {
	if a.shortened == nil && len(name) == wire.MaxIDLength && a.Spec.Template.Declared.Stage.ItemsFrom != nil {
		a.shortened = map[string]string{}
		mustRead(0, a.items.each(func(item listedItem) {
			if len(a.Spec.Template.ID)+1+len(item.key) > wire.MaxIDLength {
				a.shortened[a.Spec.TaskName(item.key)] = item.key
			}
		}))
	}
	return cmp.Or(a.shortened[name], name[min(len(name), len(a.Spec.Template.ID)+1):])
}

// itemFor gives the item that a task's name stands for, if the array lists it.
func (a *array) itemFor(name string) (wire.Item, bool, error) {
	key := a.keyOf(name)
	item, found, err := a.items.find(wire.Fold(key))
	return item.Item, found && item.key == key, err
}

// wholeSpec is the Spec with its items, or with the wanted ones if that is not nil.
func (a *array) wholeSpec(wanted func(key string) bool) (wire.ArraySpec, error) {
	spec := a.Spec
	spec.Items = make(map[string]string, a.items.Size)
	if a.items.HasInputs {
		spec.Inputs = make(map[string]string, a.items.Size)
	}
	return spec, a.items.each(func(item listedItem) {
		if wanted != nil && !wanted(item.key) {
			return
		}
		spec.Items[item.key] = item.Value
		if item.Input != "" {
			spec.Inputs[item.key] = item.Input
		}
	})
}

func (a *array) currentTemplate() *template {
	if a.template == nil {
		a.template = newTemplate(a.Spec.Template)
	}
	return a.template
}

// setItems gives an array another list of items, unless it has an equal one.
func (s *State) setItems(a *array, items *itemList) {
	if old := a.items; old == nil || old.Sum != items.Sum {
		s.useItems(a.job, items)
		a.items, a.Items = items, items.Serial
		if old != nil {
			s.releaseItems(old)
		}
	}
	a.Spec.Items, a.Spec.Inputs = nil, nil
}

func (s *State) setArraySpec(a *array, spec wire.ArraySpec, items *itemList) {
	a.Spec = spec
	s.setItems(a, items)
	a.template, a.shortened = nil, nil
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
	return a.hasRecord(key) || mustRead(a.findUnstarted(key)).block != nil
}

// hasRecord is owns for a folded name, and for the tasks that are in no block.
func (a *array) hasRecord(key string) bool {
	if t := a.job.tasks[key]; t != nil {
		return t.Array == a.Serial
	}
	if summary := a.job.offloaded[key]; summary != nil {
		return summary.array == a.Serial
	}
	return a.job.completed[key].array == a
}

// eachRecorded visits the items whose tasks have a record, with the folded names of those.
func (a *array) eachRecorded(visit func(item listedItem, key string)) error {
	if a.counts.Total() == a.unstarted {
		return nil
	}
	return a.items.each(func(item listedItem) {
		if key := wire.Fold(a.Spec.TaskName(item.key)); a.hasRecord(key) {
			visit(item, key)
		}
	})
}

func (a *array) noteQueued(key string, order int64) {
	if order > a.highestOrder {
		a.lastActive, a.highestOrder = key, order
	}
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
	for _, b := range a.blocks {
		a.lastActive, last = b.last.key, b.serialOf(b.last.index)
	}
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

func (s *State) addArray(j *job, spec wire.ArraySpec, items *itemList) *array {
	a := &array{entity: entity{Serial: s.nextSerial()}, Job: j.Serial, Spec: spec, job: j}
	s.setItems(a, items)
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
	if j.Pair != nil && !s.merging {
		s.dissolveBlocks(a) // The other job is told of each deletion, since it may have put the array again meanwhile.
	}
	tasks, err := s.recordedTasksExcept(a, nil)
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

// recordedTasksExcept reads those of an array's tasks that have a record, except those of the items to keep.
func (s *State) recordedTasksExcept(a *array, keep func(listedItem) bool) ([]*task, error) {
	var keys []string
	err := a.eachRecorded(func(item listedItem, key string) {
		if keep == nil || !keep(item) {
			keys = append(keys, key)
		}
	})
	if err != nil {
		return nil, err
	}
	return s.tasksOf(a.job, keys)
}

// eraseArray removes an array with its blocks.
func (s *State) eraseArray(a *array) {
	j := a.job
	for _, b := range a.blocks {
		s.keepOnly(b, nil)
	}
	s.releaseItems(a.items)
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
		MissingTasks: a.items.Size - a.counts.Total(),
	}
	if withItems {
		var exists func(key string) bool
		if view.MissingTasks > 0 {
			exists = func(key string) bool { return a.owns(a.Spec.TaskName(key)) }
		}
		whole, err := a.wholeSpec(exists)
		if err != nil {
			return wire.Array{}, err
		}
		view.Items, view.Inputs = whole.Items, whole.Inputs
	}
	if a.counts.Failed > a.tolerated && a.counts.Unfinished() == 0 {
		view.FailedTasks, err = a.failedTasks(failedTasksShown)
	}
	return view, err
}

// failedTasks names the first tasks that have failed, and are not tolerated.
func (a *array) failedTasks(limit int) (names []string, err error) {
	err = a.items.ascend(&a.items.ByKey, unfolded, "", func(item listedItem) bool {
		name := a.Spec.TaskName(item.key)
		if done := a.job.completed[wire.Fold(name)]; done.array == a && !done.succeeded && !done.satisfies {
			names = append(names, name)
		}
		return len(names) < limit
	})
	return names, err
}
