package provider

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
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
	planOffline:  planArrayOutputs,
	plan:         planTaskArray,
	create:       createTaskArray,
	read:         readTaskArray,
	update:       updateTaskArray,
	delete:       deleteTaskArray,
}

func checkTaskArray(m *taskArrayModel) validate.Problems {
	return slices.Concat(validate.NormalizeArray(m.arraySpec()), checkInputFiles(m), checkSharedOutputs(m.OutputFiles))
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
		put := wire.ArrayPut{ArraySpec: *spec, Create: !accepted, Provisional: m.WaitForCompletion, RerunFailed: !accepted}
		if _, err := c.PutArray(ctx, job, put); err != nil {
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
func (c *connection) activeArray(ctx context.Context, id wire.ArrayID,
	read func(context.Context, wire.ArrayID) (*wire.Array, error)) (*wire.Array, error) {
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
	return fmt.Errorf("%s of array %s failed. The next apply runs only what failed again.\n\n%s",
		someOf(counts.Failed-array.Tolerated, counts.Total(), "task"), id.Name, strings.Join(failures, "\n\n"))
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
