package batch

import (
	"cmp"
	"reflect"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// stageKey holds the folded names of a job, and of a task or an array in it.
type stageKey struct{ job, name string }

// stage is a task or an array as a part of a pipeline. Every array is one, and so is a single task that has a wire.Stage or a consumer.
// The tasks of a stage go by their item's key, which is empty for a single task.
type stage struct {
	key stageKey
	// job is nil while the work does not exist, as in the middle of its replacement. The stage then only holds its consumers.
	job *job
	stageSpec
	// A stage has an array, or else a record of its own, since a completed task leaves memory.
	array  *array
	record *stageRecord

	feeds []*feed
	// itemFeed is the one of feeds that gives the stage its items.
	itemFeed *feed
	// itemsShared is true if that array also feeds it whole, so that an item adds no file.
	itemsShared bool
	consumers   map[*feed]int64

	// blockedFeeds counts the feeds that keep all of the stage's tasks from starting, and unsettledFeeds those that may yet change.
	blockedFeeds, unsettledFeeds int
	// sharedInputs is the fingerprint of the files that every task gets.
	sharedInputs wire.Fingerprint
	// awaitingInputs counts the queued tasks that lack their inputs.
	awaitingInputs int
	// settled is true while nothing is left that could change the stage's outputs.
	settled bool
	stageReview
}

// stageSpec is all that a stage needs of its task's declaration.
type stageSpec struct {
	Name      string     `json:"name"`
	Stage     wire.Stage `json:"stage"`
	DependsOn []string   `json:"dependsOn,omitempty"`
	// Uploads is true if its tasks upload to the account's storage account. UploadsElsewhere is true if they upload only to SAS URLs.
	Uploads          bool `json:"uploads,omitempty"`
	UploadsElsewhere bool `json:"uploadsElsewhere,omitempty"`
}

func stageSpecOf(spec *wire.TaskSpec) stageSpec {
	uploads := wire.RecordsOutputs(spec)
	return stageSpec{spec.ID, spec.Declared.Stage, spec.DependsOn.TaskIDs, uploads, !uploads && len(spec.OutputFiles) > 0}
}

// stageRecord stores the stage of a single task.
type stageRecord struct {
	entity
	Job int64 `json:"job"`
	stageSpec
}

func (j *job) stageKey(name string) stageKey { return stageKey{wire.Fold(j.Spec.ID), wire.Fold(name)} }

func (j *job) producerKey(p wire.Producer) stageKey {
	return stageKey{wire.Fold(cmp.Or(p.Job, j.Spec.ID)), wire.Fold(p.Name)}
}

// stageAt gives the stage with a key, whether its work exists or not.
func (a *account) stageAt(key stageKey) *stage {
	if a.stages[key] == nil {
		a.stages[key] = &stage{key: key, consumers: map[*feed]int64{}}
	}
	return a.stages[key]
}

func (a *account) dropStageIfUnused(st *stage) {
	if st.job == nil && len(st.consumers) == 0 {
		delete(a.stages, st.key)
	}
}

// stage gives the stage that a task belongs to, or nil.
func (t *task) stage() *stage {
	if a := t.array(); a != nil {
		return a.stage
	}
	return t.job.stages[t.key()]
}

// itemKey is what a task goes by in its stage.
func (t *task) itemKey() string {
	if a := t.array(); a != nil {
		return a.keyOf(t.Spec.ID)
	}
	return ""
}

// fed reports whether other work feeds the task.
func (t *task) fed() bool {
	st := t.stage()
	return st != nil && len(st.feeds) > 0
}

func (st *stage) taskName(item string) string {
	if st.array != nil {
		return st.array.Spec.TaskName(item)
	}
	return st.Name
}

func (st *stage) taskKey(item string) string { return wire.Fold(st.taskName(item)) }

// has reports whether the task of an item exists.
func (st *stage) has(item string) bool {
	return st.array == nil || st.array.owns(st.taskName(item))
}

// page gives up to so many of the stage's items in order, from one on. It also gives the first of the next page, which is empty after the last.
func (st *stage) page(from string, size int) (items []string, next string, _ error) {
	if st.array == nil {
		if from == "" {
			items = []string{""}
		}
		return items, "", nil
	}
	listed, err := st.array.items.from(from, size+1)
	if len(listed) > size {
		listed, next = listed[:size], listed[size].key
	}
	for _, item := range listed {
		items = append(items, item.key)
	}
	return items, next, err
}

// progress counts the stage's tasks, and those of them that let others go on.
func (st *stage) progress() (progress wire.Progress, satisfied int) {
	if a := st.array; a != nil {
		return wire.Progress{TaskCounts: a.counts, Tolerated: a.tolerated}, a.satisfied
	}
	done, completed := st.job.completed[st.key.name]
	switch t := st.job.tasks[st.key.name]; {
	case completed && done.succeeded:
		progress.TaskCounts = wire.TaskCountsOf(wire.TaskComplete, wire.Success)
	case completed:
		progress.TaskCounts = wire.TaskCountsOf(wire.TaskComplete, wire.Failure)
	case t != nil:
		progress.TaskCounts = wire.TaskCountsOf(t.State, "")
	default:
		progress.TaskCounts = wire.TaskCountsOf(wire.TaskActive, "")
	}
	if done.satisfies {
		satisfied, progress.Tolerated = 1, progress.TaskCounts.Failed
	}
	return progress, satisfied
}

// declareTaskStage makes a single task a stage, or brings its stage up to date, if it has any part in a pipeline.
func (s *State) declareTaskStage(t *task) {
	j, spec := t.job, stageSpecOf(&t.Spec)
	st := j.account.stages[j.stageKey(t.Spec.ID)]
	if t.Array != 0 || st == nil && reflect.ValueOf(spec.Stage).IsZero() {
		return
	}
	s.storeTaskStage(j, spec)
}

func (s *State) storeTaskStage(j *job, spec stageSpec) *stage {
	st := s.declareStage(j, spec, nil)
	if st.record == nil {
		st.record = &stageRecord{entity: entity{Serial: s.nextSerial()}, Job: j.Serial}
	}
	st.record.stageSpec = spec
	s.save(st.record)
	return st
}

func (s *State) linkStageRecord(j *job, record *stageRecord) {
	s.declareStage(j, record.stageSpec, nil).record = record
}

// declareStage connects a task or an array to its producers and its consumers.
func (s *State) declareStage(j *job, spec stageSpec, a *array) *stage {
	st := j.account.stageAt(j.stageKey(spec.Name))
	s.staleStages.add(st)
	if st.job != nil && reflect.DeepEqual(st.stageSpec, spec) {
		return st
	}
	wasFed := len(st.feeds) > 0
	s.disconnectFeeds(st)
	st.job, st.stageSpec, st.array = j, spec, a
	j.stages[st.key.name] = st
	connected := map[stageKey]bool{}
	for _, producer := range spec.Stage.InputsFrom {
		if key := j.producerKey(producer); !connected[key] {
			connected[key] = true
			s.connectFeed(st, producer, false)
		}
	}
	if producer := spec.Stage.ItemsFrom; producer != nil && a != nil {
		st.itemFeed, st.itemsShared = s.connectFeed(st, *producer, true), connected[j.producerKey(*producer)]
	}
	s.setSettled(st, false)
	s.refreshConsumers(st)
	if wasFed || len(st.feeds)+len(st.consumers) > 0 {
		s.reviewAll(st)
	}
	return st
}

// undeclareStage is for a task or an array that is being deleted. Its consumers keep their results, and wait for its successor.
func (s *State) undeclareStage(st *stage) {
	j := st.job
	s.disconnectFeeds(st)
	if st.record != nil {
		s.erase(st.record)
	}
	delete(j.stages, st.key.name)
	delete(j.stagesInReview, st)
	s.clearTimer(&st.pause)
	*st = stage{key: st.key, consumers: st.consumers}
	s.refreshConsumers(st)
	j.account.dropStageIfUnused(st)
}
