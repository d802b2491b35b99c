package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
)

// mostNamesAdvised is the size from which task_names is a burden on a plan.
const mostNamesAdvised = 2000

// planArrayOutputs leaves the array's spec, with its input files, in workedOut.
func planArrayOutputs(ctx context.Context, p offlinePlan[taskArrayModel]) {
	// The plan may have kept the prior spelling of the name, and the outputs must follow that.
	m := tfschema.Decode[taskArrayModel](p.Reporter, p.plan.Raw)
	spec := m.arraySpec()
	p.workedOut = spec
	if !planInputs(ctx, p, m, spec) {
		return
	}
	if !p.creates() && p.ready() {
		p.predecessors.note(p.prior)
	}
	if p.replaces() {
		return
	}
	p.keepNull("keep_last_output", "list_task_names")
	p.setUnknown("task_names", "revision")
	known := tasksAreKnown(p.resourcePlan)
	if revision := spec.Revision(); known && (!p.creates() || p.ready() && !p.predecessors.has(m, revision)) {
		p.set("revision", revision)
	}
	if tfschema.ValueAt(p.plan.Raw, "items").IsNull() || p.known("list_task_names") && spec.Unlisted {
		p.setNull("task_names")
	} else if p.known("items", "list_task_names") && p.known(rerunArguments...) {
		p.set("task_names", taskNames(spec))
	}
	mayWait := m.WaitForCompletion || !p.known("wait_for_completion")
	if p.changes("revision") || mayWait && !orZero(p.prior.Succeeded) {
		p.setUnknown("succeeded", "results") // An unknown plans an update, which does the waiting.
	}
	if !mayWait {
		p.setNull("succeeded")
	}
}

func tasksAreKnown(p *resourcePlan[taskArrayModel]) bool {
	return p.known(itemArguments...) && p.known(rerunArguments...) && p.known("inputs_from") && (p.known("job_id") || len(p.next.producers()) == 0)
}

func planTaskArray(ctx context.Context, p *resourcePlan[taskArrayModel]) error {
	if p.destroys() {
		p.predecessors.note(p.prior)
		return warnOfArrayLoss(ctx, p, nil)
	}
	m, spec := p.next, p.workedOut.(*wire.ArraySpec)
	m.ID = orZero(p.prior).ID
	adviseOnArray(p, spec)
	if err := planTaskFit(ctx, p, &m.commonTaskModel); err != nil {
		return err
	}
	fed, err := planFedArray(ctx, p, spec)
	if err = unlessNotFound(err); err != nil || p.HasError() {
		return err
	}
	if p.replaces() {
		return warnOfArrayLoss(ctx, p, spec)
	}
	p.noteAwaitedWork(&m.commonTaskModel)
	if p.creates() {
		err = planNewTask(ctx, p, &p.knownModel().commonTaskModel)
	} else {
		err = cmp.Or(p.warnOfStorage(ctx, "Task array", &p.prior.commonTaskModel, p.prior.producers()),
			warnOfFailedLeftAlone(ctx, p, "Task array", &m.commonTaskModel))
	}
	if err != nil || p.known("results") || !tasksAreKnown(p) || !p.known("job_id") {
		return err
	}
	spec.Template.Constraints = wire.NewTaskConstraints() // They may be unknown, and decide nothing here.
	job, err := p.ActiveSide(ctx, m.job())
	if err != nil {
		return err
	}
	change, err := p.PutArray(ctx, job, wire.ArrayPut{ArraySpec: *spec, RerunFailed: m.WaitForCompletion, DryRun: true})
	switch {
	case wire.HasCode(err, wire.JobCompleted, wire.JobBeingTerminated):
		p.refuse(jobHasEnded(m.job()))
	case err == nil && !p.creates() && !fed:
		return warnOfArrayChange(ctx, p, spec, change)
	case !wire.HasCode(err, wire.TaskExists, wire.TaskArrayExists):
		return err // A name that is taken now may be freed by this very plan.
	}
	return nil
}

// adviseOnArray warns of what works, and is likely not what was meant.
func adviseOnArray(p *resourcePlan[taskArrayModel], spec *wire.ArraySpec) {
	warnOfOverlappingPrefixes(p, spec)
	if count := len(p.next.Items); count > mostNamesAdvised && !spec.Unlisted {
		p.warnAt("items", fmt.Sprintf("%s lists the names of %d tasks", p.next.subject("Task array"), count),
			"That makes every plan slower, and the state larger. Unless the configuration reads task_names, set list_task_names = false.")
	}
}

// planInputs hashes the input files, where they are known, and reports whether that went well.
func planInputs(ctx context.Context, p offlinePlan[taskArrayModel], m *taskArrayModel, spec *wire.ArraySpec) bool {
	if m.InputFiles == nil || !p.known("name", "input_files.dir", "input_files.pattern") {
		return true
	}
	files, err := p.addInputs(ctx, spec, m.InputFiles)
	if p.addFileError("input_files", err) {
		return false
	}
	p.set("input_files.file_count", len(files))
	p.set("input_files.digest", inputsDigest(spec))
	return true
}

func warnOfArrayChange(ctx context.Context, p *resourcePlan[taskArrayModel], spec *wire.ArraySpec, change *wire.ArrayChange) error {
	runs := change.Added + change.Changed + change.Reactivated
	if runs+change.Removed == 0 {
		return nil
	}
	items, files := "items", []string{}
	if spec.Inputs != nil {
		prior, err := p.activeArray(ctx, p.prior.id(), p.Array)
		if err != nil {
			return err
		}
		items, files = "files", listInputChanges(&prior.ArraySpec, spec)
	}
	detail := fmt.Sprintf("Of its %s, %d %s new, %d changed, %d failed before and %d removed. It leaves %s alone.",
		items, change.Added, wire.Agree(change.Added, "is", "are"), change.Changed, change.Reactivated, change.Removed, wire.Count(change.Kept, "task"))
	if change.Interrupted > 0 {
		detail += fmt.Sprintf(" The changed and removed ones take %s with them.", wire.Count(change.Interrupted, "unfinished task"))
	}
	if change.Changed+change.Removed > 0 && wire.UsesStorage(&wire.TaskSpec{OutputFiles: spec.Template.OutputFiles}) {
		detail += " The old outputs of the changed and removed ones are deleted."
	}
	p.warn(fmt.Sprintf("Task array %s will run %s", p.prior.ID, wire.Count(runs, "task")), slices.Insert(files, 0, detail)...)
	return nil
}

// warnOfArrayLoss takes the array that replaces this one, if any does.
func warnOfArrayLoss(ctx context.Context, p *resourcePlan[taskArrayModel], next *wire.ArraySpec) error {
	read, renames := p.ArrayProgress, next != nil && p.changes("name") && p.known(itemArguments...) && p.next.ItemsFrom == ""
	if renames {
		read = p.Array
	}
	array, err := p.activeArray(ctx, p.prior.id(), read)
	if err != nil {
		return err
	}
	if renames {
		warnOfRename(p, &array.ArraySpec, next)
	}
	job, err := p.Job(client.PastFaults(ctx), p.prior.job())
	if err != nil {
		return err
	}
	p.warnOfLostTasks("Task array "+p.prior.ID, array.TaskCounts, job.Extra.OnDestroy)
	if next != nil && len(next.Items) > 0 && p.known(itemArguments...) && !p.fed() {
		tasks := wire.Agree(len(next.Items), "its task", "all of its "+wire.Count(len(next.Items), "task"))
		p.warn(fmt.Sprintf("Task array %s will run %s again", p.prior.ID, tasks),
			"Its "+strings.Join(p.requiresReplace, " and ")+" changed, which every task shares.", editedSources(array.Template.ResourceFiles,
				next.Template.ResourceFiles))
	}
	return nil
}
