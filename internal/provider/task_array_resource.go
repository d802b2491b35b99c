package provider

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/provider/tfschema"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

const failuresDescribed = 3

var taskArrayResource = &resourceType[taskArrayModel]{
	name: "task_array",
	description: "Many tasks as one resource: the same command, once for each item, local file or combination. " +
		"Only what has changed or failed runs again.",
	attributes:   taskArrayAttributes,
	role:         wire.Submitter,
	fromSecrets:  []string{"revision"},
	timeouts:     workTimeouts,
	exactlyOneOf: itemArguments,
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
	problems := slices.Concat(checkInputFiles(m), checkRoomForKeys(m), checkSharedOutputs(m.OutputFiles), m.Resources.check(""),
		m.checkAccounts("inputs_from", m.InputsFrom...), m.checkAccounts("items_from", m.ItemsFrom))
	if from := resultsOf(m.ItemsFrom); m.ItemsFrom != "" && !from.Array {
		problems = append(problems, validate.ErrNoItems(from.Name).About("items_from"))
	}
	spec := m.arraySpec()
	if m.Matrix != nil {
		spec.Items = nil // The matrix's own check says more.
	}
	return append(problems, validate.NormalizeArray(spec)...)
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
	m.renewResults()
	creationID, repeat, accepted := rand.Text(), newVersion(), false
	return c.OnActiveSide(ctx, m.job(), func(ctx context.Context, job wire.JobID) error {
		if err := c.restoreProducers(ctx, job, m.producers()); err != nil {
			return err
		}
		spec, err := uploadArray(ctx, c, m, job.Account)
		if err != nil {
			return err
		}
		spec.Template.Declared.CreationID = creationID
		if m.Revision == "" && c.predecessors.has(m, spec.Revision()) {
			spec.Repeat = repeat
		}
		put := wire.ArrayPut{ArraySpec: *spec, Create: !accepted, Provisional: m.WaitForCompletion, RerunFailed: !accepted}
		if _, err := c.PutArray(ctx, job, put); err != nil {
			return err
		}
		accepted = true
		c.noteArray(m, spec.Repeat)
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
	if err != nil {
		return err
	}
	m.fill(array)
	c.predecessors.note(m) // No plan sees the state of an array that is tainted.
	return nil
}

func updateTaskArray(ctx context.Context, c *change, m *taskArrayModel) error {
	m.renewResults()
	return c.OnActiveSide(ctx, m.job(), func(ctx context.Context, job wire.JobID) error {
		if err := c.restoreProducers(ctx, job, m.producers()); err != nil {
			return err
		}
		spec, err := uploadArray(ctx, c, m, job.Account)
		if err != nil {
			return err
		}
		spec.Repeat = repeatOf(tfschema.StringAt(c.prior, "revision"))
		if _, err := c.PutArray(ctx, job, wire.ArrayPut{ArraySpec: *spec, RerunFailed: m.WaitForCompletion && !c.saveOnError}); err != nil {
			return err
		}
		c.saveOnError = true
		c.noteArray(m, spec.Repeat)
		err = awaitTaskArray(ctx, c, m, job)
		if err == nil {
			c.warnOfStorage(ctx, "Task array", &m.commonTaskModel)
		}
		return err
	})
}

func awaitTaskArray(ctx context.Context, c *change, m *taskArrayModel, job wire.JobID) error {
	if !m.WaitForCompletion {
		awaitPurge(ctx, c, job)
		return nil
	}
	ctx = withEndlessOutageWait(ctx)
	id := wire.ArrayID{Job: job, Name: m.Name}
	status, err := c.awaitWork(ctx, "task array "+id.Name, wire.StageID(id), len(m.producers()) > 0)
	counts := status.TaskCounts
	if err != nil || counts.Failed == status.Tolerated {
		return explainWait(ctx, err, "task array %s (%s). Its tasks go on, and the next apply takes them over", id.Name, counts)
	}
	array, err := c.ArrayProgress(ctx, id)
	if err != nil {
		return err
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
		someTasks(counts.Failed-array.Tolerated, counts.Total()), id.Name, strings.Join(failures, "\n\n"))
}

func deleteTaskArray(ctx context.Context, c *change, m *taskArrayModel) error {
	return c.OnActiveSide(ctx, m.job(), func(ctx context.Context, job wire.JobID) error {
		id := wire.ArrayID{Job: job, Name: m.Name}
		if err := honourOnDestroy(ctx, c, m.job(), "task array "+m.Name, wire.StageID(id)); err != nil {
			return err
		}
		c.predecessors.note(m)
		return c.DeleteArray(ctx, id)
	})
}
