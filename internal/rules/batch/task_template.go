package batch

import (
	"crypto/sha256"
	"fmt"
	"reflect"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// template is what the tasks of an array share, stored once. It never changes, and is deleted with its last task.
// An array can have several, since a task that PutArray leaves alone keeps the template that it was made from.
type template struct {
	entity
	Job  int64         `json:"job"`
	Spec wire.TaskSpec `json:"spec"`

	sum           templateSum
	tasks         int
	prerequisites []*prerequisites
}

type templateSum [sha256.Size]byte

// newTemplate makes a template of a spec, without the fields that each task has of its own. It is stored only once a task uses it.
func newTemplate(spec wire.TaskSpec) *template {
	spec.Constraints = wire.NewTaskConstraints()
	spec.Declared.CreationID, spec.Declared.Stage = "", wire.Stage{}
	return &template{Spec: spec, sum: sha256.Sum256(encode(spec))}
}

func (j *job) linkTemplate(shared *template) {
	shared.sum = newTemplate(shared.Spec).sum
	j.templates[shared.Serial] = shared
	j.templatesBySum[shared.sum] = shared
}

// taskSpec is the Spec of a task with that name. It lacks the item's part, which definition adds.
func (shared *template) taskSpec(name string, constraints wire.TaskConstraints) wire.TaskSpec {
	spec := shared.Spec
	spec.ID, spec.Constraints = name, constraints
	return spec
}

// definition is the task's whole spec, with its item applied.
func (t *task) definition() *wire.TaskSpec {
	if t.template == nil {
		return &t.Spec
	}
	return new(t.Item.Apply(t.Spec))
}

// runSpec is the definition with the key of an array's task. That is no part of the definition, whose digest names stored checkpoints.
func (t *task) runSpec() *wire.TaskSpec {
	if t.template == nil {
		return &t.Spec
	}
	return new(t.Item.Apply(t.Spec, t.keyVariable()...))
}

func (t *task) keyVariable() []wire.NameValue {
	if t.array() == nil {
		return nil
	}
	return []wire.NameValue{{Name: wire.KeyVariable, Value: t.itemKey()}}
}

// storedTemplate gives the job's template that equals like, and stores one if the job has none.
func (s *State) storedTemplate(j *job, like *template) *template {
	shared := j.templatesBySum[like.sum]
	if shared == nil {
		shared = &template{entity: entity{Serial: s.nextSerial()}, Job: j.Serial, Spec: like.Spec}
		j.linkTemplate(shared)
		s.save(shared)
	}
	return shared
}

// useTemplate makes a new task an item of the job's template that equals like.
func (s *State) useTemplate(t *task, like *template, item wire.Item) {
	shared := s.storedTemplate(t.job, like)
	shared.tasks++
	t.template, t.Template, t.Item = shared, shared.Serial, item
	t.Spec = shared.taskSpec(t.Spec.ID, t.Spec.Constraints)
}

// releaseTemplate is for so many tasks that have been deleted. Their template may be nil.
func (s *State) releaseTemplate(j *job, shared *template, tasks int) {
	if shared == nil {
		return
	}
	shared.tasks -= tasks
	if shared.tasks == 0 {
		delete(j.templates, shared.Serial)
		delete(j.templatesBySum, shared.sum)
		s.erase(shared)
	}
}

// linkToJob links a decoded task to its job, and fills in its spec from its template.
func (t *task) linkToJob(j *job) error {
	t.job = j
	if t.Template == 0 {
		return nil
	}
	t.template = j.templates[t.Template]
	if t.template == nil {
		return fmt.Errorf("reading task %s of job %s: its template, record %d, is missing", t.Spec.ID, j.Spec.ID, t.Template)
	}
	t.Spec = t.template.taskSpec(t.Spec.ID, t.Spec.Constraints)
	return nil
}

// declaration is a task as it is given to a job: a whole spec, or an item of a template.
type declaration struct {
	spec     wire.TaskSpec
	template *template
	item     wire.Item
}

func (shared *template) declare(name string, constraints wire.TaskConstraints, item wire.Item) declaration {
	return declaration{shared.taskSpec(name, constraints), shared, item}
}

func (d declaration) definition() *wire.TaskSpec {
	return (&task{Spec: d.spec, template: d.template, Item: d.item}).definition()
}

func (d declaration) sameWork(t *task) bool {
	if d.template != nil && t.template != nil && d.template.sum == t.template.sum {
		return d.item == t.Item && d.spec.ID == t.Spec.ID
	}
	return d.definition().Digest() == t.definition().Digest()
}

// isItemOf reports whether a declaration is the work that the array has for the item.
// Of a whole spec it compares only the item's value, since version 0.1.0 may have built the rest in another way.
func (d declaration) isItemOf(a *array, item wire.Item) bool {
	if d.template == nil {
		return wire.ValuesByName(d.spec.EnvironmentSettings)[wire.ItemVariable] == item.Value
	}
	current := a.currentTemplate()
	return d.item == item && (d.template.sum == current.sum || d.template.Spec.Digest() == current.Spec.Digest())
}

// asItemOf turns a whole spec back into an item of the array's template, if it matches. Version 0.1.0 sends an array's tasks whole.
func (d declaration) asItemOf(a *array, item wire.Item) declaration {
	compact := a.currentTemplate().declare(d.spec.ID, d.spec.Constraints, item)
	if reflect.DeepEqual(compact.definition(), &d.spec) {
		return compact
	}
	return d
}
