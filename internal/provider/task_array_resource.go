package provider

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/client"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const failuresDescribed = 3

var taskArrayResource = &resourceType[taskArrayModel]{
	name:         "task_array",
	description:  "Many tasks as one resource: the same command, once for each item or local file. Only what has changed or failed runs again.",
	attributes:   taskArrayAttributes,
	timeouts:     workTimeouts,
	exactlyOneOf: []string{"items", "input_files"},
	listing:      arrayListing,
	check:        checkTaskArray,
	plan:         planTaskArray,
	create:       createTaskArray,
	read:         readTaskArray,
	update:       updateTaskArray,
	delete:       deleteTaskArray,
}

func checkTaskArray(m *taskArrayModel) validate.Problems {
	return slices.Concat(validate.NormalizeArray(m.arraySpec()), checkInputFiles(m), checkSharedOutputs(m.OutputFiles))
}

func planTaskArray(ctx context.Context, p *resourcePlan[taskArrayModel]) error {
	if p.destroys() {
		return warnOfArrayLoss(ctx, p, nil)
	}
	// The plan may have kept the prior spelling of the name, and the outputs must follow that.
	m := tfschema.Decode[taskArrayModel](ctx, p.Reporter, p.plan.Raw)
	spec := m.arraySpec()
	if !planInputs(ctx, p, m, spec) {
		return nil
	}
	if p.replaces() {
		return warnOfArrayLoss(ctx, p, spec)
	}
	known := p.known("items", "input_files") && p.known(rerunArguments...)
	p.setUnknown("task_names", "revision")
	if known {
		p.set(ctx, "task_names", taskNames(spec))
		p.set(ctx, "revision", spec.Revision())
	}
	if m.InputFiles != nil {
		p.setNull("task_names")
	}
	mayRun := p.changes("items") || p.changes("input_files") || m.WaitForCompletion && !orZero(m.Succeeded)
	if p.known("wait_for_completion") && !m.WaitForCompletion {
		p.setNull("succeeded")
	} else if mayRun || !p.known("wait_for_completion") {
		p.setUnknown("succeeded") // An unknown plans an update, which does the waiting.
	}

	if p.creates() {
		if err := planNewTask(ctx, p, &p.knownModel(ctx).commonTaskModel); err != nil {
			return err
		}
	}
	if !mayRun || !known || !p.known("job_id") {
		return nil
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
	case err == nil && !p.creates():
		return warnOfArrayChange(ctx, p, spec, change)
	case !wire.HasCode(err, wire.TaskExists, wire.TaskArrayExists):
		return err // A name that is taken now may be freed by this very plan.
	}
	return nil
}

// planInputs hashes the input files, where they are known, and reports whether that went well.
func planInputs(ctx context.Context, p *resourcePlan[taskArrayModel], m *taskArrayModel, spec *wire.ArraySpec) bool {
	if m.InputFiles == nil || !p.known("name", "input_files.dir", "input_files.pattern") {
		return true
	}
	files, err := p.addInputs(ctx, spec, m.InputFiles)
	if p.addFileError("input_files", err) {
		return false
	}
	p.set(ctx, "input_files.file_count", len(files))
	p.set(ctx, "input_files.digest", inputsDigest(spec))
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
	detail := fmt.Sprintf("Of its %s, %d are new, %d changed, %d failed before and %d removed. It leaves %s alone.",
		items, change.Added, change.Changed, change.Reactivated, change.Removed, wire.Count(change.Kept, "task"))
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
	array, err := p.activeArray(ctx, p.prior.id(), p.ArrayProgress)
	if err != nil {
		return err
	}
	job, err := p.Job(client.PastFaults(ctx), p.prior.job())
	if err != nil {
		return err
	}
	p.warnOfLostTasks("Task array "+p.prior.ID, array.TaskCounts, job.Extra.OnDestroy)
	if next != nil && p.known("items", "input_files") {
		p.warn(fmt.Sprintf("Task array %s will run all of its %s again", p.prior.ID, wire.Count(len(next.Items), "task")),
			"Its "+strings.Join(p.requiresReplace, " and ")+" changed, which every task shares.", editedSources(array.Template.ResourceFiles, next.Template.ResourceFiles))
	}
	return nil
}

// uploadArray sends the local files that an array needs, and gives its whole declaration.
func uploadArray(ctx context.Context, c *change, m *taskArrayModel, account wire.AccountID) (*wire.ArraySpec, error) {
	spec := m.arraySpec()
	files := sourcesOf(spec.Template.ResourceFiles)
	if m.InputFiles != nil {
		inputs, err := c.addInputs(ctx, spec, m.InputFiles)
		if err != nil {
			return nil, err
		} else if inputsDigest(spec) != m.InputFiles.Digest {
			return nil, errChanged(m.InputFiles.Dir)
		}
		files = append(files, inputs...)
	}
	return spec, c.upload(ctx, account, files)
}

// createTaskArray saves nothing if its wait fails, since Terraform would taint
// the array and run it all again. The next create takes the tasks over instead.
func createTaskArray(ctx context.Context, c *change, m *taskArrayModel) error {
	m.ID = wire.ArrayID{Job: m.job(), Name: m.Name}.String()
	creationID, accepted := rand.Text(), false
	return c.OnActiveSide(ctx, m.job(), func(ctx context.Context, job wire.JobID) error {
		spec, err := uploadArray(ctx, c, m, job.Account)
		if err != nil {
			return err
		}
		spec.Template.Declared.CreationID = creationID
		if _, err := c.PutArray(ctx, job, wire.ArrayPut{ArraySpec: *spec, Create: !accepted, Provisional: m.WaitForCompletion, RerunFailed: !accepted}); err != nil {
			return err
		}
		accepted = true
		if err := awaitTaskArray(ctx, c, m, job); err != nil || !m.WaitForCompletion {
			return err
		}
		_, err = c.PutArray(withEndlessOutageWait(ctx), job, wire.ArrayPut{ArraySpec: *spec})
		return err
	})
}

// activeArray reads an array from the active side of its job.
func (c *connection) activeArray(ctx context.Context, id wire.ArrayID, read func(context.Context, wire.ArrayID) (*wire.Array, error)) (*wire.Array, error) {
	job, err := c.ActiveSide(ctx, id.Job)
	if err != nil {
		return nil, err
	}
	return read(ctx, wire.ArrayID{Job: job, Name: id.Name})
}

func readTaskArray(ctx context.Context, c *connection, m *taskArrayModel) error {
	array, err := c.activeArray(ctx, m.id(), c.Array)
	if err == nil {
		m.fill(array)
	}
	return err
}

func updateTaskArray(ctx context.Context, c *change, m *taskArrayModel) error {
	return c.OnActiveSide(ctx, m.job(), func(ctx context.Context, job wire.JobID) error {
		spec, err := uploadArray(ctx, c, m, job.Account)
		if err != nil {
			return err
		}
		if _, err := c.PutArray(ctx, job, wire.ArrayPut{ArraySpec: *spec, RerunFailed: m.WaitForCompletion && !c.saveOnError}); err != nil {
			return err
		}
		c.saveOnError = true
		return awaitTaskArray(ctx, c, m, job)
	})
}

func awaitTaskArray(ctx context.Context, c *change, m *taskArrayModel, job wire.JobID) error {
	if !m.WaitForCompletion {
		awaitPurge(ctx, c, job)
		return nil
	}
	ctx = withEndlessOutageWait(ctx)
	id, array := wire.ArrayID{Job: job, Name: m.Name}, &wire.Array{}
	err := awaitTasks(ctx, "task array "+id.Name, c.arrayProgress(ctx, id, array))
	counts := array.TaskCounts
	if err != nil || counts.Failed == array.Tolerated {
		return explainWait(ctx, err, "task array %s (%s). Its tasks go on, and the next apply takes them over", id.Name, counts)
	}
	var failures []string
	for _, name := range array.FailedTasks[:min(len(array.FailedTasks), failuresDescribed)] {
		task, err := c.TaskWithOutput(ctx, wire.TaskID{Job: id.Job, Name: name})
		if err != nil {
			return err
		}
		failures = append(failures, describeFailure(task))
	}
	return fmt.Errorf("%d of the %s of array %s failed. The next apply runs those again, and no others.\n\n%s",
		counts.Failed-array.Tolerated, wire.Count(counts.Total(), "task"), id.Name, strings.Join(failures, "\n\n"))
}

// arrayProgress keeps its latest reading in last.
func (c *connection) arrayProgress(ctx context.Context, id wire.ArrayID, last *wire.Array) func() (wire.Progress, error) {
	return func() (wire.Progress, error) {
		array, err := c.ArrayProgress(ctx, id)
		if err == nil {
			*last = *array
		}
		return last.Progress, err
	}
}

func deleteTaskArray(ctx context.Context, c *change, m *taskArrayModel) error {
	return c.OnActiveSide(ctx, m.job(), func(ctx context.Context, job wire.JobID) error {
		id := wire.ArrayID{Job: job, Name: m.Name}
		if err := honourOnDestroy(ctx, c, m.job(), job, "task array "+m.Name, c.arrayProgress(ctx, id, &wire.Array{})); err != nil {
			return err
		}
		return c.DeleteArray(ctx, id)
	})
}
